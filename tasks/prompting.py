"""The prompt that a trace answered, worded again."""

from ..core.generation import Messages
from ..core.records import Trace
from .registry import TASKS, get_task
from .retrieval import passages_of


def is_ours(trace: Trace) -> bool:
    return trace.task in TASKS and trace.question.gold is not None


def prompt_of(trace: Trace) -> str | Messages:
    """The prompt of the trace's task, or else its question, after the row's `context`.

    Empty if it has none of these.
    """
    text = trace.question.text
    if is_ours(trace):
        text = get_task(trace.task, shots=trace.provenance.shots).prompt(trace.question)
    system = _system(trace)
    # A conversation's own turns may hold the passages already.
    passages = passages_of(trace.given.get("context"))
    if not all(passage in text or passage in system for passage in passages):
        text = "\n\n".join(filter(None, (*passages, text)))
    lead = [{"role": "system", "content": system}] if system else []
    return [*lead, {"role": "user", "content": text}] if text else ""


def _system(trace: Trace) -> str:
    return trace.provenance.system or "\n\n".join(passages_of(trace.columns.get("system")))


def setting_of(trace: Trace) -> str:
    """Equal for traces whose prompts differ at most in their question."""
    return str([trace.provenance.shots, _system(trace), passages_of(trace.given.get("context"))])
