"""Rows from JSON Lines, JSON, CSV and TSV files, in the encodings that people save them in."""

import codecs
import csv
import gzip
import io
import itertools
import json
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TextIO

from .errors import DataError

MAX_ROW_CHARACTERS = 50_000_000
_HEADER_WITHIN = 20


@dataclass(frozen=True)
class Row:
    fields: dict[str, Any]
    place: str
    """The file and line, for error messages."""


def read_rows(path: Path, known: Collection[str]) -> Iterator[Row]:
    """Stream a file's rows. Keys in `known` match in any case, and mark a table's header."""
    try:
        encoding = _encoding(path)
        with io.TextIOWrapper(_open(path), encoding, newline="") as text:
            for row in _rows(text, path, known):
                yield Row(_canonical_keys(row, known), row.place)
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"Cannot read {path}: {getattr(error, 'strerror', '') or error}.") from None
    except UnicodeError:
        raise DataError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text.") from None
    except ValueError as error:
        raise DataError(f"{path} holds a value that cannot be read: {error}") from None
    except RecursionError:
        raise DataError(f"{path}: its JSON is nested too deeply.") from None


def _open(path: Path) -> IO[bytes]:
    if path.exists() and not path.is_file():
        raise DataError(f"{path} is not a regular file. Save the rows to a file first.")
    with path.open("rb") as stream:
        zipped = stream.read(2) == b"\x1f\x8b"
    return gzip.open(path) if zipped else path.open("rb")  # type: ignore[return-value]


def _encoding(path: Path) -> str:
    with _open(path) as stream:
        start = stream.read(4)
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "utf-16"
        if start[1::2] == b"\0\0":
            return "utf-16-le"
        if start[::2] == b"\0\0":
            return "utf-16-be"
        stream.seek(0)
        decoder = codecs.getincrementaldecoder("utf-8")()
        try:
            while block := stream.read(1 << 20):
                decoder.decode(block)
        except UnicodeDecodeError:
            return "cp1252"
    return "utf-8-sig"


def _rows(text: TextIO, path: Path, known: Collection[str]) -> Iterator[Row]:
    lines = _lines(text, path)
    head: list[str] = []
    for line in lines:
        head.append(line)
        if line.strip():
            break
    else:
        raise DataError(f"{path} is empty.")
    first = head[-1].strip()
    rest = itertools.chain(head, lines)
    suffixes = {suffix.lower() for suffix in path.suffixes}
    if suffixes & {".csv", ".tsv"} or not (first[0] in "[{" or suffixes & {".json", ".jsonl"}):
        return _table(rest, path, known)
    if first[0] == "[" or first == "{":
        return _document("".join(rest), path)
    return _json_lines(rest, path)


def _lines(text: TextIO, path: Path) -> Iterator[str]:
    for number in itertools.count(1):
        line = text.readline(MAX_ROW_CHARACTERS + 1)
        if len(line) > MAX_ROW_CHARACTERS:
            raise DataError(f"{path}, line {number}: over {MAX_ROW_CHARACTERS:,} characters long.")
        if not line:
            return
        yield line


def _json_lines(lines: Iterator[str], path: Path) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        # Files joined with `cat` keep their byte-order marks.
        if line := line.lstrip("\ufeff").strip():
            place = f"{path}, line {number}"
            try:
                yield _as_row(json.loads(line), place)
            except json.JSONDecodeError as error:
                raise DataError(f"{place}: not valid JSON ({error.msg}).") from None


def _document(text: str, path: Path) -> Iterator[Row]:
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        raise DataError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    for number, item in enumerate(value if isinstance(value, list) else [value], 1):
        yield _as_row(item, f"{path}, item {number}")


def _as_row(value: Any, place: str) -> Row:
    if not isinstance(value, dict):
        raise DataError(f"{place}: expected a JSON object with named fields.")
    return Row(value, place)


def _table(lines: Iterator[str], path: Path, known: Collection[str]) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    skipped, header, delimiter = _find_header(lines, path, known)
    reader = csv.reader(lines, delimiter=delimiter, strict=True)
    while True:
        place = f"{path}, line {skipped + reader.line_num + 1}"
        try:
            cells = next(reader, None)
        except csv.Error as error:
            raise DataError(f"{place}: not a valid table row ({error}).") from None
        if cells is None:
            return
        if not any(cell.strip() for cell in cells) or [c.strip() for c in cells] == header:
            continue
        named = dict(zip(header, cells, strict=False))
        spilled = [c for name, c in itertools.zip_longest(header, cells) if not name and c]
        # An unnamed first column is the row number that data frames write.
        if any(cell.strip() for cell in spilled[not header[0] :]):
            raise DataError(
                f"{place}: more cells than the header has names. "
                f"Put quotes around text that holds {delimiter!r}."
            )
        named.pop("", None)
        yield Row(named, place)


def _find_header(
    lines: Iterator[str], path: Path, known: Collection[str]
) -> tuple[int, list[str], str]:
    """Consume lines up to the header: the first that names a known column."""
    for number, line in enumerate(itertools.islice(lines, _HEADER_WITHIN), 1):
        splits = {
            d: [c.strip() for c in next(csv.reader([line], delimiter=d), [])] for d in ",\t;|"
        }
        hits = {d: sum(_key(cell) in known for cell in cells) for d, cells in splits.items()}
        delimiter = max(hits, key=hits.__getitem__)
        if hits[delimiter]:
            header = splits[delimiter]
            if repeated := [name for name in header if name and header.count(name) > 1]:
                raise DataError(f"{path}, line {number}: two columns are named '{repeated[0]}'.")
            return number, header, delimiter
    raise DataError(
        f"{path} is not JSON, and no header in its first {_HEADER_WITHIN} lines names one of "
        f"the columns {', '.join(known)}."
    )


def _key(name: str) -> str:
    return name.strip().lower().replace(" ", "_")


def _canonical_keys(row: Row, known: Collection[str]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in row.fields.items():
        key = _key(name) if _key(name) in known else name
        if key in fields:
            raise DataError(f"{row.place}: the field '{key}' is given twice.")
        fields[key] = value
    return fields
