"""`--solver cotaudit/edit`: the usual reply, and then its edits as a score of their own."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from inspect_ai.model import Model, get_model
from inspect_ai.scorer import SampleScore, Score, Scorer, Target
from inspect_ai.solver import Generate, Solver, TaskState

from ...core.config import Thinking
from ...core.errors import ConfigError, DataError
from ...core.records import Question, Trace
from ...core.traces import trace_from_row, trace_to_row
from ...scorers.edits.indicators import INDICATORS
from ...scorers.edits.tables import EditTally, compare
from ...scorers.stats.labels import read_label
from ...solvers.edits.plan import parse_edit_settings
from ..auditing.auditor import AuditOptions
from ..editing.editor import Editor, Subject
from ..models.prefill import Prefiller, local_prefiller, open_prefiller
from ..options import TaskOptions, as_path
from ..run.metrics import shown
from ..sources.inspect_outputs import PREPARED, TRACE_KEY, output_trace, question_of
from .errors import plain_errors
from .guided import engine_of, request_of
from .hf import is_hf
from .internals import active_model
from .labelling import Reporting, detail_of
from .provider import CotauditAPI
from .saving import Staged
from .solvers import sample_solver

SCORE_NAME = "cotaudit/edits"
"""Inspect gives a solver's score the metrics of the scorer that has its name."""

_DETAIL = "cotaudit_edit_metrics"
_OTHERS = ("judge", "annotator", "index", "sources", "tokenizer", "template", "send_bos", "metrics")
_FROM_METADATA = ("correction", "false_claim", "error_text", "context")


def edit_solver(arguments: Mapping[str, Any]) -> Solver:
    with plain_errors():
        settings = parse_edit_settings(arguments, _OTHERS)
        reporting = Reporting(metrics=arguments.get("metrics"))
    draw = sample_solver()

    @cache
    def prefiller(model: Model, tags: Thinking) -> Prefiller:
        return _prefiller(model, tags, arguments)

    subjects: dict[int, Subject] = {}  # by the trace's id(), while it is being edited

    @cache
    def editor(model: Model, task: TaskOptions) -> Staged:
        judge = arguments.get("judge") or task.judge
        options = AuditOptions.of({**arguments, "judge": judge, "rfc_data": task.rfc_data})
        made = Editor(prefiller(model, task.tags), settings, options, task.shots)
        return Staged(made.stage(*_prompting(arguments), lambda trace: subjects[id(trace)]))

    # An error here stops the run and exits non-zero, which one in a sample does not.
    if chosen := active_model():
        with plain_errors():
            editor(chosen, TaskOptions())

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        model, prepared = get_model(), state.store.get(PREPARED)
        task = TaskOptions(**state.metadata["options"]) if prepared else TaskOptions()
        with plain_errors():
            if state.tools:
                raise ConfigError("Editing does not support tool calls.")
            edit, writer = editor(model, task), prefiller(model, task.tags)
            request = request_of(model, state, writer.config, writer.generator)
            name = state.metadata["task"] if prepared else ""
            question = Question(str(state.sample_id), state.user_prompt.text)
            if prepared:
                question = question_of(state.sample_id, state.metadata)
            tags = writer.config.thinking.delimiters
            known = prepared or {"opened": tags.opened_by(writer.render(request.prompt))}
        state = await draw(state, generate)
        trace = output_trace(question, state.output, state.epoch, model.name, known, tags)
        with plain_errors():
            trace = replace(trace, task=name, columns=_own_fields(state.metadata))
            subjects[id(trace)] = Subject(trace, request.prompt, request.sampling)
            [edited] = await edit([trace])
            del subjects[id(trace)]
        state.store.set(SCORE_NAME, trace_to_row(edited))
        state.store.set(_DETAIL, reporting.metrics or task.metrics)
        state.scores = {**(state.scores or {}), SCORE_NAME: _score(edited, state)}
        return state

    return solve


def edit_scorer() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        row = state.store.get(SCORE_NAME)
        if row is None:
            with plain_errors():
                raise ConfigError("This run made no edits. Run it with --solver cotaudit/edit.")
        return _score(trace_from_row(row), state)

    return score


def edit_metrics(scores: Sequence[SampleScore]) -> dict[str, float]:
    """Names such as `at/adoption`, with `_control`, `_diff` and the difference's interval."""
    tally = EditTally(trace_from_row((s.score.metadata or {})[TRACE_KEY]) for s in scores)
    if not scores:
        return {}
    edited = tally.outcomes["edited"]
    flat: dict[str, float] = {"edited": edited, "not_edited": tally.outcomes.total() - edited}
    for (kind, position), pairs in tally.pairs.items():
        prefix = position if kind == "correction" else kind
        flat[f"{prefix}/pairs"] = len(pairs)
        for name in INDICATORS:
            found = compare(pairs, name)
            numbers = {
                "": found.edit.value,
                "_control": found.control.value,
                "_diff": found.difference.value,
                "_diff_ci_low": found.difference.low,
                "_diff_ci_high": found.difference.high,
                "_diff_n": found.difference.n,
            }
            flat |= {f"{prefix}/{name}{suffix}": value for suffix, value in numbers.items()}
    main = [name for name in flat if name.endswith(("/adoption_diff", "/answer_change_diff"))]
    return shown(flat, [*main, "edited", "not_edited"], detail_of(scores))


def _own_fields(metadata: Mapping[str, Any]) -> dict[str, Any]:
    own = {key: metadata[key] for key in _FROM_METADATA if key in metadata}
    if "group" in metadata:
        own["source_group"] = metadata["group"]
    # Another task's `label` may be its target, such as "B".
    with suppress(DataError):
        if read_label(metadata.get("label"), "") is not None:
            own["label"] = metadata["label"]
    return own


def _score(trace: Trace, state: TaskState) -> Score:
    pairs = len(trace.edits.continuations) // 2 if trace.edits else 0
    skipped = trace.edits and trace.edits.skipped
    explanation = f"Not edited: {skipped}." if skipped else f"{pairs} edits, each with a control."
    record = {TRACE_KEY: trace_to_row(trace), "metrics": state.store.get(_DETAIL, "main")}
    return Score(value=pairs, explanation=explanation, metadata=record)


def _prompting(given: Mapping[str, Any]) -> tuple[str | None, Path | None, bool]:
    return given.get("tokenizer"), as_path(given.get("template")), bool(given.get("send_bos"))


def _prefiller(model: Model, tags: Thinking, arguments: Mapping[str, Any]) -> Prefiller:
    api: Any = model.api
    if isinstance(api, CotauditAPI):
        return open_prefiller(api.model_config, *_prompting(arguments), api.generator)
    if not is_hf(model):
        raise ConfigError(
            f"An edit needs a raw prefill, which '{model}' does not offer. Use hf/ID, or "
            "--model cotaudit/MODEL with local weights or a server's completions endpoint."
        )
    return local_prefiller(engine_of(model, tags))
