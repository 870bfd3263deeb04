"""Detectors over files: one look at every row, then the work, then the evaluation."""

import json
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from statistics import fmean, median_low

from ...core.config import Thinking
from ...core.detector import PARTS, Part
from ...core.errors import ConfigError, DataError
from ...core.records import Trace
from ...core.records.labels import noting_disputes
from ...core.storage.outputs import check_outputs, open_output
from ...scorers.detectors.cases import Subject, text_list
from ...scorers.detectors.logged import alternatives_of, logged_signals
from ...scorers.detectors.registry import BASELINE, COMBINED, SUSPICION, load_detectors
from ...scorers.detectors.running import compares
from ...scorers.evaluation.calibration import fit_calibration, save_calibration
from ...scorers.evaluation.findings import findings_of, readings_of
from ...scorers.evaluation.self_calibration import can_calibrate, self_calibrated
from ...scorers.stats.labels import label_of, read_label
from ...scorers.stats.summary import by_model
from ..flags import Detect
from ..models.catalog import load_config
from ..options import DetectOptions, as_path, reasoning_tags
from ..run.resuming import Journals
from ..sources.files import Source, other_inputs, read_traces
from ..sources.questions import Questions
from ..stage import Job, run
from .detector_run import Detecting, calibrated, open_calibration
from .inputs import Siblings
from .results import DetectorTally, slim

log = logging.getLogger("cotaudit")


@dataclass
class _Survey:
    """What a first look at the rows finds."""

    traces: list[Trace] = field(default_factory=list)
    """Without their texts."""
    siblings: Siblings = field(default_factory=Siblings)
    own_samples: list[bool] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    alternatives: list[int] = field(default_factory=list)
    """For each trace whose text has a server's log-probabilities."""

    @property
    def logged(self) -> int | None:
        most = 2 * len(self.alternatives) > len(self.traces)
        return median_low(self.alternatives) if most else None

    @property
    def sampled(self) -> float:
        pairs = zip(self.traces, self.own_samples, strict=True)
        return fmean(own or self.siblings.exist(trace) for trace, own in pairs)


def detect(flags: Detect, files: Sequence[Source], journals: Journals) -> Job:
    probe, calibration = (str(path) if path else None for path in (flags.probe, flags.calibration))
    model, judge, stored, data = flags.model, flags.judge, flags.stored, as_path(flags.rfc_data)
    options = DetectOptions(
        flags.detectors, model, flags.part, flags.nli, judge, probe, flags.samples, calibration
    )
    outputs = as_path(flags.evaluation), as_path(flags.save_calibration)
    inputs = other_inputs(data, calibration, model, judge, flags.writer)
    check_outputs(outputs, [*inputs, *(file for file in files if isinstance(file, Path))])
    tags = _input_tags(flags.writer, model, flags.opened)
    rows = partial(
        read_traces, files, tags, Questions(flags.task, data).attach, columns=flags.columns
    )
    named = [detector.needs for detector in load_detectors(options.names)]
    sampling = (
        set(options.names) <= {COMBINED, BASELINE} or calibration or any(map(compares, named))
    )
    part = PARTS[PARTS.index(options.part)] if options.part in PARTS else PARTS[-1]
    survey = _survey(rows(), part, keep_texts=bool(sampling) and not stored)
    plain = replace(options, calibration=None) == DetectOptions()
    if plain and not stored and all(t.detection and t.detection.parts for t in survey.traces):
        print("Using the stored scores. Name --detectors to score again.", file=sys.stderr)
        stored = True
    fitting = COMBINED in options.names and not calibration
    _check_labels(survey.traces, options, bool(flags.save_calibration), fitting)
    traces: Iterable[Trace] = (trace for trace, _ in rows())
    if stored:
        _check_stored(survey, options)
        rules = open_calibration(options)
    else:
        detecting = Detecting(options, sampled=survey.sampled, logged=survey.logged, tags=tags)
        rules = detecting.calibration
        traces = run(detecting.stage(survey.siblings), traces, journals, len(survey.traces))
    traces = noting_disputes(calibrated(traces, rules))
    tally, unfitted = DetectorTally(rules), list[str]()
    traces = _with_combined(traces, unfitted) if fitting else traces
    conclude = partial(_conclude, tally, *outputs, unfitted, bool(options.names or rules))
    return Job(traces, tally, inputs, conclude, outputs)


