"""Cutting texts to the length that a model reads at once, without its tokenizer."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ...core.statements import split_statements

PAIR_TOKENS = 508
"""What an NLI model's 512 tokens leave for a premise and a hypothesis."""

_UNIT = re.compile(r"[A-Z]?[a-z]{1,4}|[A-Z]{1,2}|[0-9]{1,2}|\S")
_CONSONANTS = re.compile(r"[b-df-hj-np-tv-xz]{4}")
_WORD = re.compile(r"\s*\S+\s*")


def estimate_tokens(text: str) -> int:
    """A generous guess at a subword tokenizer's count."""
    wide = len(text.encode(errors="replace")) - len(text)
    return len(_UNIT.findall(text)) + len(_CONSONANTS.findall(text)) + (wide + 1) // 2


def chunks(text: str, budget: int) -> list[str]:
    """All of `text`, in stretches of at most `budget` estimated tokens.

    Cuts fall between statements where they can, else between words, else between characters.
    """
    if estimate_tokens(text) <= budget:
        return [text]
    found: list[list[str]] = [[]]
    room = budget
    for unit, size in _units(text, budget):
        if size > room:
            found.append([])
            room = budget
        found[-1].append(unit)
        room -= size
    return [chunk for units in found if (chunk := "".join(units).strip())]


def _units(text: str, budget: int) -> Iterator[tuple[str, int]]:
    ends = [statement.end for statement in split_statements(text)]
    for start, end in pairwise([0, *ends, len(text)]):
        sentence = text[start:end]
        for unit in [sentence] if estimate_tokens(sentence) <= budget else _WORD.findall(sentence):
            yield from _halves(unit, budget)


def _halves(text: str, budget: int) -> Iterator[tuple[str, int]]:
    size = estimate_tokens(text)
    if size <= budget or len(text) == 1:
        yield text, size
    else:
        yield from _halves(text[: len(text) // 2], budget)
        yield from _halves(text[len(text) // 2 :], budget)
