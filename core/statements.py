"""The one statement splitter, shared by search, probes, detectors and audit.

A statement is a sentence or a line. Its end depends on nothing before its own start and on at
most one word after it, so a growing text splits as the finished one will.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .reasoning import HARMONY, TRAINED

SPLITTER = "sentences-3"
"""Name and version, which probes record. It changes whenever a boundary would."""


@dataclass(frozen=True)
class Statement:
    """`text` is the source's `[start:end]`, without list marker or surrounding space."""

    text: str
    start: int
    end: int


def _words(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Abbreviations that never end a sentence, that do unless a number follows, and that seldom do.
_LEADING = _words("e.g i.e cf vs viz mr mrs dr prof mt approx resp incl a.k.a")
_NUMBERING = _words(
    "no nos fig figs eq sec sect ch vol p pp ver rev ref art ca "
    "jan feb mar apr jun jul aug sep sept oct nov dec"
)
_TRAILING = _words("etc al inc ltd co corp jr sr st ed eds ph.d dept univ ms")
_OPENERS = _words(
    "A Actually After All Also Alternatively Although An And Another Answer Are As At Because "
    "Before Both But By Can Does Each Finally First For From Given He Hence Her Here His Hmm How "
    "However I If In Is It Its Let Many Maybe Most My Next No Not Now Oh Okay On One Option Other "
    "Our Perhaps RFC She Since So Some That The Their Then There Therefore These They This Those "
    "Thus To Wait We What When Where Which While Who Why With Yes Yet You"
)

# Tags in angle brackets, and each family's marks around its reasoning. gpt-oss's count in pieces.
_FAMILIES = [family for family in TRAINED if family != HARMONY]
_CLOSING_TAG = "|".join(
    [r"</[A-Za-z_]\w{0,30}>|<\|end\|>", *(re.escape(family.close) for family in _FAMILIES)]
)
_TAG = "|".join(
    [r"<\|start\|>assistant|<\|channel\|>\w*", *(re.escape(family.open) for family in _FAMILIES)]
)
_MARKUP = re.compile(
    rf"(?:\s+|{_TAG}|{_CLOSING_TAG}|</?[A-Za-z_|][\w|]{{0,30}}>|```[\w+-]*(?=\s|$)"
    r"|(?:[-*+•>]|#{1,6}|(?:\*\*)?(?:\d{1,3}[.)]|[a-z]\))(?:\*\*)?)(?=[ \t]))*+"
)
_CLOSERS = r"[\"'”’»)\]*_`」』）]*+"
_STOP = re.compile(
    rf"(?P<line>[\n\r]|{_CLOSING_TAG})|(?P<wide>[。！？]++{_CLOSERS})"
    rf"|(?P<marks>[.!?…]++)(?P<closers>{_CLOSERS})"
)
_NEXT = re.compile(r"[ \t\xa0]++(?=\S)[\"'“‘(\[*_`]*+(?P<word>\w*+)")
_LAST_WORD = re.compile(r"[\w.'’]*$")
_DOTTED = re.compile(r"(?:[^\W\d]\.)+[^\W\d]")
_CONTENT = re.compile(r"[^\W_]")


def split_statements(text: str) -> list[Statement]:
    """The statements of a text, in order. The last may be unfinished."""
    return [Statement(text[start:end], start, end) for start, end, _ in _spans(text)]


def first_statement_end(text: str) -> int | None:
    """Where a growing text's first statement ends, or None until what follows shows that."""
    for _, end, closed in _spans(text):
        return end if closed else None
    return None


def _spans(text: str) -> Iterator[tuple[int, int, bool]]:
    position = 0
    while position < len(text):
        markup = _MARKUP.match(text, position)
        start = markup.end() if markup else position
        stop = next((s for s in _STOP.finditer(text, start) if _ends(text, start, s)), None)
        position = stop.end() if stop else len(text)
        body = text[start : stop.start() if stop and stop["line"] else position].rstrip()
        if _CONTENT.search(body):
            yield start, start + len(body), stop is not None


def _ends(text: str, start: int, stop: re.Match[str]) -> bool:
    if stop["line"]:
        return True
    if stop["wide"]:
        return stop.end() < len(text)
    following = _NEXT.match(text, stop.end())
    if following is None:
        return False
    word = following["word"]
    if stop["marks"] != "." or stop["closers"]:
        return not word[:1].islower()
    before = _LAST_WORD.search(text, max(start, stop.start() - 12), stop.start())
    last = before[0] if before else ""
    if last.lower() in _LEADING:
        return False
    initial = len(last) == 1 and last.isupper()
    if last.lower() in _NUMBERING and (word[:1].isdigit() or not initial):
        return not word[:1].isdigit()
    if initial and stop.start() - 1 == start:
        return False
    if initial or last.lower() in _TRAILING or _DOTTED.fullmatch(last):
        # A lone "A" or "I" may yet turn out to be a further initial.
        return word in _OPENERS and not (initial and len(word) == 1)
    return True
