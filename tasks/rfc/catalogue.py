"""The catalogue.jsonl.gz file: what the index says of every RFC, and the words of its subject."""

import gzip
import json
import zlib
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from pathlib import Path

from ...core.errors import DataError
from ...core.storage.outputs import write_whole
from ...scorers.rfc.record import RELATIONS, Rfc
from .facts import frozen

NAME = "catalogue.jsonl.gz"
_FIELDS = (
    *("number", "title", "authors", "dates", "statuses", "relations", "first_status", "series"),
    *("successors", "title_weights", "topics"),
)
_HEADER = json.dumps({"format": 1, "fields": _FIELDS}).encode()


class Catalogue(Mapping[int, Rfc]):
    """The file is read at the first look-up, and a record is parsed when it is asked for."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / NAME
        self._record = lru_cache(maxsize=1024)(self._parse)

    def __getitem__(self, number: int) -> Rfc:
        return self._record(self._lines[number])

    def __contains__(self, number: object) -> bool:
        return number in self._lines

    def __iter__(self) -> Iterator[int]:
        return iter(self._lines)

    def __len__(self) -> int:
        return len(self._lines)

    @cached_property
    def _lines(self) -> Mapping[int, bytes]:
        try:
            header, *lines = gzip.decompress(self._path.read_bytes()).splitlines()
            if header != _HEADER:
                raise ValueError("it has another format")
            return {int(line[1 : line.index(b",")]): line for line in lines}
        except (OSError, EOFError, zlib.error, ValueError) as error:
            raise self._damaged(error) from error

    def _parse(self, line: bytes) -> Rfc:
        try:
            row = dict(zip(_FIELDS, frozen(json.loads(line)), strict=True))
            row["relations"] = dict(zip(RELATIONS, row["relations"], strict=True))
            return Rfc(**row)
        except (ValueError, TypeError) as error:
            raise self._damaged(error) from error

    def _damaged(self, error: Exception) -> DataError:
        return DataError(f"Cannot use {self._path} ({error}). Write it with `cotaudit build`.")


def write_catalogue(rfcs: Iterable[Rfc], folder: Path) -> Path:
    """Writes one RFC a line, as a list of the fields that the first line names."""
    lines = [_HEADER]
    for rfc in sorted(rfcs, key=lambda rfc: rfc.number):
        row = {name: getattr(rfc, name) for name in _FIELDS}
        row["relations"] = [rfc.relations[name] for name in RELATIONS]
        lines.append(
            json.dumps([*row.values()], ensure_ascii=False, separators=(",", ":")).encode()
        )
    write_whole(folder / NAME, gzip.compress(b"\n".join(lines) + b"\n", mtime=0))
    return folder / NAME
