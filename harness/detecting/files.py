"""Detectors over files: one look at every row, then the work, then the evaluation."""

import json
import logging
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean

from ...core.config import Thinking
from ...core.errors import ConfigError, DataError
from ...core.records import Trace
from ...core.storage.outputs import open_output
from ...core.traces import trace_to_row, write_row
from ...scorers.detectors.cases import text_list
from ...scorers.detectors.registry import COMBINED, load_detectors
from ...scorers.evaluation.calibration import Calibration, fit_calibration, save_calibration
from ...scorers.evaluation.detectors import evaluate_traces
from ...scorers.evaluation.findings import findings_of, readings_of
from ...scorers.stats.labels import label_of, read_label
from ..cli.grade import reasoning_tags
from ..models.catalog import load_config
from ..options import DetectOptions
from ..run.console import console, show_evaluation, show_heading
from ..sources.files import read_traces, source_files
from .detector_run import Detecting, calibrated, open_calibration
from .inputs import Questions, Siblings
from .results import Failures, by_model, can_calibrate, self_calibrated, slim

log = logging.getLogger("cotaudit")


@dataclass(frozen=True)
class Outputs:
    traces: Path | None = None
    evaluation: Path | None = None
    calibration: Path | None = None

    def check(self, inputs: Sequence[Path]) -> None:
        taken = [path.resolve() for path in inputs]
        for path in filter(None, (self.traces, self.evaluation, self.calibration)):
            if path.exists() and not path.is_file() and not path.is_dir():
                continue  # a device or a pipe
            if path.resolve() in taken:
                raise DataError(f"{path} is also an input or another output. Choose another file.")
            folder = next(parent for parent in path.resolve().parents if parent.exists())
            if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
                raise DataError(f"Cannot write {path}: it is a folder, or not in a writable one.")
            taken.append(path.resolve())


@dataclass
class _Survey:
    """What a first look at the rows finds."""

    traces: list[Trace] = field(default_factory=list)
    """Without their texts."""
    siblings: Siblings = field(default_factory=Siblings)
    own_samples: list[bool] = field(default_factory=list)
    places: list[str] = field(default_factory=list)

    @property
    def sampled(self) -> float:
        pairs = zip(self.traces, self.own_samples, strict=True)
        return fmean(own or self.siblings.exist(trace) for trace, own in pairs)


def input_tags(writer: str | None, reader: str | None, opened: bool) -> Thinking:
    """The writer's reasoning tags. Unless it is named, the reader may be it."""
    if writer or not reader:
        return reasoning_tags(writer, opened)
    config = load_config(reader)
    served = config.thinking.opened if config.endpoint else None
    return config.thinking.model_copy(update={"opened": opened or served})


def detect_files(
    paths: Sequence[Path],
    options: DetectOptions,
    outputs: Outputs,
    questions: Questions,
    tags: Thinking,
    stored: bool = False,
) -> None:
    files = source_files(paths)
    outputs.check([*files, *([Path(options.calibration)] if options.calibration else [])])

    def rows() -> Iterator[tuple[Trace, str]]:
        return read_traces(files, tags, questions.attach)

    survey = _survey(rows(), keep_texts=not stored and _may_compare(options))
    plain = replace(options, calibration=None) == DetectOptions()
    if plain and not stored and all(t.detection and t.detection.parts for t in survey.traces):
        print("Using the stored scores. Name --detectors to score again.", file=sys.stderr)
        stored = True
    fitting = COMBINED in options.names and not options.calibration
    _check_labels(survey.traces, options, outputs, fitting)
    traces = (trace for trace, _ in rows())
    failures, kept = Failures(), []
    # A detector or a model's own code may print, and standard output is where the traces go.
    with open_output(outputs.traces, files) as stream, redirect_stdout(sys.stderr):
        if stored:
            _check_stored(survey, options)
            calibration = open_calibration(options)
            scored: Iterable[Trace] = calibrated(traces, calibration)
        else:
            detecting = Detecting(options, sampled=survey.sampled, tags=tags)
            calibration = detecting.calibration
            scored = detecting.run(traces, survey.siblings, len(survey.traces))
        unfitted = None
        if fitting:
            scored, unfitted = _with_combined(list(scored))
        for trace in scored:
            write_row(trace_to_row(trace), stream)
            failures.add(trace)
            kept.append(slim(trace))
    _evaluate(kept, calibration, outputs)
    for warning in failures.warnings():
        log.warning(warning)
    if outputs.calibration:
        save_calibration(fit_calibration(kept), outputs.calibration)
    if failed := failures.everywhere():
        raise DataError(f"{', '.join(failed)} scored no trace. Each trace holds the cause.")
    if unfitted:
        raise DataError(f"The other scores are written, but `combined` has none. {unfitted}")


def _may_compare(options: DetectOptions) -> bool:
    with redirect_stdout(sys.stderr):
        return not options.names or any(d.needs.samples for d in load_detectors(options.names))


def _survey(rows: Iterable[tuple[Trace, str]], keep_texts: bool) -> _Survey:
    survey = _Survey()
    for trace, place in rows:
        read_label(trace.columns.get("label"), place)
        try:
            text_list(trace, "statements")
            survey.own_samples.append(text_list(trace, "samples") is not None)
        except DataError as error:
            raise DataError(f"{place}: {error}") from None
        if keep_texts:
            survey.siblings.add(trace)
        survey.traces.append(slim(trace))
        survey.places.append(place)
    return survey


def _check_labels(
    traces: Sequence[Trace], options: DetectOptions, outputs: Outputs, fitting: bool
) -> None:
    if options.calibration and outputs.calibration:
        raise ConfigError("Give --calibration or --save-calibration, not both.")
    if not (fitting or outputs.calibration):
        return
    models = by_model(traces)
    if outputs.calibration and len(models) > 1:
        raise DataError(f"A calibration is for one model. These are by {', '.join(models)}.")
    for model, own in models.items():
        if not can_calibrate(own):
            labels = [label_of(trace) for trace in own]
            what = "A calibration" if outputs.calibration else "`combined`"
            other = (
                "" if outputs.calibration else " Or give --calibration, from --save-calibration."
            )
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


def _with_combined(traces: list[Trace]) -> tuple[list[Trace], str | None]:
    """The traces with `combined`, or as they were and why."""
    try:
        fitted = self_calibrated(traces)
    except DataError as error:
        return traces, str(error)
    if not all(COMBINED in findings_of(trace).scores for trace in fitted):
        return traces, "Too few labelled traces have two or more of the one-pass scores."
    log.warning(
        "`combined` was fitted on the traces whose detection.split is 'validation'. "
        "Measure it on the others only, as the tables do."
    )
    return fitted, None


def _evaluate(traces: Sequence[Trace], calibration: Calibration | None, outputs: Outputs) -> None:
    out, records = console(stderr=True), []
    for model, own in by_model(traces).items():
        evaluation = evaluate_traces(own, calibration=calibration)
        show_heading(out, f"{model or 'Responses'}: {len(own)} traces")
        show_evaluation(out, evaluation)
        records.append({"model": model, **evaluation.as_json()})
    if outputs.evaluation:
        with open_output(outputs.evaluation) as stream:
            stream.write(json.dumps(records, indent=1) + "\n")
