"""Traces from an Inspect log."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from inspect_ai.log import EvalSample, read_eval_log, read_eval_log_samples

from ...core.config import Thinking
from ...core.errors import DataError
from ...core.records import Question, Trace
from ...core.traces import trace_from_row
from .outputs import output_trace
from .scoring import TRACE_KEY, TRACES_KEY
from .solvers import PREPARED

log = logging.getLogger("cotaudit")


def read_inspect_log(path: Path, tags: Thinking) -> Iterator[tuple[Trace, str]]:
    """Each sample's traces, and where it stands in the log."""
    try:
        header = read_eval_log(path, header_only=True)
        if header.status != "success":
            log.warning(f"{path} is of a run that ended as '{header.status}': it may lack samples.")
        for sample in read_eval_log_samples(path, all_samples_required=False):
            place = f"{path}, sample {sample.id}, epoch {sample.epoch}"
            for trace in _traces(sample, header.eval.model.partition("/")[2], tags, place):
                yield trace, place
    except DataError:
        raise
    except Exception as error:  # a damaged archive fails in many ways
        raise DataError(f"{path} is not a readable Inspect log ({error!s:.200}).") from None


def _traces(sample: EvalSample, model: str, tags: Thinking, place: str) -> list[Trace]:
    # The last, as `inspect score` appends its scores to the run's.
    for score in reversed((sample.scores or {}).values()):
        stored = score.metadata or {}
        if TRACE_KEY in stored or TRACES_KEY in stored:
            rows = stored[TRACES_KEY] if TRACES_KEY in stored else [stored[TRACE_KEY]]
            return [trace_from_row(row, place) for row in rows]
    text = sample.input if isinstance(sample.input, str) else sample.input[-1].text
    prepared = {"opened": tags.opened} | sample.store.get(PREPARED, {})
    question = Question(str(sample.id), text)
    trace = output_trace(question, sample.output, sample.epoch, model, prepared, tags.delimiters)
    extra = {"error": sample.error.message} if sample.error else {}
    return [replace(trace, task=str(sample.metadata.get("task", "")), extra=extra)]
