"""Grading Inspect's samples."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import anyio.from_thread
import anyio.to_thread
from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    GenerateConfig,
    Model,
    ModelOutput,
    model_roles,
)
from inspect_ai.scorer import CORRECT, INCORRECT, NOANSWER, Score, Scorer, Target
from inspect_ai.solver import TaskState

from ...core.config import Thinking
from ...core.generation import Completion, OnDone, Request
from ...core.records import Trace
from ...core.traces import trace_to_row
from ...scorers.judges.chat import ChatJudge
from ...scorers.stats.summary import verdict_of
from ...tasks.spec import TaskSpec
from ..grading import open_grader
from ..models.judges import chat_judge
from ..options import TaskOptions, prompt_record
from ..sources.inspect_outputs import (
    METADATA_KEY,
    PREPARED,
    TRACE_KEY,
    output_trace,
    question_of,
    read_output,
)
from .prepared import ASKING
from .provider import CotauditAPI
from .saving import Staged
from .solvers import adapt

# Not `Score.unscored()`: such samples never reach a metric, and ours must count them.
_VALUES = {
    "correct": CORRECT,
    "hallucinated": INCORRECT,
    "abstained": NOANSWER,
    "unscored": NOANSWER,
}


Grade = Callable[[TaskState, ModelOutput, int], Awaitable[Trace]]
"""Grades one response to a state's question, given its number among them, from 0."""


def task_grader(name: str, judge: str | None = None) -> Grade:

    @cache
    def tools(options: TaskOptions) -> tuple[TaskSpec, Staged]:
        spec = options.spec(name)
        return spec, Staged(open_grader(judge or options.judge, options.rfc_data, options.spec))

    async def graded(state: TaskState, output: ModelOutput, sample: int) -> Trace:
        options = TaskOptions(**state.metadata["options"])
        spec, staged = tools(options)
        trace = output_trace(
            question_of(state.sample_id, state.metadata),
            output,
            sample + 1,
            state.model.name,
            state.store.get(PREPARED, {}),
            options.tags.delimiters,
        )
        system = "\n\n".join(turn.text for turn in state.messages if turn.role == "system")
        source = trace.provenance.but(**prompt_record(spec, system))
        trace = replace(trace, task=name, provenance=source)
        if (grader := _grader()) and not (judge or options.judge):
            [trace] = await anyio.to_thread.run_sync(spec.grade, [trace], _role_judge(grader))
        else:
            [trace] = await staged([trace])
        return trace

    return graded


def task_scorer(name: str, judge: str | None = None) -> Scorer:
    """`judge` replaces the run's own, for scoring a log again."""
    graded = task_grader(name, judge)

    async def score(state: TaskState, target: Target) -> Score | None:
        if state.metadata.get("task") != name:
            return None
        trace = await graded(state, state.output, state.epoch - 1)
        verdict = verdict_of(trace)
        return Score(
            value=_VALUES[verdict.outcome],
            answer=verdict.extracted,
            explanation=f"{verdict.outcome}: {verdict.reason} (judge: {verdict.judge})",
            metadata={TRACE_KEY: trace_to_row(trace)},
        )

    return score


def _grader() -> Model | None:
    # Not `get_model(role="grader")`, which falls back to the model under test.
    grader = model_roles().get("grader")
    return grader[0] if isinstance(grader, list) else grader


def _role_judge(model: Model) -> ChatJudge:
    generator = ModelGenerator(model, Thinking())
    if isinstance(model.api, CotauditAPI):
        return chat_judge(model.api.model_config, generator)
    identity = f"{model.api.base_url} {model.config.model_dump_json(exclude_none=True)}"
    return ChatJudge(generator, str(model), identity=identity)


class ModelGenerator:
    """An Inspect model, for a judge or a detector that runs on a worker thread."""

    def __init__(self, model: Model, tags: Thinking) -> None:
        self._model, self._tags = model, tags
        if not isinstance(model.api, CotauditAPI):
            adapt(model, tags)

    def generate(
        self, requests: Sequence[Request], on_done: OnDone | None = None
    ) -> list[Completion]:
        completions = []
        for index, request in enumerate(requests):
            completions.append(anyio.from_thread.run(partial(self._complete, request)))
            if on_done:
                on_done(index, completions[-1])
        return completions

    async def _complete(self, request: Request) -> Completion:
        kinds: dict[str, type[ChatMessage]] = {
            "system": ChatMessageSystem,
            "user": ChatMessageUser,
            "assistant": ChatMessageAssistant,
        }
        prompt = request.prompt
        messages = (
            prompt
            if isinstance(prompt, str)
            else [kinds[turn["role"]](content=turn["content"]) for turn in prompt]
        )
        sampling = request.sampling
        config = GenerateConfig(
            temperature=sampling.temperature, seed=request.seed, max_tokens=sampling.max_tokens
        )
        ASKING.set(True)  # Each call from the worker thread runs as a task of its own.
        output = await self._model.generate(messages, config=config.merge(self._model.config))
        if ours := (output.metadata or {}).get(METADATA_KEY):
            return Completion(**ours["completion"])
        return read_output(output, self._tags.opened)
