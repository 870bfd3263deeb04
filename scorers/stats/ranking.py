"""Metrics of scores against labels, under many weightings of the rows at once.

`weights` is [rows, weightings]. Each metric gives [weightings], NaN where it is undefined.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

_BINS = 10


def calibration_bins(probabilities: NDArray[np.floating[Any]]) -> Indices:
    return np.minimum((probabilities * _BINS).astype(np.intp), _BINS - 1)


def calibration_error(labels: Flags, probabilities: NDArray[np.floating[Any]]) -> float:
    """The mean gap between probability and share true, over ten bins of equal width."""
    gaps = np.bincount(calibration_bins(probabilities), probabilities - labels)
    return float(np.abs(gaps).sum() / len(labels))


def ratio(above: Floats, below: Floats, otherwise: float = np.nan) -> Floats:
    shares = np.full(np.shape(above), otherwise, dtype=float)
    np.divide(above, below, out=shares, where=below > 0)
    return shares


class Ranking:
    """Rows in the order of their scores. Tied scores are one threshold, as in scikit-learn."""

    def __init__(self, labels: Flags, scores: Floats) -> None:
        order = np.argsort(-scores, kind="stable")
        self._positives, self._negatives = order[labels[order]], order[~labels[order]]
        self._at = -scores[self._positives]
        self._others = -scores[self._negatives]

    def auroc(self, weights: Floats) -> Floats:
        positives = weights[self._positives]
        above, down_to, negatives = self._running(weights[self._negatives], self._others)
        lost = np.einsum("ij,ij->j", positives, above + down_to) / 2
        return 1 - ratio(lost, positives.sum(axis=0) * negatives)

    def precision_areas(self, weights: Floats) -> Floats:
        """[2, weightings]: average precision, and the area by the trapezoid rule."""
        positives = weights[self._positives]
        true_above, true, total = self._running(positives, self._at)
        false_above, false, _ = self._running(weights[self._negatives], self._others)
        step, before = (
            ratio(np.einsum("ij,ij->j", positives, ratio(hits, hits + misses, 1)), total)
            for hits, misses in ((true, false), (true_above, false_above))
        )
        return np.stack([step, (step + before) / 2])

    def removed(self, weights: Floats, share: float) -> Floats:
        """The share of positives among the highest `share` of all rows. Ties go in proportion."""
        positives = weights[self._positives]
        true_above, true, total = self._running(positives, self._at)
        false_above, false, others = self._running(weights[self._negatives], self._others)
        above = true_above + false_above
        gone = ratio(share * (total + others) - above, true + false - above, 0).clip(0, 1)
        return ratio(np.einsum("ij,ij->j", positives, gone), total)

    def _running(self, weights: Floats, keys: Floats) -> tuple[Floats, Floats, Floats]:
        """A class's weight above each positive's score, down to that score, and in all."""
        sums = np.zeros((len(weights) + 1, weights.shape[1]))
        np.cumsum(weights, axis=0, out=sums[1:])
        above, down_to = (keys.searchsorted(self._at, side) for side in ("left", "right"))
        return sums[above], sums[down_to], sums[-1]


def auroc(labels: Flags, scores: Floats) -> float:
    return float(Ranking(labels, scores).auroc(np.ones((len(labels), 1)))[0])


def roc_curve(labels: Flags, scores: Floats) -> tuple[Floats, Floats, Floats]:
    """Each distinct score, highest first, with the false and true positive rates down to it."""
    distinct, place = np.unique(-scores, return_inverse=True)
    false, true = (np.bincount(place, side).cumsum() / side.sum() for side in (~labels, labels))
    return -distinct, false, true
