"""What the other layers may ask of a model's weights."""

from collections.abc import Sequence
from typing import Protocol

from .generation import Completion, OnDone, Request


class Generator(Protocol):
    """Anything that writes completions: local weights or a server."""

    def generate(
        self, requests: Sequence[Request], on_done: OnDone | None = None
    ) -> list[Completion]:
        """One completion for each request, in order."""
        ...
