"""Choosing layers and regularisation by cross-validation that keeps groups together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedGroupKFold
from tqdm import tqdm

from ..core.engine import Activations
from ..core.errors import DataError
from .fitting import average, fit, logistic_model, mlp_model, separation
from .metrics import auroc
from .probe import Floats, Kind, Labels, Network, Site, features

FOLDS = 4
SWEEP_C = 0.01
_CS = (0.001, 0.003, SWEEP_C, 0.03, 0.1)
_ALPHAS = (0.1, 1.0, 3.0)
_HEAD_COUNTS = (16, 48)
_HEAD_CS = (0.001, 0.003, SWEEP_C)
_ENSEMBLE = 3

Rows = NDArray[np.intp]
Recipe = Callable[[Rows], Network]
"""Fits a network on these rows alone."""


def grouped_folds(labels: Labels, groups: Sequence[str]) -> list[Rows]:
    """The rows that each fold holds out."""
    names = np.unique(np.array(groups, object), return_inverse=True)[1]
    true, false = (len(set(names[labels == label])) for label in (True, False))
    if min(true, false) < FOLDS:
        raise DataError(
            f"Too little to train on: true statements come from {true} groups and false ones from "
            f"{false}, and each needs at least {FOLDS}. A group is a value of `group`, a question "
            "that a trace answers, or else one statement."
        )
    splitter = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0)
    return [held for _, held in splitter.split(labels, labels, names) if len(held)]


@dataclass(frozen=True, eq=False)
class Trial:
    settings: dict[str, Any]
    recipe: Recipe
    scores: Floats
    """Each row's score from the fold that held it out."""
    auroc: float


@dataclass(frozen=True, eq=False)
class Selection:
    """The trials on one set of activations."""

    activations: Activations
    labels: Labels
    folds: list[Rows]
    _rankings: dict[bytes, list[Site]] = field(default_factory=dict)

    @cached_property
    def layers(self) -> dict[int, Trial]:
        """A logistic probe on each layer."""
        layers = tqdm(self.activations.residual, desc="Comparing layers", unit=" layers", delay=1)
        return {layer: self._trial(self._logistic, layers=[layer], c=SWEEP_C) for layer in layers}

    def sweep(self) -> list[dict[str, float]]:
        points = []
        for layer, trial in sorted(self.layers.items()):
            each = [auroc(self.labels[held], trial.scores[held]) for held in self.folds]
            known = [value for value in (*each, trial.auroc) if value is not None]
            points.append(
                {"layer": layer, "auroc": trial.auroc, "lowest": min(known), "highest": max(known)}
            )
        return points

    def best(self, kind: Kind) -> Trial:
        ranked = sorted(self.layers, key=lambda layer: -self.layers[layer].auroc)
        if kind == "mlp":
            trials = [partial(self._trial, self._mlp, layer=ranked[0], alpha=a) for a in _ALPHAS]
        elif kind == "heads":
            trials = [
                partial(self._trial, self._heads, heads=count, c=c)
                for count in _HEAD_COUNTS
                for c in _HEAD_CS
            ]
        else:
            layers = sorted(ranked[: _ENSEMBLE if kind == "ensemble" else 1])
            trials = [partial(self._trial, self._logistic, layers=layers, c=c) for c in _CS]
        shown = tqdm(trials, desc="Comparing settings", unit=" settings", delay=1)
        return max((run() for run in shown), key=lambda trial: trial.auroc)

    def _trial(self, method: Callable[..., Network], **settings: Any) -> Trial:
        recipe = partial(method, **settings)
        scores = np.empty(len(self.labels))
        for held in self.folds:
            network = recipe(np.setdiff1d(np.arange(len(scores)), held))
            scores[held] = network.scores(features(self.activations, network.sites)[held])
        return Trial(settings, recipe, scores, auroc(self.labels, scores) or 0.0)

    def _fit(self, model: Any, sites: Sequence[Site], rows: Rows) -> Network:
        return fit(model, sites, features(self.activations, sites)[rows], self.labels[rows])

    def _logistic(self, rows: Rows, layers: list[int], c: float) -> Network:
        return average([self._fit(logistic_model(c), [Site(layer)], rows) for layer in layers])

    def _mlp(self, rows: Rows, layer: int, alpha: float) -> Network:
        return self._fit(mlp_model(alpha, len(rows)), [Site(layer)], rows)

    def _heads(self, rows: Rows, heads: int, c: float) -> Network:
        return self._fit(logistic_model(c), sorted(self._ranked_heads(rows)[:heads]), rows)

    def _ranked_heads(self, rows: Rows) -> list[Site]:
        """Ranked on the training rows alone, or the held-out scores would flatter the probe."""
        key = rows.tobytes()
        if key not in self._rankings:
            distances = {
                Site(layer, head): separation(values[rows, head], self.labels[rows])
                for layer, values in self.activations.heads.items()
                for head in range(values.shape[1])
            }
            self._rankings[key] = sorted(distances, key=lambda site: -distances[site])
        return self._rankings[key]
