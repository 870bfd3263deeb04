"""From a detector's score to a verdict and a probability: layer, sign, threshold and curve."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ..stats.bootstrap import FEWEST_GROUPS, Bootstrap, class_groups
from ..stats.ranking import Flags, Floats, Indices, auroc, roc_curve
from .sheet import Column


class Stored(BaseModel):
    """A frozen record of a calibration file."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Scale(Stored):
    """Brings scores near zero, and draws in long tails such as perplexity's."""

    centre: float
    spread: float = Field(gt=0)

    def __call__(self, scores: Floats) -> Floats:
        return np.arcsinh((scores - self.centre) / self.spread)


class Rule(Stored):
    layer: int | None
    sign: Literal[1, -1]
    threshold: float
    """In the score's own units. Scores above it are flagged; below it, if the sign is -1."""
    scale: Scale
    slope: float
    intercept: float

    def flagged(self, scores: Floats) -> Flags:
        return self.sign * scores > self.sign * self.threshold

    def probability(self, scores: Floats) -> Floats:
        log_odds = self.slope * self.scale(scores) + self.intercept
        probabilities: Floats = (1 + np.tanh(log_odds / 2)) / 2
        return probabilities


def fit_scale(scores: Floats) -> Scale:
    low, centre, high = map(float, np.quantile(scores, [0.16, 0.5, 0.84]))
    return Scale(centre=centre, spread=(high - low) / 2 or float(np.ptp(scores)) or 1.0)


def can_fit(labels: Flags, groups: Indices) -> bool:
    return min(class_groups(labels, groups)) >= FEWEST_GROUPS


def fit_rule(column: Column, labels: Flags, groups: Indices, turn: bool = True) -> Rule | None:
    """None where a class is in too few groups. Without `turn`, the sign stays as it is."""
    scored = ~np.isnan(column.scores)
    column, labels, groups = column.take(scored), labels[scored], groups[scored]
    if not can_fit(labels, groups):
        return None
    layers: list[int | None] = [*column.whole_layers()] or [None]
    areas = np.array([auroc(labels, column.at(layer)) for layer in layers])
    layer, worst = layers[int(areas.argmax())], layers[int(areas.argmin())]
    sign: Literal[1, -1] = 1
    # On few rows a good detector often falls below one half by chance: turning needs evidence.
    lower_is_better = turn and 1 - areas.min() > areas.max()
    if lower_is_better and Bootstrap(labels, groups).auroc(column.at(worst)).estimate.high < 0.5:
        layer, sign = worst, -1
    scores = column.at(layer)
    scale = fit_scale(scores)
    slope, intercept = _fit_curve(labels, sign * scale(scores))
    log_odds = slope * sign * scale(scores) + intercept
    return Rule(
        layer=layer,
        sign=sign,
        threshold=sign * _best_threshold(labels, sign * scores, log_odds),
        scale=scale,
        slope=sign * slope,
        intercept=intercept,
    )


def _best_threshold(labels: Flags, scores: Floats, log_odds: Floats) -> float:
    """Midway between two scores, about where recall exceeds the false positive rate by most.

    The exact best is noisy. Of the cuts within a standard error of it, this takes the nearest to
    where the curve passes the share of positives, which estimates the same point smoothly.
    """
    distinct, false, true = roc_curve(labels, scores)
    if len(distinct) == 1:
        return float(distinct[0])
    gains = (true - false)[:-1]
    best, positives, negatives = int(gains.argmax()), labels.sum(), (~labels).sum()
    stderr = np.sqrt(
        true[best] * (1 - true[best]) / positives + false[best] * (1 - false[best]) / negatives
    )
    near = np.flatnonzero(gains >= gains[best] - stderr)
    likely = scores[log_odds > np.log(positives / negatives) + 1e-9]
    smooth = len(np.unique(likely)) - 1 if len(likely) else best
    cut = near[np.abs(near - smooth).argmin()]
    return float(distinct[cut] + distinct[cut + 1]) / 2


def _fit_curve(labels: Flags, scores: Floats) -> tuple[float, float]:
    """A logistic curve that never falls. Its penalty keeps a few rows from giving certainty."""
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression(C=1.0).fit(scores[:, None], labels)
    if (slope := float(fitted.coef_[0, 0])) > 0:
        return slope, float(fitted.intercept_[0])
    return 0.0, float(np.log(labels.sum() / (~labels).sum()))
