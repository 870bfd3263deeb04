"""Means, slopes and correlations, with intervals from a jackknife over groups."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...core.estimates import Estimate
from ..stats.intervals import student
from ..stats.ranking import Floats

Groups = NDArray[np.intp]
"""A number for each row's group."""
Statistic = Callable[[Floats], Floats]
"""From sums of products [fits, 1 + values, 1 + values] to [fits]."""

FEWEST_GROUPS = 5
"""With fewer, no interval is given."""
_FLAT = 1e-10


def mean(moments: Floats) -> Floats:
    return moments[:, 0, -1] / moments[:, 0, 0]


def correlation(moments: Floats) -> Floats:
    spread = _covariance(moments)
    varied = (spread[:, 0, 0] > _FLAT) & (spread[:, -1, -1] > _FLAT)
    return np.where(varied, spread[:, 0, -1] / np.sqrt(spread[:, 0, 0] * spread[:, -1, -1]), np.nan)


def coefficient(index: int) -> Statistic:
    """The least-squares weight of one value, with the others and a constant in the model."""

    def solve(moments: Floats) -> Floats:
        spread = np.nan_to_num(_covariance(moments))
        inputs, outcome = spread[:, :-1, :-1], spread[:, :-1, -1:]
        determined = np.linalg.eigvalsh(inputs)[:, 0] > _FLAT
        enough = moments[:, 0, 0] > moments.shape[1] - 1
        return np.where(
            determined & enough, (np.linalg.pinv(inputs) @ outcome)[:, index, 0], np.nan
        )

    return solve


def fit(
    statistic: Statistic, groups: Groups, rows: Floats, minus: Floats | None = None
) -> Estimate:
    """The statistic of the rows, less that of their twins in `minus`, with Student's interval.

    A row's last value is the outcome. The standard error comes from leaving out each group in turn.
    """
    if not len(rows):
        return Estimate()

    def of(chosen: Floats) -> Floats:
        values = np.c_[np.ones(len(chosen)), chosen]
        return _fits(statistic, groups, values[:, :, None] * values[:, None, :])

    found = of(rows) if minus is None else of(rows) - of(minus)
    limit = math.inf if statistic is not correlation else 1.0 if minus is None else 2.0
    return _estimate(found, len(rows), limit)


def mean_of_sums(groups: Groups, sums: Floats) -> Estimate:
    """As `fit` gives the `mean`, from rows of a count and a total."""
    if not (some := sums[:, 0] > 0).any():
        return Estimate()
    return _estimate(_fits(mean, groups[some], sums[some, None]), int(sums[:, 0].sum()), math.inf)


def _fits(statistic: Statistic, groups: Groups, products: Floats) -> Floats:
    """The first leaves nothing out, and the others a group each."""
    present, places = np.unique(groups, return_inverse=True)
    moments = np.zeros((1 + len(present), *products.shape[1:]))
    np.add.at(moments[1:], places, products)
    with np.errstate(invalid="ignore", divide="ignore"):
        return statistic(moments.sum(axis=0) - moments)


def _estimate(found: Floats, n: int, limit: float) -> Estimate:
    value, count = float(found[0]), len(found) - 1
    if count < FEWEST_GROUPS or not np.isfinite(found).all():
        return Estimate(value, n=n)
    half = float(student(count - 1) * found[1:].std()) * math.sqrt(count - 1)
    return Estimate(value, low=max(value - half, -limit), high=min(value + half, limit), n=n)


def _covariance(moments: Floats) -> Floats:
    scaled = moments / moments[:, :1, :1]
    return scaled[:, 1:, 1:] - scaled[:, 1:, :1] * scaled[:, :1, 1:]
