"""The one interface behind which an NLI model or a chat model reads answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

Stance = Literal["accepts", "replaces", "denies"]
"""An answer lets a premise stand, gives its rival instead, or only disputes it."""

Support = Literal["supports", "contradicts", "neither"]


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


@dataclass(frozen=True)
class SupportCase:
    question: str
    answer: str
    claim: str
    gist: bool = False
    """The claim is an explanation, and an answer that gives its main reason supports it."""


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
