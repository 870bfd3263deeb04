"""Parses the RFC Editor's rfc-index.txt, in its padded and its unpadded layout."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import DataError
from ...core.storage import decoding
from ...scorers.rfc.record import MONTHS, RELATIONS

_CITATION = re.compile(rf"(.+)\. ((?:\d\d? )?(?:{'|'.join(MONTHS)}) \d{{4}})\. ?(\(.*)")
_PERSON = re.compile(r"(?:[^\W\d_a-z][\w]?[.-]{1,2} ?){1,12} ?[^\s.,:][^.,:]*(?:\.?,|\.?$)")
_NO_STOP = re.compile(r"\b(?:[A-Z]|Inc|vs)\. $")


@dataclass(frozen=True)
class Entry:
    number: int
    title: str
    authors: tuple[str, ...]
    date: str
    status: str
    relations: Mapping[str, tuple[int, ...]]
    also: tuple[str, ...]


@dataclass(frozen=True)
class Index:
    as_of: str
    """The day it was made, as 2025-03-13."""
    entries: Mapping[int, Entry]


def read_text(path: Path) -> str:
    """A file's text, without the NUL bytes that a few old RFCs hold."""
    return decoding.read_text(path).replace("\0", "")


def read_index(path: Path) -> Index:
    text = read_text(path)
    created = re.search(r"CREATED ON: (\d\d)/(\d\d)/(\d{4})", text)
    blocks = re.findall(r"^(\d{1,6}) (.*(?:\n +\S.*)*)", text, re.MULTILINE)
    if not created or not blocks:
        raise DataError(f"{path} is not the RFC Editor's rfc-index.txt: no date or no entries.")
    entries = {}
    for number, block in blocks:
        line = " ".join(re.sub(r"(?<=\w-)\n +(?!and |or )", "", block).split())
        if not line.startswith("Not Issued"):
            entries[int(number)] = _entry(int(number), line, path)
    return Index(f"{created[3]}-{created[1]}-{created[2]}", entries)


def _entry(number: int, line: str, path: Path) -> Entry:
    citation = _CITATION.fullmatch(line)
    status = re.search(r"\(Status: ([A-Z ]+)\)", line)
    if not citation or not status:
        raise DataError(f"{path}: the entry for RFC {number} has no date or status: {line[:80]}")
    title, authors = _split(citation[1])

    def listed(label: str) -> list[tuple[str, str]]:
        found = re.search(rf"\({label} ([^()]*)\)", citation[3])
        return re.findall(r"([A-Z]{3}) ?(\d{1,6})\b", found[1]) if found else []

    relations = {
        name: tuple(
            sorted(
                int(n) for kind, n in listed(name.replace("_", " ").capitalize()) if kind == "RFC"
            )
        )
        for name in RELATIONS
    }
    also = tuple(f"{kind} {int(n)}" for kind, n in listed("Also"))
    return Entry(number, title, authors, citation[2], status[1].title(), relations, also)


def _split(text: str) -> tuple[str, tuple[str, ...]]:
    """Titles may hold ". " too: the authors start at the first stop that a name follows."""
    stops = [stop.end() for stop in re.finditer(r"\. ", text)] or [len(text) + 2]
    full_stops = [at for at in stops if not _NO_STOP.search(text, max(0, at - 7), at)] or stops
    start = next((at for at in stops if _PERSON.match(text, at)), full_stops[0])
    if full_stops[0] < start and "," in text[full_stops[0] : start]:
        start = full_stops[0]  # An organisation comes first.
    names = (name.strip() for name in text[start:].split(","))
    return text[: start - 2], tuple(
        name for name in names if name not in ("", "Ed.", "Ed", "Jr.", "III")
    )
