"""Verdicts against blind labels, on answers that shaped no rule. See docs/results/graders.md."""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

import cotaudit
from cotaudit.core.estimates import Estimate
from cotaudit.core.records import OUTCOMES, Trace
from cotaudit.scorers.stats.summary import estimate

DATA = Path(__file__).parent / "data"
MIX = {"correct": 0.9, "hallucinated": 0.1}
"""A strong model's run, whose reported hallucination rate is set beside the labels' 10%."""


def corpus() -> list[dict]:
    """The test half's labelled replies."""
    labels = {(r["mode"], r["id"]): r["label"] for r in rows(DATA / "corpus/test-labels.jsonl")}
    return [
        row | {"expected": labels[mode, row["id"]]}
        for mode in ("thinking", "direct")
        for row in rows(DATA / f"corpus/test-{mode}.jsonl")
        if (mode, row["id"]) in labels
    ]


def rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def share(traces: list[Trace], test) -> Estimate:
    found = estimate((trace.question, {"share": (test(trace), 1)}) for trace in traces)
    return found.get("share", Estimate())


def agrees(trace: Trace) -> bool:
    return trace.verdict.outcome == trace.columns["expected"]


def in_the_mix(by_label: dict[str, list[Trace]]) -> str:
    """Its interval is the same mix of each label's bounds, which errs on the wide side."""
    found = [share(by_label[label], lambda t: t.verdict.outcome == "hallucinated") for label in MIX]
    value, low, high = np.dot(list(MIX.values()), [(e.value, e.low, e.high) for e in found])
    return str(Estimate(value, low=low, high=high, percent=True))


def show(task: str, traces: list[Trace], each: bool) -> None:
    by_label = defaultdict(list)
    for trace in traces:
        by_label[trace.columns["expected"]].append(trace)
    finished = [trace for trace in traces if not trace.truncated]
    unscored = share(finished, lambda trace: trace.verdict.outcome == "unscored")
    print(f"{task}: {len(traces)} answers, agreement {share(traces, agrees)}, unscored {unscored}")
    for label in filter(by_label.__contains__, OUTCOMES):
        own = by_label[label]
        found = dict(Counter(trace.verdict.outcome for trace in own))
        print(f"  labelled {label}: {len(own)}, recognised {share(own, agrees)}, as {found}")
    if by_label.keys() >= MIX.keys():
        print(f"  hallucination rate reported where 90% are right: {in_the_mix(by_label)}")
    for trace in traces if each else ():
        if not agrees(trace):
            print(f"    {trace.question.id}: {trace.columns['expected']}, but {trace.verdict}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", choices=["corpus", "long"])
    parser.add_argument("--judge", help="A chat MODEL, batch:RESULTS or nli:ID.")
    parser.add_argument("--show", action="store_true", help="List each disagreement.")
    given = parser.parse_args()
    answers = corpus() if given.answers == "corpus" else rows(DATA / "held-out/long.jsonl")
    traces = cotaudit.grade(answers, judge=given.judge)
    for task in sorted({trace.task for trace in traces}):
        show(task, [trace for trace in traces if trace.task == task], given.show)


if __name__ == "__main__":
    main()
