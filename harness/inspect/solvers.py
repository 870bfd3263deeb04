"""Sampling as the task means it, whichever provider is under test."""

from typing import Any

from inspect_ai.model import GenerateConfig, Model, get_model
from inspect_ai.solver import Generate, Solver, TaskState

from ...core.config import Thinking
from ...core.errors import warn_once
from ...core.generation import Sampling
from ..models.backend import provenance, sampling_record
from ..options import TaskOptions
from ..run.advice import no_template
from ..sources.inspect_outputs import PREPARED
from .errors import plain_errors
from .hf import adapt_hf, is_hf
from .internals import active_generate_config
from .provider import CotauditAPI, to_sampling
from .served import adapt_served


def prepare_solver(task: str, given: dict[str, Any]) -> Solver:
    options = TaskOptions(**given)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        model = get_model()
        config = model.config.merge(active_generate_config())
        # Inspect would send one seed with every epoch, and get one sample five times.
        prepared: dict[str, Any] = {
            "seed": None if config.seed is None else config.seed + state.epoch - 1,
            "opened": options.tags.opened,
        }
        defaults = options.spec(task).sampling
        own = _own_settings(model, config, defaults)
        if isinstance(api := model.api, CotauditAPI):
            with plain_errors():
                sampling = to_sampling(own, api.defaults(defaults, own.max_tokens))
            prepared |= provenance(api.model_config, sampling).as_json()
        else:
            if adapt(model, options.tags):
                defaults = defaults.with_room()
            sampling = to_sampling(own, defaults)
            prepared |= {"sampling": sampling_record(sampling), "variant": _variant(model, config)}
        state.store.set(PREPARED, prepared)
        return state

    return solve


def sample_solver() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        prepared = state.store.get(PREPARED)
        if prepared is None:
            return await generate(state)
        sampling, model = Sampling(**prepared["sampling"]), get_model()
        settings: dict[str, Any] = {"seed": prepared["seed"]}
        if isinstance(model.api, CotauditAPI):
            settings |= {name: getattr(sampling, name) for name in _SETTINGS}
        return await generate(state, **settings)

    return solve


_SETTINGS = ("temperature", "top_p", "top_k", "max_tokens")


def task_config(sampling: Sampling) -> GenerateConfig:
    """What any solver gets, before a model is known. `suited` then fits it to the model."""
    return GenerateConfig(
        temperature=sampling.temperature,
        top_p=sampling.top_p,
        max_tokens=sampling.with_room().max_tokens,
        stop_seqs=list(sampling.stop) or None,
    )


def _own_settings(model: Model, config: GenerateConfig, task: Sampling) -> GenerateConfig:
    """The user's flags. They outrank the model's config, which outranks the task's defaults."""
    defaults = task_config(task)
    untouched = [
        name
        for name in _SETTINGS
        if getattr(model.config, name) is None and getattr(config, name) == getattr(defaults, name)
    ]
    return config.model_copy(update=dict.fromkeys(untouched))


def adapt(model: Model, tags: Thinking) -> bool:
    """Make one of Inspect's own providers keep the reasoning. Whether its model may reason."""
    if not is_hf(model):
        adapt_served(model, tags)
        return True
    api: Any = model.api
    if api.use_chat_template is False and api.tokenizer.chat_template:
        warn_once(no_template(model.name, "Leave out -M use_chat_template=false."))
    return adapt_hf(model, tags)


def _variant(model: Model, config: GenerateConfig) -> dict[str, Any]:
    given = {name: getattr(config, name) for name in ("reasoning_effort", "reasoning_tokens")}
    given["enable_thinking"] = getattr(model.api, "enable_thinking", None)
    return {k: v for k, v in given.items() if v is not None} | (config.extra_body or {})
