"""A paired difference, and whether undecided replies could overturn it."""

from dataclasses import replace

import numpy as np

from ...core.estimates import Estimate
from .intervals import student, wilson
from .ranking import Floats

SIGN = "sign in doubt"
SIGNIFICANCE = "significance in doubt"
"""About whether the interval excludes 0."""
_ZERO = 1e-9
_OUTLIERS = 10


def paired_difference(sums: Floats) -> Estimate:
    """Student's interval on the groups, from `sums[group] = (summed differences, questions)`."""
    if not len(sums):
        return Estimate()
    totals, counts = sums.T
    n = float(counts.sum())
    value = float(totals.sum()) / n
    if len(sums) < 2:
        return Estimate(value, n=n, percent=True)
    low, high = float(_low_end(totals, counts)), -float(_low_end(-totals, counts))
    stderr = float(_stderr(totals, counts))
    return Estimate(value, stderr, max(low, -1.0), min(high, 1.0), n, percent=True)


def with_doubt(found: Estimate, least: Floats, most: Floats, counts: Floats) -> Estimate:
    """Unchanged if it stands wherever each group's summed difference lies between its bounds."""
    if not found.n or np.array_equal(least, most):
        return found
    span = float(least.sum() / counts.sum()), float(most.sum() / counts.sum())
    if len({_sign(value) for value in (found.value, *span)}) > 1:
        return replace(found, span=span, doubt=SIGN)
    if len(counts) < 2:
        return found
    if found.value < 0:
        least, most = -most, -least
    if found.low > 0 or found.high < 0:
        overturned = _lowest_low_end(least, most, counts) <= 0
    else:
        overturned = _can_exclude_zero(least, most, counts)
    return replace(found, span=span, doubt=SIGNIFICANCE) if overturned else found


def _sign(value: float) -> int:
    return (value > _ZERO) - (value < -_ZERO)


def _stderr(totals: Floats, counts: Floats) -> Floats:
    groups, n = len(counts), counts.sum()
    residuals = totals - totals.sum(axis=-1, keepdims=True) / n * counts
    return np.asarray(np.sqrt((residuals**2).sum(axis=-1) * groups / (groups - 1)) / n)


def _low_end(totals: Floats, counts: Floats) -> Floats:
    """Of the interval, for each row of `totals`. It is concave in them."""
    value = totals.sum(axis=-1) / counts.sum()
    half = student(len(counts) - 1) * _stderr(totals, counts)
    # Groups that all agree show no doubt, yet this share of unseen ones may go either way.
    unseen = wilson(0, len(counts))[1]
    return np.asarray(value - np.maximum(half, unseen * (1 + value)))


def _lowest_low_end(least: Floats, most: Floats, counts: Floats) -> float:
    """It is at a corner, though not always where all groups are least.

    Raising a group lowers the end only if the group then holds over 1 / t² of the variance. So
    only a few can be raised, of those that stand out most, and each choice of them is tried.
    """
    free = np.flatnonzero(least < most)
    standing = (least + most) / 2 - least.sum() / counts.sum() * counts
    tried = free[np.argsort(-standing[free], kind="stable")[:_OUTLIERS]]
    raised = np.arange(2 ** len(tried))[:, None] >> np.arange(len(tried)) & 1
    corners = np.tile(least, (len(raised), 1))
    corners[:, tried] = np.where(raised, most[tried], least[tried])
    return float(_low_end(corners, counts).min())


def _can_exclude_zero(least: Floats, most: Floats, counts: Floats) -> bool:
    """The best case is not always where all groups are most: more even groups vary less."""
    from scipy.optimize import brentq, minimize_scalar

    n = counts.sum()

    def evenest(value: float) -> Floats:
        def totals(shift: float) -> Floats:
            return np.clip(value * counts + shift, least, most)

        return totals(brentq(lambda shift: totals(shift).sum() - value * n, -2 * n, 2 * n))

    if max(_low_end(most, counts), _low_end(least, counts)) > 0:
        return True
    bounds = (least.sum() / n + _ZERO, most.sum() / n - _ZERO)
    best = minimize_scalar(lambda value: -_low_end(evenest(value), counts), bounds=bounds)
    return bool(best.fun < 0)
