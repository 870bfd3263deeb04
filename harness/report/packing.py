"""Traces kept compressed, so that a report's memory does not grow with their claims."""

import json
import os
import weakref
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from tempfile import SpooledTemporaryFile

from ...core.records import Question, Trace
from ...core.records.audit import Graph
from ...core.records.parsing import stored_trace
from ...core.traces import trace_to_row
from ...scorers.stats.splitting import digest

_BULKY = ("response", "reasoning", "answer", "provenance", "detection", "audit", "edits")
_IN_MEMORY = 20_000_000


@dataclass(frozen=True)
class Packed:
    outline: Trace
    """With a hash for each text, and without claims, statements, continuations or candidates."""
    place: str
    whole: Callable[[], Trace]

    def changed(self, change: Callable[[Trace], Trace]) -> "Packed":
        return Packed(change(self.outline), self.place, lambda: change(self.whole()))


class Packer:
    """A large report's bulk waits in a temporary file."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def pack(self, trace: Trace, place: str) -> Packed:
        row = trace_to_row(replace(trace, question=Question("", ""), verdict=None, columns={}))
        bulk = zlib.compress(json.dumps(row).encode(), 1)
        outline, start = _outline(trace), self._file.seek(0, os.SEEK_END)
        return Packed(outline, place, partial(self._unpack, outline, start, self._file.write(bulk)))

    def _unpack(self, outline: Trace, start: int, size: int) -> Trace:
        self._file.seek(start)
        bulk = stored_trace(json.loads(zlib.decompress(self._file.read(size))), "a packed trace")
        return replace(outline, **{name: getattr(bulk, name) for name in _BULKY})


def _outline(trace: Trace) -> Trace:
    source, found = trace.provenance, trace.detection
    if source.logprobs:
        source = source.without("logprobs")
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
        audit=trace.audit and trace.audit.but(claims=[], answer_claims=[], graph=Graph()),
        edits=trace.edits and trace.edits.but(continuations=[]),
    )
