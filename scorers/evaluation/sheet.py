"""Traces as columns of numbers."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.detector import PARTS
from ...core.records import Trace
from ...core.records.detection import Cost, DetectorScores, Part
from ..stats.labels import fingerprint_of, groups_of, label_of, subset_of
from ..stats.ranking import Flags, Floats, Indices
from ..stats.splitting import number_groups
from .findings import Origin, Reading, findings_of, origin_of, readings_of, samples_of


@dataclass(frozen=True, eq=False)
class Column:
    """One detector's scores of one part, NaN where it gave none."""

    scores: Floats
    layers: Mapping[int, Floats]

    def at(self, layer: int | None) -> Floats:
        if layer is None:
            return self.scores
        return self.layers.get(layer, np.full(len(self.scores), np.nan))

    def take(self, rows: Flags) -> "Column":
        return Column(self.scores[rows], {k: values[rows] for k, values in self.layers.items()})

    def whole_layers(self) -> list[int]:
        """The layers that have a score wherever the detector has one."""
        scored = ~np.isnan(self.scores)
        return [k for k, values in self.layers.items() if not np.isnan(values[scored]).any()]


Columns = Mapping[str, Column]


@dataclass(frozen=True, eq=False)
class Sheet:
    """The labelled traces, in an order of their own. `counts` and `cost` are of all traces."""

    labels: Flags
    groups: Indices
    subsets: Sequence[str]
    fingerprints: Sequence[str]
    """Of each row's question."""
    samples: Sequence[int | None]
    """How many others each row was compared with, where its trace says."""
    parts: Mapping[str, Columns]
    origin: Origin
    counts: Mapping[str, int]
    cost: Mapping[str, Cost]


def columns_of(
    findings: Sequence[DetectorScores], part: Part, names: Iterable[str]
) -> dict[str, Column]:
    rows = [readings_of(found, part) for found in findings]

    def column(name: str) -> Column:
        readings = [row.get(name, Reading()) for row in rows]
        layers = sorted({layer for reading in readings for layer in reading.layers})
        return Column(
            np.array([reading.score for reading in readings], dtype=float),
            {k: np.array([reading.layers.get(k, np.nan) for reading in readings]) for k in layers},
        )

    return {name: column(name) for name in names}


def make_sheet(traces: Iterable[Trace]) -> Sheet:
    every = sorted(traces, key=lambda t: (t.task, t.question.id, t.question.text, t.sample))
    findings = [findings_of(trace) for trace in every]
    labels = [label_of(trace) for trace in every]
    rows = [row for row, label in enumerate(labels) if label is not None]
    labelled, origin = [every[row] for row in rows], origin_of(findings)
    names: dict[str, list[str]] = {
        part: list(dict.fromkeys(name for found in findings for name in readings_of(found, part)))
        for part in PARTS
    }
    outcomes = Counter(
        trace.verdict.outcome
        for trace, label in zip(every, labels, strict=True)
        if label is None and trace.verdict
    )
    chosen = [readings_of(found, origin.part) for found in findings]
    counts = {
        "traces": len(every),
        "labelled": len(rows),
        "hallucinated": labels.count(1),
        "truncated": sum(trace.truncated for trace in labelled),
        "unlabelled": len(every) - len(rows),
        "abstained": outcomes["abstained"],
        "unscored": outcomes["unscored"],
        "failed": sum(
            any(np.isnan(readings.get(name, Reading()).score) for name in names[origin.part])
            for readings in chosen
        ),
    }
    several = len({trace.task for trace in labelled}) > 1
    return Sheet(
        np.array([labels[row] for row in rows], dtype=bool),
        number_groups(groups_of(labelled)),
        ["/".join(filter(None, (t.task if several else "", subset_of(t)))) for t in labelled],
        [fingerprint_of(trace) for trace in labelled],
        [samples_of(findings[row]) for row in rows],
        {p: columns_of([findings[row] for row in rows], p, names[p]) for p in PARTS if names[p]},
        origin,
        counts,
        _total_cost(findings),
    )


def _total_cost(findings: Sequence[DetectorScores]) -> dict[str, Cost]:
    seconds: dict[str, float] = {}
    calls: dict[str, dict[str, float]] = {}
    for found in findings:
        for name, cost in found.cost.items():
            seconds[name] = seconds.get(name, 0.0) + cost.seconds
            kinds = calls.setdefault(name, {})
            for kind, count in cost.calls.items():
                kinds[kind] = kinds.get(kind, 0.0) + count
    return {name: Cost(seconds=seconds[name], calls=calls[name]) for name in seconds}
