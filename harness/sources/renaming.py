"""`--columns` for what is a trace already: one of ours, or a log's sample."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...core.records import Trace
from ...core.records.labels import LABEL_SOURCE
from ...core.records.parsing import OWNED
from ...core.storage.columns import Columns, Named
from ...core.traces import USER_FIELDS

FIELDS = (*USER_FIELDS, "choices", "gold_index")
_OF_A_QUESTION = {"gold": "gold", "group": "group", "subset": "subset", "question": "text"}


def open_columns(given: Named) -> Columns:
    return Columns.parse(given, (*FIELDS, "system", "scores"))


def still_open(columns: Columns) -> Columns:
    """Those that a stored trace may not have had applied, as a pipe's later stages see it."""
    return columns.without(OWNED | {"reasoning_content", "finish_reason", "messages"})


def of_stored(trace: Trace, columns: Columns) -> Trace:
    if not columns.names:
        return trace
    own = still_open(columns).rename(trace.columns)
    if "label" in columns.names:
        own.pop(LABEL_SOURCE, None)
    asking = Columns({n: t for n, t in columns.names.items() if n in ("gold", "group", "subset")})
    return with_fields(replace(trace, columns=own), trace.columns, asking)


def with_fields(trace: Trace, fields: Mapping[str, Any], columns: Columns) -> Trace:
    """With the named fields, from a document or a sample's metadata."""
    found = {n: value for n, value in columns.rename(fields).items() if n in columns.names}
    asked: dict[str, Any] = {
        ours: found[name] if name == "gold" else str("" if found[name] is None else found[name])
        for name, ours in _OF_A_QUESTION.items()
        if name in found
    }
    own = {name: value for name, value in found.items() if name not in OWNED}
    return replace(
        trace, question=replace(trace.question, **asked), columns={**trace.columns, **own}
    )
