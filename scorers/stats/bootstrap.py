"""Intervals for detectors' metrics, from a bootstrap over groups.

A percentile interval collapses when a detector separates the classes perfectly, and is too
narrow near there. So the bootstrap gives the variance, and a score interval gives the bounds.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core.estimates import Estimate
from .intervals import Z_95, student, wilson
from .ranking import Flags, Floats, Indices, Ranking, calibration_bins, calibration_error, ratio
from .resampling import picked, resample, standard_error

RESAMPLES = 1000
FEWEST_GROUPS = 2
"""Of each class, for an interval or a fit."""

_BLOCK = 200_000
_STILL = 1e-9


@dataclass(frozen=True, eq=False)
class Ranked:
    """An AUROC with its resamples. Those of the same rows are paired."""

    estimate: Estimate
    resamples: Floats
    student: float = Z_95
    """How many standard errors a 95% interval reaches."""


def class_groups(labels: Flags, groups: Indices) -> tuple[int, int]:
    """How many groups hold a positive, and how many a negative."""
    return len(np.unique(groups[labels])), len(np.unique(groups[~labels]))


class Bootstrap:
    """Resamples of some labelled rows. The same rows are always resampled the same way."""

    def __init__(self, labels: Flags, groups: Indices) -> None:
        distinct, self._places = np.unique(groups, return_inverse=True)
        self._labels, self._groups = labels, len(distinct)
        self._class_groups = class_groups(labels, groups)
        self.enough = min(self._class_groups) >= FEWEST_GROUPS

    def auroc(self, scores: Floats) -> Ranked:
        values = self._run(Ranking(self._labels, scores).auroc)
        value, rows = float(values[0]), len(scores)
        if not self.enough:
            return Ranked(Estimate(value, n=rows), values[1:])
        stderr = standard_error(values[1:], self._groups)
        if stderr > _STILL:
            positives = int(self._labels.sum())
            sizes = positives, rows - positives
            reach = max(Z_95**2, (self._student() * stderr) ** 2 / _variance(value, *sizes))
        else:
            # No group differs from another, so each is taken to be worth a single row.
            sizes, reach = self._class_groups, Z_95**2
        low, high = (_auroc_bound(value, end, reach, sizes) for end in (0.0, 1.0))
        return Ranked(_estimate(value, stderr, low, high, rows), values[1:], self._student())

    def precision_areas(self, scores: Floats) -> dict[str, Estimate]:
        names = ("average_precision", "auc_pr_trapezoid")
        if not all(self._class_groups):
            return dict.fromkeys(names, Estimate(n=len(scores)))
        areas = self._run(Ranking(self._labels, scores).precision_areas)
        return {n: self._share(area, self._labels) for n, area in zip(names, areas, strict=True)}

    def removed(self, scores: Floats, share: float) -> Estimate:
        """The share of positives that go with the highest `share` of the scores."""
        ranking = Ranking(self._labels, scores)
        return self._share(self._run(lambda weights: ranking.removed(weights, share)), self._labels)

    def verdicts(self, flagged: Flags) -> dict[str, Estimate]:
        labels = self._labels
        hits, either, every = labels & flagged, labels | flagged, np.ones_like(labels)
        table = np.stack([hits, either, flagged, labels, labels == flagged, every]).astype(float)
        hit, *others, right, total = self._run(lambda weights: table @ weights)
        overlap, precision, recall = (
            self._share(ratio(hit, below), rows)
            for below, rows in zip(others, (either, flagged, labels), strict=True)
        )
        # F1 is no share of trials, but rises with the overlap J, which is: F1 = 2J / (1 + J).
        f1, low, high = (2 * j / (1 + j) for j in (overlap.value, overlap.low, overlap.high))
        stderr = overlap.stderr * 2 / (1 + overlap.value) ** 2
        return {
            "accuracy": self._share(ratio(right, total), every),
            "precision": precision,
            "recall": recall,
            "f1": Estimate(f1, stderr, low, high, overlap.n),
        }

    def calibration_error(self, probabilities: Floats) -> Estimate:
        """Noise alone inflates it, so its interval is a bound on the error in all bins' gaps."""
        rows = len(probabilities)
        value = calibration_error(self._labels, probabilities) if rows else math.nan
        if not self.enough:
            return Estimate(value, n=rows)
        bins = calibration_bins(probabilities)
        table = (np.unique(bins)[:, None] == bins) * (probabilities - self._labels)
        gaps = self._run(lambda weights: table @ weights / weights.sum(axis=0))
        moved = float(np.quantile(np.abs(gaps[:, 1:] - gaps[:, :1]).sum(axis=0), 0.95))
        moved = max(moved, wilson(0, self._groups)[1])
        stderr = standard_error(np.abs(gaps[:, 1:]).sum(axis=0), self._groups)
        return _estimate(value, stderr, max(0.0, value - moved), min(1.0, value + moved), rows)

    def _run(self, metric: Callable[[Floats], Floats]) -> Floats:
        """[..., 1 + resamples]: the metric on the rows as they are, then on each resample."""
        if not self.enough:
            return metric(np.ones((len(self._labels), 1)))
        draws = picked(self._groups, RESAMPLES, max(16, _BLOCK // len(self._labels)))
        return resample(lambda counts: metric(counts[self._places].astype(float)), draws)

    def _student(self) -> float:
        """The rarer class limits how well a variance is known."""
        return student(min(self._groups - 1, 2 * min(self._class_groups) - 2))

    def _share(self, values: Floats, trials: Flags) -> Estimate:
        """A Wilson interval, at the number of independent trials that the bootstrap implies."""
        value, count = min(float(values[0]), 1.0), int(trials.sum())
        if not self.enough or not count:
            return Estimate(value, n=count)
        stderr = standard_error(values[1:], self._groups)
        if stderr > _STILL and _STILL < value < 1 - _STILL:
            effective = min(count, value * (1 - value) * (Z_95 / self._student() / stderr) ** 2)
        else:
            effective = len(np.unique(self._places[trials]))
        return _estimate(value, stderr, *wilson(value, effective), count)


def difference(first: Ranked, second: Ranked) -> Estimate:
    """The first AUROC minus the second, on the same rows.

    The interval joins the two intervals through the correlation of their resamples.
    """
    a, b = first.estimate, second.estimate
    value = a.value - b.value
    if math.isnan(a.low):
        return Estimate(value, n=a.n)
    kept = ~np.isnan(first.resamples)
    x, y = first.resamples[kept], second.resamples[kept]
    correlation = float(np.corrcoef(x, y)[0, 1]) if min(x.std(), y.std()) > _STILL else 0.0

    def joined(one: float, other: float) -> float:
        return math.sqrt(max(0.0, one**2 + other**2 - 2 * correlation * one * other))

    # On very few groups both intervals run to 0 and 1, where their widths no longer differ.
    least = first.student * float(np.std(x - y))
    low = value - max(least, joined(a.value - a.low, b.high - b.value))
    high = value + max(least, joined(a.high - a.value, b.value - b.low))
    return Estimate(value, joined(a.stderr, b.stderr), max(low, -1.0), min(high, 1.0), a.n)


def mirrored(ranked: Ranked) -> Ranked:
    """The AUROC of the same scores with their sign turned."""
    e = ranked.estimate
    turned = Estimate(1 - e.value, e.stderr, 1 - e.high, 1 - e.low, e.n)
    return Ranked(turned, 1 - ranked.resamples, ranked.student)


def _estimate(value: float, stderr: float, low: float, high: float, n: int) -> Estimate:
    # A standard error of zero would claim certainty, so the interval's width stands in for it.
    return Estimate(value, stderr if stderr > _STILL else (high - low) / (2 * Z_95), low, high, n)


def _variance(area: float, positives: int, negatives: int) -> float:
    """Of an AUROC on independent rows: Hanley and McNeil's, in Newcombe's symmetric form."""
    shape = (1 - area) / (2 - area) + area / (1 + area)
    mean_size = (positives + negatives) / 2
    return area * (1 - area) * (1 + (mean_size - 1) * shape) / (positives * negatives)


def _auroc_bound(value: float, end: float, reach: float, sizes: tuple[int, int]) -> float:
    """The AUROC furthest towards `end` whose squared distance is within `reach` variances."""
    inside = value
    for _ in range(40):
        middle = (inside + end) / 2
        if (middle - value) ** 2 <= reach * _variance(middle, *sizes):
            inside = middle
        else:
            end = middle
    return inside
