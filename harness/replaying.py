"""The prompt that a trace answered, for the stages that put it to a model again."""

from dataclasses import replace

from ..core.generation import Messages
from ..core.records import Trace
from ..tasks.evidence import _decoded, _texts
from ..tasks.registry import TASKS
from .detecting_inputs import prompt_of


def is_ours(trace: Trace) -> bool:
    return trace.task in TASKS and trace.question.gold is not None


def replayed_prompt(trace: Trace, shots: int | None = None) -> str | Messages:
    """With the run's system prompt and shots, and a user's `context` before their question."""
    question = trace.question
    if shots is not None:
        trace = replace(trace, provenance={**trace.provenance, "shots": shots})
    if question.text and not is_ours(trace):
        context = _texts(_decoded(trace.extra.get("context")))
        passages = [text for text in context if text not in question.text]
        text = "\n\n".join([*passages, question.text])
        trace = replace(trace, question=replace(question, text=text))
    return prompt_of(trace)
