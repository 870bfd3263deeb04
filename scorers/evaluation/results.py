"""What an evaluation finds about one detector on one part."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...core.estimates import Estimate, without_nan
from ...core.records.detection import Cost
from .rules import Rule

RANKING = ("auroc", "average_precision", "auc_pr_trapezoid")
METRICS = (*RANKING, "accuracy", "precision", "recall", "f1", "ece")
DECLINED = (0.1, 0.25, 0.5)


@dataclass(frozen=True)
class Figures:
    """Some scores measured on some labelled traces."""

    n: int = 0
    positives: int = 0
    errors: int = 0
    """Traces without a score, which `n` leaves out."""
    metrics: Mapping[str, Estimate] = field(default_factory=dict)
    differences: Mapping[str, Estimate] = field(default_factory=dict)
    """This AUROC minus another detector's, on the traces that both scored."""
    beats_length: bool | None = None
    """The paired interval is above zero, with `length` read in either direction."""
    roc: Sequence[tuple[float, float]] = ()
    """False and true positive rates."""
    subsets: Mapping[str, "Figures"] = field(default_factory=dict)
    removed: Mapping[float, Estimate] = field(default_factory=dict)
    """The share of wrong answers that go when each share of all, the most suspect, is declined."""

    @property
    def risk_coverage(self) -> list[tuple[float, float]]:
        """The share still answered at each threshold, and the share of that which is wrong."""
        wrong, right = self.positives, self.n - self.positives
        kept = [(wrong * (1 - true), right * (1 - false)) for false, true in self.roc]
        return [((bad + good) / self.n, bad / (bad + good)) for bad, good in kept if bad + good]

    def __getitem__(self, metric: str) -> Estimate:
        return self.metrics.get(metric, Estimate())

    @property
    def includes_chance(self) -> bool | None:
        area = self["auroc"]
        return None if math.isnan(area.low) else area.low <= 0.5 <= area.high

    def as_json(self) -> dict[str, Any]:
        return {
            "n": self.n,
            "positives": self.positives,
            "errors": self.errors,
            "metrics": {name: e.as_json() for name, e in self.metrics.items()},
            "differences": {name: e.as_json() for name, e in self.differences.items()},
            "beats_length": self.beats_length,
            "includes_chance": self.includes_chance,
            "roc": [list(point) for point in self.roc],
            "risk_coverage": [list(point) for point in self.risk_coverage],
            "removed": {str(share): e.as_json() for share, e in self.removed.items()},
            "subsets": {name: figures.as_json() for name, figures in self.subsets.items()},
        }


@dataclass(frozen=True)
class DetectorResult:
    raw: Figures | None
    """The score as defined, on all labelled traces. `combined` has none, as it must be fitted."""
    test: Figures | None
    """The score in the rule's layer and sign, on the test split. None without a rule."""
    rule: Rule | None
    cost: Cost | None
    """Over all traces and all parts."""
    signals: Sequence[str] = ()
    """The detectors that a fitted `combined` is made of."""

    def as_json(self) -> dict[str, Any]:
        rule, cost = self.rule, self.cost
        seconds = without_nan({"seconds": cost.seconds}) if cost else {}
        return {
            "raw": self.raw.as_json() if self.raw else None,
            "test": self.test.as_json() if self.test else None,
            "rule": rule.model_dump(include={"layer", "sign", "threshold"}) if rule else None,
            "cost": cost and seconds | {"calls": without_nan(cost.calls)},
            "signals": list(self.signals),
        }
