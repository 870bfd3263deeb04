"""Cutting texts to the length that a model reads at once, without its tokenizer."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ...core.statements import split_statements

PAIR_TOKENS = 508
"""What an NLI model's 512 tokens leave for a premise and a hypothesis."""

_UNIT = re.compile(r"[A-Z]?[a-z]{1,4}|[A-Z]{1,2}|[0-9]{1,2}|\S")
_COSTLY = re.compile(r"[b-df-hj-np-tv-xz]{4}|[^\s\x00-\u07ff]")
_WORD = re.compile(r"\s*\S+\s*")


def estimate_tokens(text: str) -> int:
    """A generous guess at a subword tokenizer's count."""
    return sum(len(pattern.findall(text)) for pattern in (_UNIT, _COSTLY))


def chunks(text: str, budget: int) -> list[str]:
    """All of `text`, in stretches of at most `budget` estimated tokens.

    Cuts fall between statements where they can, else between words, else between characters.
    """
    if estimate_tokens(text) <= budget:
        return [text]
    found = [""]
    for unit in _units(text, budget):
        if estimate_tokens(found[-1] + unit) > budget:
            found.append("")
        found[-1] += unit
    return [chunk.strip() for chunk in found if chunk.strip()]


def _units(text: str, budget: int) -> Iterator[str]:
    ends = [statement.end for statement in split_statements(text)]
    for start, end in pairwise([0, *ends, len(text)]):
        sentence = text[start:end]
        for unit in [sentence] if estimate_tokens(sentence) <= budget else _WORD.findall(sentence):
            yield from _halves(unit, budget)


def _halves(text: str, budget: int) -> Iterator[str]:
    if estimate_tokens(text) <= budget or len(text) == 1:
        yield text
    else:
        yield from _halves(text[: len(text) // 2], budget)
        yield from _halves(text[len(text) // 2 :], budget)
