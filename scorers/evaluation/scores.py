"""The same figures for scores that come without traces."""

import math
from collections.abc import Sequence

import numpy as np

from ...core.errors import DataError
from ...core.estimates import Estimate
from ..stats.bootstrap import Bootstrap
from ..stats.labels import read_label
from ..stats.splitting import in_validation, number_groups
from .measuring import measure
from .results import METRICS
from .rules import fit_rule
from .sheet import Column


def evaluate_scores(
    scores: Sequence[float | None],
    labels: Sequence[object],
    groups: Sequence[object] | None = None,
) -> dict[str, float]:
    """`auroc` is of the raw scores on all rows; names that start with `test_` are fitted.

    A score that is None, NaN or infinite counts as a failure. NaN stands for undefined.
    """
    names = [str(name) for name in (range(len(scores)) if groups is None else groups)]
    if not len(scores) == len(labels) == len(names):
        given = "" if groups is None else f" and {len(names)} groups"
        raise DataError(f"Got {len(scores)} scores, but {len(labels)} labels{given}.")
    if groups is not None and any(name is None for name in groups):
        raise DataError("Some rows have no group. Give a group for every row, or for none.")
    read = [read_label(label, f"Row {row}") for row, label in enumerate(labels, 1)]
    rows = [row for row, label in enumerate(read) if label is not None]
    try:
        values = np.array(scores, dtype=float).reshape(len(scores))[rows]
    except (TypeError, ValueError):
        raise DataError("Each score must be one number, or None for a failure.") from None
    truth = np.array([read[row] for row in rows], dtype=bool)
    numbers = number_groups([names[row] for row in rows])
    validation, scored = in_validation(truth, numbers), np.isfinite(values)
    fitting, test = validation & scored, ~validation & scored

    every = Bootstrap(truth[scored], numbers[scored])
    found = measure(every, every.auroc(values[scored]), values[scored])
    fitted = dict.fromkeys(METRICS, Estimate())
    rule = fit_rule(Column(values[fitting], {}), truth[fitting], numbers[fitting])
    held_out = Bootstrap(truth[test], numbers[test])
    if rule and held_out.enough:
        turned = rule.sign * values[test]
        fitted = measure(held_out, held_out.auroc(turned), turned, rule)
    flat: dict[str, float] = {}
    for name, estimate in (found | {f"test_{k}": v for k, v in fitted.items()}).items():
        flat |= estimate.flat(name)
    return flat | {
        "sign": rule.sign if rule else math.nan,
        "threshold": rule.threshold if rule else math.nan,
        "n_labelled": len(rows),
        "n_hallucinated": int(truth.sum()),
        "n_unlabelled": len(labels) - len(rows),
        "n_failed": int((~scored).sum()),
        "n_test": int((~validation).sum()),
    }
