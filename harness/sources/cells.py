"""Giving back to a row the types that it lost in a table, where every cell is text."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ...core.errors import DataError
from ...core.storage.values import parse_cell
from ...scorers.stats.labels import read_label
from ...tasks.custom.fields import gold_from
from ...tasks.registry import CUSTOM

_OF_A_TRACE = ("about", "provenance", "grading")
_TEXTS = ("id", "task", "question", "subset", "group", "response", "reasoning", "answer", "reason")
_OF_STAGES = (
    *("scores", "statement_scores", "detection", "claims", "audit", "edits", "editing"),
    "first_error",
)
_OF_A_USER = ("samples", "statements", "facts", "context", "evidence", "reference")
_MISSING = ("none", "null", "nan", "na", "n/a")
_WHOLE = re.compile(r"\s*(\d{1,18})(?:\.0*)?\s*")


def restore(fields: Mapping[str, Any], place: str) -> dict[str, Any]:
    row = dict(fields)
    if row.get("trace_version") in ("", None):
        row.pop("trace_version", None)
    for name in ("sample", "trace_version"):
        if name in row:
            row[name] = _whole(row[name])
    if str(row.get("truncated", False)).strip().lower() in _MISSING:
        row["truncated"] = None
    elif "truncated" in row:
        row["truncated"] = flag(row, "truncated", place)
    for name in (*_OF_A_USER, *_OF_STAGES):
        # Such a field may be plain text too. A stage that needs a list says so.
        if name in row:
            with suppress(DataError):
                value = structure(row, name, place)
                # "[1]" is a citation.
                listed = isinstance(value, list) and not any(type(v) is int for v in value)
                row[name] = value if name in _OF_STAGES or listed else row[name]
    if "logprobs" in row:
        with suppress(DataError):
            row["logprobs"] = structure(row, "logprobs", place)
    if "trace_version" in row:  # A data frame takes empty text for none, and "2004" for a number.
        odd = (name for name in _TEXTS if isinstance(row.get(name, ""), int | float | None))
        row |= {name: "" if row[name] is None else str(_whole(row[name])) for name in odd}
        if isinstance(row.get("extracted"), int | float):
            row["extracted"] = str(_whole(row["extracted"]))
    if "trace_version" in row and isinstance(row.get("about"), str):
        _restore_trace(row, place)
    return row


def flag(row: Mapping[str, Any], name: str, place: str) -> bool | None:
    """A field that is true or false, spelt as any label may be. None if it is empty."""
    try:
        return read_label(row.get(name), place)
    except DataError:
        raise DataError(
            f"{place}: '{name}' must be 1 or 0, true or false, yes or no, not {row[name]!r:.80}."
        ) from None


def structure(row: Mapping[str, Any], name: str, place: str) -> Any:
    """A field, as a list or an object if it is the text of one."""
    value = row.get(name)
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        return parse_cell(value, f"{place}, '{name}'")
    return value


def _whole(value: Any) -> Any:
    number = _WHOLE.fullmatch(str(value)) if isinstance(value, str | float) else None
    return int(number[1]) if number else value


def _restore_trace(row: dict[str, Any], place: str) -> None:
    row["reasoning_cut"] = flag(row, "reasoning_cut", place)
    row |= {
        name: structure(row, name, place) for name in (*_OF_A_TRACE, *_OF_STAGES) if name in row
    }
    with suppress(DataError):
        if row.get("task") == CUSTOM:
            row["gold"] = gold_from(row.get("gold"))
        else:
            gold = structure(row, "gold", place)
            row["gold"] = {"": None, "true": True, "false": False}.get(str(gold).lower(), gold)
    row |= {name: None for name in ("verdict", "extracted") if row.get(name) == ""}
    for name in _OF_STAGES:
        if row.get(name) == "":
            del row[name]
    if isinstance(row.get("audit"), dict):
        row["first_error"] = _whole(row.get("first_error"))
