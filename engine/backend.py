"""Loaded weights, and the fastest way to run them that gives the model's own results."""

from typing import Any

from .loading import shadow
from .runner import Runner
from .stock import StockRunner
from .taps import Tapper


class Backend:
    def __init__(self, model: Any) -> None:
        own = shadow(model)
        self.tapper = Tapper(own)
        self.runner: Runner = StockRunner(own, self.tapper)
        self.fallback: str | None = None

    def batch_size(self, longest: int) -> int:
        return 64
