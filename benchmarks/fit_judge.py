"""Fits the NLI judge's heads on the tuning RFCs, and prints their cross-validated accuracy there.

    python benchmarks/fit_judge.py

It rewrites scorers/judges/heads.json. Raise the judged tasks' versions with that file.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from judge_data import labelled
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score

from cotaudit.scorers.judges.heads import HEADS_FILE, Evidence
from cotaudit.scorers.judges.nli import NliJudge

STATE_SCALE = 0.1
"""Standardised states are shrunk by this, so that they are penalised more than named signals."""

Example = tuple[Evidence, bool, str]


def examples() -> dict[str, list[Example]]:
    judge, rows = NliJudge(), labelled(tuning=True)
    twins = [row for row in rows if row.support]
    labels = [(label, row.question.group) for row in rows for label in row.facts]
    facts = zip(judge.premise_evidence([row.stance_case for row in rows]), labels, strict=True)
    premises = [(evidence, label, rfc) for evidence, (label, rfc) in facts if evidence]
    found = judge.explanation_evidence([row.support_case for row in twins])
    reasons = [
        (e, row.support, row.question.group) for e, row in zip(found, twins, strict=True) if e
    ]

    def ask(items: Sequence[Any], yes: set[str], no: set[str]) -> list[Example]:
        return [(e, label in yes, rfc) for e, label, rfc in items if label in yes | no]

    return {
        "disputes": ask(premises, {"corrected", "rejected", "disputed"}, {"adopted", "accepted"}),
        "replaces": ask(premises, {"corrected"}, {"rejected"}),
        "contradicts": ask(reasons, {"contradicts"}, {"supports", "neither"}),
        "supports": ask(reasons, {"supports"}, {"neither"}),
    }


def fit(name: str, items: Sequence[Example], states: bool) -> dict[str, Any]:
    evidence, labels, rfcs = zip(*items, strict=True)
    names = list(evidence[0].signals)
    signals = np.array([[e.signals[name] for name in names] for e in evidence])
    state = np.array([e.state if states else [] for e in evidence])
    centre, scale = state.mean(axis=0), STATE_SCALE / (state.std(axis=0) + 1e-3)
    inputs = np.hstack([signals, (state - centre) * scale])
    model = LogisticRegression(max_iter=2000)
    accuracy = cross_val_score(model, inputs, labels, groups=rfcs, cv=GroupKFold(5)).mean()
    print(f"{name}, {'with' if states else 'without'} states: {accuracy:.1%} of {len(labels)}")
    model.fit(inputs, labels)
    named, inner = np.split(model.coef_[0], [len(names)])
    inner = (inner * scale).round(5)
    return {
        "bias": round(float(model.intercept_[0] - inner @ centre), 5),
        "signals": dict(zip(names, named.round(5).tolist(), strict=True)),
        "state": inner.tolist(),
    }


if __name__ == "__main__":
    data = examples()
    heads = {
        kind: {name: fit(name, items, kind == "states") for name, items in data.items()}
        for kind in ("states", "any")
    }
    HEADS_FILE.write_text(json.dumps(heads, separators=(",", ":")) + "\n", encoding="utf-8")
