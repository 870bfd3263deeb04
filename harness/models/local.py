"""The local engine, as the stages use it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ...core.generation import Completion, OnDone, Request
from ...engine.local import LocalEngine
from ..run.resuming import generate_in_stage
from .identity import model_identity


class SavingEngine(LocalEngine):
    @cached_property
    def identity(self) -> dict[str, Any]:
        return model_identity(self.config)

    def generate(
        self, requests: Sequence[Request], on_done: OnDone | None = None
    ) -> list[Completion]:
        return generate_in_stage(lambda: self.identity, super().generate, requests, on_done)
