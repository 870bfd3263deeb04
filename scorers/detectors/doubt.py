"""Detectors that need no model: a text's own signs of doubt, and a fitted score built on them."""

import json
import math
import re
from collections import Counter
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ...core.detector import Case, Detection, Needs
from ..text.cues import plain
from ..text.markers import count_markers
from .agreement import disagreement
from .functions import FunctionDetector, case_by_case

WEIGHTS = Path(__file__).with_name("suspicion.json")
"""benchmarks/fit_suspicion.py writes it."""

_WORD = re.compile(r"[a-z']+|\?")
_FEW_WORDS = 5.0


@case_by_case
def _hedging(case: Case) -> Detection:
    texts = [statement.text for statement in case.statements]
    return Detection(_doubts(case.text), list(map(_doubts, texts)))


def _doubts(text: str) -> float:
    """Hedges and hesitations in a hundred words."""
    counts = count_markers(list(map(plain, re.split(r"(?<=[.!?])\s|\n", text))), 0)
    return 100 * (counts["hedges"] + counts["hesitations"]) / max(1, len(text.split()))


def signs_of(case: Case) -> dict[str, float | None]:
    return {
        "answer_agreement": disagreement(case).score,
        "hedging": math.log1p(_doubts(case.text)),
    }


def words_of(text: str) -> list[str]:
    return _WORD.findall(plain(text))


def wording_of(text: str, vocabulary: Mapping[str, Any]) -> dict[str, float]:
    """Logarithms of its known words' counts, as a vector that nears length 1 in a long text."""
    counts = Counter(word for word in words_of(text) if word in vocabulary)
    length = math.hypot(_FEW_WORDS, *map(math.log1p, counts.values()))
    return {word: math.log1p(count) / length for word, count in counts.items()}


@case_by_case
def _suspicion(case: Case) -> Detection:
    """A sign that cannot be had, such as agreement without samples, counts as its usual value."""
    fitted = _fitted()
    signs = (
        fitted["signs"][name] * (value - fitted["usual"][name])
        for name, value in signs_of(case).items()
        if value is not None
    )
    wording = wording_of(case.text, fitted["words"])
    return Detection(sum(signs) + sum(fitted["words"][w] * size for w, size in wording.items()))


@cache
def _fitted() -> Mapping[str, Mapping[str, float]]:
    fitted: Mapping[str, Mapping[str, float]] = json.loads(WEIGHTS.read_bytes())
    return fitted


HEDGING = FunctionDetector("hedging", 1, Needs(), _hedging)
SUSPICION = FunctionDetector("suspicion", 1, Needs(any_samples=True), _suspicion)
