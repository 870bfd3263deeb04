"""A batch's results as responses. A `custom_id` is a question's id, or that and `#SAMPLE`."""

from collections.abc import Iterator
from dataclasses import replace

from ...core.config import Thinking
from ...core.records import Question
from ...core.storage.rows import Row
from ...core.traces import make_trace
from ..models.batches import read_result
from .untagged import Read


class BatchResults:
    """A failed request names no model, so it counts for the last one named, or else the next."""

    def __init__(self, tags: Thinking) -> None:
        self._tags, self._model = tags, ""
        self._waiting: list[Read] = []

    def read(self, row: Row) -> Iterator[Read]:
        result = read_result(row.fields, row.place)
        self._model = result.model or self._model
        name, _, number = result.name.rpartition("#")
        if not (name and number.isdecimal() and len(number) < 10):
            name, number = result.name, ""
        count = len(result.replies)
        for index, reply in enumerate(result.replies):
            reply, sample = (
                replace(reply, opened=self._tags.opened),
                int(number or 0) * count + index,
            )
            trace = make_trace(Question(name, ""), reply, self._tags.delimiters, sample=sample)
            self._waiting.append(Read(trace, row.place, bool(number), self._tags.opened is None))
        if self._model:
            yield from self.rest()

    def rest(self) -> Iterator[Read]:
        waiting, self._waiting = self._waiting, []
        for read in waiting:
            source = read.trace.provenance.but(model=self._model)
            yield (
                replace(read, trace=replace(read.trace, provenance=source)) if self._model else read
            )
