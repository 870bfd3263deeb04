"""Signs of reflection in a chain, counted from its wording alone."""

from collections.abc import Iterable

from ...core.records import Trace
from . import cues

MARKERS = ("hedges", "hesitations", "questions", "reflections")


def chain_of(trace: Trace) -> str:
    """The reasoning, or the answer of a model that reasons in its answer."""
    return trace.reasoning if trace.reasoning.strip() else trace.answer


def is_question(plain: str) -> bool:
    return bool(cues.QUESTION.search(plain[-12:]))


def is_reflection(plain: str) -> bool:
    """Whether the sentence weighs up something that the chain has said."""
    if is_question(plain):
        return False
    if any(cue.search(plain) for cue in (cues.RETRACTION, cues.CONFIRMATION, cues.CHECKING)):
        return True
    return bool(cues.DOUBT.search(plain) or cues.PAUSE.match(plain))


def count_markers(sentences: Iterable[str]) -> dict[str, int]:
    counts = dict.fromkeys(MARKERS, 0)
    for plain in map(cues.plain, sentences):
        counts["hedges"] += len(cues.HEDGE.findall(plain))
        counts["hesitations"] += len(cues.HESITATION.findall(plain))
        counts["questions"] += is_question(plain)
        counts["reflections"] += is_reflection(plain)
    return counts
