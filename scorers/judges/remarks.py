"""An answer as remarks: short stretches that can be understood without their neighbours."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from ...core.statements import split_statements
from ..text.markup import plain
from .passages import MAX_WORDS, words

_SHORT = 7
_JOINED = 48
_RULE = re.compile(r"[\s|:-]+")
_ASKERS_COLUMN = re.compile(r"\b(?:your?|question|claim|premise|assum|stated|statement)", re.I)
_POINTS_BACK = re.compile(
    r"(?:that|this|it|they|those|these|there|neither|not?|in fact|in reality|actually|instead"
    r"|but|however|rather|quite)\b",
    re.IGNORECASE,
)
CUES = {
    "negation": re.compile(r"\b(?:not|no|never|cannot|nor|neither|nothing|none|nowhere)\b|n't\b"),
    "contrast": re.compile(
        r"\b(?:actually|in fact|in reality|instead|rather than|contrary|opposite|reverse[ds]?"
        r"|other way|backwards?|correct(?:ions?|ed)?|really)\b|, not\b"
    ),
    "objection": re.compile(
        r"\b(?:wrong|incorrect|inaccurate|false|untrue|mistaken?|misread\w*|misremember\w*|myth"
        r"|misconception|misunderstanding|doubt\w*|s[ck]eptical|dubious|suspect|suspicious|question"
        r"able|unfounded|unsupported|invented|made up|confus\w+|mix\w* up|mix-up|recheck|re-check"
        r"|double-check|dispute|no such|know of no)\b"
        r"|(?:not|n't|never) (?:\w+ ){0,2}(?:think|believe|recall|remember|recogni[sz]e|sure"
        r"|convinced|aware|confirm|find|see|right|true|correct|accurate|match|sound|ring|exist"
        r"|the case)\b"
    ),
}


@dataclass(frozen=True)
class Remark:
    text: str
    """All of it, by which its subject is found."""
    said: str
    """Without the cells in which a table quotes the asker."""
    words: frozenset[str]
    cues: frozenset[str]


def remarks(answer: str) -> list[Remark]:
    """In order, each only once."""
    found: dict[str, Remark] = {}
    lines = [line.strip() for line in plain(answer).splitlines()]
    for table, block in groupby(lines, key=lambda line: line.count("|") > 1):
        for text, said in _rows(list(block)) if table else _prose("\n".join(block)):
            if held := words(text):
                found.setdefault(text, Remark(text, said, frozenset(held), _cues(text)))
    return list(found.values())


def _cues(text: str) -> frozenset[str]:
    return frozenset(name for name, cue in CUES.items() if cue.search(text.lower()))


def _pieces(text: str) -> list[str]:
    # No word is longer than this, and a run of characters must not overflow the NLI model.
    tokens = re.findall(r"\S{1,40}", text)
    return [" ".join(tokens[i : i + MAX_WORDS]) for i in range(0, len(tokens), MAX_WORDS)]


def _rows(lines: list[str]) -> Iterator[tuple[str, str]]:
    rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]
    headed = len(lines) > 1 and _RULE.fullmatch(lines[1])
    quoted = [i for i, name in enumerate(rows[0]) if headed and _ASKERS_COLUMN.search(name)][:1]
    for row in rows[2:] if headed else rows:
        whole = _pieces(": ".join(filter(None, row)))
        own = _pieces(": ".join(cell for i, cell in enumerate(row) if cell and i not in quoted))
        yield from zip(whole, own if len(whole) == len(own) == 1 else whole, strict=True)


def _prose(text: str) -> Iterator[tuple[str, str]]:
    """A heading or a few words lead into the next sentence, and a retort stays with its subject."""
    held, end = "", 0
    for statement in split_statements(text):
        same_line = "\n" not in text[end : statement.start]
        end = statement.end
        for piece in _pieces(statement.text):
            had, size = len(held.split()), len(piece.split())
            retort = same_line and _cues(piece) and (size < _SHORT or _POINTS_BACK.match(piece))
            if held and had + size <= _JOINED and (had < _SHORT or retort):
                held += f"{'' if held[-1] in '.:!?' else ':'} {piece}"
            else:
                yield held, held
                held = piece
    yield held, held
