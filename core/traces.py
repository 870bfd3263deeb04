"""The trace format: one JSON object for each sample. See docs/formats.md."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TextIO

from .errors import DataError
from .generation import Completion
from .logprobs import read_logprobs
from .reasoning import THINK, Delimiters, split_response
from .records import (
    Question,
    Trace,
    set_aside,
    stop_reason,
)
from .records.parsing import OWNED, TRACE_VERSION, findings_in, stored_trace
from .records.provenance import Logprobs, Provenance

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


def make_trace(
    question: Question,
    completion: Completion,
    delimiters: Delimiters = THINK,
    provenance: Provenance = _UNKNOWN,
    **fields: Any,
) -> Trace:
    """A trace with its reasoning split from its answer. `fields` are its other attributes."""
    split = completion.split(delimiters)
    if completion.tokens:
        provenance = provenance.but(tokens=completion.tokens)
    if completion.logprobs:
        provenance = provenance.but(logprobs=Logprobs(**completion.logprobs))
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
    return row | set_aside(trace.extra, OWNED)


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
        return stored_trace(row, place)
    return _from_theirs(row, place, delimiters, opened)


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
        logprobs=read_logprobs(row.get("logprobs"), text(body)),
    )
    trace = make_trace(question, completion, delimiters, task=text("task").strip())
    if ending == "content_filter":  # What a filter lets through is not the model's answer.
        trace = replace(trace, answer="", provenance=Provenance(failure=FILTER_FAILURE))
    used = {"id", "question", "task", "reasoning", "stop_reason", body}
    if completion.logprobs:
        used.add("logprobs")
    if text("sample").isdecimal() and len(text("sample")) < 19:
        trace = replace(trace, sample=int(text("sample")))
        used.add("sample")
    rest = {name: value for name, value in row.items() if name not in used}
    return replace(trace, **findings_in(set_aside(rest, OWNED), place))
