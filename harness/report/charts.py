"""What the page's script is told of each chart."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...core.estimates import Estimate
from ...core.visible import visible
from ...scorers.evaluation.detectors import Evaluation
from ...scorers.evaluation.findings import BASELINE
from ...scorers.stats.summary import F_SCORE
from .layout import Chart
from .runs import Run

BARS = {
    F_SCORE: "F-score",
    "accuracy": "Right",
    "hallucination_rate": "Wrong",
    "abstention_rate": "Abstained",
    "unscored_rate": "Unscored",
}
CONSTANT = "constant_accuracy"


def bar_chart(
    runs: Sequence[Run], metrics: Mapping[Run, Mapping[str, Estimate]], note: str
) -> Chart:
    """The runs that have `metrics`, side by side. Each has one colour throughout a report."""
    names = [name for name in BARS if any(name in own for own in metrics.values())]
    if not any(own.get("unscored_rate", Estimate(0)).value for own in metrics.values()):
        names = [name for name in names if name != "unscored_rate"]
    rows = [
        {
            "name": visible(run.name),
            "colour": runs.index(run),
            "bars": [_bar(own, n) for n in names],
        }
        for run, own in metrics.items()
    ]
    data = {"kind": "bars", "measures": [BARS[name] for name in names], "rows": rows}
    return Chart("Right and wrong replies", list(metrics), data, note)


def _bar(metrics: Mapping[str, Estimate], name: str) -> dict[str, Any] | None:
    if not (found := metrics.get(name)) or math.isnan(found.value):
        return None
    constant = metrics.get(CONSTANT) if name == "accuracy" else None
    told = {"text": str(found), "caveats": found.caveats, "baseline": constant and constant.value}
    return found.as_json() | told


def roc_charts(evaluation: Evaluation, run: Run) -> Iterator[Chart]:
    for part, results in evaluation.parts.items():
        curves = [
            {
                "name": visible(name) + ("" if result.raw else " (fitted, test split)"),
                "area": f"AUROC {replace(found['auroc'], n=found.n)}, n = {found.n:,}",
                "points": [[round(x, 4), round(y, 4)] for x, y in found.roc],
                "baseline": name == BASELINE,
            }
            for name, result in results.items()
            # `combined` exists only once it is fitted, so it has no curve on all traces.
            if (found := result.raw or result.test) and found.roc
        ]
        if curves:
            of = "whole response" if part == "both" else part
            note = (
                "A curve nearer the top left corner is better. Raw scores on all labelled traces, "
                "unless marked as fitted. Brackets are 95% intervals."
            )
            data = {"kind": "curves", "curves": curves}
            yield Chart(f"Detectors on the {of}: ROC curves", [run], data, note)
