"""Calibrating a run on its own labels, which is how it gets `combined` without a stored one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.records import Trace
from ..stats.labels import groups_of, label_of
from ..stats.ranking import Flags, Indices
from ..stats.splitting import in_validation, number_groups
from ..stats.summary import by_model, model_of
from .calibration import apply_calibration, fit_calibration
from .findings import findings_of
from .rules import can_fit


def _split(traces: Sequence[Trace]) -> tuple[Flags, Indices, Flags]:
    """Of the labelled traces: labels, groups and validation split, as an evaluation has them."""
    labelled = [trace for trace in traces if label_of(trace) is not None]
    labels = np.array([label_of(trace) for trace in labelled], dtype=bool)
    groups = number_groups(groups_of(labelled))
    return labels, groups, in_validation(labels, groups)


def can_calibrate(traces: Sequence[Trace]) -> bool:
    """Whether the labels would do, if every trace had its scores."""
    labels, groups, validation = _split(traces)
    return can_fit(labels[validation], groups[validation])


def self_calibrated(traces: Sequence[Trace]) -> list[Trace]:
    """Each model's traces under a calibration of their own, marking those it was fitted on."""
    done = {}
    for model, own in by_model(traces).items():
        applied = apply_calibration(own, fit_calibration(own))
        done[model] = map(_marked, applied, _fitted_on(own))
    return [next(done[model_of(trace)]) for trace in traces]


def _fitted_on(traces: Sequence[Trace]) -> list[bool]:
    """Whether each is in the validation split. One with no label goes with its group."""
    rows = [row for row, trace in enumerate(traces) if label_of(trace) is not None]
    labelled = dict(zip(rows, map(bool, _split(traces)[2]), strict=True))
    groups = groups_of(traces)
    seen = {groups[row] for row, fitted in labelled.items() if fitted}
    return [labelled.get(row, group in seen) for row, group in enumerate(groups)]


def _marked(trace: Trace, fitted_on: bool) -> Trace:
    split = "validation" if fitted_on else "test"
    return replace(trace, detection=findings_of(trace).but(split=split))
