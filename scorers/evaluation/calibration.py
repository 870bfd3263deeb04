"""Fitting a calibration on labelled traces, storing it, and applying it to others."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from ...core.detector import Part
from ...core.errors import DataError, warn_once
from ...core.records import Trace
from ...core.records.detection import DETECTION_VERSION, Calibrated
from ...core.storage.outputs import open_output
from ..detectors.registry import COMBINED, SUSPICION
from ..stats.bootstrap import class_groups
from ..stats.labels import place_of
from ..stats.ranking import Floats
from ..stats.splitting import in_validation
from .findings import READER_IDENTITY, Origin, findings_of, origin_of, readings_of, samples_of
from .fitting import Fit, fit_part
from .rules import Rule
from .sheet import columns_of, make_sheet

CALIBRATION_VERSION = 1

HOW_TO_CALIBRATE = (
    "Run `cotaudit detect FILE --save-calibration PATH` on labelled traces, then pass "
    "`--calibration PATH`."
)
_GROW_WITH_SAMPLES = {"selfcheck_ngram", "semantic_entropy"}


class Calibration(Fit):
    calibration_version: int = CALIBRATION_VERSION
    part: Part
    reader: str | None
    settings: dict[str, Any]
    """Each detector's version and settings, as the traces gave them."""
    fitted_on: tuple[str, ...]
    """Hashes of the validation split's questions, which no later evaluation may test on."""
    samples: tuple[int, int] | None = None
    """The fewest and the most samples that a validation trace was compared with."""
    reader_settings: dict[str, Any] = Field(default_factory=dict)
    """The reader's revision, prompting and dtype, where the traces gave them."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not self.rules or (COMBINED in self.rules) != (self.combined is not None):
            raise ValueError("a rule or the combined detector's weights are missing")
        return self

    @property
    def detectors(self) -> list[str]:
        """The detectors whose scores it reads. `combined` is computed from them."""
        inputs = self.combined.detectors if self.combined else []
        return [name for name in dict.fromkeys([*self.rules, *inputs]) if name != COMBINED]

    @property
    def nli(self) -> str | None:
        """The NLI model that its detectors used, if any did."""
        records = [own for own in self.settings.values() if isinstance(own, dict)]
        return next((own["nli"] for own in records if "nli" in own), None)

    def usable(self, names: Iterable[str]) -> list[str]:
        """The rules that apply to traces with these detectors' scores."""
        present = set(names)
        if self.combined and present.issuperset(self.combined.detectors):
            present.add(COMBINED)
        return [name for name in self.rules if name in present]


def fit_calibration(traces: Iterable[Trace]) -> Calibration:
    """Fitted on the validation split, so the evaluation's test figures are this calibration's."""
    sheet = make_sheet(traces)
    origin = sheet.origin
    if origin.part not in sheet.parts:
        raise DataError("The traces have no scores to calibrate. Run `cotaudit detect` first.")
    validation = in_validation(sheet.labels, sheet.groups)
    fit = fit_part(sheet, origin.part, validation)
    if not fit.rules:
        positive, negative = class_groups(sheet.labels, sheet.groups)
        raise DataError(
            "Too few traces have both a label and a score to calibrate on. Each class must be in "
            f"at least four groups (questions or RFCs): {positive} hold a hallucinated trace and "
            f"{negative} a correct one. Add `label` (1 is hallucinated), or run `cotaudit grade`."
        )
    seen = {mark for mark, used in zip(sheet.fingerprints, validation, strict=True) if used}
    counts = [n for n, used in zip(sheet.samples, validation, strict=True) if used and n]
    samples = (min(counts), max(counts)) if counts else None
    return Calibration.model_validate(
        {**dict(fit), **vars(origin), "fitted_on": sorted(seen), "samples": samples}
    )


def save_calibration(calibration: Calibration, path: Path | str) -> None:
    fields = {"calibration_version": CALIBRATION_VERSION} | calibration.model_dump(mode="json")
    with open_output(Path(path)) as stream:
        stream.write(json.dumps(fields, indent=1) + "\n")


def load_calibration(path: Path | str) -> Calibration:
    try:
        fields = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. {HOW_TO_CALIBRATE}") from None
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or "calibration_version" not in fields:
        raise DataError(f"{path} is not a calibration, or is damaged. {HOW_TO_CALIBRATE}")
    if fields["calibration_version"] != CALIBRATION_VERSION:
        raise DataError(
            f"{path}: calibration version {fields['calibration_version']!r} is not one that this "
            f"cotaudit reads ({CALIBRATION_VERSION}). Upgrade cotaudit, or calibrate again."
        )
    try:
        return Calibration.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join(filter(None, (".".join(map(str, first["loc"])), first["msg"])))
        raise DataError(f"{path} is damaged ({cause}). {HOW_TO_CALIBRATE}") from None


