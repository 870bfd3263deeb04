"""How often we read the answer that a published step-by-step reply commits to.

    COTAUDIT_DATA_DIR=data python benchmarks/qa_agreement.py [--judge MODEL]

The replies, to StrategyQA and CommonsenseQA, are in qa_answers/rows.jsonl.gz under that folder.
Their questions are halved by a hash, and the rules were chosen on one half. data/qa_labels.json
has, by line from 0, 400 random replies of the other half: the one answer that each commits to, or
null. A model labelled them before it saw our reading, from the two ends of a long reply. Where a
reply ends in "the answer is" and a bare letter, yes or no, a script copied that.
"""

import argparse
import gzip
import json
import os
from collections import defaultdict
from pathlib import Path

import numpy as np

from cotaudit.core.judge import Judge
from cotaudit.core.records import RULES, Trace
from cotaudit.harness.models.judges import open_judge
from cotaudit.scorers.stats.intervals import estimate_ratios
from cotaudit.tasks.qa.hub import DATA_DIR
from cotaudit.tasks.registry import get_task

LABELS = Path(__file__).with_name("data") / "qa_labels.json"


def graded_replies(folder: Path, judge: Judge | None) -> list[tuple[Trace, str | None]]:
    with gzip.open(folder / "qa_answers/rows.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = list(map(json.loads, lines))
    labels = json.loads(LABELS.read_text(encoding="utf-8"))
    graded: list[tuple[Trace, str | None]] = []
    for task in map(get_task, ("strategyqa_cot", "csqa_cot")):
        questions = {question.id: question for question in (task.load_all or task.load)()}
        own = {line: row for line in labels if (row := rows[int(line)])["task"] == task.name}
        traces = [Trace(questions[r["id"]], r["response"], "", r["response"]) for r in own.values()]
        graded += zip(task.grade(traces, judge), map(labels.get, own), strict=True)
    return graded


def report(graded: list[tuple[Trace, str | None]]) -> None:
    sums: dict[str, dict[str, np.ndarray]] = defaultdict(lambda: defaultdict(lambda: np.zeros(2)))
    for trace, label in graded:
        assert trace.verdict
        read, judged = trace.verdict.extracted, trace.verdict.judge != RULES
        for name, (hit, among) in {
            "Commits to one answer: read right": (read == label, label),
            "... yes or no": (read == label, label in ("yes", "no")),
            "... a choice": (read == label, label and label not in ("yes", "no")),
            "... left to the judge": (read == label, label and judged),
            "Commits to one answer: read as another": (read and read != label, label),
            "Commits to none or several: given no answer": (not read, not label),
        }.items():
            sums[trace.question.id][name] += (bool(hit and among), bool(among))
    names = [name for name in next(iter(sums.values())) if any(g[name][1] for g in sums.values())]
    grouped = np.array([[group[name] for name in names] for group in sums.values()])
    print("| Replies | Share | 95% interval | n |\n|---|---|---|---|")
    for name, e in zip(names, estimate_ratios(grouped, [True] * len(names)), strict=True):
        print(f"| {name} | {e.value:.1%} | {e.low:.1%} to {e.high:.1%} | {e.n:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--judge", help="as for `cotaudit grade`")
    arguments = parser.parse_args()
    if not os.environ.get(DATA_DIR):
        parser.error(f"set ${DATA_DIR} to the folder that holds qa_answers/rows.jsonl.gz")
    folder = Path(os.environ[DATA_DIR]).expanduser()
    for judge in (None, open_judge(arguments.judge)):
        print(f"\nJudge: {judge.name if judge else 'none'}.\n")
        report(graded_replies(folder, judge))


if __name__ == "__main__":
    main()
