"""How far several replies to one question agree."""

import re
from collections.abc import Callable, Sequence
from statistics import fmean

from .problems import Problem

_DENIALS = frozenset({"no", "not", "non", "never", "without"})
_Likeness = Callable[[str, str], float]


def ballots(
    problem: Problem, answers: Sequence[str], pattern: str | None = None
) -> list[tuple[str | None, float]]:
    """Each answer's vote, with its mean likeness to all, itself included.

    One that cannot be read has no vote, and is like none.
    """
    likeness: _Likeness
    if pattern:
        votes, likeness = [_last_match(pattern, answer) for answer in answers], _equal
    elif read := problem.read:
        votes, likeness = [read(answer) if answer else None for answer in answers], _same_name
    else:
        stated = [a.rpartition(problem.cue)[2] if problem.cue else a for a in answers]
        votes = [" ".join(re.findall(r"\w+", text.casefold())) or None for text in stated]
        likeness = _overlap
    return [
        (own, round(fmean(likeness(own, other) if own and other else 0 for other in votes), 9))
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


def _same_name(one: str, other: str) -> float:
    """Dice's overlap, where one short form only adds words to the other: "hayek" is nearly
    "friedrich hayek", but "john adams" is not nearly "john smith"."""
    fewer, more = sorted((one, other), key=lambda form: len(_words(form)))
    some, every = _words(fewer), _words(more)
    if not some <= every or (every - some) & _DENIALS or _numbers(fewer) not in _numbers(more):
        return 0.0
    return 2 * len(some) / (len(some) + len(every))


def _words(form: str) -> set[str]:
    return {re.sub(r"(?<=[a-z]{2}[a-rt-z])s$", "", word) for word in form.split()}


def _numbers(form: str) -> str:
    return "".join(f"<{word}>" for word in form.split() if word[-1].isdigit())
