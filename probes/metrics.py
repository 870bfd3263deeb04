"""How well a probe's logits rank statements, and how well they are calibrated."""

from sklearn.metrics import roc_auc_score

from ..scorers.stats.ranking import calibration_error
from .probe import Floats, Labels, sigmoid

__all__ = ["auroc", "calibration_error", "measure"]


def auroc(labels: Labels, scores: Floats) -> float | None:
    """None where there is one class only."""
    return None if labels.all() or not labels.any() else float(roc_auc_score(labels, scores))


def measure(labels: Labels, logits: Floats) -> dict[str, float | None]:
    return {
        "auroc": auroc(labels, logits),
        "accuracy": float(((logits > 0) == labels).mean()),
        "ece": calibration_error(labels, sigmoid(logits)),
        "n": len(labels),
    }
