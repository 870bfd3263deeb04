"""What the learned reader sees of a statement: its words, its shape, and what is new in it."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from . import cues
from .terms import numbers_in, share_in, terms_of

_TOKEN = re.compile(r"\\?[^\W\d_]+(?:'[a-z]+)?|\d+(?:[.,]\d+)*|[^\w\s]")
_NAME = re.compile(r"(?<=[\w,] )[A-Z][\w.'-]*(?: [A-Z][\w.'-]*)*")
_LONGEST = 600


def features_of(texts: Sequence[str], question: str) -> Iterator[list[str]]:
    """The names of each statement's features. A name may come twice."""
    asked = cues.plain(question)
    given, seen = terms_of(asked), set[str]()
    before = frozenset[str]()
    for index, text in enumerate(texts):
        plain, terms, own = _own(text[:_LONGEST])
        numbers, left = numbers_in(terms), len(texts) - 1 - index
        fresh = terms - given - seen
        yield [
            *own,
            f"from start {index.bit_length()}",
            f"from end {left.bit_length()}",
            f"of {len(texts).bit_length()} at {4 * index // len(texts)}",
            f"given {_share(terms, given)} of {min(len(terms), 8) // 2}",
            f"given {_share(terms, given)} early {min(index, 9) // 3}",
            f"covers {_share(given, terms)}",
            f"fresh {_share(terms, fresh)} {min(len(fresh), 4)}",
            f"follows {_share(terms, before)}",
            f"numbers {min(len(numbers & fresh), 2)} {_share(numbers, given)}",
            f"copied {len(plain) > 12 and plain.strip(chr(34) + ' .') in asked}",
        ]
        seen |= terms
        before = terms


def _share(terms: frozenset[str], other: frozenset[str]) -> int:
    return round(5 * share_in(terms, other)) if terms else -1


@lru_cache(maxsize=1024)  # A chain that is stuck in a loop repeats a few sentences.
def _own(text: str) -> tuple[str, frozenset[str], list[str]]:
    plain = cues.plain(text)
    words = _tokens(plain)
    opening = cues.OPENERS.match(plain)
    body = _tokens(plain[opening.end() if opening else 0 :][:60])
    symbols = sum(word in "=+-*/^{}()[]×$" or word[0] in "\\0" for word in words)
    clauses = [words[at + 1 : at + 4] for at, word in enumerate(words) if word in ",;:—"]
    own = [
        *words,
        *map(" ".join, pairwise(["<", *words, ">"])),
        *(f"< {' '.join(words[:n])}" for n in (2, 3)),
        *(f"^ {' '.join(body[:n])}" for n in (1, 2, 3, 4)),
        *(f", {' '.join(clause)}" for clause in clauses),
        *(f"~ {word}" for word in body[:6]),
        f"asks {bool(cues.QUESTION.search(plain[-12:]))} {body[:1]}",
        f"length {(len(words) ** 2).bit_length()}",
        f"names {min(len(_NAME.findall(text)), 4)}",
        f"symbols {8 * symbols // (len(words) + 1)}",
    ]
    return plain, terms_of(plain), own


def _tokens(plain: str) -> list[str]:
    return ["0" if token[0].isdigit() else token for token in _TOKEN.findall(plain)]
