"""Progress and time left: a bar on a terminal, and ever rarer lines in a log."""

import os
import sys
from collections.abc import Callable
from time import monotonic
from typing import Self

from tqdm import tqdm

from ...core.visible import MESSAGE, visible

_COUNT_AFTER = 2.0
_FIRST_LINE, _RAREST_LINE = 15.0, 600.0


def say(message: str) -> None:
    rank = f" [rank {os.environ['RANK']}]" if "RANK" in os.environ else ""
    tqdm.write(f"cotaudit{rank}: {visible(message, MESSAGE)}", sys.stderr)
    sys.stderr.flush()


class Progress:
    def __init__(
        self, label: str, total: int | Callable[[], int | None] | None, quiet: bool = False
    ) -> None:
        """A function is asked for the total only once the work has proved long."""
        self._label, self._total, self._quiet = label, total, quiet
        self._done = self._reused = 0
        self._start = self._fresh_from = monotonic()
        self._gap = _FIRST_LINE
        self._next_line = self._start + self._gap
        self._bar = tqdm(
            bar_format="{desc}", disable=quiet or None, leave=False, delay=1, miniters=0
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def advance(self, fresh: int = 1, reused: int = 0) -> None:
        """Reused work does not count towards the pace."""
        now = monotonic()
        if not fresh and self._done == self._reused:
            self._fresh_from = now
        self._done += fresh + reused
        self._reused += reused
        if self._quiet:
            return
        if callable(self._total) and now - self._start > _COUNT_AFTER:
            self._total = self._total()
        if not self._bar.disable:
            self._bar.set_description_str(self._line(now), refresh=False)
            self._bar.update(fresh + reused)
        elif now >= self._next_line:
            say(self._line(now))
            self._gap = min(2 * self._gap, _RAREST_LINE)
            self._next_line = now + self._gap

    def _line(self, now: float) -> str:
        done, total, span = self._done, self._total, tqdm.format_interval
        if not isinstance(total, int) or total < max(1, done):
            return f"{self._label}: {done} in {span(now - self._start)}"
        line = f"{self._label}: {done} of {total} ({done / total:.0%}) in {span(now - self._start)}"
        if fresh := done - self._reused:
            line += f", about {span((now - self._fresh_from) / fresh * (total - done))} left"
        return line
