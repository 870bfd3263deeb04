"""The graders' entry point."""

import re

from ...core.records import Verdict
from .record import RELATIONS, Rfc


def grade(kind: str, rfc: Rfc, answer: str) -> Verdict:
    if kind not in RELATIONS:
        return Verdict("unscored", reason="no rule for this kind yet")
    named = {int(n) for n in re.findall(r"(?i)rfc ?(\d{1,5})", answer)} - {rfc.number}
    right = named <= rfc.ever(kind) and bool(named or not all(rfc.relations[kind]))
    return Verdict("correct" if right else "hallucinated", str(sorted(named)))


def is_correct(kind: str, rfc: Rfc, reply: str) -> bool:
    return grade(kind, rfc, reply).outcome == "correct"
