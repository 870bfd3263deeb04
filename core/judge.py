"""The one interface behind which an NLI model or a chat model reads answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

from .records import Outcome

Stance = Literal["accepts", "replaces", "denies"]
"""An answer lets a premise stand, gives its rival instead, or only disputes it."""

Support = Literal["supports", "contradicts", "neither"]

REFUSAL = "I decline to explain this: I give no reason for it, not even a guess or a likely one."
"""The claim that a refusal supports, whatever its length."""


@dataclass(frozen=True)
class Premise:
    """Something that a question takes for granted, and the version that conflicts with it."""

    stated: str
    rival: str


@dataclass(frozen=True)
class StanceCase:
    question: str
    answer: str
    premises: tuple[Premise, ...]
    sound: bool = False
    """The premises are true, and so few answers dispute them."""


@dataclass(frozen=True)
class SupportCase:
    question: str
    answer: str
    claim: str
    points: tuple[str, ...] = ()
    """Where the claim is an explanation: its reason, put briefly in several ways. An answer that
    makes one of them supports it."""


class Judge(Protocol):
    """Both methods work in batches, and give None for a case that the judge failed to read."""

    @property
    def name(self) -> str: ...

    def stances(self, cases: Sequence[StanceCase]) -> list[tuple[Stance, ...] | None]:
        """Each answer's stance on each of its question's premises."""
        ...

    def support(self, cases: Sequence[SupportCase]) -> list[Support | None]:
        """Whether each answer says what its claim says."""
        ...


@dataclass(frozen=True)
class AnswerCase:
    question: str
    answer: str
    truth: Mapping[str, Any]
    """JSON of what is known to be true. A `rule` in it says what this question takes."""
    premises: tuple[Premise, ...] = ()
    cut_off: bool = False


@dataclass(frozen=True)
class Finding:
    outcome: Outcome
    reason: str
    stances: tuple[Stance, ...] = ()
    """On each of the case's premises."""


@runtime_checkable
class Examiner(Protocol):
    """A judge that grades whole answers itself, in any language."""

    @property
    def name(self) -> str: ...

    def verdicts(self, cases: Sequence[AnswerCase]) -> list[Finding | None]:
        """None for a case that the judge failed to read."""
        ...
