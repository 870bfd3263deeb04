"""The bootstrap: a statistic under many draws of whole groups, with replacement.

The two ways to draw have the same distribution, but not the same random numbers. Published
intervals rest on each, so neither can stand in for the other.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .ranking import Floats

Counts = NDArray[Any]
"""[groups, some resamples]: how often each group is drawn."""

RESAMPLES = 2000


def resample(statistic: Callable[[Counts], Floats], draws: Iterable[Counts]) -> Floats:
    """[..., 1 + resamples]: the statistic of the groups as they are, then of each resample."""
    return np.concatenate([statistic(counts) for counts in draws], axis=-1)


def multinomial(groups: int) -> Iterator[Counts]:
    """Drawn as they are needed, so that memory does not grow with the groups."""
    yield np.ones((groups, 1))
    rng = np.random.default_rng(0)
    block = max(1, min(RESAMPLES, 1_000_000 // groups))
    for _ in range(0, RESAMPLES, block):
        yield rng.multinomial(groups, np.full(groups, 1 / groups), size=block).T


def picked(groups: int, resamples: int, block: int = RESAMPLES) -> Iterator[Counts]:
    """Drawn once and kept, for many statistics of the same rows."""
    yield np.ones((groups, 1))
    for start in range(0, resamples, block):
        yield _picks(groups, resamples)[:, start : start + block]


def standard_error(resamples: Floats, groups: int) -> float:
    # Resampling n of n understates the variance by (n - 1) / n.
    return float(np.nanstd(resamples)) * math.sqrt(groups / (groups - 1))


def percentiles(resamples: Floats) -> tuple[float, float]:
    """The 95% interval, over the resamples in which the statistic is defined."""
    low, high = np.nanquantile(resamples, [0.025, 0.975])
    return float(low), float(high)


@lru_cache(maxsize=4)
def _picks(groups: int, resamples: int) -> NDArray[np.uint8]:
    rng = np.random.default_rng(0)
    counts = np.empty((resamples, groups), np.uint8)
    for row in counts:
        row[:] = np.bincount(rng.integers(groups, size=groups), minlength=groups)
    return np.ascontiguousarray(counts.T)
