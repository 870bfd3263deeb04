"""Each sentence of a chain, with what the reader finds that it does."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...core.records.audit import Kind, Role
from ..text.cues import plain
from ..text.reader import read_acts
from ..text.terms import terms_of


@dataclass(frozen=True)
class Sentence:
    plain: str
    terms: frozenset[str]
    role: Role
    asserted: bool
    """False for a question, a supposition or talk of the task."""
    kind: Kind = "verify"
    """What it does with the claim that it revisits, if it is a reflection."""
    look_up: bool = False


def read_sentences(texts: Sequence[str], question: str) -> list[Sentence]:
    return [
        Sentence(text, terms_of(text), **vars(act))
        for text, act in zip(map(plain, texts), read_acts(texts, question), strict=True)
    ]
