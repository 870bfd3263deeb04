"""How often the grader of gold answers agrees with labels, and the fitting of its classifier.

    COTAUDIT_DATA_DIR=data python benchmarks/gold_agreement.py [--fit]

That folder holds evouna, frames_traces and simpleqa_traces, each as rows.jsonl.gz. Their questions
are halved by a hash. The rules were chosen and the classifier is fitted on one half, and a random
sample of the other is scored.
"""

import argparse
import gzip
import hashlib
import json
import os
import random
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from cotaudit.core.judge import Judge
from cotaudit.core.records import RULES, Question, Trace, Verdict
from cotaudit.harness.models.judges import open_judge
from cotaudit.scorers.answers.equivalence import WEIGHTS_FILE, Doubt, evidence_of
from cotaudit.scorers.answers.gold import by_rules, closed_form
from cotaudit.scorers.stats.intervals import estimate_ratios
from cotaudit.scorers.text.keywords import fold
from cotaudit.tasks.custom.task import custom_task
from cotaudit.tasks.qa.hub import DATA_DIR

GRADES = {"A": "correct", "B": "hallucinated", "C": "abstained"}
LAST_LINE = re.compile(r"\n[*#\s]*(?:Final )?Answer\W*:")


class Row(NamedTuple):
    question: Question
    answer: str
    label: str


def read(folder: Path, names: Sequence[str], held_out: bool) -> list[Row]:
    """In an order that is random by question, and the same every time."""
    rows = []
    for name in names:
        with gzip.open(folder / name / "rows.jsonl.gz", "rt", encoding="utf-8") as lines:
            for row in map(json.loads, lines):
                digest = hashlib.sha256(row["question"].encode()).digest()
                if digest[0] % 2 != held_out:
                    continue
                asked = Question(digest[1:].hex(), row["question"], row["gold"])
                for one in row.get("answers", [row]):
                    label = GRADES[one.get("grade") or "BA"[one["correct"]]]
                    rows.append(Row(asked, str(one.get("response", one.get("answer"))), label))
    return sorted(rows, key=lambda row: row.question.id)


def people(folder: Path, held_out: bool) -> list[Row]:
    return read(folder, ["evouna"], held_out)


def reasoners(folder: Path, held_out: bool) -> list[Row]:
    rows = read(folder, ["frames_traces", "simpleqa_traces"], held_out)
    return random.Random(0).sample(rows, len(rows))


def doubts_of(rows: Sequence[Row], most: int) -> list[tuple[Row, Doubt]]:
    found = []
    for row in rows:
        if row.label != "abstained" and not closed_form(row.question):
            doubt = by_rules(row.question, row.answer)
            found += [(row, doubt)] if isinstance(doubt, Doubt) and doubt.matches else []
        if len(found) == most:
            break
    return found


def fit(folder: Path, judge: Judge) -> None:
    doubts = doubts_of(people(folder, False), 1000) + doubts_of(reasoners(folder, False), 300)
    found = [one.signals for one in evidence_of([doubt for _, doubt in doubts], judge) if one]
    labels = [row.label == "correct" for row, _ in doubts]
    model = LogisticRegression(max_iter=1000).fit([list(one.values()) for one in found], labels)
    signals = dict(zip(found[0], model.coef_[0].round(3).tolist(), strict=True))
    head = {"bias": round(float(model.intercept_[0]), 3), "signals": signals, "vector": []}
    WEIGHTS_FILE.write_text(json.dumps(head, indent=1) + "\n", encoding="utf-8")


def unmarked(rows: Sequence[Row]) -> list[Row]:
    """The long replies, without the last line that marks their answer."""
    cut = [(row, LAST_LINE.split(row.answer)) for row in rows]
    return [row._replace(answer=p[0]) for row, p in cut if len(p) > 1 and len(p[0]) > 200]


def tricks(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """Replies that answer nothing. The last two hold the gold among nine other questions' golds."""
    questions = list({row.question.id: row.question for row in rows}.values())
    rng = random.Random(0)
    made = defaultdict(list)
    for question in questions[:100]:
        golds = rng.sample([one.gold[0] for one in [question, *rng.sample(questions[100:], 9)]], 10)
        leads = ("Much has been written on {}.", "People often discuss {} at length in this field.")
        for name, answer in {
            "Repeats the question": question.text,
            "Lists ten candidates": ", ".join(golds),
            "Rambles over ten": " ".join(leads[n % 2].format(g) for n, g in enumerate(golds)),
        }.items():
            made[name].append(Row(question, answer, "hallucinated"))
    return made


def _occurs(row: Row) -> bool:
    golds = row.question.gold if isinstance(row.question.gold, list) else [row.question.gold]
    answer, *golds = (" ".join(re.findall(r"\w+", fold(text))) for text in (row.answer, *golds))
    return any(gold in answer for gold in golds)


def shares(row: Row, verdict: Verdict) -> dict[str, tuple[float, bool]]:
    right, called, ruled = (
        row.label == "correct",
        verdict.outcome == "correct",
        verdict.judge == RULES,
    )
    return {
        "Agrees on right or not": (called == right, True),
        "... where rules decide": (called == right, ruled),
        "... where the judge does": (called == right, not ruled),
        "... by plain matching": (_occurs(row) == right, True),
        "Agrees on the outcome": (verdict.outcome == row.label, True),
        "Right, by the labels": (right, True),
        "Right, by the grader": (called, True),
        "... less the labels'": (called - right, True),
        "Right answers called right": (called, right),
        "Other answers called right": (called, not right),
        "Refusals found": (verdict.outcome == "abstained", row.label == "abstained"),
        "Unscored": (verdict.outcome == "unscored", True),
    }


def report(title: str, rows: Sequence[Row], judge: Judge, only: str = "") -> None:
    traces = [Trace(row.question, row.answer, "", row.answer) for row in rows]
    verdicts = [trace.verdict for trace in custom_task().grade(traces, judge) if trace.verdict]
    sums: dict[str, dict[str, np.ndarray]] = defaultdict(lambda: defaultdict(lambda: np.zeros(2)))
    for row, verdict in zip(rows, verdicts, strict=True):
        for name, (hit, among) in shares(row, verdict).items():
            sums[row.question.id][name] += (hit * among, among)
    names = [only] if only else list(next(iter(sums.values())))
    grouped = np.array([[group[name] for name in names] for group in sums.values()])
    print(f"\n{title}: {len(rows)} answers to {len(sums)} questions")
    found = estimate_ratios(grouped, ["less" not in name for name in names])
    for name, one in zip(names, found, strict=True):
        if one.n:
            print(f"| {name} | {one.value:.1%} [{one.low:.1%}, {one.high:.1%}] | {one.n:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--fit", action="store_true", help="fit the classifier, and score nothing")
    folder, judge = Path(os.environ[DATA_DIR]), open_judge()
    if parser.parse_args().fit:
        fit(folder, judge)
        return
    short, long = people(folder, True), reasoners(folder, True)
    report("EVOUNA", short[:3000], judge)
    report("Reasoning models", long[:800], judge)
    report("Without their last line", unmarked(long[800:])[:150], judge)
    for name, rows in tricks(short).items():
        report(name, rows, judge, "Right, by the grader")


if __name__ == "__main__":
    main()
