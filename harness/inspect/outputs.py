"""From Inspect's record of a sample to a trace."""

from collections.abc import Mapping
from typing import Any

from inspect_ai.model import ContentReasoning, ModelOutput

from ...core.generation import Completion
from ...core.reasoning import Delimiters
from ...core.records import Question, Trace
from ...core.traces import make_trace, stop_reason
from .provider import METADATA_KEY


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
        limit = source["sampling"].get("max_tokens")
        completion = read_output(output, prepared.get("opened", False), limit)
    source["framework"] = "inspect"
    return make_trace(question, completion, delimiters, sample=epoch - 1, provenance=source)


def read_output(output: ModelOutput, opened: bool = False, limit: int | None = None) -> Completion:
    if not output.choices:
        return Completion(output.completion)
    content = output.message.content
    reasoning = "\n\n".join(
        (part.summary or "") if part.redacted else part.reasoning
        for part in ([] if isinstance(content, str) else content)
        if isinstance(part, ContentReasoning)
    )
    reason = stop_reason(output.stop_reason)
    if output.stop_reason == "model_length" and not output.usage:
        # The server refused the prompt, and Inspect put its error message in the reply's place.
        return Completion("", reason)
    if output.stop_reason == "unknown" and output.usage and limit:
        reason = "length" if output.usage.output_tokens >= limit else "stop"
    return Completion(output.completion, reason, opened, reasoning)
