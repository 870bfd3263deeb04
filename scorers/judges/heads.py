"""The linear classifiers that turn evidence into findings. benchmarks/fit_judge.py fits them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

HEADS_FILE = Path(__file__).with_name("heads.json")


@dataclass(frozen=True)
class Evidence:
    signals: Mapping[str, float]
    """Named numbers, from the wording, the embeddings and the NLI model's probabilities."""
    vector: Sequence[float] = ()
    """An embedding, where the head weighs one."""


def holds(name: str, evidence: Evidence | None, odds: float = 0) -> bool:
    """Whether the head of that name gives more than these log-odds. Without evidence, no."""
    return evidence is not None and score(_heads()[name], evidence) > odds


def score(head: Mapping[str, Any], evidence: Evidence) -> float:
    """Log-odds."""
    named = sum(weight * evidence.signals[signal] for signal, weight in head["signals"].items())
    return float(head["bias"] + named + np.dot(head["vector"], evidence.vector))


@cache
def _heads() -> Any:
    return json.loads(HEADS_FILE.read_text(encoding="utf-8"))
