"""Asking a server whether its template opens the reasoning, since we cannot see its prompts."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio

from ...core.generation import Completion
from ...core.habits import Habits
from ...core.reasoning import Delimiters

QUESTION = "What is 17 plus 25?"
"""Any model finishes this, and so shows how its replies start."""


class Trial:
    """Unless replies disprove it, it decides alone: their order then changes no verdict."""

    def __init__(self, delimiters: Delimiters) -> None:
        self._seen, self._shown = Habits(delimiters), Habits(delimiters)
        self._turn, self._asked = anyio.Lock(), False

    async def settle(
        self, reply: Completion, ask: Callable[[str], Awaitable[Completion]]
    ) -> Completion:
        self._seen.add(reply)
        if not self._seen.in_doubt(reply):
            return reply
        async with self._turn:
            if not self._asked:
                with suppress(Exception):  # Each provider raises its own library's errors.
                    self._shown.add(await ask(QUESTION))
                self._asked = True
        # Replies that keep closing a block which they never opened prove any trial wrong.
        disproved = self._seen.unopened > self._seen.outside
        return (self._seen if disproved else self._shown).settle(reply)
