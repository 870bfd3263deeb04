"""Fits the NLI judge's heads, and prints their agreement in a cross-validation over RFCs.

    python benchmarks/fit_judge.py

It reads only answers about the RFCs of the corpus's development half, and rewrites
scorers/judges/heads.json. Raise the judged tasks' versions with that file.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from judge_data import Labelled, labelled, report, share
from sklearn.linear_model import LogisticRegression

from cotaudit.core.generation import derive_seed
from cotaudit.scorers.judges.disputes import dispute_evidence
from cotaudit.scorers.judges.explanations import explanation_evidence
from cotaudit.scorers.judges.heads import HEADS_FILE, Evidence, score
from cotaudit.scorers.judges.nli import OBJECTION_ODDS, NliJudge
from cotaudit.scorers.judges.refusals import refusal_evidence
from cotaudit.scorers.text.declining import declines

FOLDS = 7
REPORTED = {"strong", "smollm3-3b"}
WEIGHTS = {"strong": 2, "smollm3-3b": 3}
"""These are most like the answers that users grade."""
DENIAL_WEIGHT = 1.5
"""Few answers only deny a fact, and many correct it."""
HEADS = {
    "disputes": (0.3, 2, False),
    "replaces": (0.5, 1, False),
    "supports": (0.3, 1, True),
    "declines": (20, 3, False),
}
"""Each one's inverse penalty, the weight of a yes, and whether its inputs are standardised."""
VECTOR_SCALE = 3


class Example(NamedTuple):
    row: Labelled
    place: int
    evidence: Evidence | None
    label: bool | None
    """None where the head is asked, but has nothing to learn."""


def misplaced(rows: Sequence[Labelled]) -> list[Labelled]:
    """For each RFC, a right answer given to another question: it disputes, but not these facts."""
    short = [row for row in rows if (row.asked, row.source) == ("question", "short")]
    right = {row.question.group: row for row in short if row.outcome == "correct"}
    asked = {r.question.group: r.question for r in short if r.outcome != "correct"}
    return [
        replace(row, question=asked[rfc], source="misplaced", facts=("adopted",) * 3)
        for rfc, row in right.items()
        if rfc in asked and asked[rfc].id != row.question.id
    ]


def examples(rows: Sequence[Labelled]) -> dict[str, list[Example]]:
    model = NliJudge().model
    answers = [row for row in rows if not row.declines]
    read = [
        row
        for row in answers
        if row.source in {*REPORTED, "long"} or (row.source == "short" and "rejected" in row.facts)
    ]
    read += misplaced(answers)
    facts = [
        (row, place, evidence, row.facts[place])
        for row, found in zip(
            read, dispute_evidence(model, [row.stance_case for row in read]), strict=True
        )
        for place, evidence in enumerate(found)
    ]
    twins = [row for row in answers if row.asked == "twin" and row.source in REPORTED]
    reasons = explanation_evidence(model, [row.support_case for row in twins])
    replaced = {"corrected": True, "rejected": False}
    return {
        "disputes": [Example(*own, fate not in ("adopted", "accepted")) for *own, fate in facts],
        "replaces": [Example(*own, replaced.get(fate)) for *own, fate in facts],
        "supports": [
            Example(row, 0, evidence, row.support and row.support == "supports")
            for row, evidence in zip(twins, reasons, strict=True)
        ],
        "declines": [
            Example(row, 0, refusal_evidence(row.refusal_case), row.declines)
            for row in rows
            if declines(row.response)
        ],
    }


def fit(name: str, items: Sequence[Example]) -> dict[str, Any]:
    items = [item for item in items if item.evidence and item.label is not None]
    names = list(items[0].evidence.signals)
    inputs = [
        [*map(item.evidence.signals.get, names), *np.multiply(item.evidence.vector, VECTOR_SCALE)]
        for item in items
    ]
    inverse, yes, standardised = HEADS[name]
    scale = np.std(inputs, axis=0) if standardised else 1
    weights = [WEIGHTS.get(item.row.source, 1) * (yes if item.label else 1) for item in items]
    if name == "disputes":
        denied = [item.row.facts[item.place] == "rejected" for item in items]
        weights = np.where(denied, DENIAL_WEIGHT, 1) * weights
    model = LogisticRegression(C=inverse, solver="newton-cholesky")
    model.fit(np.divide(inputs, scale), [item.label for item in items], weights)
    named, vector = np.split(model.coef_[0] / scale, [len(names)])
    return {
        "bias": round(float(model.intercept_[0]), 4),
        "signals": dict(zip(names, named.round(4).tolist(), strict=True)),
        "vector": (vector * VECTOR_SCALE).round(3).tolist(),
    }


class CrossValidated:
    """A judge that answers with heads which saw nothing about the RFC in question."""

    name = "cross-validated"

    def __init__(self, data: dict[str, list[Example]]) -> None:
        self.found: dict[tuple[str, str, int], float] = {}
        for name, items in data.items():
            folds = [derive_seed(item.row.question.group) % FOLDS for item in items]
            for fold in set(folds):
                head = fit(name, [item for item, f in zip(items, folds, strict=True) if f != fold])
                for item in (item for item, f in zip(items, folds, strict=True) if f == fold):
                    found = score(head, item.evidence) if item.evidence else -np.inf
                    self.found[name, item.row.response.strip(), item.place] = found

    def stances(self, cases):
        def stance(case, place: int) -> str:
            if (
                self.found.get(("disputes", case.answer, place), -np.inf)
                <= OBJECTION_ODDS * case.sound
            ):
                return "accepts"
            return "replaces" if self.found["replaces", case.answer, place] > 0 else "denies"

        return [tuple(stance(c, i) for i in range(len(c.premises))) for c in cases]

    def support(self, cases):
        found = (
            self.found.get(("supports" if c.points else "declines", c.answer, 0), 0) for c in cases
        )
        return ["supports" if odds > 0 else "neither" for odds in found]


if __name__ == "__main__":
    development = labelled("development")
    data = examples(development)
    heads = {name: fit(name, items) for name, items in data.items()}
    HEADS_FILE.write_text(json.dumps(heads, separators=(",", ":")) + "\n", encoding="utf-8")
    judge = CrossValidated(data)
    pleas = [
        (i.label, judge.found["declines", i.row.response.strip(), 0] > 0) for i in data["declines"]
    ]
    print("Refusals found:", share([found for label, found in pleas if label]))
    print("Other pleas of ignorance taken for one:", share([f for label, f in pleas if not label]))
    report([row for row in development if row.source in REPORTED], judge)
