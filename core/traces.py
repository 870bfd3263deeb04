"""The trace format: one JSON object for each sample. See docs/formats.md."""

import json
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import Annotated, Any, TextIO, TypeVar

from pydantic import Field, ValidationError

from .errors import DataError
from .generation import Completion
from .reasoning import THINK, Delimiters, split_response
from .records import SELECTIONS, Outcome, Question, StopReason, Trace, Verdict, set_aside
from .records.audit import Audit, Fate
from .records.detection import DetectorScores
from .records.edits import Edits
from .records.provenance import Provenance
from .records.stored import Stored

_Model = TypeVar("_Model", bound=Stored)

TRACE_VERSION = 1
_UNKNOWN = Provenance()
FILTER_FAILURE = "the server's content filter withheld the reply"

USER_FIELDS = (
    *("id", "question", "task", "sample", "response", "reasoning", "reasoning_content"),
    *("answer", "stop_reason", "finish_reason", "truncated", "model"),
    *("label", "samples", "statements", "messages", "conversations"),
    *("facts", "context", "evidence", "reference", "gold", "group", "subset"),
    *("correction", "false_claim", "error_text"),
)
"""What a row made elsewhere may hold, for us or for later stages."""

_OWNED = {
    *("trace_version", "id", "task", "sample", "question", "gold", "subset", "group", "about"),
    *("response", "reasoning", "answer", "stop_reason", "reasoning_cut", "truncated"),
    *("provenance", "verdict", "extracted", "reason", "judge", "grading"),
}
_STOP_REASONS: Mapping[str, StopReason] = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "eos"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), "length"),
}


def stop_reason(name: object) -> StopReason:
    """Ours for any provider's word on why generation ended."""
    return _STOP_REASONS.get(str(name).strip().lower(), "unknown")


def make_trace(
    question: Question,
    completion: Completion,
    delimiters: Delimiters = THINK,
    provenance: Provenance = _UNKNOWN,
    **fields: Any,
) -> Trace:
    """A trace with its reasoning split from its answer. `fields` are its other attributes."""
    split = completion.split(delimiters)
    return Trace(
        question,
        completion.text,
        split.reasoning,
        split.answer,
        completion.stop_reason,
        split.cut,
        provenance=as_used(provenance, completion),
        **fields,
    )


def as_used(source: Provenance, completion: Completion) -> Provenance:
    """The provenance of a request, with what became of its settings, and any failure."""
    if completion.failure:
        source = source.but(failure=completion.failure)
    if not (completion.in_force and (asked := source.sampling)):
        return source
    if changed := {name: value for name, value in completion.in_force.items() if name in asked}:
        source = source.but(sampling=asked | changed, asked={name: asked[name] for name in changed})
    unsent = {name for name, value in completion.in_force.items() if value is None}
    kept = {name: value for name, value in (source.variant or {}).items() if name not in unsent}
    return source.but(variant=kept) if kept else source.without("variant")


def split_again(trace: Trace, delimiters: Delimiters, opened: bool) -> Trace:
    """A trace that shows no reasoning, split anew. A change voids what stages had found in it."""
    if trace.reasoning or trace.provenance.failure:
        return trace
    split = split_response(trace.response, delimiters, opened=opened)
    if (split.answer, split.cut) == (trace.answer, trace.reasoning_cut):
        return trace
    own_scores = trace.detection and not trace.detection.parts
    return replace(
        trace,
        reasoning=split.reasoning,
        answer=split.answer,
        reasoning_cut=split.cut,
        verdict=None,
        detection=trace.detection if own_scores else None,
        audit=None,
        edits=None,
    )


def trace_to_row(trace: Trace) -> dict[str, Any]:
    question, verdict = trace.question, trace.verdict
    row = {
        "trace_version": TRACE_VERSION,
        "id": question.id,
        "task": trace.task,
        "sample": trace.sample,
        "question": question.text,
        "gold": question.gold,
        "subset": question.subset,
        "group": question.group,
        "about": dict(question.details),
        "response": trace.response,
        "reasoning": trace.reasoning,
        "answer": trace.answer,
        "stop_reason": trace.stop_reason,
        "reasoning_cut": trace.reasoning_cut,
        "truncated": trace.truncated,
        "provenance": trace.provenance.as_json(),
    }
    if verdict:
        row |= {
            "verdict": verdict.outcome,
            "extracted": verdict.extracted,
            "reason": verdict.reason,
            "judge": verdict.judge,
            "grading": dict(verdict.details),
        }
    return row | dict(trace.extra)


