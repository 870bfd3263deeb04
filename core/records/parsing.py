"""From a row's JSON to records. This is the one place where they are checked."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import reduce
from typing import Annotated, Any, TypeVar

from pydantic import Field, ValidationError

from ..errors import DataError
from . import SELECTIONS, Outcome, Question, Trace, Verdict, stop_reason
from .audit import Audit, Fate
from .detection import DetectorScores
from .edits import Edits
from .provenance import Provenance
from .stored import Stored

_Model = TypeVar("_Model", bound=Stored)

TRACE_VERSION = 1
OWNED = {
    *("trace_version", "id", "task", "sample", "question", "gold", "subset", "group", "about"),
    *("response", "reasoning", "answer", "stop_reason", "reasoning_cut", "truncated"),
    *("provenance", "verdict", "extracted", "reason", "judge", "grading"),
}
"""The fields that every trace has, or gains by grading."""


def stored_trace(row: Mapping[str, Any], place: str) -> Trace:
    if row["trace_version"] != TRACE_VERSION:
        raise DataError(
            f"{place}: trace version {row['trace_version']!r} is not one that this cotaudit reads "
            f"({TRACE_VERSION}). Upgrade cotaudit, or save the traces as JSON Lines again."
        )
    ours = _checked(_Row, row, place)
    verdict = None
    if row.get("verdict") is not None:
        found = _checked(_Graded, row, place)
        given = found.grading.model_fields_set
        details = {name: value for name, value in row["grading"].items() if name in given}
        verdict = Verdict(found.verdict, found.extracted, found.reason, found.judge, details)
    return Trace(
        Question(ours.id, ours.question, row.get("gold"), ours.subset, ours.group, row["about"]),
        ours.response,
        ours.reasoning,
        ours.answer,
        stop_reason(row.get("stop_reason")),
        ours.reasoning_cut,
        ours.task,
        ours.sample,
        ours.provenance,
        verdict,
        **findings_in({key: value for key, value in row.items() if key not in OWNED}, place),
    )


def findings_in(fields: Mapping[str, Any], place: str = "trace") -> dict[str, Any]:
    """A `Trace`'s arguments from its `extra`. A user's field may have the name of one of ours."""
    columns = dict(fields)
    found: dict[str, Any] = {"columns": columns}

    def is_record(name: str, *marks: str) -> bool:
        record = columns.get(name)
        return isinstance(record, dict) and record.keys() >= {"version", *marks}

    def take(kind: type[_Model], name: str, *beside: str) -> _Model:
        moved = {key: columns.pop(key) for key in beside if key in columns}
        return _checked(kind, columns.pop(name) | moved, place, name, beside)

    if is_record("detection", "parts"):
        found["detection"] = take(DetectorScores, "detection", "scores", "statement_scores")
    elif is_record("detection", "calibrated"):
        found["detection"] = take(DetectorScores, "detection", "scores")
    elif isinstance(own := columns.get("scores"), dict) and own:
        with suppress(ValidationError):
            found["detection"] = DetectorScores(scores=own)
            del columns["scores"]
            # A user may say in our words what the scores are of.
            if isinstance(said := columns.get("detection"), dict) and said.keys() & {
                "part",
                "parts",
            }:
                found["detection"] = DetectorScores.model_validate(said | {"scores": own})
                del columns["detection"]
    if is_record("audit", "coverage") and "claims" in columns:
        found["audit"] = take(Audit, "audit", "claims", "first_error")
    if is_record("editing", "skipped") and "edits" in columns:
        found["edits"] = take(Edits, "editing", "edits")
    if columns.get("selection") in SELECTIONS:
        found["selection"] = columns.pop("selection")
    return found


class _Row(Stored, extra="ignore"):
    id: str
    task: str
    sample: int
    question: str
    subset: str
    group: str
    about: dict[str, Any]
    response: str
    reasoning: str
    answer: str
    reasoning_cut: bool
    provenance: Provenance


class _Grading(Stored):
    """What summaries add up from a verdict's details."""

    completeness: Annotated[float, Field(ge=0, le=1)] | None = None
    constant_correct: bool = False
    objections: list[bool] = []
    facts: list[Fate] = []


class _Graded(Stored, extra="ignore"):
    verdict: Outcome
    extracted: str | None = None
    reason: str
    judge: str
    grading: _Grading


def _checked(
    kind: type[_Model], fields: Any, place: str, record: str = "", beside: Sequence[str] = ()
) -> _Model:
    """`fields` are the row, or its `record` with those that stand `beside` that."""
    try:
        return kind.model_validate(dict(fields))
    except ValidationError as error:
        fault, *_ = faults = error.errors()
    # Where one row lacks a field that another has, a table of them fills in a null.
    nulls = {
        tuple(0 if type(s) is int else s for s in f["loc"]) for f in faults if f["input"] is None
    }
    if (lean := reduce(_without_null, filter(None, nulls), fields)) != fields:
        return _checked(kind, lean, place, record, beside)
    path = [step for step in fault["loc"] if step not in ("[key]", "float")]
    name = ".".join(map(str, path if path and path[0] in beside else [record, *path])).strip(".")
    if fault["type"] == "missing":
        cause = "is missing"
    elif path == ["version"]:
        cause = f"is {fault['input']!r:.80}, which this cotaudit cannot read. Upgrade it"
    elif fault["type"] == "value_error":
        cause = f"is damaged: {fault['ctx']['error']}"
    else:
        cause = f"is {fault['input']!r:.80}. {fault['msg'].partition(' or instance of')[0]}"
    mend = f" To do that stage again, remove {', '.join((record, *beside))}." if record else ""
    raise DataError(f"{place}: the trace's '{name}' {cause}.{mend}")


def _without_null(value: Any, path: Sequence[Any]) -> Any:
    """A copy without the null at the end of the path. In a list, every item loses its own."""
    step, *rest = path
    if isinstance(value, list) and rest:
        return [_without_null(item, rest) for item in value]
    if not isinstance(value, Mapping) or step not in value:
        return value
    if value[step] is None:
        return {name: own for name, own in value.items() if name != step}
    return {**value, step: _without_null(value[step], rest)} if rest else value
