"""The decoding loop: rows join the batch while there is room, and go back to wait if it fills."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice, takewhile

from ..memory import clear_failed_pass, out_of_memory
from ..runners.runner import State
from ..runners.stems import Stem, replant, states_of
from ..weights import Backend
from .batch import Batch
from .reply import Row

logger = logging.getLogger(__name__)

_STEPS_UNMEASURED = 16
_SPARE_TOKENS = 48
"""How much a short row's cache may grow in those steps."""
_LEAST_AHEAD = 256
_ENDS_TO_WIDEN = 8


class Decoding:
    """Runs rows to their ends, at most `size` at a time. Memory is counted in tokens of cache.

    It raises MemoryError if a single row does not fit.
    """

    def __init__(
        self, backend: Backend, rows: Iterable[Row], size: int, done: Callable[[Row], None]
    ) -> None:
        self._runner, self._tapper, self._room = backend.runner, backend.tapper, backend.room
        self._size, self._done = size, done
        self._waiting = deque(rows)
        self._running: dict[Row, int] = {}
        """From the oldest to the youngest, each with the tokens that it had on joining."""
        self._ended: deque[Row] = deque()
        self._steps: list[Stem] = []
        """The ends of statements, from which the caller is about to go on."""
        self._ends = self._ended_tokens = 0
        self._due = 0
        """Steps until memory is measured again."""
        self._slack = 0
        """What was free then beyond the batch's margin, less what has been taken since."""
        self._full = False
        """Waiting rows found no room, and none has left since."""
        self._cornered = False
        """Memory has run out on one row, and none has ended since."""
        replant(row.origin for row in self._waiting)

    def run(self) -> None:
        batch = Batch(self._runner, self._tapper, self._leave)
        while self._waiting or self._running or self._ended:
            try:
                while self._ended:
                    self._done(self._ended[0])
                    self._ended.popleft()
                if self._waiting and not self._full:
                    self._admit(batch)
                if self._running and self._due <= 0:
                    self._fit(batch)
                if self._running:
                    self._due -= 1
                    batch.step()
                continue
            except (RuntimeError, MemoryError) as error:
                if not out_of_memory(error):
                    raise
            # Outside the handler, the failed pass's tensors are free.
            self._recover(batch)

    def _admit(self, batch: Batch) -> None:
        size = int(min(self._size, self._room.width))
        seats = size - len(self._running)
        # Each cohort costs its own attention calls, so rows join in waves.
        if seats < min(len(self._waiting), max(1, size // 4)):
            return
        rows = _wave(self._waiting, seats)
        fewest = min(len(rows), max(1, len(self._running) // 4))
        taken = self._margin() + sum(map(self._growth, self._running))
        wanted = taken + self._cost(rows)
        if self._room.free() < wanted:
            batch.remove(())
        room = self._room.make(wanted, self._in_use) - taken
        while len(rows) >= fewest and self._cost(rows) > room:
            rows = rows[: len(rows) * 7 // 8]
        if len(rows) < fewest and self._running:
            self._full = True
            return
        if not rows:
            rows = [self._waiting[0]]
            self._room.insist(self._intake(rows), lambda: _stems(rows))
        for row in rows:
            self._running[self._waiting.popleft()] = len(row.tokens)
        self._room.keep(stem for row in rows for stem in row.origin.path())
        self._due = 0
        batch.join(rows, states_of(self._runner, [row.start for row in rows]))

    def _fit(self, batch: Batch) -> None:
        """Put the youngest rows back until the others can grow."""
        if (free := self._room.free()) < self._margin():
            batch.remove(())
            while (free := self._room.make(self._margin(), self._in_use)) < self._margin():
                if len(self._running) == 1:
                    self._room.insist(self._margin(), lambda: _stems(self._running))
                    break
                batch.remove(self._put_back(max(1, len(self._running) // 16)))
                self._full = True
        self._due, self._slack = _STEPS_UNMEASURED, free - self._margin()

    def _recover(self, batch: Batch) -> None:
        """A failed pass spoils the batch's caches. The rows keep their tokens, to be read again."""
        count = len(self._running)
        batch.clear()
        self._put_back(count)
        if count > 1:
            self._room.width = count // 2
            logger.warning("Out of memory: going on with a batch of %d.", count // 2)
        elif self._cornered:
            raise MemoryError
        self._cornered, self._full = count <= 1, False
        self._room.make(float("inf"), self._in_use if count > 1 else tuple)
        clear_failed_pass()

    def _put_back(self, count: int) -> set[Row]:
        rows = [self._running.popitem()[0] for _ in range(count)]
        for row in rows:
            row.pause()
        self._waiting.extendleft(rows)
        return set(rows)

    def _leave(self, row: Row, state: Callable[[], State]) -> None:
        own = len(row.tokens) - self._running.pop(row)
        self._ended.append(row)
        self._ends += 1
        self._ended_tokens += len(row.tokens)
        self._full = self._cornered = False
        self._room.width += 1 / _ENDS_TO_WIDEN
        if not row.resumable:
            return
        row.end = end = Stem(None, (*row.origin.text(), *row.tokens))
        size = (own if self._runner.shares else row.length) + self._room.row
        try:
            if size > self._slack:
                margin, self._due = self._margin(), 0
                self._slack = self._room.make(size + margin, self._in_use) - margin
                if size > self._slack:
                    self._room.insist(size + margin, lambda: _stems(self._running))
            self._slack -= size
            end.state = state()
        except (RuntimeError, MemoryError) as error:
            if not out_of_memory(error):
                raise
        self._room.keep([end])
        if row.statement_limit is not None:
            self._steps.append(end)

    def _in_use(self) -> set[Stem]:
        return _stems(chain(self._running, self._waiting)).union(self._steps)

    def _margin(self) -> int:
        """What the batch may take before memory is next measured."""
        return sum(self._spare(row, len(row.tokens) - had) for row, had in self._running.items())

    def _spare(self, row: Row, own: int) -> int:
        """Our cache grows by a quarter at a time. The model's own is copied whole."""
        return (own // 3 if self._runner.shares else row.length) + _SPARE_TOKENS + self._room.row

    def _growth(self, row: Row) -> int:
        """The room that a row should have ahead of it, if it is not to go back soon."""
        written, usual = len(row.tokens), self._ended_tokens // max(1, self._ends)
        most = min(row.room, row.statement_limit or row.room) - written
        return max(0, min(most, max(_LEAST_AHEAD, written // 4, (usual - written) // 2))) * 4 // 3

    def _intake(self, rows: Sequence[Row]) -> int:
        """What reading these rows' starts and opening their cohorts takes."""
        unread = {stem for row in rows for stem in row.start.unread()}
        shares = self._runner.shares
        read = sum((len(s.tokens) if shares else s.length) + self._room.row for s in unread)
        return read + self._runner.copied([row.start.state or row.start for row in rows])

    def _cost(self, rows: Sequence[Row]) -> int:
        return self._intake(rows) + sum(self._spare(row, 0) + self._growth(row) for row in rows)


def _wave(waiting: deque[Row], seats: int) -> list[Row]:
    """The next rows to join, without parting the samples of one prompt if that can be helped."""
    begun = bool(waiting[0].tokens)
    rows = list(takewhile(lambda row: bool(row.tokens) == begun, islice(waiting, seats + 1)))
    if len(rows) <= seats:
        return rows
    parted = rows[seats].origin
    return rows[: next((n for n in range(seats, 0, -1) if rows[n - 1].origin is not parted), seats)]


def _stems(rows: Iterable[Row]) -> set[Stem]:
    return {stem for row in rows for stem in row.origin.path()}
