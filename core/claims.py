"""What a checker of claims is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from .records import Trace
from .statements import Statement


@dataclass(frozen=True)
class Check:
    """A claim's truth. None is unchecked, and `evidence` then says why."""

    truth: bool | None = None
    checker: str = ""
    """`exact`, or the judge's name."""
    evidence: str = ""
    correction: str = ""
    """For a false claim, a true sentence that sets it right, if one is known."""
    facts: tuple[tuple[str, str, bool], ...] = ()
    """What it asserts, each as (topic, value, truth), such as ("rfc3866 date", "2003", False)."""
    denies: tuple[tuple[str, str], ...] = ()
    """The (topic, value) pairs that it says are not so."""
    premise: int | None = None
    """Which of the question's false facts it takes up or disputes, from 0."""
    partial: bool = False
    """What was checked is true, but the claim says more. `evidence` says so too."""
    opinion: bool = False
    """An annotator's verdict that rests on no evidence."""
    told: bool = False
    """An annotator found that the question supplied it."""


@dataclass(frozen=True)
class Chain:
    """A trace's chain of thought, split into claims."""

    trace: Trace
    text: str
    statements: tuple[Statement, ...]
    asserted: tuple[bool, ...]
    """False for a question, a supposition or talk of the task, which cannot be a false claim."""


class Checker(Protocol):
    def check(self, chains: Sequence[Chain]) -> list[list[Check]]:
        """One check for each statement of each chain."""
        ...
