"""From Inspect's record of a sample to a trace."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from inspect_ai.model import ContentReasoning, ModelOutput

from ...core.generation import Completion
from ...core.reasoning import Delimiters
from ...core.records import Question, Trace
from ...core.records.provenance import Provenance
from ...core.traces import make_trace, stop_reason
from ..models.replies import FILTERED, NO_ROOM
from .provider import METADATA_KEY

_NOTES = "cotaudit_call"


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
    read = output.usage.input_tokens if output.usage else 0
    return replace(Completion(output.completion, reason, opened, reasoning, read), **notes)
