"""How well a probe's logits rank statements, and how well they are calibrated."""

import numpy as np
from sklearn.metrics import roc_auc_score

from .probe import Floats, Labels, sigmoid

_BINS = 10


def auroc(labels: Labels, scores: Floats) -> float | None:
    """None where there is one class only."""
    return None if labels.all() or not labels.any() else float(roc_auc_score(labels, scores))


def calibration_error(labels: Labels, probabilities: Floats) -> float:
    """The mean gap between probability and share true, over ten bins of equal width."""
    bins = np.minimum((probabilities * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, probabilities - labels)).sum() / len(labels))


def measure(labels: Labels, logits: Floats) -> dict[str, float | None]:
    return {
        "auroc": auroc(labels, logits),
        "accuracy": float(((logits > 0) == labels).mean()),
        "ece": calibration_error(labels, sigmoid(logits)),
        "n": len(labels),
    }