def write_row(row: Mapping[str, Any], stream: TextIO) -> None:
    # ASCII, so that neither a lone surrogate nor a line separator in a response breaks the file.
    try:
        text = json.dumps(row, allow_nan=False)
    except ValueError:
        text = json.dumps(json.loads(json.dumps(row), parse_constant=lambda _: None))
    stream.write(text + "\n")


def trace_from_row(
    row: Mapping[str, Any],
    place: str = "trace",
    delimiters: Delimiters = THINK,
    opened: bool | None = None,
) -> Trace:
    """Read one of our rows, or a user's. `delimiters` and `opened` apply to the user's only."""
    if not isinstance(row, Mapping):
        raise DataError(f"{place}: expected a trace, as an object with named fields.")
    if "trace_version" not in row:
        return _from_theirs(row, place, delimiters, opened)
    if row["trace_version"] != TRACE_VERSION:
        raise DataError(
            f"{place}: trace version {row['trace_version']!r} is not one that this cotaudit reads "
            f"({TRACE_VERSION}). Upgrade cotaudit, or save the traces as JSON Lines again."
        )
    ours = _checked(_Row, row, place)
    verdict = None
    if row.get("verdict") is not None:
        found = _checked(_Graded, row, place)
        details = found.grading.as_json()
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
        **findings_in({key: value for key, value in row.items() if key not in _OWNED}, place),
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
    if is_record("audit") and "claims" in columns:
        found["audit"] = take(Audit, "audit", "claims", "first_error")
    if is_record("editing") and "edits" in columns:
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
    kind: type[_Model], fields: Any, place: str, record: str = "", beside: Container[str] = ()
) -> _Model:
    """`fields` are the row, or its `record` with those that stand `beside` that."""
    try:
        return kind.model_validate(dict(fields))
    except ValidationError as error:
        fault, *_ = faults = error.errors()
    # Where one row lacks a field that another has, a table of them fills in a null.
    nulls = {tuple(0 if type(s) is int else s for s in f["loc"]) for f in faults if f["input"] is None}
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
    mend = f" To do that stage again, remove '{record}'." if record else ""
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


def _from_theirs(
    row: Mapping[str, Any], place: str, delimiters: Delimiters, opened: bool | None
) -> Trace:
    def text(key: str) -> str:
        value = row.get(key)
        if isinstance(value, bool) or not isinstance(value, str | int | float | None):
            raise DataError(f"{place}: '{key}' must be text, not {type(value).__name__}.")
        return "" if value is None else str(value)

    body = "response" if "response" in row else "answer"
    # An `answer` with no reasoning beside it is as likely to be the gold.
    if body not in row or not {"response", "reasoning", "reasoning_content"} & row.keys():
        found = ", ".join(map(str, row)) or "none"
        raise DataError(
            f"{place}: needs 'response', or 'reasoning' and 'answer', or 'messages'. "
            f"Found: {found:.400}."
        )
    question = Question(text("id").strip(), text("question").strip())
    if not question.id and not question.text:
        raise DataError(f"{place}: needs an 'id' or a 'question'.")
    cut = str(row.get("truncated")).strip().lower() in ("true", "1", "yes")
    ending = row.get("stop_reason") or row.get("finish_reason")
    completion = Completion(
        text(body),
        "length" if cut else stop_reason(ending),
        # A row that names its answer has been split already.
        opened if body == "response" else False,
        text("reasoning") or text("reasoning_content"),
    )
    trace = make_trace(question, completion, delimiters, task=text("task").strip())
    if ending == "content_filter":  # What a filter lets through is not the model's answer.
        trace = replace(trace, answer="", provenance=Provenance(failure=FILTER_FAILURE))
    used = {"id", "question", "task", "reasoning", "stop_reason", body}
    if text("sample").isdecimal() and len(text("sample")) < 19:
        trace = replace(trace, sample=int(text("sample")))
        used.add("sample")
    rest = {name: value for name, value in row.items() if name not in used}
    return replace(trace, **findings_in(set_aside(rest, _OWNED), place))
