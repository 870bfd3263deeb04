"""From Inspect's record of a sample to a trace."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from inspect_ai.model import ChatMessage, ContentReasoning, ModelOutput
from inspect_ai.scorer import Score

from ...core.generation import Completion
from ...core.logprobs import read_logprobs
from ...core.reasoning import Delimiters
from ...core.records import Question, Trace, stop_reason
from ...core.records.provenance import Provenance
from ...core.traces import make_trace, trace_from_row
from ...tasks.custom.fields import QUESTION_KEY
from ...tasks.prompting import SHOWN
from ...tasks.registry import TASKS, data_for, get_task
from ..models.replies import FILTERED, NO_ROOM

METADATA_KEY = "cotaudit"
"""In an output's metadata: the whole reply, where one of our models wrote it."""
PREPARED = "cotaudit"
"""In a sample's store: what the `prepare` solver left."""
TRACE_KEY = "trace"
"""In a score's metadata: the sample's trace."""
TRACES_KEY = "traces"
"""Its counterpart in a `_detect` task, where one sample holds all of a question's responses."""

_NOTES = "cotaudit_call"


def is_our_sample(metadata: Mapping[str, Any]) -> bool:
    return metadata.get("task") in tuple(TASKS) and "options" in metadata


def as_asked(trace: Trace, target: str | Sequence[str], turns: Sequence[ChatMessage]) -> Trace:
    """Another task's trace, with its target as the gold, and the prompt that its solvers made."""
    golds = list(filter(str.strip, [target] if isinstance(target, str) else target))
    details = dict(trace.question.details)
    asked = [turn.text for turn in turns if turn.role == "user"]
    if asked and asked[-1] != trace.question.text:
        details[SHOWN] = asked[-1]
    question = replace(
        trace.question, gold=golds if golds[1:] else next(iter(golds), None), details=details
    )
    system = "\n\n".join(turn.text for turn in turns if turn.role == "system")
    source = trace.provenance.but(system=system) if system else trace.provenance
    return replace(trace, question=question, provenance=source)


def their_scores(scores: Mapping[str, Score] | None) -> dict[str, object]:
    """The values of all but our own scorers. One that gives several has a name for each."""
    found: dict[str, object] = {}
    for name, score in (scores or {}).items():
        if _rows(score):
            continue
        if isinstance(score.value, Mapping):
            found |= {f"{name}/{key}": value for key, value in score.value.items()}
        else:
            found[name] = score.value
    return found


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
    rows = next(filter(None, map(_rows, reversed(list(scores)))), [])
    return [trace_from_row(row, place) for row in rows]


def _rows(score: Score) -> list[dict[str, Any]]:
    stored = score.metadata or {}
    rows = stored.get(TRACES_KEY) or [stored.get(TRACE_KEY)]
    # Another scorer may keep something else under these names.
    ours = isinstance(rows, list) and all(
        isinstance(row, dict) and "trace_version" in row for row in rows
    )
    return rows if ours else []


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
    given = output.choices[0].logprobs
    found = read_logprobs(given.model_dump(), output.completion) if given else None
    reply = Completion(output.completion, reason, opened, reasoning, *counts, logprobs=found)
    return replace(reply, **notes)
