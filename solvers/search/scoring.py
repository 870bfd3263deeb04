"""Scores of statements and paths, as logarithms, and the rules that select by them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from ...core.engine import Activations
from ...core.errors import ModelError
from ...core.probe import Probe
from .settings import Settings

_LEAST_CONFIDENCE = 1e-12


@dataclass(frozen=True)
class Evidence:
    """What is known of one statement."""

    logprob: float
    tokens: int
    confidence: float | None = None
    """The probe's probability that it is true. None without a probe, or without a statement."""


def confidences(probe: Probe, activations: Sequence[Activations], heat: float) -> list[float]:
    found = [float(p) for p in probe.probability(activations, heat)] if activations else []
    if not all(0 <= confidence <= 1 for confidence in found):
        raise ModelError(
            "The probe gave something other than a probability. If the model's dtype is float16, "
            "its activations may have overflowed: try bfloat16 or float32."
        )
    return found


def log_confidence(confidence: float) -> float:
    return math.log(max(confidence, _LEAST_CONFIDENCE))


def log_score(evidence: Evidence, settings: Settings) -> float:
    """log S. Of the probability P and the confidence C, `best` takes the mean, and `sample` the
    geometric mean, each weighted by `probe_weight`. Without a probe, S is P."""
    fluency = evidence.logprob / max(1, evidence.tokens)
    weight = settings.probe_weight
    if evidence.confidence is None or weight == 0:
        return fluency
    truth = log_confidence(evidence.confidence)
    if settings.rule == "sample" or weight == 1:
        return (1 - weight) * fluency + weight * truth
    low, high = sorted((math.log(1 - weight) + fluency, math.log(weight) + truth))
    return high + math.log1p(math.exp(low - high))


def path_score(path: Sequence[Evidence], settings: Settings) -> float:
    """The mean of log S over a path's statements, so that length alone neither helps nor hurts."""
    return math.fsum(log_score(evidence, settings) for evidence in path) / len(path)


def draw(log_scores: Sequence[float], count: int, stream: Random) -> list[int]:
    """Up to `count` different indices, drawn by a softmax over S."""
    left = list(range(len(log_scores)))
    drawn: list[int] = []
    while left and len(drawn) < count:
        weights = [math.exp(math.exp(log_scores[index])) for index in left]
        drawn.append(left.pop(stream.choices(range(len(left)), weights)[0]))
    return drawn
