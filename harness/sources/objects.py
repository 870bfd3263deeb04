"""What a program may give in the place of files: traces, rows, a DataFrame or a Dataset."""

import json
from collections.abc import Iterable, Mapping
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any

from ...core.errors import DataError
from ...core.records import Trace
from ...core.storage.rows import Row, canonical_keys
from ...core.storage.values import parse_json
from ...core.traces import USER_FIELDS
from .files import Rows, Source

Given = str | PathLike[str] | Trace | Mapping[str, Any] | Iterable[Any]
"""A path, a trace, a row or a table, or a list of any of these."""


def sources_of(given: Given) -> list[Source]:
    items = _items(given)
    if items and not any(isinstance(item, Trace | Mapping) for item in items):
        return [_source(item, f"traces {number}") for number, item in enumerate(items, 1)]
    return [_source(items, "traces")]


def _source(given: Any, name: str) -> Source:
    if isinstance(given, str | PathLike):
        return Path(given).expanduser()
    items = enumerate(_items(given))
    return Rows(
        name, [own if isinstance(own, Trace) else _row(own, f"{name}[{n}]") for n, own in items]
    )


def _items(given: Any) -> list[Any]:
    if isinstance(given, str | PathLike | Trace | Mapping):
        return [given]
    if hasattr(given, "iterrows"):  # pandas, where a named index is a column too
        frame = given.reset_index() if {*given.index.names} - {None, *given.columns} else given
        if twice := list(frame.columns[frame.columns.duplicated()]):
            raise DataError(f"Two columns of the DataFrame are named '{twice[0]}'.")
        return list(frame.to_dict("records"))
    if not isinstance(given, Iterable) or isinstance(given, bytes):
        raise DataError(f"Give a path, traces, rows, a DataFrame or a Dataset, not {given!r:.80}.")
    return list(given)


def _row(fields: object, place: str) -> Row:
    """Through JSON, so that it is what a file would have given, and can be written to one."""
    if not isinstance(fields, Mapping):
        raise DataError(f"{place}: expected a trace or a row, not {type(fields).__name__}.")
    try:
        text = json.dumps(dict(fields), default=_plain)
    except (TypeError, ValueError, RecursionError) as error:
        raise DataError(f"{place}: {error}.") from None
    return Row(canonical_keys(parse_json(text, place), USER_FIELDS, place), place)


def _plain(value: Any) -> Any:
    kind = type(value).__name__
    if kind in ("NAType", "NaTType"):
        return None
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, date):
        return value.isoformat()
    hint = " Of a DatasetDict, give one split" if kind.endswith("Dataset") else ""
    raise TypeError(f"a field holds a {kind}, which a trace cannot store.{hint}".rstrip("."))
