"""Which stages a trace has been through, and what each left in it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ...core.errors import DataError
from ...core.records import Trace
from ...scorers.audit.auditing import is_audited
from ...scorers.stats.labels import groups_of

FIELDS = {
    "scores": ("scores", "statement_scores", "detection"),
    "audits": ("claims", "first_error", "audit"),
    "edits": ("edits", "editing"),
}

Fields = Mapping[str, Any]


def is_detected(trace: Trace) -> bool:
    """A row's own `scores` count if they are numbers by name, as for `detect --stored`."""
    scores = trace.extra.get("scores")
    return (
        isinstance(scores, dict)
        and bool(scores)
        and all(isinstance(score, int | float | None) for score in scores.values())
    )


def is_edited(trace: Trace) -> bool:
    return isinstance(trace.extra.get("editing"), dict) and "edits" in trace.extra


def fields_of(trace: Trace, stage: str) -> Fields:
    """Empty if the trace has not been through it: a user's fields may have the same names."""
    done = {"scores": is_detected, "audits": is_audited, "edits": is_edited}[stage](trace)
    found = {key: trace.extra[key] for key in FIELDS[stage] if done and key in trace.extra}
    return {k: v for k, v in found.items() if stage != "scores" or isinstance(v, dict)}


def grouped(traces: Sequence[Trace]) -> list[Trace]:
    """Each with its group named, so that no interval takes one question's rows as independent."""
    return [
        replace(trace, question=replace(trace.question, group=group))
        for trace, group in zip(traces, groups_of(traces), strict=True)
    ]


@contextmanager
def reading(place: str) -> Iterator[None]:
    """Names the place of a stage's fields that were changed into something unreadable."""
    try:
        yield
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise DataError(
            f"{place}: what an earlier stage added cannot be read "
            f"({type(error).__name__}: {error!s:.120}). Run that stage again."
        ) from None
