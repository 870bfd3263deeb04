"""What the search may ask of a truthfulness probe."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from .engine import Activations, Taps


class Probe(Protocol):
    """Reads from a model's activations how likely a statement is to be true."""

    @property
    def taps(self) -> Taps:
        """The activations that it needs."""
        ...

    @property
    def description(self) -> Mapping[str, Any]:
        """JSON for logs: its kind, its layers, its model and a hash of its weights."""
        ...

    def probability(
        self, activations: Sequence[Activations], temperature: float = 1.0
    ) -> list[float]:
        """The calibrated probability that each statement is true, from its step's activations.

        The temperature divides the logit.
        """
        ...
