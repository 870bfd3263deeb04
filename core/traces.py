"""The trace format: one JSON object for each sample. See docs/formats.md."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, Literal, TextIO

from pydantic import Field, TypeAdapter, ValidationError

from .errors import DataError
from .generation import Completion
from .reasoning import THINK, Delimiters, split_response
from .records import OUTCOMES, Question, StopReason, Trace, Verdict

TRACE_VERSION = 1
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
_ADDED = {
    "detection": ("scores", "statement_scores", "detection"),
    "audit": ("claims", "first_error", "audit"),
    "editing": ("edits", "editing"),
}
# What summaries add up from a verdict's details and from the provenance, and what each must be.
_FINDINGS: Mapping[str, tuple[Any, str]] = {
    "grading.completeness": (Annotated[float, Field(ge=0, le=1)] | None, "a number from 0 to 1"),
    "grading.constant_correct": (bool, "true or false"),
    "grading.objections": (list[bool], "a list of true and false"),
    "grading.facts": (
        list[Literal["adopted", "corrected", "rejected"]],
        "a list of adopted, corrected and rejected",
    ),
    "provenance.sampling": (dict[str, Any] | None, "an object"),
    "provenance.asked": (dict[str, Any], "an object"),
}
_STOP_REASONS: Mapping[str, StopReason] = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "eos"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), "length"),
}


def stop_reason(name: object) -> StopReason:
    """Ours for any provider's word on why generation ended."""
    return _STOP_REASONS.get(str(name).strip().lower(), "unknown")


def make_trace(
    question: Question, completion: Completion, delimiters: Delimiters = THINK, **fields: Any
) -> Trace:
    """A trace with its reasoning split from its answer. `fields` are its other attributes."""
    split = completion.split(delimiters)
    fields["provenance"] = as_used(fields.get("provenance", {}), completion)
    return Trace(
        question,
        completion.text,
        split.reasoning,
        split.answer,
        completion.stop_reason,
        split.cut,
        **fields,
    )


def as_used(provenance: Mapping[str, Any], completion: Completion) -> dict[str, Any]:
    """The provenance of a request, with what became of its settings, and any failure."""
    record = dict(provenance)
    if completion.failure:
        record["failure"] = completion.failure
    if not (completion.in_force and record.get("sampling")):
        return record
    asked, variant = record["sampling"], record.pop("variant", {})
    changed = {name: value for name, value in completion.in_force.items() if name in asked}
    if changed:
        record |= {"sampling": asked | changed, "asked": {name: asked[name] for name in changed}}
    unsent = {name for name, value in completion.in_force.items() if value is None}
    kept = {name: value for name, value in variant.items() if name not in unsent}
    return record | ({"variant": kept} if kept else {})


def as_asked(trace: Trace) -> dict[str, Any]:
    """The sampling settings that were asked for, which `as_used` may have replaced."""
    return {**(trace.provenance.get("sampling") or {}), **trace.provenance.get("asked", {})}


def split_again(trace: Trace, delimiters: Delimiters, opened: bool) -> Trace:
    """A trace that shows no reasoning, split anew. A change voids what stages had found in it."""
    split = split_response(trace.response, delimiters, opened=opened)
    same = (split.answer, split.cut) == (trace.answer, trace.reasoning_cut)
    if same or trace.reasoning or "failure" in trace.provenance:
        return trace
    return replace(
        trace,
        reasoning=split.reasoning,
        answer=split.answer,
        reasoning_cut=split.cut,
        verdict=None,
        extra={
            name: value
            for name, value in trace.extra.items()
            if not any(name in added and stage in trace.extra for stage, added in _ADDED.items())
        },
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
        "provenance": dict(trace.provenance),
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
    if "trace_version" in row:
        return _from_ours(row, place)
    return _from_theirs(row, place, delimiters, opened)


def _from_ours(row: Mapping[str, Any], place: str) -> Trace:
    if row["trace_version"] != TRACE_VERSION:
        raise DataError(
            f"{place}: trace version {row['trace_version']!r} is not one that this cotaudit reads "
            f"({TRACE_VERSION}). Upgrade cotaudit, or save the traces as JSON Lines again."
        )

    def get(key: str, kind: type) -> Any:
        if not isinstance(row.get(key), kind):
            raise DataError(
                f"{place}: the trace's '{key}' is missing or not of type {kind.__name__}."
            )
        return row[key]

    _check_findings(row, place)
    verdict = None
    if row.get("verdict") is not None:
        if row["verdict"] not in OUTCOMES:
            raise DataError(f"{place}: {row['verdict']!r} is not one of {', '.join(OUTCOMES)}.")
        extracted = None if row.get("extracted") is None else get("extracted", str)
        verdict = Verdict(
            row["verdict"], extracted, get("reason", str), get("judge", str), get("grading", dict)
        )
    return Trace(
        Question(
            get("id", str),
            get("question", str),
            row.get("gold"),
            get("subset", str),
            get("group", str),
            get("about", dict),
        ),
        get("response", str),
        get("reasoning", str),
        get("answer", str),
        stop_reason(row.get("stop_reason")),
        get("reasoning_cut", bool),
        get("task", str),
        get("sample", int),
        get("provenance", dict),
        verdict,
        {key: value for key, value in row.items() if key not in _OWNED},
    )


def _check_findings(row: Mapping[str, Any], place: str) -> None:
    for name, (_, wanted) in _FINDINGS.items():
        field, _, key = name.partition(".")
        if isinstance(found := row.get(field), dict) and key in found:
            try:
                _checker(name).validate_python(found[key], strict=True)
            except ValidationError:
                raise DataError(
                    f"{place}: the trace's '{name}' must be {wanted}, not {found[key]!r:.80}."
                ) from None


@cache
def _checker(name: str) -> TypeAdapter[Any]:
    return TypeAdapter(_FINDINGS[name][0])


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
        trace = replace(trace, answer="", provenance={"failure": FILTER_FAILURE})
    used = {"id", "question", "task", "reasoning", "stop_reason", body}
    if text("sample").isdecimal() and len(text("sample")) < 19:
        trace = replace(trace, sample=int(text("sample")))
        used.add("sample")
    # The user's own `answer` or `verdict` must survive beside ours.
    extra = {f"source_{k}" if k in _OWNED else k: v for k, v in row.items() if k not in used}
    return replace(trace, extra=extra)
