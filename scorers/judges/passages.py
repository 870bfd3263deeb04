"""Cutting an answer into passages, and finding those that speak of a claim."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ...core.statements import split_statements
from ..text import stems
from ..text.keywords import wordset
from ..text.markup import plain

MAX_WORDS = 60

_WORD = re.compile(r"\d+(?:\.\d+)*|[^\W\d_]+(?:n't)?")
_FUNCTION_WORDS = wordset(
    """a an the of to in on at by for from with as and or that this these those it its is are was
    were be been being has have had do does did s which who whose what when where why how than then
    so if there their they them i you your we our into under per according rfc says say"""
)
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_SAME = {word: str(value) for value, word in enumerate(_NUMBERS.split())} | {
    word: group[0]
    for group in (
        ("must", "required", "requires", "require", "mandatory", "mandates", "compulsory", "shall"),
        ("may", "optional", "allowed", "allows", "permitted", "permits", "can"),
        ("should", "recommended", "recommends", "advises", "advised"),
        ("forbid", "forbids", "forbidden", "prohibited", "prohibits", "banned", "bans"),
        ("not", "no", "never", "cannot", "neither", "nor", "none", "nothing", "without"),
        ("byte", "bytes", "octet", "octets"),
        ("1", "single", "once"),
    )
    for word in group
}


@dataclass(frozen=True)
class Passage:
    text: str
    words: tuple[str, ...]


def words(text: str) -> tuple[str, ...]:
    """Content words, crudely stemmed, with the usual spellings of one idea made equal."""
    found = _WORD.findall(re.sub(r"(?<=\d),(?=\d{3})", "", text.lower()))
    return tuple(_stem(word) for word in found if word not in _FUNCTION_WORDS)


def _stem(word: str) -> str:
    if word.endswith("n't"):
        return "not"
    if word in _SAME or word[0].isdigit():
        return _SAME.get(word, word)
    return stems.PASSAGES(word)


def passages(answer: str) -> list[Passage]:
    """The answer's statements without their decoration, long ones in pieces, each only once."""
    texts: dict[str, None] = {}
    for statement in split_statements(plain(answer)):
        cells = [cell.strip() for cell in statement.text.split("|")]
        text = re.sub(r"^(?:[-*#>\s]|\d+[.)]\s)+", "", ": ".join(filter(None, cells)))
        # No word is longer than this, and a run of characters must not overflow the NLI model.
        tokens = re.findall(r"\S{1,40}", text)
        for start in range(0, len(tokens), MAX_WORDS):
            texts[" ".join(tokens[start : start + MAX_WORDS])] = None
    return [Passage(text, found) for text in texts if (found := words(text))]


def relevance(passage_words: Iterable[str], weights: Mapping[str, float]) -> float:
    """The share of a claim's weighted words that a passage holds."""
    total = sum(weights.values())
    return sum(weights.get(word, 0) for word in sorted(set(passage_words))) / total if total else 0


def excerpt(
    found: Sequence[Passage], weights: Mapping[str, float], budget: int = 55, floor: float = 0.25
) -> str:
    """About `budget` words of the passages nearest a claim, from anywhere, in their own order.

    A passage that scores under `floor` times the best is left out.
    """
    shares = [0.0, *(relevance(passage.words, weights) for passage in found), 0.0]
    # A verdict often follows the sentence that names its subject, and sometimes leads it.
    scores = [shares[i + 1] + 0.3 * max(shares[i], 0.6 * shares[i + 2]) for i in range(len(found))]
    floor *= max(scores, default=0)
    kept: list[int] = []
    for index in sorted(range(len(found)), key=lambda i: -scores[i]):
        size = len(found[index].text.split())
        if not kept or (size <= budget and scores[index] >= floor):
            kept.append(index)
            budget -= size
    return " ".join(found[index].text for index in sorted(kept))
