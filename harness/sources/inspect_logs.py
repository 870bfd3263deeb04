"""Traces from an Inspect log."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from inspect_ai.log import EvalLog, EvalSample, read_eval_log

from ...core.config import Thinking
from ...core.errors import CotauditError, DataError
from ...core.records import Question, Trace
from ...core.records.provenance import Provenance, Search
from ...core.storage.columns import Columns
from ...core.storage.rows import Row
from ...tasks.custom.fields import QUESTION_KEY
from ...tasks.custom.rows import from_task
from ...tasks.registry import CUSTOM, get_task, is_task
from .inspect_outputs import (
    PREPARED,
    as_asked,
    is_our_sample,
    output_trace,
    question_of,
    scored_traces,
    their_scores,
)
from .renaming import of_stored, with_fields
from .task_scores import choose_score

log = logging.getLogger("cotaudit")

_OF_THE_RUN = ("model", "revision", "variant", "search", "shots", "system", "config_system")


def read_inspect_log(path: Path, tags: Thinking, columns: Columns) -> Iterator[tuple[Trace, str]]:
    """Each sample's traces, and where it stands in the log."""
    try:
        ours = read_eval_log(path, header_only=True).eval.task.startswith("cotaudit/")
        unread = {"events", "attachments", *(["messages"] if ours else [])}
        run = read_eval_log(path, exclude_fields=unread)
        finish = _finisher(run.eval.task, run.samples or [], columns, path)
        ending = {} if run.status == "success" else {"run_ended": run.status}
        if ending:
            log.warning(f"{path} is of a run that ended as '{run.status}': it may lack samples.")
        unscored: list[tuple[EvalSample, str]] = []
        source = None
        for sample in _in_order(run):
            place = f"{path}, sample {sample.id}, epoch {sample.epoch}"
            stored = scored_traces((sample.scores or {}).values(), place)
            if sample.error and not stored:
                unscored.append((sample, place))
                continue
            for trace in stored or [_unscored(sample, run.eval.model, tags)]:
                source = source or trace.provenance
                trace = finish(trace, sample)
                yield replace(trace, provenance=trace.provenance.but(**ending)), place
        # They come last, since only the other samples may know what the model is called.
        for sample, place in unscored:
            for trace in _failed(sample, run.eval.model, tags, source):
                trace = finish(trace, sample)
                yield replace(trace, provenance=trace.provenance.but(**ending)), place
    except CotauditError:
        raise
    except Exception as error:  # a damaged archive fails in many ways
        raise DataError(f"{path} is not a readable Inspect log ({error!s:.200}).") from None


def _finisher(
    task: str, samples: Sequence[EvalSample], columns: Columns, path: Path
) -> Callable[[Trace, EvalSample], Trace]:
    """What gives a trace its task, its label and its named fields."""
    if all(is_our_sample(sample.metadata) for sample in samples):
        return lambda trace, _: of_stored(trace, columns)
    scores = (their_scores(sample.scores) for sample in samples)
    labeller = choose_score(scores, columns.names.get("label"), path.name)
    fields = columns.without({"label"})
    fields.check(Row(s.metadata, f"{path}, the metadata of sample {s.id}") for s in samples)

    def finish(trace: Trace, sample: EvalSample) -> Trace:
        if trace.question.gold is None:
            trace = as_asked(trace, sample.target, sample.messages)
        if trace.task == CUSTOM:  # Our scorer graded it by its target.
            trace = from_task(trace, task)
        elif not is_task(trace.task):
            trace = replace(trace, task="" if is_task(task) else task)
        return with_fields(labeller(trace, their_scores(sample.scores)), sample.metadata, fields)

    return finish


def _in_order(run: EvalLog) -> list[EvalSample]:
    """As the task asked them, with each question's epochs together."""
    places = {str(name): place for place, name in enumerate(run.eval.dataset.sample_ids or ())}
    return sorted(run.samples or (), key=lambda s: (places.get(str(s.id), len(places)), s.epoch))


def _unscored(sample: EvalSample, model: str, tags: Thinking) -> Trace:
    text = sample.input if isinstance(sample.input, str) else sample.input[-1].text
    prepared = {"opened": tags.opened} | sample.store.get(PREPARED, {})
    name = prepared.get("model") or model.partition("/")[2]
    question = Question(
        str(sample.id), text, details={"choices": sample.choices} if sample.choices else {}
    )
    if QUESTION_KEY in sample.metadata:
        question = question_of(sample.id, sample.metadata)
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
    if not is_our_sample(sample.metadata):
        return [trace]
    given = sample.metadata.get("options", {})
    spec = get_task(trace.task, given.get("rfc_data"), split=given.get("split"))
    question = question_of(sample.id, sample.metadata)
    [blank] = spec.grade([replace(trace, question=question, answer="")])
    reason = source.failure or f"it was not graded: {cause}"
    verdict = blank.verdict and replace(blank.verdict, reason=reason)
    # A sample of a `_detect` task stands for all of its question's responses.
    count = sample.metadata.get("repeats", 1)
    return [
        replace(blank, answer=trace.answer, verdict=verdict, sample=trace.sample * count + index)
        for index in range(count)
    ]
