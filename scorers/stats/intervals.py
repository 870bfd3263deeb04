"""Ratios with intervals from a bootstrap over groups."""

import math

import numpy as np
from numpy.typing import NDArray

from ...core.estimates import Estimate

RESAMPLES = 2000
Z_95 = 1.959964


def estimate_ratios(sums: NDArray[np.float64], is_share: list[bool]) -> list[Estimate]:
    """Estimate several ratios from `sums[group, ratio] = (numerator, denominator)`.

    Whole groups are resampled. A share gets a Wilson interval at the effective sample size that
    the bootstrap implies (after Korn and Graubard), which unlike the percentile interval does
    not collapse at 0 or 1. Any other ratio gets the percentile interval.
    """
    groups = len(sums)
    if not groups:
        return [Estimate() for _ in is_share]
    rng = np.random.default_rng(0)
    flat = sums.reshape(groups, -1)
    block = max(1, min(RESAMPLES, 1_000_000 // groups))
    resampled = np.concatenate(
        [
            rng.multinomial(groups, np.full(groups, 1 / groups), size=block) @ flat
            for _ in range(math.ceil(RESAMPLES / block))
        ]
    ).reshape(-1, *sums.shape[1:])
    return [_estimate(sums[:, i], resampled[:, i], share) for i, share in enumerate(is_share)]


def wilson(share: float, n: float) -> tuple[float, float]:
    """The 95% Wilson interval of a share of `n` independent trials."""
    spread = Z_95**2 / n
    centre = (share + spread / 2) / (1 + spread)
    half = math.sqrt(spread * (share * (1 - share) + spread / 4)) / (1 + spread)
    return (0.0 if share == 0 else centre - half), (1.0 if share == 1 else centre + half)


def _estimate(sums: NDArray[np.float64], resampled: NDArray[np.float64], share: bool) -> Estimate:
    total, n = map(float, sums.sum(axis=0))
    if n == 0:
        return Estimate()
    value = total / n
    groups = int(np.count_nonzero(sums[:, 1]))
    if groups < 2:
        return Estimate(value, n=n, percent=share)
    kept = resampled[resampled[:, 1] > 0]
    ratios = kept[:, 0] / kept[:, 1]
    # Resampling n of n understates the variance by (n - 1) / n.
    stderr = float(ratios.std()) * math.sqrt(groups / (groups - 1))
    if not share:
        low, high = map(float, np.quantile(ratios, [0.025, 0.975]))
        return Estimate(value, stderr, low, high, n)
    # Where no group differs from another, assume that each is worth a single trial.
    effective = min(n, value * (1 - value) / stderr**2) if stderr > 1e-9 else groups
    return Estimate(value, stderr, *wilson(value, effective), n, percent=True)
