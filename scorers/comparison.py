"""Two runs compared on the questions that both answered."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core.records import Trace
from .evaluation.labels import group_of, subset_of
from .intervals import Estimate, estimate_ratios, wilson
from .summary import RATES, verdict_of

COMPARED = (*RATES.values(), "truncation_rate")


@dataclass(frozen=True)
class Answered:
    """One question in one run: the share of its samples under each of `COMPARED`."""

    group: str
    subset: str
    shares: tuple[float, ...]


@dataclass(frozen=True)
class Paired:
    first: Estimate
    second: Estimate
    difference: Estimate
    """The second minus the first."""


@dataclass(frozen=True)
class Comparison:
    questions: int
    groups: int
    rates: Mapping[str, Paired]


Answers = Mapping[tuple[str, str], Answered]
"""By id and text: an id that names different questions in two runs pairs nothing."""


def answers_of(traces: Iterable[Trace]) -> Answers:
    """The questions of one run's graded traces."""
    samples: dict[tuple[str, str], list[Trace]] = defaultdict(list)
    for trace in traces:
        samples[trace.question.id, " ".join(trace.question.text.split())].append(trace)
    return {
        key: Answered(group_of(own[0]), subset_of(own[0]), tuple(np.mean([*map(_flags, own)], 0)))
        for key, own in samples.items()
    }


def compare_runs(first: Answers, second: Answers, subset: str | None = None) -> Comparison:
    """Each shared question counts once, however many samples either run drew for it."""
    shared = sorted(k for k in first.keys() & second.keys() if subset in (None, first[k].subset))
    groups = {name: i for i, name in enumerate(sorted({first[key].group for key in shared}))}
    sums = np.zeros((len(groups), 3, len(COMPARED), 2))
    for key in shared:
        one, other = np.array(first[key].shares), np.array(second[key].shares)
        sums[groups[first[key].group], :, :, 0] += (one, other, other - one)
        sums[groups[first[key].group], :, :, 1] += 1
    count = len(COMPARED)
    own = estimate_ratios(sums[:, :2].reshape(len(groups), 2 * count, 2), [True] * 2 * count)
    rates = {
        name: Paired(own[i], own[count + i], _difference(sums[:, 2, i]))
        for i, name in enumerate(COMPARED)
    }
    return Comparison(len(shared), len(groups), rates)


def _flags(trace: Trace) -> list[bool]:
    outcome = verdict_of(trace).outcome
    return [*(outcome == name for name in RATES), trace.truncated]


def _difference(sums: NDArray[np.float64]) -> Estimate:
    """Student's interval on the groups, from `sums[group] = (summed differences, questions)`."""
    from scipy.special import stdtrit

    groups = len(sums)
    if not groups:
        return Estimate()
    total, n = map(float, sums.sum(axis=0))
    value = total / n
    if groups < 2:
        return Estimate(value, n=n)
    residuals = sums[:, 0] - value * sums[:, 1]
    stderr = math.sqrt(float(residuals @ residuals) * groups / (groups - 1)) / n
    half = float(stdtrit(groups - 1, 0.975)) * stderr
    # Groups that all agree show no doubt, yet this share of unseen ones may go either way.
    unseen = wilson(0, groups)[1]
    low, high = value - max(half, unseen * (1 + value)), value + max(half, unseen * (1 - value))
    return Estimate(value, stderr, max(low, -1.0), min(high, 1.0), n)
