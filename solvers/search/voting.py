"""How far several replies to one question agree."""

import re
from collections.abc import Callable, Sequence
from statistics import fmean

from ...core.likeness import likeness
from .problems import Problem

_Likeness = Callable[[str, str], float]


def ballots(
    problem: Problem, answers: Sequence[str], pattern: str | None = None
) -> list[tuple[str | None, float]]:
    """Each answer's vote, with its mean likeness to all, itself included.

    One that cannot be read has no vote, and is like none.
    """
    alike: _Likeness
    if pattern:
        votes, alike = [_last_match(pattern, answer) for answer in answers], _equal
    elif read := problem.read:
        votes, alike = [read(answer) if answer else None for answer in answers], likeness
    else:
        stated = [a.rpartition(problem.cue)[2] if problem.cue else a for a in answers]
        votes = [" ".join(re.findall(r"\w+", text.casefold())) or None for text in stated]
        alike = _overlap
    return [
        (own, round(fmean(alike(own, other) if own and other else 0 for other in votes), 9))
        for own in votes
    ]


def _last_match(pattern: str, answer: str) -> str | None:
    matches = list(re.finditer(pattern, answer))
    if not matches:
        return None
    return (matches[-1][1 if matches[-1].re.groups else 0] or "").strip().casefold() or None


def _equal(one: str, other: str) -> float:
    return one == other


def _overlap(one: str, other: str) -> float:
    """Jaccard's."""
    first, second = set(one.split()), set(other.split())
    return len(first & second) / len(first | second)
