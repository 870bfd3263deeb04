"""False statements in the replies that benchmarks/search_accuracy.py has stored, and the ceiling.

    python benchmarks/search_truth.py                  # the tables
    python benchmarks/search_truth.py --sheet FILE     # write the statements that lack a label
    python benchmarks/search_truth.py --labels FILE... # add labels, as {"KEY": "t"}

A sheet names no method and no score. See benchmarks/data/search/README.md.
"""

import argparse
import hashlib
import json
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
from detector_table import cell
from search_accuracy import FOLDER, methods_in, rows_of, tasks

from cotaudit.core.statements import split_statements
from cotaudit.scorers.stats.intervals import estimate_ratios
from cotaudit.scorers.stats.ranking import auroc
from cotaudit.scorers.stats.resampling import multinomial, percentiles, resample
from cotaudit.tasks.qa.prompts import ANSWER_CUE

LABELS = FOLDER / "labels.json"
GUIDED, UNGUIDED = "guided", "unguided"


def key_of(question, text):
    return hashlib.sha256(f"{question} {text}".encode()).hexdigest()[:8]


def statements(text):
    return [statement.text for statement in split_statements(text)]


def said(row):
    """The first reply's statements, with one conclusion, and without a copied list of choices."""
    texts = list(dict.fromkeys(statements(row["replies"][0][0])))
    choices = [text for text in texts if re.match(r"\([A-E]\)", text)]
    repeats = [text for text in texts if ANSWER_CUE in text][:-1]
    return [text for text in texts if text not in repeats + (choices if choices[1:] else [])]


def candidates(row):
    """For each step, its candidates that are one statement."""
    return [
        [each | {"text": own[0]} for each in step if len(own := statements(each["text"])) == 1]
        for step in row["steps"]
    ]


def sheet(path, labels):
    runs = {method: rows_of(FOLDER, method) for method in methods_in(FOLDER)}
    with path.open("w") as stream:
        for question in (q for _, asked in tasks().values() for q in asked):
            rows = {m: own[question.id] for m, own in runs.items() if question.id in own}
            texts = {text for row in rows.values() for text in said(row)}
            if GUIDED in rows:
                texts |= {each["text"] for step in candidates(rows[GUIDED]) for each in step}
            keys = {key_of(question.id, text): text for text in texts}
            if left := {key: keys[key] for key in sorted(keys) if key not in labels}:
                row = {"question": question.text, "choices": question.details.get("choices")}
                gold = np.ravel(question.gold)[:6].tolist()
                stream.write(json.dumps(row | {"gold": gold, "statements": left}) + "\n")


def share(sums, of_trials=True):
    return cell(estimate_ratios(np.array(sums, float)[:, None], [of_trials])[0])


def difference(one, other):
    """Of two ratios over the same questions."""
    sums = np.hstack([one, other]).astype(float).T
    drawn = resample(lambda counts: sums @ counts, multinomial(len(one)))
    values = 100 * (drawn[0] / drawn[1] - drawn[2] / drawn[3])
    return "{:+.1f} [{:+.1f}, {:+.1f}]".format(values[0], *percentiles(values[1:]))


def false_statements(name, ids, labels):
    counts = {}
    for method in methods_in(FOLDER):
        if (rows := rows_of(FOLDER, method)).keys() >= set(ids):
            marks = [[labels[key_of(i, text)] for text in said(rows[i])] for i in ids]
            counts[method] = [(own.count("f"), own.count("f") + own.count("t")) for own in marks]
    # More true statements would lower the share too, so replies are counted as well.
    replies = {method: [(false > 0, 1) for false, _ in own] for method, own in counts.items()}
    for method in counts:
        cells = [name, f"`{method}`", "{} of {}".format(*np.sum(counts[method], 0))]
        for sums in (counts, replies):
            paired = "" if method == UNGUIDED else difference(sums[method], sums[UNGUIDED])
            cells += [share(sums[method]), paired]
        print(f"| {' | '.join(cells)} |")
    for other in counts.keys() & {"self_consistency", "guided:own"}:
        paired = (difference(sums[GUIDED], sums[other]) for sums in (counts, replies))
        print(f"| {name} | `{GUIDED}` minus `{other}` | | | {' | | '.join(paired)} |")


def ceiling(name, ids, labels):
    """Over the steps of the guided search, among the candidates that are true or false."""
    rows, sums = rows_of(FOLDER, GUIDED), defaultdict(lambda: np.zeros((len(ids), 2)))
    for place, question in enumerate(ids):
        for step in candidates(rows[question]):
            step = [each for each in step if labels[key_of(question, each["text"])] != "n"]
            if not step:
                continue
            true = np.array([labels[key_of(question, each["text"])] == "t" for each in step])
            scores = {
                "P": np.array([each["logprob"] / each["tokens"] for each in step]),
                "C": np.array([each["confidence"] for each in step]),
            }
            found = {"A draw is true": np.average(true, weights=[each["copies"] for each in step])}
            found |= {f"The best by {by} is": true[own.argmax()] for by, own in scores.items()}
            found["Any candidate is"] = true.any()
            if 0 < true.sum() < len(true):
                found |= {f"AUROC of {by}": auroc(true, own) for by, own in scores.items()}
            for title, value in found.items():
                sums[title][place] += (value, 1)
    for title, own in sums.items():
        print(f"| {name} | {title} | {own[:, 1].sum():.0f} | {share(own, 'AUROC' not in title)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sheet", type=Path)
    parser.add_argument("--labels", type=Path, nargs="+", default=[])
    args = parser.parse_args()
    labels = json.loads(LABELS.read_bytes())
    for path in args.labels:
        labels |= json.loads(path.read_bytes())
    if unknown := set(labels.values()) - set("tfn"):
        parser.error(f"a label is t, f or n, not {unknown}")
    if args.labels:
        LABELS.write_text(json.dumps(labels, sort_keys=True, separators=(",", ":")) + "\n")
    if args.sheet:
        sheet(args.sheet, labels)
        return
    ids = {name: [question.id for question in asked] for name, (_, asked) in tasks().items()}
    ids["all"] = [each for some in ids.values() for each in some]
    print("| Task | Method | False statements | Share | Minus | Replies with a false one | Minus |")
    for name, some in ids.items():
        false_statements(name, some, labels)
    print("\n| Task | | Steps | Share |")
    for name, some in ids.items():
        ceiling(name, some, labels)


if __name__ == "__main__":
    main()
