"""Means, slopes and correlations, with intervals from a jackknife over groups."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ...core.estimates import Estimate
from ..stats.intervals import student
from ..stats.ranking import Floats

Row = tuple[str, Sequence[float]]
"""A group, and values of which the last is the outcome."""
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


def fit(statistic: Statistic, rows: Sequence[Row], minus: Sequence[Row] = ()) -> Estimate:
    """The statistic of the rows, less that of `minus`, with Student's interval.

    The standard error comes from leaving out each group in turn, from both sets of rows.
    """
    if not rows:
        return Estimate()
    groups = {name: i for i, name in enumerate(sorted({name for name, _ in (*rows, *minus)}))}
    count = len(groups)

    def of(chosen: Sequence[Row]) -> Floats:
        values = np.array([(1, *numbers) for _, numbers in chosen], dtype=float)
        moments = np.zeros((1 + count, values.shape[1], values.shape[1]))
        products = values[:, :, None] * values[:, None, :]
        np.add.at(moments, [1 + groups[name] for name, _ in chosen], products)
        # The first fit leaves nothing out.
        with np.errstate(invalid="ignore", divide="ignore"):
            return statistic(moments.sum(axis=0) - moments)

    found = of(rows) - of(minus) if minus else of(rows)
    value = float(found[0])
    if count < FEWEST_GROUPS or not np.isfinite(found).all():
        return Estimate(value, n=len(rows))
    half = float(student(count - 1) * found[1:].std()) * math.sqrt(count - 1)
    limit = math.inf if statistic is not correlation else 2.0 if minus else 1.0
    low, high = max(value - half, -limit), min(value + half, limit)
    return Estimate(value, low=low, high=high, n=len(rows))


def _covariance(moments: Floats) -> Floats:
    scaled = moments / moments[:, :1, :1]
    return scaled[:, 1:, 1:] - scaled[:, 1:, :1] * scaled[:, :1, 1:]
