"""Several detectors' scores measured on the same traces, and against each other."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...core.estimates import Estimate
from ..detectors.registry import BASELINE
from ..stats.bootstrap import Bootstrap, Ranked, difference, mirrored
from ..stats.ranking import Flags, Floats, roc_curve
from .results import DECLINED, METRICS, RANKING, Figures
from .rules import Rule
from .sheet import Sheet

_ROC_POINTS = 200


class Comparison:
    """`scores` run over all of the sheet's rows, and are measured on `rows`."""

    def __init__(self, sheet: Sheet, scores: Mapping[str, Floats], rows: Flags) -> None:
        self._sheet, self._scores, self._rows = sheet, scores, rows
        self._areas: dict[tuple[str, bytes], Ranked] = {}
        names = np.array(sheet.subsets, dtype=object)
        # A lone subset would only repeat the overall figures.
        subsets = sorted(set(names)) if len(set(names)) > 1 else []
        self._subsets = {name or "(none)": names == name for name in subsets}

    def figures(self, name: str, against: Sequence[str], rule: Rule | None = None) -> Figures:
        rows = self._scored(name)
        labels, scores = self._sheet.labels[rows], self._scores[name][rows]
        others = [other for other in against if other != name and other in self._scores]
        bootstrap = self._bootstrap(rows)
        return Figures(
            *self._counts(name, self._rows),
            self._metrics(name, rows, rule),
            {other: difference(*self._pair(name, other)) for other in others},
            self._beats_length(name),
            _roc_points(labels, scores) if bootstrap.enough else (),
            {
                subset: Figures(
                    *self._counts(name, self._rows & members),
                    self._metrics(name, rows & members, rule),
                )
                for subset, members in self._subsets.items()
            },
            {share: bootstrap.removed(scores, share) for share in DECLINED if bootstrap.enough},
        )

    def _metrics(self, name: str, rows: Flags, rule: Rule | None) -> dict[str, Estimate]:
        scores, bootstrap = self._scores[name][rows], self._bootstrap(rows)
        if not bootstrap.enough:
            return dict.fromkeys(METRICS if rule else RANKING, Estimate(n=len(scores)))
        return measure(bootstrap, self._auroc(name, rows), scores, rule)

    def _scored(self, name: str) -> Flags:
        return self._rows & ~np.isnan(self._scores[name])

    def _counts(self, name: str, rows: Flags) -> tuple[int, int, int]:
        scored = rows & self._scored(name)
        return int(scored.sum()), int(self._sheet.labels[scored].sum()), int((rows ^ scored).sum())

    def _bootstrap(self, rows: Flags) -> Bootstrap:
        return Bootstrap(self._sheet.labels[rows], self._sheet.groups[rows])

    def _auroc(self, name: str, rows: Flags) -> Ranked:
        key = name, rows.tobytes()
        if key not in self._areas:
            bootstrap = self._bootstrap(rows)
            self._areas[key] = (
                bootstrap.auroc(self._scores[name][rows])
                if bootstrap.enough
                else Ranked(Estimate(n=int(rows.sum())), np.empty(0))
            )
        return self._areas[key]

    def _pair(self, name: str, other: str) -> tuple[Ranked, Ranked]:
        shared = self._scored(name) & self._scored(other)
        return self._auroc(name, shared), self._auroc(other, shared)

    def _beats_length(self, name: str) -> bool | None:
        if name == BASELINE or BASELINE not in self._scores:
            return None
        ours, length = self._pair(name, BASELINE)
        if np.isnan(ours.estimate.low):
            return None
        # Where short responses are the wrong ones, noise would beat `length` as it is defined.
        beats = all(difference(ours, way).low > 0 for way in (length, mirrored(length)))
        return beats and ours.estimate.low > 0.5


def measure(
    bootstrap: Bootstrap, area: Ranked, scores: Floats, rule: Rule | None = None
) -> dict[str, Estimate]:
    """With a rule, the scores have its sign."""
    metrics = {"auroc": area.estimate, **bootstrap.precision_areas(scores)}
    if rule:
        metrics |= bootstrap.verdicts(rule.flagged(rule.sign * scores))
        metrics["ece"] = bootstrap.calibration_error(rule.probability(rule.sign * scores))
    return metrics


def _roc_points(labels: Flags, scores: Floats) -> list[tuple[float, float]]:
    _, false, true = roc_curve(labels, scores)
    kept = np.unique(np.linspace(0, len(true) - 1, min(len(true), _ROC_POINTS)).round().astype(int))
    return [(0.0, 0.0), *((float(false[i]), float(true[i])) for i in kept)]
