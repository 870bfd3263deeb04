"""Traces from an Inspect log."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from inspect_ai.log import EvalSample, read_eval_log, read_eval_log_samples

from ...core.config import Thinking
from ...core.errors import CotauditError, DataError
from ...core.records import Question, Trace
from ...core.records.provenance import Provenance, Search
from ...core.traces import trace_from_row
from ...tasks.registry import TASKS
from ..inspect.outputs import output_trace
from ..inspect.prepared import PREPARED
from ..inspect.scoring import TRACE_KEY, TRACES_KEY
from ..options import TaskOptions, questions_by_id

log = logging.getLogger("cotaudit")

_OF_THE_RUN = ("model", "revision", "variant", "search", "shots", "system", "config_system")


def read_inspect_log(path: Path, tags: Thinking) -> Iterator[tuple[Trace, str]]:
    """Each sample's traces, and where it stands in the log."""
    try:
        header = read_eval_log(path, header_only=True)
        ending = {} if header.status == "success" else {"run_ended": header.status}
        if ending:
            log.warning(f"{path} is of a run that ended as '{header.status}': it may lack samples.")
        unscored: list[tuple[EvalSample, str]] = []
        source = None
        for sample in read_eval_log_samples(path, all_samples_required=False):
            place = f"{path}, sample {sample.id}, epoch {sample.epoch}"
            stored = _stored(sample, place)
            if sample.error and not stored:
                unscored.append((sample, place))
                continue
            for trace in stored or [_unscored(sample, header.eval.model, tags)]:
                source = source or trace.provenance
                yield replace(trace, provenance=trace.provenance.but(**ending)), place
        # They come last, since only the other samples may know what the model is called.
        for sample, place in unscored:
            for trace in _failed(sample, header.eval.model, tags, source):
                yield replace(trace, provenance=trace.provenance.but(**ending)), place
    except CotauditError:
        raise
    except Exception as error:  # a damaged archive fails in many ways
        raise DataError(f"{path} is not a readable Inspect log ({error!s:.200}).") from None


def _stored(sample: EvalSample, place: str) -> list[Trace]:
    # The last, as `inspect score` appends its scores to the run's.
    for score in reversed((sample.scores or {}).values()):
        stored = score.metadata or {}
        if TRACE_KEY in stored or TRACES_KEY in stored:
            rows = stored[TRACES_KEY] if TRACES_KEY in stored else [stored[TRACE_KEY]]
            return [trace_from_row(row, place) for row in rows]
    return []


def _unscored(sample: EvalSample, model: str, tags: Thinking) -> Trace:
    text = sample.input if isinstance(sample.input, str) else sample.input[-1].text
    prepared = {"opened": tags.opened} | sample.store.get(PREPARED, {})
    name = prepared.get("model") or model.partition("/")[2]
    question = Question(str(sample.id), text)
    trace = output_trace(question, sample.output, sample.epoch, name, prepared, tags.delimiters)
    return replace(trace, task=str(sample.metadata.get("task", "")))


def _failed(
    sample: EvalSample, model: str, tags: Thinking, others: Provenance | None
) -> list[Trace]:
    """A sample that ended in an error, as unscored traces of the model that the others have."""
    trace = _unscored(sample, model, tags)
    said = sample.error.message if sample.error else ""
    cause = "the run ended first" if said.startswith("CancelledError") else said[:500]
    source = trace.provenance
    if others:
        shared = {name: getattr(others, name) for name in others.model_fields_set & {*_OF_THE_RUN}}
        source = source.without(*_OF_THE_RUN).but(**shared)
    if search := source.search:
        kind = Search(version=search.version, method=search.method, settings=search.settings)
        source = source.but(search=kind)
    if not trace.response:
        source = source.but(failure=f"the request failed: {cause}")
    trace = replace(trace, provenance=source, columns={"error": said})
    if trace.task not in TASKS:
        return [trace]
    options = TaskOptions(**sample.metadata.get("options", {}))
    question = questions_by_id(options, trace.task)[trace.question.id]
    [blank] = options.spec(trace.task).grade([replace(trace, question=question, answer="")])
    reason = source.failure or f"it was not graded: {cause}"
    verdict = blank.verdict and replace(blank.verdict, reason=reason)
    # A sample of a `_detect` task stands for all of its question's responses.
    count = sample.metadata.get("repeats", 1)
    return [
        replace(blank, answer=trace.answer, verdict=verdict, sample=trace.sample * count + index)
        for index in range(count)
    ]