def check_calibration(calibration: Calibration, origin: Origin, detectors: Iterable[str]) -> None:
    """Refuse scores that were not made the way the calibration's were. A run can ask up front."""

    def same(what: str, fitted: object, given: object) -> None:
        if fitted != given:
            raise DataError(
                f"The calibration was fitted with {what} {fitted or 'none'}, but these traces "
                f"have {given or 'none'}. Score them the same way, or calibrate again."
            )

    same("the part", calibration.part, origin.part)
    names = list(detectors)
    if not calibration.usable(names):
        raise DataError(
            f"The calibration is for {', '.join(calibration.detectors)}, but the traces were "
            f"scored by {', '.join(names) or 'no detector'}. {HOW_TO_CALIBRATE}"
        )
    same("the reading model", calibration.reader, origin.reader)
    fitted, given = calibration.reader_settings, origin.reader_settings
    for key in READER_IDENTITY:
        if key in fitted and key in given:
            same(f"the reading model's {key}", fitted[key], given[key])
    if "dtype" in fitted and "dtype" in given and fitted["dtype"] != given["dtype"]:
        warn_once(
            f"The calibration was fitted with the reading model in {fitted['dtype']}, and these "
            f"traces are read in {given['dtype']}. That moves scores, and so may change verdicts."
        )
    for name in names:
        if name in calibration.settings and name in origin.settings:
            same(f"{name} at", calibration.settings[name], origin.settings[name])


def apply_calibration(traces: Iterable[Trace], calibration: Calibration) -> list[Trace]:
    """Add `detection.calibrated` and `scores.combined`. A missing score gives nulls."""
    every = list(traces)
    if not every:
        return []
    findings = [findings_of(trace) for trace in every]
    origin = origin_of(findings)
    names = list(dict.fromkeys(n for found in findings for n in readings_of(found, origin.part)))
    check_calibration(calibration, origin, names)
    columns = columns_of(findings, origin.part, names)
    scores = {name: calibration.scores(name, columns) for name in calibration.usable(names)}
    _warn_of_gaps(calibration, names)
    for name in scores:
        inputs = calibration.combined.detectors if calibration.combined and name == COMBINED else []
        alike = [_same_samples(calibration, samples_of(f), name, inputs) for f in findings]
        scores[name] = np.where(alike, scores[name], np.nan)
    verdicts = {name: _verdicts(calibration.rules[name], scores[name]) for name in scores}
    return [
        _calibrated(
            trace,
            {name: found[row] for name, found in verdicts.items()},
            float(scores[COMBINED][row]) if COMBINED in scores else None,
        )
        for row, trace in enumerate(every)
    ]


def is_flagged(trace: Trace, detector: str) -> bool | None:
    """A calibrated detector's verdict on a trace. None where the detector failed on it."""
    calibrated = trace.detection.calibrated if trace.detection else {}
    if detector not in calibrated:
        raise DataError(
            f"{place_of(trace)}: {detector} is not calibrated, so it gives a score but no "
            f"verdict. {HOW_TO_CALIBRATE}"
        )
    return calibrated[detector].flagged


def _same_samples(
    calibration: Calibration, count: int | None, name: str, inputs: list[str]
) -> bool:
    fewest, most = calibration.samples or (0, 0)
    names = {name, *inputs}
    differs = SUSPICION in names and bool(count) != bool(most)
    if differs or (names & _GROW_WITH_SAMPLES and count and most and not fewest <= count <= most):
        fitted = f"{fewest} to {most}" if fewest < most else most
        warn_once(
            f"No verdict from {name} on some traces: its score moves with the number of samples, "
            f"and the calibration was fitted with {fitted}. Use as many, or calibrate again."
        )
        return False
    return True


def _warn_of_gaps(calibration: Calibration, names: Sequence[str]) -> None:
    if bare := [name for name in names if name not in calibration.rules]:
        warn_once(f"No verdict from {', '.join(bare)}: not in the calibration. {HOW_TO_CALIBRATE}")
    inputs = calibration.combined.detectors if calibration.combined else []
    if missing := [name for name in inputs if name not in names]:
        warn_once(f"No {COMBINED} score: it also needs {', '.join(missing)}.")


def _verdicts(rule: Rule, scores: Floats) -> list[Calibrated]:
    return [
        Calibrated(probability=None, flagged=None)
        if math.isnan(probability)
        else Calibrated(probability=float(probability), flagged=bool(flagged))
        for probability, flagged in zip(rule.probability(scores), rule.flagged(scores), strict=True)
    ]


def _calibrated(trace: Trace, verdicts: Mapping[str, Calibrated], combined: float | None) -> Trace:
    found = findings_of(trace).without("split")  # It told of an earlier calibration.
    scores = {name: score for name, score in found.scores.items() if name != COMBINED}
    if combined is not None:
        scores[COMBINED] = None if math.isnan(combined) else combined
    detection = found.but(version=DETECTION_VERSION, scores=scores, calibrated=verdicts)
    return replace(trace, detection=detection)
