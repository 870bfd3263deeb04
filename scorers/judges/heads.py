"""The linear classifiers that turn evidence into findings. benchmarks/fit_judge.py fits them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

HEADS_FILE = Path(__file__).with_name("heads.json")


@dataclass(frozen=True, eq=False)
class Evidence:
    signals: Mapping[str, float]
    """Named numbers from the wording and from the NLI model's probabilities."""
    state: NDArray[np.float64]
    """The NLI model's inner states, which mean something only to heads fitted on that model."""


@dataclass(frozen=True, eq=False)
class Head:
    bias: float
    signals: Mapping[str, float]
    state: NDArray[np.float64]

    def holds(self, evidence: Evidence) -> bool:
        named = sum(weight * evidence.signals[name] for name, weight in self.signals.items())
        return bool(self.bias + named + self.state @ evidence.state > 0)


@cache
def load_heads(states: bool) -> Mapping[str, Head]:
    """The default model's heads, or those that read any NLI model's probabilities alone."""
    stored = json.loads(HEADS_FILE.read_text(encoding="utf-8"))["states" if states else "any"]
    return {
        name: Head(head["bias"], head["signals"], np.array(head["state"], dtype=float))
        for name, head in stored.items()
    }
