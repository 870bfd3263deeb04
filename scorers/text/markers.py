"""Signs of reflection in a chain, counted with no download."""

from collections.abc import Sequence
from hashlib import blake2b

from ...core.records import Trace
from ...core.statements import split_statements
from . import cues
from .reader import read_acts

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


def chain_markers(trace: Trace) -> dict[str, int]:
    chain = chain_of(trace)
    question = trace.question.text
    key = blake2b(f"{question}\0{chain}".encode(errors="surrogatepass"), digest_size=16).digest()
    if (counts := _counted.get(key)) is None:
        texts = [statement.text for statement in split_statements(chain)]
        reflections = sum(act.role == "reflection" for act in read_acts(texts, question))
        counts = count_markers(list(map(cues.plain, texts)), reflections)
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
