"""The confidence below which to decline, so that `hallucination_rate` stays under a target.

The rate only falls as the threshold rises, so the lowest threshold whose upper bound meets the
target needs no correction for the others that were tried (Bates et al., arXiv 2101.02703).
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.errors import DataError

_RISK = 0.05


@dataclass(frozen=True)
class Threshold:
    value: float
    rate: float
    """The share of the validation replies that are still wrong with it."""
    bound: float
    """That rate's one-sided 95% upper bound."""


def fit_threshold(
    confidences: Sequence[float], wrong: Sequence[bool], groups: Sequence[str], target: float
) -> Threshold:
    """The bound is Clopper and Pearson's, and counts a group of replies as one trial."""
    from scipy.special import betaincinv

    sizes = np.array(list(Counter(groups).values()))
    trials = float(sizes.sum() ** 2 / (sizes**2).sum())  # Fewer, where groups differ in size.
    if (needed := math.ceil(math.log(_RISK) / math.log(1 - target))) > trials:
        raise DataError(
            f"Even with no error, a rate under {target:g} takes {needed} independent questions to "
            f"show, and there are {math.floor(trials)}. Validate on more, or raise the target."
        )
    levels = np.unique(confidences)
    errors = np.sort(np.asarray(confidences)[np.asarray(wrong, bool)])
    rates = (len(errors) - np.searchsorted(errors, levels)) / len(confidences)
    bounds = betaincinv(rates * trials + 1, (1 - rates) * trials, 1 - _RISK)
    bounds[rates == 1] = 1
    if not (met := np.flatnonzero(bounds <= target)).size:
        raise DataError(
            f"No threshold brings the rate under {target:g}. With only the most confident answers "
            f"given, it is {rates[-1]:.3f}, and may be up to {bounds[-1]:.3f}. Raise the target, "
            "or validate on more questions."
        )
    first = met[0]
    return Threshold(
        float(levels[first]) if first else 0.0, *map(float, (rates[first], bounds[first]))
    )
