"""The library of graders and audit: the Type I facts, the catalogue, and any further index."""

import json
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.errors import DataError
from ...scorers.rfc.library import Library
from ...scorers.rfc.record import MONTHS, RELATIONS, Rfc
from .catalogue import NAME, Catalogue
from .facts import EMBEDDED, read_facts
from .index import read_index, read_text

_DATE = re.compile(rf"(?:\d\d? )?(?:{'|'.join(MONTHS)}) \d{{4}}")


class _Records(Mapping[int, Rfc]):
    """Full records where there are such, and else the catalogues', each with its topics."""

    def __init__(self, full: Mapping[int, Rfc], catalogues: Sequence[Catalogue]) -> None:
        self._full = full
        self._listed = ChainMap[int, Rfc](*catalogues)  # type: ignore[arg-type]

    def __getitem__(self, number: int) -> Rfc:
        rfc, listed = self._full.get(number), self._listed.get(number)
        if rfc is None:
            return self._listed[number]
        return replace(rfc, topics=listed.topics) if listed and listed.title == rfc.title else rfc

    def __contains__(self, number: object) -> bool:
        return number in self._full or number in self._listed

    def __iter__(self) -> Iterator[int]:
        return iter(dict.fromkeys((*self._full, *self._listed)))

    def __len__(self) -> int:
        return len({*self._full, *self._listed})


def load_library(index: Path | None = None, data: Path | None = None) -> Library:
    """`index` is an index file, or a folder of them. `data` is a folder from `cotaudit build`."""
    full, catalogues = dict(read_facts().rfcs), [Catalogue(EMBEDDED)]
    if data and (data / NAME).is_file():
        catalogues.insert(0, newer := Catalogue(data))
        full |= {n: _merged(rfc, newer[n], True) for n, rfc in full.items() if n in newer}
    if data and ((data / "facts.json").exists() or not (data / "pairs").is_dir()):
        full |= read_facts(data).rfcs
    rfcs = _Records(full, catalogues)
    rough: set[int] = set()
    for path in _index_files(index) if index else ():
        for rfc, dated in _records(path):
            known = rfcs.get(rfc.number)
            if known is None and not dated:
                rough.add(rfc.number)
            full[rfc.number] = _merged(known, rfc, dated) if known else rfc
    return Library(rfcs, frozenset(rough), tuple(full.values()))


def _index_files(index: Path) -> list[Path]:
    if not index.is_dir():
        return [index]
    if found := sorted(path for path in index.glob("rfc-index*") if path.suffix != ".xml"):
        return found
    raise DataError(f"The folder {index} holds no index: no file is named rfc-index*.")


def _records(path: Path) -> Iterator[tuple[Rfc, bool]]:
    """Each record, and whether its month can be trusted."""
    text = read_text(path)
    if not text.lstrip().startswith("{"):
        for entry in read_index(path).entries.values():
            relations = {name: (numbers,) for name, numbers in entry.relations.items()}
            series = tuple(name for name in entry.also if not name.startswith("RFC"))
            fields = (entry.title, entry.authors, (entry.date,), (entry.status,), relations)
            yield Rfc(entry.number, *fields, series=series), True
        return
    for place, line in enumerate(text.split("\n"), 1):
        try:
            row = json.loads(line) if line.strip() else None
            if row is not None and row["status"].strip().title() != "Not Issued":
                yield _from_row(row), "doc_id" not in row
        except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
            raise DataError(
                f"{path}, line {place}: not a record of an RFC index ({error!r}). "
                "Give the RFC Editor's rfc-index.txt, or its JSON records, one a line."
            ) from None


def _from_row(row: Mapping[str, Any]) -> Rfc:
    """One of the RFC Editor's JSON records, or an entry of rfc-index.txt split into fields."""
    if "doc_id" in row:
        number, dates = _numbers([row["doc_id"]])[0], [row["pub_date"].strip()]
    else:
        date = " ".join(str(row[key]) for key in ("day", "month", "year") if row.get(key))
        number, dates = int(row["number"]), [row.get("date_2025_index") or date, date]
    if not all(map(_DATE.fullmatch, dates)):
        raise ValueError(f"the date is {dates[-1]}")
    names = (re.sub(r",? Ed\.?$", "", name.strip()) for name in row["authors"])
    first = (row.get("pub_status") or "").strip().title()
    also = (re.fullmatch(r"(STD|BCP|FYI) ?0*(\d+)", name.strip()) for name in row.get("also", ()))
    return Rfc(
        number,
        row["title"].strip(),
        tuple(filter(None, names)),
        tuple(dict.fromkeys(dates)),
        (row["status"].strip().title(),),
        {name: (_numbers(row[name]),) for name in RELATIONS},
        # For old RFCs these records copy a later "Historic" back to the day of publication.
        first_status=None if first in ("", "Historic", "Not Issued") else first,
        series=tuple(f"{found[1]} {found[2]}" for found in also if found),
    )


def _numbers(names: list[int | str]) -> tuple[int, ...]:
    found = (re.fullmatch(r"(?:RFC ?)?(\d+)", str(name).strip()) for name in names)
    return tuple(sorted(int(match[1]) for match in found if match))


def _merged(known: Rfc, new: Rfc, dated: bool) -> Rfc:
    """Keeps both readings, since what is true under either index is true."""
    return replace(
        known,
        dates=tuple(dict.fromkeys(known.dates + (new.dates if dated else ()))),
        statuses=tuple(dict.fromkeys(known.statuses + new.statuses)),
        relations={
            name: tuple(dict.fromkeys(known.relations[name] + new.relations[name]))
            for name in RELATIONS
        },
        # A record made with the RFC's text has already weighed the status at publication.
        first_status=known.first_status or (None if known.keywords else new.first_status),
        series=tuple(dict.fromkeys(known.series + new.series)),
    )
