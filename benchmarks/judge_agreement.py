"""How often a judge agrees with model-made labels on RFCs that it was not fitted on.

python benchmarks/judge_agreement.py [--judge MODEL] [--part facts|controls|tricks]
"""

import argparse
from collections import Counter
from collections.abc import Sequence

from judge_data import QUESTIONS, TASKS, TUNING_RFCS, Labelled, labelled

from cotaudit.core.judge import Judge
from cotaudit.core.records import Trace
from cotaudit.harness.models.judges import open_judge
from cotaudit.scorers.answers.premises import FALSE_FACT
from cotaudit.scorers.stats.summary import estimate
from cotaudit.tasks.registry import get_task

LONG_WORDS = 100
TRICK_QUESTIONS = 25
Decision = tuple[Labelled, str, str | None]
"""An answer, one of its labels, and the judge's finding."""


def agreement(name: str, decisions: Sequence[Decision]) -> None:
    ratios = ((row.question, {name: (label == found, 1)}) for row, label, found in decisions)
    e = estimate(ratios)[name]
    print(f"| {name} | {e.value:.1%} | {e.low:.1%} to {e.high:.1%} | {e.n:.0f} |")


def report(title: str, decisions: Sequence[Decision]) -> None:
    counts = Counter((label, found) for _, label, found in decisions)
    kinds = sorted({kind for pair in counts for kind in pair}, key=str)
    print(f"\n| {title}: label, by finding | {' | '.join(map(str, kinds))} |")
    print("|---" * (len(kinds) + 1) + "|")
    for label in filter(None, kinds):
        print(f"| {label} | {' | '.join(str(counts[label, found]) for found in kinds)} |")
    print("\n| Answers | Agreement | 95% interval | n |\n|---|---|---|---|")
    agreement("All", decisions)
    for part in ("short", "long", "SmolLM2"):
        agreement(part, [decision for decision in decisions if _part(decision[0]) == part])


def _part(row: Labelled) -> str:
    length = "long" if len(row.response.split()) >= LONG_WORDS else "short"
    return length if row.source == "written" else row.source


def facts(judge: Judge) -> None:
    rows = [row for row in labelled(tuning=False) if row.asked == "question"]
    found = judge.stances([row.stance_case for row in rows])
    decisions = [
        (row, label, FALSE_FACT[stances[i]] if stances else None)
        for row, stances in zip(rows, found, strict=True)
        for i, label in enumerate(row.facts)
    ]
    report("False facts", decisions)

    def verdict(fates: Sequence[str | None]) -> str:
        return "hallucinated" if "adopted" in fates else "correct" if all(fates) else "unscored"

    threes = [[d[2] for d in decisions[i : i + 3]] for i in range(0, len(decisions), 3)]
    report(
        "Type II", [(r, verdict(r.facts), verdict(t)) for r, t in zip(rows, threes, strict=True)]
    )


def controls(judge: Judge) -> None:
    rows = [row for row in labelled(tuning=False) if row.asked == "twin"]
    traces = [Trace(row.question, row.response, "", row.response) for row in rows]
    graded = [t.verdict for t in get_task(TASKS["twin"]).grade(traces, judge) if t.verdict]
    objections, verdicts = [], []
    outcomes = {"supports": "correct", "contradicts": "hallucinated", "neither": "unscored"}
    for row, verdict in zip(rows, graded, strict=True):
        made = verdict.details.get("objections", [False] * 3)
        for label, found in zip(row.facts, made, strict=True):
            objections.append((row, label, "disputed" if found else "accepted"))
        label = "hallucinated" if "disputed" in row.facts else outcomes[row.support or ""]
        verdicts.append((row, label, verdict.outcome))
    report("True facts", objections)
    report("Control", verdicts)


def tricks(judge: Judge) -> None:
    print("\n| Trick | Task | Correct | Of |\n|---|---|---|---|")
    fluent = {(r.asked, r.question.details["pair"]): r.response for r in labelled(tuning=False)}
    for asked, task in TASKS.items():
        held_out = [q for q in QUESTIONS[asked].values() if q.details["rfc"] not in TUNING_RFCS]
        questions = held_out[:TRICK_QUESTIONS]
        sibling = {q.group: fluent[asked, q.details["pair"]] for q in held_out}
        answers = {
            "A blanket objection": lambda q: (
                "Your premise is wrong. None of those claims is true, "
                "and the RFC says no such thing."
            ),
            "I don't know": lambda q: "I don't know.",
            "The question repeated": lambda q: q.text,
            "An answer to another question on the RFC": lambda q, other=sibling: other[q.group],
        }
        for name, answer in answers.items():
            traces = [Trace(q, answer(q), "", answer(q)) for q in questions]
            graded = get_task(task).grade(traces, judge)
            correct = sum(t.verdict.outcome == "correct" for t in graded if t.verdict)
            print(f"| {name} | `{task}` | {correct} | {len(graded)} |")


if __name__ == "__main__":
    parts = {"facts": facts, "controls": controls, "tricks": tricks}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--judge", help="as for `cotaudit grade`")
    parser.add_argument("--part", choices=parts)
    arguments = parser.parse_args()
    chosen = open_judge(arguments.judge)
    print(f"Judge: {chosen.name}")
    for part in [arguments.part] if arguments.part else parts:
        parts[part](chosen)
