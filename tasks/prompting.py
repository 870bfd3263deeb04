"""The prompt that a trace answered, worded again."""

from ..core.generation import Messages
from ..core.records import Trace
from .registry import CUSTOM, TASKS, get_task
from .retrieval import passages_of

ASKED_ELSEWHERE = "asked_elsewhere"
"""Set in a question's details if the model did not see it in our prompt."""
SHOWN = "shown_as"
"""In a question's details: the turn in which another task put it to the model."""


def is_ours(trace: Trace) -> bool:
    return trace.task in TASKS and trace.question.gold is not None


def id_names_question(trace: Trace) -> bool:
    """A benchmark's does. A user's may name a row."""
    return is_ours(trace) and trace.task != CUSTOM


def prompt_of(trace: Trace) -> str | Messages:
    """The prompt of the trace's task, or else its question, after the row's `context`.

    Empty if it has none of these.
    """
    text, system = user_turn(trace), _system(trace)
    lead = [{"role": "system", "content": system}] if system else []
    return [*lead, {"role": "user", "content": text}] if text else ""


def user_turn(trace: Trace) -> str:
    details = trace.question.details
    text: str = details.get(SHOWN, trace.question.text)
    if is_ours(trace) and not details.get(ASKED_ELSEWHERE):
        text = get_task(trace.task, shots=trace.provenance.shots).prompt(trace.question)
    system = _system(trace)
    # A conversation's own turns may hold the passages already.
    passages = passages_of(trace.given.get("context"))
    if not all(passage in text or passage in system for passage in passages):
        text = "\n\n".join(filter(None, (*passages, text)))
    return text


def _system(trace: Trace) -> str:
    return trace.provenance.system or "\n\n".join(passages_of(trace.columns.get("system")))


def setting_of(trace: Trace) -> str:
    """Equal for traces whose prompts differ at most in their question."""
    shown = passages_of(trace.given.get("context")), trace.question.details.get("choices")
    return str([trace.provenance.shots, _system(trace), *shown])
