"""The `_detect` tasks under Inspect.

Inspect scores each epoch alone, and detectors compare a question's responses. So these tasks have
one epoch, in which a sample draws all of its responses.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import cache
from typing import Any

import anyio
import anyio.to_thread
from inspect_ai.model import GenerateConfig, Model, ModelOutput, get_model
from inspect_ai.scorer import SampleScore, Score, Scorer, Target
from inspect_ai.solver import Generate, Solver, TaskState
from inspect_ai.util import collect

from ...core.config import ModelConfig, Thinking
from ...core.errors import ConfigError, suggest, warn_once
from ...core.records import Trace
from ...core.traces import trace_to_row
from ...scorers.stats.summary import verdict_of
from ...tasks.custom.rows import as_custom
from ...tasks.registry import TASKS
from ..detecting import tools as detecting_tools
from ..detecting.detector_run import Detecting, Flags, open_calibration
from ..detecting.results import Failures, task_metrics
from ..grading import open_grader
from ..options import DetectOptions, TaskOptions
from ..sources.inspect_outputs import TRACES_KEY, is_our_sample, scored_traces, their_scores
from .errors import plain_errors
from .hf import is_hf
from .labelling import SETTINGS, detail_of, labelled, split_settings
from .metrics import advise
from .provider import CotauditAPI
from .samples import traces_of
from .saving import Staged, running
from .scoring import ModelGenerator, task_grader
from .solvers import sample_solver

_OUTPUTS = "cotaudit_outputs"
_FLAGS = Flags("-T reader=MODEL", "-T detector_judge=MODEL")
_SCORER_FLAGS = Flags("the scorer's reader=MODEL", "the scorer's detector_judge=MODEL")
_ALONE: dict[str, Any] = {"options": {}, "detect": {}, "repeats": 1, "alone": True}
"""The settings of a task that has no detectors of its own."""

# A task, its setup and its scorer share one run, which is kept on the model and goes with it.
_RUNS = "_cotaudit_detecting"


def check_solver() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        open_run(get_model(), state.metadata)
        return state

    return solve


def sample_all_solver(repeats: int) -> Solver:
    async def generate_all(state: TaskState, seed: int | None = None, **settings: Any) -> TaskState:
        # `prepare` has moved the seed by one for each epoch.
        first = None if seed is None else seed + (state.epoch - 1) * (repeats - 1)
        seeds = [None if first is None else first + index for index in range(repeats)]
        configs = (GenerateConfig(seed=each, **settings) for each in seeds)
        outputs = await collect(*(get_model().generate(state.messages, config=c) for c in configs))
        state.store.set(_OUTPUTS, [output.model_dump(mode="json") for output in outputs])
        state.output = outputs[0]
        if state.output.choices:
            state.messages.append(state.output.message)
        return state

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        drawing: Any = generate_all
        return await sample_solver()(state, drawing)

    return solve


def detect_scorer(settings: Mapping[str, Any]) -> Scorer:
    """On a `_detect` task, `settings` replace the run's own, for scoring a log again."""
    known = [*(field.name for field in fields(DetectOptions)), *SETTINGS]
    with plain_errors():
        for name in settings.keys() - set(known):
            raise ConfigError(f"Unknown scorer option '{name}'. {suggest(name, known)}")
        reporting, changes = split_settings(settings)
        DetectOptions(**changes)
    graders = {name: task_grader(name) for name in TASKS}
    by_target = cache(lambda: Staged(open_grader(None, None)))

    async def responses(state: TaskState, target: Target) -> list[Trace]:
        if not is_our_sample(state.metadata):
            traces = traces_of(state, target)
            # With no score to take a label from, the target gives a verdict.
            if traces[0].verdict or their_scores(state.scores) or not traces[0].question.gold:
                return traces
            return await by_target()([as_custom(trace) for trace in traces])
        # Another solver leaves one response. Its samples are then drawn from the model.
        stored = state.store.get(_OUTPUTS) or []
        if not stored and (earlier := scored_traces((state.scores or {}).values())):
            return earlier if earlier[0].verdict else await graded(state, [state.output])
        return await graded(state, [*map(ModelOutput.model_validate, stored)] or [state.output])

    async def graded(state: TaskState, outputs: Sequence[ModelOutput]) -> list[Trace]:
        grade, first = graders[state.metadata["task"]], (state.epoch - 1) * len(outputs)
        return await collect(*(grade(state, o, first + i) for i, o in enumerate(outputs)))

    async def score(state: TaskState, target: Target) -> Score:
        own = state.metadata if is_our_sample(state.metadata) else {}
        run = own if "detect" in own else _ALONE | own
        options = run["detect"] | changes
        detecting, turn = open_run(get_model(), run | {"detect": options})
        with plain_errors():
            record = reporting.record(state) | {"calibration": options.get("calibration")}
            given = await responses(state, target)
            if detecting.logged is not None and given[0].provenance.search:
                detecting, turn = open_run(get_model(), run | {"detect": options}, searched=True)
            scored = await anyio.to_thread.run_sync(detecting.score, given, running(), limiter=turn)
        record[TRACES_KEY] = [trace_to_row(trace) for trace in scored]
        if not is_our_sample(state.metadata):
            found = scored[0].detection.scores if scored[0].detection else {}
            return Score(value=dict(found), metadata=record)
        outcomes = [verdict_of(trace).outcome for trace in scored]
        value = outcomes.count("correct") / len(outcomes)
        return Score(value=value, explanation=", ".join(outcomes), metadata=record)

    return score


