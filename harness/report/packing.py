"""Traces kept compressed, so that a report's memory does not grow with their claims."""

import pickle
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace

from ...core.records import Trace
from ...core.records.audit import Graph
from ...scorers.stats.splitting import digest

_BULKY = ("response", "reasoning", "answer", "provenance", "detection", "audit", "edits")


@dataclass(frozen=True)
class Packed:
    outline: Trace
    """With a hash for each text, and without claims, statements, continuations or candidates."""
    place: str
    whole: Callable[[], Trace]

    def changed(self, change: Callable[[Trace], Trace]) -> "Packed":
        return Packed(change(self.outline), self.place, lambda: change(self.whole()))


def pack(trace: Trace, place: str) -> Packed:
    bulk = zlib.compress(pickle.dumps({name: getattr(trace, name) for name in _BULKY}), 1)
    outline = _outline(trace)
    return Packed(outline, place, lambda: replace(outline, **pickle.loads(zlib.decompress(bulk))))


def _outline(trace: Trace) -> Trace:
    source, found = trace.provenance, trace.detection
    if source.search:
        source = source.but(search=source.search.but(steps=[], samples=[]))
    if found:
        samples = found.samples and found.samples.but(texts=[])
        found = found.but(statements=[], statement_scores={}, samples=samples)
    return replace(
        trace,
        response=digest(trace.response),
        reasoning=trace.reasoning and digest(trace.reasoning),
        answer="",
        provenance=source,
        detection=found,
        audit=trace.audit and trace.audit.but(claims=[], graph=Graph()),
        edits=trace.edits and trace.edits.but(continuations=[]),
    )