def _input_tags(writer: str | None, reader: str | None, opened: bool) -> Thinking:
    """The writer's reasoning tags. Unless it is named, the reader may be it."""
    if writer or not reader:
        return reasoning_tags(writer, opened)
    config = load_config(reader)
    served = config.thinking.opened if config.endpoint else None
    return config.thinking.model_copy(update={"opened": opened or served})


def _survey(rows: Iterable[tuple[Trace, str]], part: Part, keep_texts: bool) -> _Survey:
    survey = _Survey()
    for trace, place in rows:
        read_label(trace.columns.get("label"), place)
        try:
            text_list(trace, "statements")
            survey.own_samples.append(text_list(trace, "samples") is not None)
        except DataError as error:
            raise DataError(f"{place}: {error}") from None
        if trace.provenance.logprobs and not isinstance(logged_signals(Subject(trace), part), str):
            survey.alternatives.append(alternatives_of(Subject(trace)))
        if keep_texts:
            survey.siblings.add(trace)
        survey.traces.append(slim(trace))
        survey.places.append(place)
    return survey


def _check_labels(
    traces: Sequence[Trace], options: DetectOptions, saving: bool, fitting: bool
) -> None:
    if options.calibration and saving:
        raise ConfigError("Give --calibration or --save-calibration, not both.")
    if not (fitting or saving):
        return
    models = by_model(traces)
    if saving and len(models) > 1:
        raise DataError(f"A calibration is for one model. These are by {', '.join(models)}.")
    for model, own in models.items():
        if not can_calibrate(own):
            labels = [label_of(trace) for trace in own]
            what = "A calibration" if saving else "`combined`"
            other = "" if saving else " Or give --calibration. `suspicion` needs no labels."
            raise DataError(
                f"{what} is fitted on labels, with each class in at least four questions or RFCs. "
                f"{model or 'The input'} has {labels.count(1)} hallucinated and {labels.count(0)} "
                f"correct traces. Add `label` (1 is hallucinated), or run `cotaudit grade`.{other}"
            )


def _check_stored(survey: _Survey, options: DetectOptions) -> None:
    if replace(options, calibration=None, detectors=None) != DetectOptions():
        raise ConfigError("--stored scores nothing, so it takes no model, part or samples.")
    for trace, place in zip(survey.traces, survey.places, strict=True):
        found = findings_of(trace)
        present = readings_of(found, found.part)
        lacking = [name for name in options.names if name not in (COMBINED, *present)]
        if lacking or not present:
            what = f"{lacking[0]} score" if lacking else "scores"
            raise DataError(f"{place} has no {what}. Leave out --stored.")


def _with_combined(scored: Iterable[Trace], unfitted: list[str]) -> Iterator[Trace]:
    """The traces with `combined`, or as they were, with the cause left in `unfitted`."""
    traces = list(scored)
    try:
        fitted = self_calibrated(traces)
        if not all(COMBINED in findings_of(trace).scores for trace in fitted):
            raise DataError("Too few labelled traces have two or more scores.")
    except DataError as error:
        unfitted.append(str(error))
    else:
        traces = fitted
        log.warning(
            "`combined` was fitted on the traces whose detection.split is 'validation'. "
            "Measure it on the others only, as the tables do."
        )
    yield from traces


def _conclude(
    tally: DetectorTally,
    evaluation: Path | None,
    calibration: Path | None,
    unfitted: list[str],
    named: bool,
) -> None:
    if evaluation:
        records = [{"model": model, **own.as_json()} for model, own in tally.evaluations.items()]
        with open_output(evaluation) as stream:
            stream.write(json.dumps(records, indent=1) + "\n")
    for warning in tally.failures.warnings():
        log.warning(warning)
    if calibration:
        save_calibration(fit_calibration(tally.traces), calibration)
    # Of the defaults, only one can score any text.
    if (failed := tally.failures.everywhere()) and (named or SUSPICION in failed):
        raise DataError(f"{', '.join(failed)} scored no trace. Each trace holds the cause.")
    if unfitted:
        raise DataError(f"The other scores are written, but `combined` has none. {unfitted[0]}")
