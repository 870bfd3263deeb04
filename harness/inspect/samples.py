"""The traces of a sample that is being scored, on one of our tasks or on any other."""

from dataclasses import replace

from inspect_ai.scorer import Target
from inspect_ai.solver import TaskState

from ...core.records import Question, Trace
from ...tasks.custom.fields import QUESTION_KEY
from ..options import TaskOptions
from ..sources.inspect_outputs import (
    PREPARED,
    as_asked,
    is_our_sample,
    output_trace,
    question_of,
    scored_traces,
)


def options_of(state: TaskState) -> TaskOptions:
    return TaskOptions(**state.metadata["options"] if is_our_sample(state.metadata) else {})


def traces_of(state: TaskState, target: Target) -> list[Trace]:
    """As an earlier scorer of ours left them, if there was one."""
    return scored_traces((state.scores or {}).values()) or [_unscored(state, target)]


def _unscored(state: TaskState, target: Target) -> Trace:
    ours, asked = is_our_sample(state.metadata), state.input
    if not isinstance(asked, str):
        asked = next((turn.text for turn in reversed(asked) if turn.role == "user"), "")
    # Our prompts hold instructions too, so the id alone finds the question.
    question = Question(str(state.sample_id), "" if ours else asked)
    if QUESTION_KEY in state.metadata:
        question = question_of(state.sample_id, state.metadata)
    elif choices := sorted(state.choices, key=lambda choice: choice.original_position):
        question = replace(question, details={"choices": [choice.value for choice in choices]})
    prepared, tags = state.store.get(PREPARED) or {}, options_of(state).tags.delimiters
    trace = output_trace(question, state.output, state.epoch, state.model.name, prepared, tags)
    if ours:
        return replace(trace, task=state.metadata["task"])
    return as_asked(trace, target.target, state.messages)
