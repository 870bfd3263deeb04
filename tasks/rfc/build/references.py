"""Extracts an RFC's references from its text."""

import re
from dataclasses import dataclass

from ....scorers.rfc.record import MONTHS
from ....scorers.text.keywords import keywords

_HEADING = re.compile(
    r"\s*+(?:(?:Appendix )?[A-Z\d][\d.]*[.:]? +)?"
    r"(?:(?:normative|informative|informational|non-normative|other|additional|and) ){0,3}"
    r"(?:references|bibliography)(?: and \w+| \(?\w+ative\)?| cited)?:?\s*",
    re.IGNORECASE,
)
_NEXT_SECTION = re.compile(
    r"(?:[A-Z]?[\d.]+ +[A-Z][^,\"]*|[A-Z][^,\"\[]*)$"
    r"|\s*(?:[\d.]+ +)?(?i:appendix\b|authors?'?s?'? address|editors?'?s?'? address"
    r"|acknowledge?ments?$|security considerations$|full copyright)"
)
_FURNITURE = re.compile(r".*\[Page \w+\]\s*$|\f?RFC[ -]?\d+  .* \d{4}\s*$")
_RFC = re.compile(r"\bRFCs?[\s#-]{0,20}0*(\d{1,5})\b", re.IGNORECASE)
_NOISE = re.compile(
    rf"<[^>]{{0,2000}}+>|https?:\S+|DOI \S+|RFC[ -]?\d+|\b(?:{'|'.join(MONTHS)})\b,? \d{{4}}"
)


@dataclass(frozen=True)
class References:
    rfcs: tuple[int, ...]
    sources: tuple[str, ...]
    """Each entry's keywords, sorted."""


def body_lines(text: str) -> list[str]:
    """The lines of an RFC, without page headers and footers."""
    return [line.rstrip() for line in text.split("\n") if not _FURNITURE.match(line)]


def rfcs_named(text: str) -> set[int]:
    return {int(number) for number in _RFC.findall(text)}


def read_references(text: str) -> References:
    """Empty if the text has no references section."""
    entries = [entry for entry in _entries(body_lines(text)) if len(entry.split()) > 3]
    # An RFC number inside a cited title is not itself cited.
    rfcs = {n for e in entries for n in rfcs_named(re.sub(r'"[^"]*"', "", e)) or rfcs_named(e)}
    bags = (" ".join(sorted(set(keywords(_NOISE.sub(" ", entry))))) for entry in entries)
    return References(tuple(sorted(rfcs)), tuple(bag for bag in bags if bag))


def _entries(lines: list[str]) -> list[str]:
    headings = [
        i
        for i, line in enumerate(lines)
        if _HEADING.fullmatch(line)
        and not lines[i - 1].strip()
        and not "".join(lines[i + 1 : i + 2]).strip(" -=")
    ]
    at_margin = [i for i in headings if not lines[i].startswith(" ")]
    # An indented heading may be a label in the body, unless it is the only kind and comes late.
    if not at_margin and (len(headings) > 2 or any(i < len(lines) / 4 for i in headings)):
        return []
    starts = set(at_margin or headings)
    entries: list[list[str]] = []
    inside = False
    for i, line in enumerate(lines):
        after_gap = not lines[i - 1].strip()
        if i in starts:
            inside = True
        elif inside and line.strip():
            alone = not "".join(lines[i + 1 : i + 2]).strip()
            if after_gap and _NEXT_SECTION.match(line) and (alone or line.startswith("Appendix")):
                inside = bool(re.search(r"(?i)references|normative|informative|URIs$", line))
            elif after_gap or not entries or line.lstrip().startswith("["):
                entries.append([line.strip()])
            else:
                entries[-1].append(line.strip())
    return [" ".join(entry) for entry in entries]
