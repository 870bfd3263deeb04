"""Ratios with intervals from a bootstrap over groups."""

import math

import numpy as np

from ...core.estimates import Estimate
from .ranking import Floats
from .resampling import multinomial, percentiles, resample, standard_error

Z_95 = 1.959964


def estimate_ratios(sums: Floats, is_share: list[bool]) -> list[Estimate]:
    """Estimate several ratios from `sums[group, ratio] = (numerator, denominator)`.

    Whole groups are resampled. A share gets a Wilson interval at the effective sample size that
    the bootstrap implies (after Korn and Graubard), which unlike the percentile interval does
    not collapse at 0 or 1. Any other ratio gets the percentile interval.
    """
    groups = len(sums)
    if not groups:
        return [Estimate() for _ in is_share]
    resampled = _resampled(sums)
    return [_estimate(sums[:, i], resampled[:, i], share) for i, share in enumerate(is_share)]


def mean_of_shares(sums: Floats) -> Estimate:
    """The unweighted mean of the shares in `sums`, which are laid out as for `estimate_ratios`."""
    totals, resampled = sums.sum(axis=0), _resampled(sums)
    value, n = float(np.mean(totals[:, 0] / totals[:, 1])), float(totals[:, 1].sum())
    if (fewest := int(np.count_nonzero(sums[:, :, 1], axis=0).min())) < 2:
        return Estimate(value, n=n, percent=True)
    kept = resampled[resampled[:, :, 1].all(axis=1)]
    return _share(
        value, standard_error(np.mean(kept[..., 0] / kept[..., 1], axis=1), fewest), n, fewest
    )


def wilson(share: float, n: float) -> tuple[float, float]:
    """The 95% Wilson interval of a share of `n` independent trials."""
    spread = Z_95**2 / n
    centre = (share + spread / 2) / (1 + spread)
    half = math.sqrt(spread * (share * (1 - share) + spread / 4)) / (1 + spread)
    return (0.0 if share == 0 else centre - half), (1.0 if share == 1 else centre + half)


def student(degrees: int) -> float:
    """How many standard errors a 95% interval reaches, with so many degrees of freedom."""
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 0.975))


def _resampled(sums: Floats) -> Floats:
    flat = sums.reshape(len(sums), -1)
    drawn = resample(lambda counts: (counts.T @ flat).T, multinomial(len(sums)))
    return drawn[:, 1:].T.reshape(-1, *sums.shape[1:])


def _estimate(sums: Floats, resampled: Floats, share: bool) -> Estimate:
    total, n = map(float, sums.sum(axis=0))
    if n == 0:
        return Estimate()
    value = total / n
    groups = int(np.count_nonzero(sums[:, 1]))
    if groups < 2:
        return Estimate(value, n=n, percent=share)
    kept = resampled[resampled[:, 1] > 0]
    ratios = kept[:, 0] / kept[:, 1]
    stderr = standard_error(ratios, groups)
    if not share:
        return Estimate(value, stderr, *percentiles(ratios), n)
    return _share(value, stderr, n, groups)


def _share(value: float, stderr: float, n: float, groups: int) -> Estimate:
    # Where no group differs from another, assume that each is worth a single trial.
    effective = min(n, value * (1 - value) / stderr**2) if stderr > 1e-9 else groups
    return Estimate(value, stderr, *wilson(value, effective), n, percent=True)
