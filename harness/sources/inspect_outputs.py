"""From Inspect's record of a sample to a trace."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from inspect_ai.model import ContentReasoning, ModelOutput
from inspect_ai.scorer import Score

from ...core.generation import Completion
from ...core.reasoning import Delimiters
from ...core.records import Question, Trace, stop_reason
from ...core.records.provenance import Provenance
from ...core.traces import make_trace, trace_from_row
from ...tasks.registry import data_for, get_task
from ..models.replies import FILTERED, NO_ROOM

METADATA_KEY = "cotaudit"
"""In an output's metadata: the whole reply, where one of our models wrote it."""
PREPARED = "cotaudit"
"""In a sample's store: what the `prepare` solver left."""
TRACE_KEY = "trace"
"""In a score's metadata: the sample's trace."""
TRACES_KEY = "traces"
"""Its counterpart in a `_detect` task, where one sample holds all of a question's responses."""
QUESTION_KEY = "cotaudit_question"
"""In a custom_qa sample's metadata: its question, so that a log needs no data file."""

_NOTES = "cotaudit_call"


def question_of(name: object, metadata: Mapping[str, Any]) -> Question:
    """What the sample of this name asks, in one of our tasks."""
    if QUESTION_KEY in metadata:
        return Question(**metadata[QUESTION_KEY])
    task, given = metadata["task"], metadata.get("options", {})
    data = data_for(task, given.get("rfc_data"), given.get("data"))
    spec = get_task(task, data, split=given.get("split"), columns=given.get("columns"))
    return spec.question(str(name))


def output_trace(
    question: Question,
    output: ModelOutput,
    epoch: int,
    model: str,
    prepared: Mapping[str, Any],
    delimiters: Delimiters,
) -> Trace:
    """`prepared` is what the `prepare` solver stored, and is empty for other people's tasks."""
    if ours := (output.metadata or {}).get(METADATA_KEY):
        completion, delimiters = Completion(**ours["completion"]), Delimiters(**ours["delimiters"])
        source = dict(ours["provenance"])
    else:
        source = {"model": model, "sampling": prepared.get("sampling", {})}
        source |= {"variant": prepared["variant"]} if prepared.get("variant") else {}
        completion = read_output(output, prepared.get("opened"))
        completion = completion.stopped(source["sampling"].get("stop", ()), delimiters)
    source["framework"] = "inspect"
    return make_trace(
        question, completion, delimiters, sample=epoch - 1, provenance=Provenance(**source)
    )


def scored_traces(scores: Iterable[Score], place: str = "trace") -> list[Trace]:
    """Those of the last score that has any, as `inspect score` appends its scores to the run's."""
    for score in reversed(list(scores)):
        stored = score.metadata or {}
        rows = stored.get(TRACES_KEY) or [stored.get(TRACE_KEY)]
        # Another scorer may keep something else under these names.
        if isinstance(rows, list) and all(
            isinstance(r, dict) and "trace_version" in r for r in rows
        ):
            return [trace_from_row(row, place) for row in rows]
    return []


def is_refusal(output: ModelOutput) -> bool:
    """The server had no room, and Inspect put its error message in the reply's place."""
    return bool(output.choices) and output.stop_reason == "model_length" and not output.usage


def noted(output: ModelOutput, reply: Completion) -> ModelOutput:
    """The output, with what only its call could tell."""
    names = ("stop_reason", "opened", "failure", "in_force")
    output.metadata = {**(output.metadata or {}), _NOTES: {n: getattr(reply, n) for n in names}}
    return output


def read_output(
    output: ModelOutput, opened: bool | None = None, limit: int | None = None
) -> Completion:
    if not output.choices:
        return Completion(output.completion)
    content = output.message.content
    reasoning = "\n\n".join(
        (part.summary or "") if part.redacted else part.reasoning
        for part in ([] if isinstance(content, str) else content)
        if isinstance(part, ContentReasoning)
    )
    reason = stop_reason(output.stop_reason)
    notes = (output.metadata or {}).get(_NOTES, {})
    if is_refusal(output):
        return NO_ROOM
    if output.stop_reason == "content_filter":
        return FILTERED
    if output.stop_reason == "unknown" and output.usage and limit:
        reason = "length" if output.usage.output_tokens >= limit else "stop"
    counts = (output.usage.input_tokens, output.usage.output_tokens) if output.usage else (0, 0)
    return replace(Completion(output.completion, reason, opened, reasoning, *counts), **notes)
