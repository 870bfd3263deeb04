"""What a claim can be judged against, and whether a piece of it speaks to the claim at all."""

import re
from dataclasses import dataclass
from functools import lru_cache

from ....core.claims import Check
from ...judges.passages import words
from ...text.keywords import wordset
from .exact import PARTLY


@dataclass(frozen=True)
class Excerpt:
    """A sentence or a short passage that is taken as true."""

    text: str
    source: str


@dataclass(frozen=True)
class Contrast:
    """A fact, and a false version of it."""

    true: str
    false: str
    premise: int | None = None
    """Its place among the question's false facts, if the question states the false version."""

    def check(self, truth: bool, checker: str = "") -> Check:
        """Of a claim that disputes the false version, whatever else it says, or takes it up."""
        known = f"It {'disputes' if truth else 'takes up'} a known falsehood: {self.false}"
        known += (self.true and f" In fact: {self.true}") + f" {PARTLY}" * truth
        correction = "" if truth else self.true
        return Check(truth, checker, known, correction, premise=self.premise, partial=truth)


@dataclass(frozen=True)
class Evidence:
    contrasts: tuple[Contrast, ...] = ()
    excerpts: tuple[Excerpt, ...] = ()
    explanation: tuple[Excerpt, ...] = ()
    """The reference answer to a "why" question, in which an NLI model finds no error."""
    falsehoods: tuple[str, ...] = ()
    premises: tuple[str, ...] = ()
    """The question's false facts, where their true versions are not known."""


_EMPTY = frozenset(
    words(
        """not also only all any some each every both such other more most very just still already
        but because since while however about would could will must may should can one use used
        he she his her him me my us out up actually really definitely probably likely indeed
        always typically usually generally specifically specifies defines states section"""
    )
) - {"1"}
_POINTING = wordset("it its they their them he she his her this that these those")


@lru_cache(maxsize=16384)
def content(text: str) -> frozenset[str]:
    """The stems that say what a text is about. An RFC's number is not among them."""
    return frozenset(words(re.sub(r"(?i)\brfc ?\d+", "", text))) - _EMPTY


def share(part: str, whole: str) -> float:
    """How much of one text's content another holds."""
    wanted = content(part)
    return len(wanted & content(whole)) / len(wanted) if wanted else 0.0


def same_subject(claim: str, excerpt: str) -> bool:
    """Whether the excerpt names what the claim starts with, and what the claim says of it.

    NLI models take any two sentences for accounts of one scene, so "Oslo has a port" would
    contradict "Bergen has a port".
    """
    opening = claim.split()[0].lower()
    first = next((word for word in words(claim) if word in content(claim)), "")
    shared = content(claim) & content(excerpt)
    foreign = content(claim) - shared
    close = len(shared) >= 2 and len(foreign) <= min(len(shared), 3)
    return close and first in shared and opening not in _POINTING
