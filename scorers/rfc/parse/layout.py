"""Reads Markdown's structure: which line each list item or table cell stands under."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

Span = tuple[int, int]

_BULLET = re.compile(r"[ \t]*(?:[-*+•◦▪·]|\(?\d{1,3}[.)]|\[\d{1,3}\]|[a-z]\))(?:[ \t]+|$)")
_HEADING = re.compile(r"[ \t]*(#{1,6})[ \t]|[ \t]*(?:\*\*[^*]{1,120}\*\*|__[^_]{1,120}__):?[ \t]*$")
_RULE = re.compile(r"[\s|:=_*-]*$")


@dataclass(frozen=True)
class Block:
    kind: str
    """heading, text, item or row."""
    span: Span
    depth: int = 0
    """A heading's level, or an item's indent."""
    new_paragraph: bool = False
    cells: tuple[Span, ...] = ()
    header: tuple[Span, ...] = ()


def blocks(original: str, text: str) -> Iterator[Block]:
    """`text` is `original` with its decoration blanked."""
    lines = [match.span() for match in re.finditer(r"^.*$", text, re.MULTILINE)]
    header: tuple[Span, ...] = ()
    gap = True
    i = 0
    while i < len(lines):
        start, end = lines[i]
        i += 1
        if _RULE.match(text, start, end):
            gap = True
            continue
        if (
            text.count("|", start, end) >= 2
            or (header and "|" in text[start:end])
            or _ruled(text, lines, i)
        ):
            cells = _cells(text, start, end)
            if _ruled(text, lines, i):
                header = cells
            else:
                yield Block("row", (start, end), cells=cells, header=header)
            continue
        header = ()
        bullet = _BULLET.match(original, start, end) or _BULLET.match(text, start, end)
        if heading := _HEADING.match(original, start, end):
            level = len(heading[1]) if heading[1] else 7
            yield Block("heading", (bullet.end() if bullet else start, end), level, True)
        else:
            while i < len(lines) and _wraps(text, lines[i - 1], lines[i]):
                end = lines[i][1]
                i += 1
            line = original[start:end]
            indent = len(line) - len(line.lstrip())
            if bullet:
                yield Block("item", (bullet.end(), end), indent, gap)
            else:
                yield Block("text", (start, end), indent, gap)
        gap = False


def _ruled(text: str, lines: Sequence[Span], i: int) -> bool:
    """Whether line `i` is the rule beneath a table's header."""
    line = text[lines[i][0] : lines[i][1]] if i < len(lines) else ""
    return "|" in line and "-" in line and bool(_RULE.match(line))


def _cells(text: str, start: int, end: int) -> tuple[Span, ...]:
    line = text[start:end]
    first, last = start + len(line) - len(line.lstrip()), start + len(line.rstrip())
    first += text[first] == "|"
    bars = [first - 1, *(at for at in range(first, last) if text[at] == "|")]
    ends = bars[1:] if text[last - 1] == "|" else [*bars[1:], last]
    return tuple((bar + 1, stop) for bar, stop in zip(bars, ends, strict=False))


def _wraps(text: str, line: Span, following: Span) -> bool:
    """Whether a sentence was broken over two lines."""
    above, below = text[line[0] : line[1]].strip(), text[following[0] : following[1]].strip()
    if not below or _BULLET.match(below) or len(above) < 40 or above[-1] in ".:!?|":
        return False
    return below[0].islower() or above.endswith((",", " by", " and", " of", " in", " RFC", " the"))
