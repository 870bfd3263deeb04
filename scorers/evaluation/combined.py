"""The `combined` detector: a logistic regression over the other detectors' scores."""

from itertools import product

import numpy as np
from pydantic import Field

from ..detectors.registry import BASELINE, BUILT_IN, detector_names
from ..stats.ranking import Flags, Floats, Indices, auroc
from ..stats.splitting import deal
from .rules import Rule, Scale, Stored, can_fit, fit_rule, fit_scale
from .sheet import Column, Columns

_FOLDS = 5
_INVERSE_PENALTIES = (0.01, 0.1, 1.0)
_COVERAGE = 0.8
"""A signal that scored fewer of the rows than this share of the best signal's is left out."""


class Term(Stored):
    detector: str
    layer: int | None
    scale: Scale
    weight: float = 0.0

    def read(self, columns: Columns) -> Floats:
        return self.scale(columns[self.detector].at(self.layer))


class Combination(Stored):
    terms: tuple[Term, ...] = Field(min_length=1)
    intercept: float

    @property
    def detectors(self) -> list[str]:
        return list(dict.fromkeys(term.detector for term in self.terms))

    def scores(self, columns: Columns) -> Floats:
        """Log-odds of a hallucination at equal class sizes. NaN where a signal is missing."""
        weighted = np.array([term.weight * term.read(columns) for term in self.terms])
        total: Floats = weighted.sum(axis=0) + self.intercept
        return total


def signals_in(columns: Columns) -> list[str]:
    """The detectors that could be combined: none, or at least two.

    A row's other scores are left out, since one may be a grader's, which has seen the gold.
    """
    known = BUILT_IN if columns.keys() <= BUILT_IN.keys() else detector_names()
    present = sorted((name for name in columns if name in known), key=BASELINE.__eq__)
    return present if len(present) > 1 else []


def fit_combined(
    columns: Columns, labels: Flags, groups: Indices
) -> tuple[Combination, Rule] | None:
    """Cross-validation by group chooses the penalty, and between the best layer and all layers."""
    scored = {name: ~np.isnan(columns[name].scores) for name in signals_in(columns)}
    most = max((rows.sum() for rows in scored.values()), default=0)
    names = [name for name, rows in scored.items() if rows.sum() >= _COVERAGE * most]
    if len(names) < 2:
        return None
    whole = np.all([scored[name] for name in names], axis=0)
    labels, groups = labels[whole], groups[whole]
    if not can_fit(labels, groups):
        return None
    columns = {name: columns[name].take(whole) for name in names}
    layers = {name: column.whole_layers() for name, column in columns.items()}
    breadths = (False, True) if any(layers.values()) else (False,)
    held_out = {choice: np.zeros(len(labels)) for choice in product(breadths, _INVERSE_PENALTIES)}
    folds = deal(labels, groups, _FOLDS)
    for fold, broad in product(np.unique(folds), breadths):
        out = folds == fold
        training, rest = ({n: c.take(rows) for n, c in columns.items()} for rows in (~out, out))
        terms = _terms(training, layers, labels[~out], broad)
        for inverse in _INVERSE_PENALTIES:
            fitted = _regress(terms, training, labels[~out], inverse)
            held_out[broad, inverse][out] = fitted.scores(rest)
    broad, inverse = min(held_out, key=lambda choice: _loss(labels, held_out[choice]))
    # A regression's scores of its own rows are too sure of themselves to calibrate on.
    rule = fit_rule(Column(held_out[broad, inverse], {}), labels, groups, turn=False)
    terms = _terms(columns, layers, labels, broad)
    return (_regress(terms, columns, labels, inverse), rule) if rule else None


def _terms(
    columns: Columns, layers: dict[str, list[int]], labels: Flags, broad: bool
) -> list[Term]:
    terms = []
    for name, column in columns.items():
        chosen: list[int | None] = [*layers[name]] or [None]
        if not broad:
            strengths = [abs(auroc(labels, column.at(layer)) - 0.5) for layer in chosen]
            chosen = [chosen[int(np.argmax(strengths))]]
        terms += [Term(detector=name, layer=k, scale=fit_scale(column.at(k))) for k in chosen]
    return terms


def _regress(terms: list[Term], columns: Columns, labels: Flags, inverse: float) -> Combination:
    from sklearn.linear_model import LogisticRegression

    # Balanced, or each fold's share of positives would shift its held-out scores.
    model = LogisticRegression(C=inverse, class_weight="balanced", solver="newton-cholesky")
    model.fit(np.column_stack([term.read(columns) for term in terms]), labels)
    weighted = zip(terms, map(float, model.coef_[0]), strict=True)
    return Combination(
        terms=tuple(term.model_copy(update={"weight": weight}) for term, weight in weighted),
        intercept=float(model.intercept_[0]),
    )


def _loss(labels: Flags, logits: Floats) -> float:
    return float(np.logaddexp(0, -logits[labels]).mean() + np.logaddexp(0, logits[~labels]).mean())
