"""Rows from JSON Lines, JSON, CSV and TSV files, as people save them. See docs/input.md."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from ..errors import DataError
from .decoding import open_text
from .values import MAX_ROW_CHARACTERS, parse_json, stream_json

TOTALS = re.compile(r"(?i)(?:grand )?(?:totals?|sum|average|mean):?")
"""What a spreadsheet's last row is called."""

_HEADER_WITHIN = 20
_LONGEST_HEADER = 1_000_000
_NAMES_SHOWN = 8


@dataclass(frozen=True)
class Row:
    fields: dict[str, Any]
    place: str
    """The file and line, for error messages."""


def read_rows(path: Path, known: Collection[str]) -> Iterator[Row]:
    """Stream a file's rows. Keys in `known` match in any case, and mark a table's header."""
    names = dict.fromkeys(known)
    with open_text(path) as text:
        for row in _rows(text, path, names):
            yield Row(canonical_keys(row.fields, names, row.place), row.place)


def canonical_keys(given: Mapping[str, Any], known: Collection[str], place: str) -> dict[str, Any]:
    """The same fields, with the known ones spelt our way."""
    fields: dict[str, Any] = {}
    for name, value in given.items():
        key = name if name in known or field_key(name) not in known else field_key(name)
        if key in fields:
            raise DataError(f"{place}: the field '{key}' is given twice.")
        fields[key] = value
    return fields


def _rows(text: TextIO, path: Path, known: Collection[str]) -> Iterator[Row]:
    while not (start := text.read(4096)).strip():
        if not start:
            raise DataError(f"{path} is empty.")
    first = start.lstrip()[0]
    text.seek(0)
    suffixes = {suffix.lower() for suffix in path.suffixes}
    if suffixes & {".csv", ".tsv"} or not (first in "[{" or suffixes & {".json", ".jsonl"}):
        return _table(_lines(text, path), path, known)
    by_line = first != "[" and (".jsonl" in suffixes or first != "{")
    if first == "{":
        while (line := text.readline(MAX_ROW_CHARACTERS)).isspace():
            pass
        text.seek(0)
        whole = line.endswith(("\n", "\r")) and line.rstrip().endswith("}")
        by_line = (by_line or whole) and line.strip() != "{"
    values = _json_lines(_lines(text, path), path) if by_line else stream_json(text, str(path))
    return (row for value, place in values for row in _objects(value, place, known))


def _lines(text: TextIO, path: Path) -> Iterator[str]:
    for number in itertools.count(1):
        line = text.readline(MAX_ROW_CHARACTERS + 1)
        if len(line) > MAX_ROW_CHARACTERS:
            raise DataError(f"{path}, line {number}: over {MAX_ROW_CHARACTERS:,} characters long.")
        if not line:
            return
        # Files joined with `cat` keep their byte-order marks.
        yield line.lstrip("\ufeff")


def _json_lines(lines: Iterator[str], path: Path) -> Iterator[tuple[Any, str]]:
    for number, line in enumerate(lines, 1):
        if line := line.strip():
            place = f"{path}, line {number}"
            yield parse_json(line, place), place


def _objects(value: Any, place: str, known: Collection[str]) -> Iterator[Row]:
    """The object, or the rows in it if it is only a wrapper, such as {"data": [...]}."""
    if not isinstance(value, dict):
        raise DataError(f"{place}: expected a JSON object with named fields.")
    if not _is_row(value, known):
        lists = [
            (name, items)
            for name, items in value.items()
            if isinstance(items, list) and items and _is_row(items[0], known)
        ]
        if len(lists) == 1:
            [(name, items)] = lists
            for number, item in enumerate(items, 1):
                yield from _objects(item, f"{place}, '{name}' {number}", ())
            return
    yield Row(value, place)


def _is_row(value: Any, known: Collection[str]) -> bool:
    return isinstance(value, dict) and any(field_key(name) in known for name in value)


def _table(lines: Iterator[str], path: Path, known: Collection[str]) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    head = list(itertools.islice(lines, _HEADER_WITHIN))
    skipped, header, delimiter = _find_header(head, path, known)
    reader = csv.reader(
        # A line break within a cell is the same whichever system saved it.
        (line.replace("\r\n", "\n") for line in itertools.chain(head[skipped:], lines)),
        delimiter=delimiter,
        skipinitialspace=f"{delimiter} " in re.sub('"[^"]*"', '""', head[skipped - 1]),
        strict=True,
    )
    while True:
        place = f"{path}, line {skipped + reader.line_num + 1}"
        try:
            cells = next(reader, None)
        except csv.Error as error:
            hint = " Text that holds quotes goes in quotes, with its own doubled."
            hint = "" if "limit" in str(error) else hint
            raise DataError(f"{place}: not a valid table row ({error}).{hint}") from None
        if cells is None:
            return
        if not any(cell.strip() for cell in cells) or [c.strip() for c in cells] == header:
            continue
        named = dict(zip(header, cells, strict=False))
        spilled = [c for name, c in itertools.zip_longest(header, cells) if not name]
        # An unnamed first column is the row number that data frames write.
        if any(cell and cell.strip() for cell in spilled[not header[0] :]):
            raise DataError(
                f"{place}: more cells than the header has names. "
                f"Put quotes around text that holds {delimiter!r}."
            )
        named.pop("", None)
        yield Row(named, place)


def _find_header(head: list[str], path: Path, known: Collection[str]) -> tuple[int, list[str], str]:
    """The first line that names the most known columns: a note above it may name one too."""
    most, found, quoted = 0, None, False
    for number, line in enumerate(head, 1):
        # A response may list such names too: within its cell's quotes, or with other delimiters.
        delimiters = found[2] if found and most > 1 else ",\t;|"
        # Not `csv.Sniffer`, which takes the `;` in `id,response,a;b` for the delimiter.
        for delimiter in "" if quoted or len(line) > _LONGEST_HEADER else delimiters:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            hits = len({key for cell in cells if (key := field_key(cell)) in known})
            if hits > most:
                most, found = hits, (number, [cell.strip() for cell in cells], delimiter)
        quoted ^= bool(found and line.count('"') % 2)
    if not found:
        raise DataError(
            f"{path} is not JSON, and no header in its first {_HEADER_WITHIN} lines names a "
            f"column such as {', '.join(itertools.islice(known, _NAMES_SHOWN))}."
        )
    number, header, delimiter = found
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise DataError(f"{path}, line {number}: two columns are named '{repeated[0]}'.")
    return number, header, delimiter


def field_key(name: str) -> str:
    return "_".join(name.lower().replace("-", " ").split())
