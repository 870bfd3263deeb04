"""The evaluation of every detector that scored some labelled traces."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.errors import ConfigError, suggest
from ...core.records import Trace
from ...core.records.detection import Cost
from ...core.tables import Table
from ...core.visible import metric_label
from ..detectors.registry import BASELINE, COMBINED
from ..stats.ranking import Flags
from ..stats.splitting import in_validation
from .calibration import Calibration, check_calibration
from .combined import signals_in
from .fitting import Fit, fit_part
from .measuring import Comparison
from .results import METRICS, RANKING, DetectorResult, Figures
from .sheet import Sheet, make_sheet
from .tables import evaluation_tables

EVALUATION_VERSION = 1


@dataclass(frozen=True)
class Evaluation:
    part: str
    """The part that the traces' `scores` are of, and that `flat` reports."""
    reader: str | None
    counts: Mapping[str, int]
    """traces, labelled, hallucinated, truncated (of the labelled), unlabelled, abstained,
    unscored, failed, validation, test"""
    parts: Mapping[str, Mapping[str, DetectorResult]]
    """By part, then by detector."""
    calibrated: bool = False
    """The rules are those of a calibration that was given, and were not fitted here."""

    def why_not_evaluated(self) -> str | None:
        if self.counts["labelled"]:
            return None
        cause = "Add `label` (1 is hallucinated), or run `cotaudit grade` first."
        if self.counts["abstained"] + self.counts["unscored"] == self.counts["traces"]:
            cause = "Every response abstained or was unscored."
        return f"No trace has a label, so the detectors are not evaluated. {cause}"

    def as_json(self) -> dict[str, Any]:
        return {
            "version": EVALUATION_VERSION,
            "part": self.part,
            "reader": self.reader,
            "counts": dict(self.counts),
            "parts": {
                part: {name: result.as_json() for name, result in results.items()}
                for part, results in self.parts.items()
            },
        }

    def flat(self, detail: str = "main") -> dict[str, float]:
        """`auroc/NAME` is of the raw score on all labelled traces, `test_auroc/NAME` the fitted.

        The names depend on the detectors and parts that ran, never on the labels.
        """
        everything = detail == "all"
        flat: dict[str, float] = {}
        for part, results in self.parts.items():
            for name, result in results.items():
                row = metric_label(name) + ("" if part == self.part else f"/{part}")
                if result.raw:
                    for metric in RANKING if everything else ("auroc",):
                        flat |= result.raw[metric].flat(f"{metric}/{row}")
                    flat[f"n_failed/{row}"] = result.raw.errors
                test, interval = result.test or Figures(), everything or not result.raw
                for metric in METRICS if everything else ("auroc",):
                    flat |= test[metric].flat(f"test_{metric}/{row}", interval)
        shown = ("labelled", "hallucinated", "unlabelled", "failed", "test")
        return flat | {f"n_{name}": self.counts[name] for name in shown}

    def tables(self) -> list[Table]:
        return evaluation_tables(self.parts, self.counts, self.calibrated)


def evaluate_traces(
    traces: Iterable[Trace],
    against: Sequence[str] = (BASELINE,),
    calibration: Calibration | None = None,
) -> Evaluation:
    """Evaluate the traces of one model and method, with paired differences to each of `against`.

    With a `calibration`, nothing is fitted: its rules are tested on every group that it has
    not seen.
    """
    sheet = make_sheet(traces)
    known = {BASELINE, COMBINED, *(name for columns in sheet.parts.values() for name in columns)}
    if unknown := [name for name in against if name not in known]:
        raise ConfigError(f"No scores of '{unknown[0]}' to compare. {suggest(unknown[0], known)}")
    fits: dict[str, Fit]
    if calibration is None:
        validation = in_validation(sheet.labels, sheet.groups)
        fits = {part: fit_part(sheet, part, validation) for part in sheet.parts}
    else:
        names = list(sheet.parts.get(sheet.origin.part, {}))
        check_calibration(calibration, sheet.origin, names)
        seen = np.isin(sheet.fingerprints, calibration.fitted_on)
        validation = np.isin(sheet.groups, sheet.groups[seen])
        rules = {name: calibration.rules[name] for name in calibration.usable(names)}
        fits = dict.fromkeys(sheet.parts, Fit(rules={}, combined=None))
        fits[calibration.part] = Fit(rules=rules, combined=calibration.combined)
    return Evaluation(
        sheet.origin.part,
        sheet.origin.reader,
        {**sheet.counts, "validation": int(validation.sum()), "test": int((~validation).sum())},
        {part: _results(sheet, part, fit, ~validation, against) for part, fit in fits.items()},
        calibration is not None,
    )


def _results(
    sheet: Sheet, part: str, fit: Fit, test: Flags, against: Sequence[str]
) -> dict[str, DetectorResult]:
    columns, rules = sheet.parts[part], fit.rules
    raw = Comparison(sheet, {name: c.scores for name, c in columns.items()}, np.ones_like(test))
    turned = {name: rule.sign * fit.scores(name, columns) for name, rule in rules.items()}
    fitted = Comparison(sheet, turned, test)
    signals = fit.combined.detectors if fit.combined else signals_in(columns)
    cost = {**sheet.cost, COMBINED: _shared([sheet.cost[s] for s in signals if s in sheet.cost])}
    return {
        name: DetectorResult(
            raw.figures(name, against) if name in columns else None,
            fitted.figures(name, against, rules[name]) if name in rules else None,
            rules.get(name),
            cost.get(name),
            signals if name == COMBINED and name in rules else (),
        )
        for name in [*columns, *([COMBINED] if signals_in(columns) else [])]
    }


def _shared(costs: Sequence[Cost]) -> Cost | None:
    """Each signal's cost includes the whole reading pass, which is made once.

    What others share, such as drawn samples, cannot be told apart, so they have no total.
    """
    if any(cost.calls.keys() - {"read"} for cost in costs):
        return None
    return max(costs, key=lambda cost: cost.seconds, default=None)
