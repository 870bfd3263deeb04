"""`--solver cotaudit/guided`: guided search, or one of its baselines, on the model under test."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from inspect_ai.model import Model, ModelOutput, ModelUsage, get_model
from inspect_ai.solver import Generate, Solver, TaskState

from ...core.config import ModelConfig, Thinking, parse_config
from ...core.engine import Generator
from ...core.errors import ConfigError
from ...core.generation import Request, Sampling, derive_seed
from ...engine.local import LocalEngine
from ...solvers.search.problems import Problem, Solution
from ..models.catalog import config_sampling
from ..options import TaskOptions
from ..solving import Solving, load_solution, read_arguments
from ..sources.inspect_outputs import METADATA_KEY, PREPARED, question_of
from .batching import Batcher
from .errors import plain_errors
from .hf import adapt_hf, is_hf
from .internals import active_generate_config, active_model, record_and_check_model_usage
from .provider import CotauditAPI, to_output, to_sampling, to_turns
from .saving import saved_or_made


def guided_solver(arguments: Mapping[str, Any]) -> Solver:
    with plain_errors():
        settings, path = read_arguments(arguments)

    @cache
    def tools(model: Model, tags: Thinking) -> tuple[Solving, Batcher[Problem, Solution]]:
        api: Any = model.api
        if isinstance(api, CotauditAPI):
            config, generator = api.model_config, api.generator
        else:
            generator = engine_of(model, tags)
            config = generator.config
        if (reader := arguments.get("reader")) is not None:
            config = parse_config(config.model_dump() | {"reader": reader}, "-S reader")
        solving = Solving(config, generator, settings, path)
        return solving, Batcher(solving)

    # The command line has chosen its model by now. An error here stops the run and exits
    # non-zero, which one in a sample does not.
    if chosen := active_model():
        with plain_errors():
            _ = tools(chosen, Thinking())[0].probe

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        model = get_model()
        options = TaskOptions(**state.metadata["options"]) if PREPARED in state.store else None
        with plain_errors():
            if state.tools:
                raise ConfigError("Guided search does not support tool calls.")
            solving, batcher = tools(model, options.tags if options else Thinking())
            request = request_of(model, state, solving.config, solving.generator)
            question = question_of(state.sample_id, state.metadata) if options else None
            problem = solving.problem(request, state.metadata["task"] if options else "", question)
            seeded = model.config.merge(active_generate_config()).seed is not None
            asked = request if seeded else replace(request, seed=0)
            solution = await saved_or_made(
                [solving.identity, asked, options, problem.cue],
                lambda _: batcher(problem),
                load_solution,
            )
        state.output = _output(model, solving, request, solution)
        state.messages.append(state.output.message)
        record_and_check_model_usage(model, state.output.usage)
        return state

    return solve


def engine_of(model: Model, tags: Thinking) -> LocalEngine:
    """An engine over the weights that Inspect's own provider has loaded."""
    api: Any = model.api
    if not is_hf(model):
        raise ConfigError(
            f"Search and its baselines cannot work through '{model}'. Use hf/ID, or --model "
            "cotaudit/MODEL, where MODEL may be a config that names a server."
        )
    adapt_hf(model, tags)
    config = ModelConfig(
        id=api.model.name_or_path or model.name,
        revision=getattr(api.model.config, "_commit_hash", None),
        thinking=tags,
    )
    return LocalEngine.from_loaded(api.model, api.tokenizer, config)


def request_of(
    model: Model, state: TaskState, model_config: ModelConfig, generator: Generator
) -> Request:
    config = model.config.merge(active_generate_config())
    if prepared := state.store.get(PREPARED):
        given = prepared["sampling"]
        sampling = Sampling(**given | {"stop": tuple(given["stop"])})
    else:
        sampling = to_sampling(config, config_sampling(model_config, Sampling(), generator))
    turns = to_turns(state.messages)
    # Inspect sends one seed with every epoch.
    seed = secrets.randbits(31)
    if config.seed is not None:
        seed = derive_seed(config.seed + state.epoch - 1, turns)
    api: Any = model.api
    prompt = turns if isinstance(api, CotauditAPI) else str(api.hf_chat(state.messages, []))
    return Request(prompt, sampling, seed)


def _output(model: Model, solving: Solving, request: Request, solution: Solution) -> ModelOutput:
    output = to_output(model.name, solving.config, request, solution.completion)
    ours = (output.metadata or {})[METADATA_KEY]
    ours["provenance"] = solving.provenance(request, solution).as_json()
    read, spent = solution.completion.prompt_tokens, solution.spent or 0
    output.usage = ModelUsage(input_tokens=read, output_tokens=spent, total_tokens=read + spent)
    return output
