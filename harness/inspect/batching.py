"""Inspect calls once for each sample; models and judges want many at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from threading import Condition, Thread
from typing import Generic, TypeVar

import anyio
import anyio.from_thread
import anyio.lowlevel

Item = TypeVar("Item")
Result = TypeVar("Result")

_QUIET_SECONDS = 0.2


@dataclass
class _Call(Generic[Item, Result]):
    item: Item
    token: anyio.lowlevel.EventLoopToken
    done: anyio.Event
    results: list[Result] = field(default_factory=list)
    error: BaseException | None = None
    abandoned: bool = False

    def finish(self, *results: Result, error: BaseException | None = None) -> None:
        if self.results or self.error or self.abandoned:
            return
        self.results, self.error = list(results), error
        try:
            anyio.from_thread.run_sync(self.done.set, token=self.token)
        except RuntimeError:  # the eval has ended, and its event loop with it
            self.abandoned = True


class _AllAbandonedError(Exception):
    """Nobody waits for the batch any more."""


class Batcher(Generic[Item, Result]):
    """Gathers concurrent calls, and runs them together on one worker thread.

    `work` takes the items and a function by which it may hand back a result early.
    """

    def __init__(
        self, work: Callable[[Sequence[Item], Callable[[int, Result], None]], Sequence[Result]]
    ) -> None:
        self._work = work
        self._waiting: list[_Call[Item, Result]] = []
        self._arrival = Condition()
        self._running = False

    async def __call__(self, item: Item) -> Result:
        call = _Call[Item, Result](item, anyio.lowlevel.current_token(), anyio.Event())
        with self._arrival:
            self._waiting.append(call)
            self._arrival.notify()
            if not self._running:
                self._running = True
                Thread(target=self._serve, daemon=True).start()
        try:
            await call.done.wait()
        finally:
            call.abandoned = True
        if call.error:
            raise call.error
        return call.results[0]

    def _serve(self) -> None:
        while True:
            with self._arrival:
                while self._arrival.wait(_QUIET_SECONDS):
                    pass
                batch = [call for call in self._waiting if not call.abandoned]
                self._waiting = []
                if not batch:
                    self._running = False
                    return
            self._run(batch)

    def _run(self, batch: list[_Call[Item, Result]]) -> None:
        def deliver(index: int, result: Result) -> None:
            pending = [call for call in batch if not call.results]
            if pending and all(call.abandoned for call in pending):
                raise _AllAbandonedError
            batch[index].finish(result)

        try:
            results = self._work([call.item for call in batch], deliver)
            for call, result in zip(batch, results, strict=True):
                call.finish(result)
        except Exception as error:
            for call in batch:
                call.finish(error=error)