def detect_metrics(scores: Sequence[SampleScore]) -> dict[str, float]:
    if not scores:
        return {}
    traces, run = labelled(scores), scores[0].sample_metadata or {}
    tasks: list[str] = []
    if is_our_sample(run):
        tasks = run.get("tasks") or sorted({trace.task for trace in traces})
        advise(traces)
    # Metrics are computed while the run goes on, so a count here would soon be out of date.
    failures = Failures(traces)
    if failures.fell_short:
        warn_once("Some samples were empty or cut off, and not used: see detection.samples.used.")
    for name in failures.everywhere():
        warn_once(f"{name} has scored no trace so far. Each holds the cause, under `detection`.")
    given = (scores[0].score.metadata or {}).get("calibration")
    calibration = open_calibration(DetectOptions(calibration=given))
    return task_metrics(tasks, traces, detail_of(scores), calibration)[0]


def open_run(
    model: Model, metadata: Mapping[str, Any], searched: bool = False
) -> tuple[Detecting, anyio.CapacityLimiter]:
    """The detectors, ready for this model, and the turn that samples take with them.

    A search keeps no log-probabilities of its tokens.
    """
    settings = [metadata[name] for name in ("options", "detect", "repeats")]
    key = json.dumps([*settings, searched], sort_keys=True)
    runs: dict[str, tuple[Detecting, anyio.CapacityLimiter]] = vars(model).setdefault(_RUNS, {})
    if key not in runs:
        with plain_errors():
            tags = TaskOptions(**metadata["options"]).tags
            options = DetectOptions(**metadata["detect"])
            tested, alone = _lent(model, tags), "alone" in metadata
            asked = (model.config.top_logprobs or 0) if model.config.logprobs else None
            logged = asked if tested.alternatives is None else tested.alternatives
            detecting = Detecting(
                options,
                tested=tested,
                sampled=float(metadata["repeats"] > 1),
                logged=None if searched else logged,
                tags=tags,
                flags=_SCORER_FLAGS if alone else _FLAGS,
            )
            detecting.load()
        runs[key] = detecting, anyio.CapacityLimiter(1)
    return runs[key]


def _lent(model: Model, tags: Thinking) -> detecting_tools.Model:
    api: Any = model.api
    if isinstance(api, CotauditAPI):
        local = api.model_config.endpoint is None
        return detecting_tools.Model(api.model_config, api.generator, local)
    if is_hf(model):
        chat = api.use_chat_template is not False
        if loaded := detecting_tools.loaded_model(api.model, api.tokenizer, tags, chat):
            return loaded
    config = ModelConfig(id=model.name, thinking=tags)
    return detecting_tools.Model(config, ModelGenerator(model, tags), False)
