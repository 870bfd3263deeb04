"""`--columns`: our name for a field, and what a user's file calls it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..errors import ConfigError, DataError, suggest
from .rows import Row, field_key
from .values import parse_cell

Named = str | Sequence[str] | Mapping[str, str | Sequence[str]] | None
"""`ours=theirs`, several with commas between them or in a list, or a mapping."""

_LISTS = ("gold", "choices", "context", "samples", "facts", "evidence", "reference")
_ABSENT = object()


def spelt(given: Named) -> str:
    """As the command line has it, which can be stored and hashed."""
    if isinstance(given, Mapping):
        given = [
            f"{ours}={name}"
            for ours, theirs in given.items()
            for name in (theirs if isinstance(theirs, list | tuple) else [theirs])
        ]
    return ",".join(map(str, given)) if isinstance(given, list | tuple) else str(given or "")


@dataclass(frozen=True)
class Columns:
    names: Mapping[str, Sequence[str]]
    """Ours, and the fields that it is read from. `a.b` is within `a`, and none drops it."""

    @classmethod
    def parse(cls, given: Named, known: Collection[str]) -> "Columns":
        names: dict[str, list[str]] = defaultdict(list)
        for pair in filter(str.strip, spelt(given).split(",")):
            ours, equals, theirs = (part.strip() for part in pair.partition("="))
            if not equals:
                raise ConfigError(f"columns: '{pair}' is not OURS=YOURS, as in question=q,gold=a.")
            if (ours := field_key(ours)) not in known:
                hint = (
                    f"Ours comes first: {theirs}={ours}."
                    if field_key(theirs) in known
                    else suggest(ours, known)
                )
                raise ConfigError(f"columns: we read no field '{ours}'. {hint}")
            if names[ours] and ours not in _LISTS:
                raise ConfigError(f"columns: '{ours}' is named twice.")
            names[ours] += [theirs] if theirs else []
        return cls(dict(names))

    @property
    def theirs(self) -> list[str]:
        return [name for names in self.names.values() for name in names]

    def without(self, ours: Collection[str]) -> "Columns":
        return Columns({name: own for name, own in self.names.items() if name not in ours})

    def beside(self, known: Iterable[str]) -> list[str]:
        """All the names that mark a table's header."""
        roots = (part for name in self.theirs for part in (name, name.partition(".")[0]))
        return [*dict.fromkeys([*map(field_key, roots), *known])]

    def check(self, rows: Iterable[Row]) -> None:
        """Each of their names must be in some row. Usually the first settles it."""
        missing, seen, place = self.theirs, dict[str, None](), ""
        for row in rows if missing else ():
            place = place or row.place
            seen |= dict.fromkeys(row.fields)
            missing = [name for name in missing if _value(row.fields, name) is _ABSENT]
            if not missing:
                return
        if place:
            found = ", ".join(seen)
            raise DataError(f"{place} on: there is no column '{missing[0]}'. Found: {found:.400}.")

    def rename(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """A field that loses its name to another is kept, as `original_NAME`."""
        used = set(map(field_key, self.theirs))
        row = {name: value for name, value in fields.items() if field_key(name) not in used}
        for ours, theirs in self.names.items():
            values = [_value(fields, name) for name in theirs]
            given = [value for value in values if value is not _ABSENT]
            if ours in row and (given or not theirs):
                row[f"original_{ours}"] = row.pop(ours)
            if given:
                listed = [None if value is _ABSENT else value for value in values]
                row[ours] = listed if theirs[1:] else given[0]
        return row


def _value(fields: Any, name: str) -> Any:
    if isinstance(fields, str) and fields.startswith("{"):
        with suppress(DataError):
            fields = parse_cell(fields, name)
    if not isinstance(fields, Mapping):
        return _ABSENT
    if name in fields:
        return fields[name]
    keyed = {field_key(str(key)): value for key, value in fields.items()}
    outer, dot, inner = name.partition(".")
    if field_key(name) in keyed or not dot:
        return keyed.get(field_key(name), _ABSENT)
    return _value(keyed.get(field_key(outer)), inner)
