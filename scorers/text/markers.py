"""Signs of reflection in a chain, counted from its wording alone."""

from collections.abc import Sequence
from hashlib import blake2b

from ...core.records import Trace
from ...core.statements import split_statements
from . import cues

# Inspect works out its metrics from every trace again and again while it runs.
_counted: dict[bytes, dict[str, int]] = {}
_REMEMBERED = 20_000


def chain_of(trace: Trace) -> str:
    """The reasoning, or the answer of a model that reasons in its answer."""
    return trace.reasoning if trace.reasoning.strip() else trace.answer


def is_question(plain: str) -> bool:
    return bool(cues.QUESTION.search(plain[-12:]))


def body_of(plain: str) -> str:
    opening = cues.OPENERS.match(plain)
    return plain[opening.end() if opening else 0 :]


def is_reflection(plain: str) -> bool:
    """Whether the sentence says that it weighs up something that came before."""
    if is_question(plain):
        return False
    if any(
        c.search(plain) for c in (cues.RETRACTION, cues.CONFIRMATION, cues.CHECKING, cues.UNEASE)
    ):
        return True
    body = body_of(plain)
    # A doubt at the end of a new claim only hedges that claim.
    if cues.DOUBT.match(body):
        return not cues.GUESSING.search(body)
    if not cues.PAUSE.match(plain) or cues.SUPPOSING.match(body) or cues.CONDITION.match(body):
        return False
    return bool(cues.CONTRAST.search(plain)) and not cues.TELLING.match(body)


def chain_markers(trace: Trace) -> dict[str, int]:
    chain = chain_of(trace)
    key = blake2b(chain.encode(errors="surrogatepass"), digest_size=16).digest()
    if (counts := _counted.get(key)) is None:
        sentences = [cues.plain(statement.text) for statement in split_statements(chain)]
        # An opening "No, ..." answers the user.
        counts = count_markers(sentences, sum(map(is_reflection, sentences[1:])))
        if len(_counted) < _REMEMBERED:
            _counted[key] = counts
    return dict(counts)


def count_markers(sentences: Sequence[str], reflections: int) -> dict[str, int]:
    return {
        "hedges": sum(len(cues.HEDGE.findall(plain)) for plain in sentences),
        "hesitations": sum(len(cues.HESITATION.findall(plain)) for plain in sentences),
        "questions": sum(map(is_question, sentences)),
        "reflections": reflections,
    }
