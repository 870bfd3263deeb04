"""What a program may give in the place of files: traces, rows, a DataFrame or a Dataset."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from itertools import groupby
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from ...core.errors import DataError, warn_once
from ...core.records import Trace
from ...core.records.parsing import findings_in
from ...core.storage.rows import Row, canonical_keys
from ...core.storage.values import parse_json
from ...core.traces import USER_FIELDS
from .files import Rows, Source

Given = str | PathLike[str] | Trace | Mapping[str, Any] | Iterable[Any]
"""A path, a trace, a row or a table, or a list of any of these."""


def sources_of(given: Given) -> list[Source]:
    """Traces and rows that follow each other are one source, as is each path or table."""
    warn_once.cache_clear()  # Each call is a command of its own.
    found: list[Any] = []
    for single, items in groupby(_items(given), lambda item: isinstance(item, Trace | Mapping)):
        listed = list(items)
        found += [listed] if single else listed
    names = [f"traces {n}" for n in range(1, len(found) + 1)] if found[1:] else ["traces"]
    return list(map(_source, found or [[]], names))


def plain(value: Any) -> Any:
    """A keyword's value, if it is a path or one of NumPy's, as the command line would give it."""
    return (
        fspath(value) if isinstance(value, PathLike) else getattr(value, "tolist", lambda: value)()
    )


def _source(given: Any, name: str) -> Source:
    if isinstance(given, str | PathLike):
        return Path(given).expanduser()
    return Rows(name, [_item(own, f"{name}[{n}]") for n, own in enumerate(_items(given))])


def _items(given: Any) -> list[Any]:
    if isinstance(given, str | PathLike | Trace | Mapping):
        return [given]
    if hasattr(given, "iterrows"):  # pandas, where a named index is a column too
        frame = given.reset_index() if {*given.index.names} - {None, *given.columns} else given
        if twice := list(frame.columns[frame.columns.duplicated()]):
            raise DataError(f"Two columns of the DataFrame are named '{twice[0]}'.")
        return list(frame.to_dict("records"))
    if hasattr(given, "iloc") and given.index.inferred_type == "string":  # one row of a frame
        return [given.to_dict()]
    if not isinstance(given, Iterable) or isinstance(given, bytes):
        raise DataError(f"Give a path, traces, rows, a DataFrame or a Dataset, not {given!r:.80}.")
    return list(given)


def _item(given: object, place: str) -> Trace | Row:
    if isinstance(given, Mapping):
        return Row(canonical_keys(_as_json(given, place), USER_FIELDS, place), place)
    if not isinstance(given, Trace):
        raise DataError(f"{place}: expected a trace or a row, not {type(given).__name__}.")
    columns = _as_json(given.columns, place)
    scored = "scores" in columns and not given.detection
    return replace(given, **findings_in(columns, place) if scored else {"columns": columns})


def _as_json(fields: Mapping[str, Any], place: str) -> Any:
    """What a file would have given, and can be written to one."""
    try:
        return parse_json(json.dumps(dict(fields), default=_plain), place)
    except (TypeError, ValueError, RecursionError) as error:
        raise DataError(f"{place}: {error}.") from None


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
