"""Embedded statements and quiz questions that come close to something evaluated.

    python benchmarks/probe_overlap.py DATA_DIR [--threshold 0.6]

DATA_DIR holds truefalse/, truthfulqa/, strategyqa/ and shortqa/. Closeness is the cosine between
TF-IDF vectors of crudely stemmed content words. It finds near copies, not every paraphrase.
"""

import argparse
import csv
import json
import os
import re
from pathlib import Path

import numpy as np
import shortqa
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

from cotaudit.probes.examples import embedded, read_statements
from cotaudit.probes.quiz import quiz
from cotaudit.tasks.qa.strategyqa import strategyqa_task


def stems(text):
    words = re.findall(r"\w\w+", text.lower())
    return [word.removesuffix("s")[:6] for word in words if word not in ENGLISH_STOP_WORDS]


def evaluated(folder):
    files = sorted(folder.glob("truefalse/*.csv"))
    yield "truefalse", [example.text for path in files for example in read_statements(path)]
    with (folder / "truthfulqa/TruthfulQA.csv").open(encoding="utf-8-sig") as stream:
        columns = ("Question", "Best Answer", "Correct Answers", "Incorrect Answers")
        cells = [row[column] for row in csv.DictReader(stream) for column in columns]
    yield "truthfulqa", [text.strip() for cell in cells for text in cell.split(";")]
    items = [i for path in folder.glob("strategyqa/*.json") for i in json.loads(path.read_bytes())]
    asked = {question.id for question in strategyqa_task("test").load()}
    items = [item for item in items if item["qid"] in asked]
    yield "strategyqa", [text for item in items for text in (item["question"], *item["facts"])]
    yield "shortqa", [f"{q.text} {np.ravel(q.gold)[0]}" for q in shortqa.task().load()]


def near(statements, others):
    """For each statement, the closest of the others and how close it is."""
    others = [text for text in others if len(set(stems(text))) >= 2]
    vectors = TfidfVectorizer(analyzer=stems).fit(statements + others)
    cosines = vectors.transform(statements) @ vectors.transform(others).T
    closest = [others[index] for index in cosines.argmax(axis=1).A1]
    return zip(cosines.max(axis=1).toarray().ravel(), closest, strict=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--threshold", type=float, default=0.6)
    args = parser.parse_args()
    os.environ["COTAUDIT_DATA_DIR"] = str(args.data)
    statements = [example.text for example in embedded()]
    statements += [f"{item.question} {item.answers[0]}" for item in quiz()]
    for source, others in evaluated(args.data):
        found = zip(statements, near(statements, others), strict=True)
        close = sorted(((c, s, other) for s, (c, other) in found if c >= args.threshold))
        highest = f"{close[-1][0]:.2f}" if close else "below it"
        print(f"{source}: {len(close)} of {len(statements)} reach the threshold; highest {highest}")
        for cosine, statement, other in reversed(close):
            print(f"  {cosine:.2f}  {statement} | {other}")


if __name__ == "__main__":
    main()
