"""Finding the highest token limit that a server takes."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from ...core.generation import Completion
from . import refusals
from .replies import NO_ROOM

_PROBE = 16
"""The lowest limit that every server takes."""


@dataclass(frozen=True)
class Refusal:
    """One that the token limit may have caused. A lower limit tells, whatever its words."""

    words: str
    error: Exception
    window: bool = False
    """It says that the prompt and the limit do not fit together."""


Ask = Callable[[int], Awaitable[Completion | Refusal]]


class Room:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._most: int | None = None
        """The highest limit that the server takes with any prompt, once it has said."""

    async def fit(self, ask: Ask, limit: int) -> tuple[Completion, int]:
        """The reply at the highest limit up to this one that the server takes, and that limit."""
        limit = min(limit, self._most or limit)
        if not isinstance(first := await ask(limit), Refusal):
            return first, limit
        # A refusal may give only a lower bound of the prompt's length. A reply's usage is exact.
        if isinstance(best := await ask(probe := min(_PROBE, limit)), Refusal):
            if best.window:
                return NO_ROOM, probe
            raise first.error
        self._warn("has less room than max_tokens. Replies may use what room there is.")
        sizes, taken, refused = refusals.sizes_in(first.words), probe, limit
        read = best.prompt_tokens
        likely = {size - less for size in sizes for less in (0, read, read + 1)}
        # Not every server says that it cut a reply, so the probe is never taken for all of it.
        while (taken == probe or best.stop_reason != "stop") and refused - taken > _step(taken):
            guess = max((size for size in likely if taken < size < refused), default=None)
            # After a number that the server gave, a little more shows whether that was the limit.
            near = taken + _step(taken) if taken in likely else (taken + refused) // 2
            if isinstance(reply := await ask(limit := guess or near), Refusal):
                refused = limit
            else:
                best, taken = reply, limit
        if taken in sizes and not first.window:
            self._most = taken
        return best, taken


def _step(limit: int) -> int:
    return max(1, limit // 50)
