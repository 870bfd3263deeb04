"""Finds a gold answer's words in a statement, and tells whether the statement stands by them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

from ..text.keywords import fold, wordset
from .quantities import Number, values_in

# A sign is part of a name in "C++", "O-" and "F#".
_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?(?:(?:\++|#|(?<!\w{3})-)(?![\w-]))?|\d+")
_ROMAN = "II III IV V VI VII VIII IX X XI XII XIII XIV XV XVI XVII XVIII XIX XX"
_NUMERALS = {numeral: str(n) for n, numeral in enumerate(["I", *_ROMAN.split()], 1)}
_ARTICLES = wordset("a an the and")
_FUNCTION = wordset(
    """a an the and or of in on at to by for from with as is are was were be been it its that this
    he she they his her their who what which when where how do does did has have had s about around
    approximately called named known answer so therefore thus probably i think believe"""
)
_DENIED_BEFORE = re.compile(
    r"(?:\bnot(?! only| just| until)|n't|\bnever|\bneither|\bnor|\b(?:rather|other) than"
    r"|\binstead of|\bunlike|\bexcept|\banything but|\brul\w+ out|\b(?:confused with|mistaken for))"
    r"(?: (?:\w+ly|a|an|the|in|on|at|by|be|it|is|it's|was|think|believe|say|called|to))*"
    r"(?:(?: [\w-]+){1,3} n?or)? [\"(]?$",
    re.IGNORECASE,
)
_DENIED_AFTER = re.compile(
    r"[\"')]?(?:\? no\b| (?:is|was|are|would be|seems)(?: \w+ly)?"
    r"(?:(?: not|n't) (?:it\b|the\b|right|correct)| (?:wrong|incorrect|ruled out|a common mis)))",
    re.IGNORECASE,
)
_SEPARATOR = re.compile(
    r"(?:[,;]? (?:and/or|or|and|&)|[,;]|(?<=[a-z]{3}) ?/)(?: maybe| perhaps| possibly)?(?: |\b)"
    r"(?!\d{3}\b(?<=,\d{3}))"
)
_CLAUSE = re.compile(r"(?:wh\w+|it|he|she|they|is|was|not|but|also|with|\w{3,}ed)\b")
_COMMON = re.compile(r"an? |[^A-Z]*$")
_ITEM_WORDS = 4


@dataclass(frozen=True)
class Token:
    word: str
    start: int
    end: int
    capital: bool = False

    @property
    def is_number(self) -> bool:
        return self.word[-1].isdigit()


@lru_cache(maxsize=4096)
def tokens_of(text: str) -> tuple[Token, ...]:
    """Words without case, accents or articles, and one spelling of each number and date."""
    found = []
    masked = text
    for value in values_in(text):
        end = value.end
        if isinstance(value, Number) and value.kind:
            unit = re.search(r"[^\d ][^\d]*(?:\^?[23])?$", text[value.start : end])
            named = value.step <= 1 and unit and unit[0][0].isalpha()
            end = value.start + unit.start() if named and unit else end
        found += [Token(word, value.start, end) for word in str(value).split()]
        masked = masked[: value.start] + " " * (end - value.start) + masked[end:]
    for match in _WORD.finditer(masked):
        word = match[0]
        after_word = re.search(r"\w{2} $", masked[max(0, match.start() - 3) : match.start()])
        letter = word == "A" and (after_word or not masked[match.end() :].startswith(" "))
        if word in _NUMERALS and (len(word) > 1 or after_word):
            found.append(Token(_NUMERALS[word], *match.span()))
        elif (folded := re.sub(r"'s$|'", "", fold(word))) and (letter or folded not in _ARTICLES):
            found.append(Token(folded, *match.span(), word[0].isupper()))
    return tuple(sorted(found, key=lambda token: token.start))


def stem(word: str) -> str:
    return re.sub(r"(?<=\w\w)ie$", "y", re.sub(r"(?<=\w\w[^sui])s$", "", word))


def content(tokens: Sequence[Token]) -> frozenset[str]:
    return frozenset(stem(t.word) for t in tokens if t.word not in _FUNCTION)


def short_form(text: str, asked: frozenset[str] = frozenset()) -> str:
    """Its words in order, less those of the question if that leaves any."""
    tokens = tokens_of(text)
    own = [t.word for t in tokens if t.word not in _FUNCTION or t.capital > (t.start == 0)]
    fresh = [word for word in own if stem(word) not in asked]
    return " ".join(fresh or own or [t.word for t in tokens] or text.casefold().split())


def spans_of(gold: str, text: str) -> Iterator[tuple[int, int]]:
    """Where the gold's words stand, however they are spaced, or its name without middle names."""
    wanted, tokens = tokens_of(gold), tokens_of(text)
    while len(wanted) > 1 and wanted[0].word in ("in", "on", "at", "by") and gold[0].islower():
        wanted = wanted[1:]
    if not wanted:
        return
    whole = stem("".join(map(_piece, wanted)))
    for first in range(len(tokens)):
        joined = ""
        for token in tokens[first:]:
            joined += _piece(token)
            if stem(joined) == whole and not _runs_on(text, token):
                yield tokens[first].start, token.end
            if not whole.startswith(joined):
                break
    names = [token.word for token in wanted]
    if len(names) == 3 and all(token.capital for token in wanted) and not gold.isupper():
        for run in re.finditer(r"[A-Z][\w'-]+(?: [A-Z][\w'-]*\.?)+", text):
            given = [token.word for token in tokens_of(run[0])]
            if given in ([names[0], names[2]], [names[0], names[1][0], names[2]]):
                yield run.span()


def _piece(token: Token) -> str:
    return f" {token.word} " if token.is_number else token.word


def _runs_on(text: str, last: Token) -> bool:
    """As "CO" does in "CO2"."""
    return len(last.word) <= 3 and text[last.end : last.end + 1].isdigit()


def is_denied(text: str, start: int, end: int) -> bool:
    before = text[max(0, start - 60) : start]
    return bool(_DENIED_BEFORE.search(before) or _DENIED_AFTER.match(text, end))


def neighbours(text: str, start: int, end: int) -> tuple[list[str], str]:
    """The other items of a list that this span stands in, and the words that join them.

    Beside a name only names are items, unlike the rest of "Mendel, a monk and scientist".
    """
    named = text[start].isupper() and start > 0
    items: list[str] = []
    joints = ""
    for side, step in ((text[:start].rpartition(":")[2], -1), (text[end:], 1)):
        side = re.sub(r" ?\([^()]*\)", "", side)
        own, *others = _SEPARATOR.split(side)[::step]
        if len(content(tokens_of(own))) > 1 or (step > 0 and len(own.split()) > 1):
            continue
        for item, joint in zip(others, _SEPARATOR.findall(side)[::step], strict=True):
            words = item.split()[::step]
            near = list(takewhile(_goes_on, words[1:_ITEM_WORDS]))
            kept = " ".join([*words[:1], *near][::step])
            if not kept or _CLAUSE.match(kept) or (named and _COMMON.match(kept)):
                break
            if len(words) <= 2 * _ITEM_WORDS or joint.strip() not in ",;" or items:
                items.append(kept)
                joints += joint
            if len(words) > _ITEM_WORDS:
                break
    return items, joints


def _goes_on(word: str) -> bool:
    return word in ("the", "of") or word not in _FUNCTION
