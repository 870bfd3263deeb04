"""Sampling as the task means it, whichever provider is under test."""

import logging
from dataclasses import replace
from functools import cache
from typing import Any

from inspect_ai.model import ChatMessage, GenerateConfig, Model, get_model
from inspect_ai.model._generate_config import active_generate_config
from inspect_ai.solver import Generate, Solver, TaskState

from ...core.generation import Sampling
from ..advice import no_template
from ..models.backend import sampling_record
from ..options import TaskOptions
from .provider import CotauditAPI, to_sampling

PREPARED = "cotaudit"
"""The key in a sample's store under which `prepare` leaves its findings."""


@cache
def warn_once(message: str) -> None:
    logging.getLogger("cotaudit").warning(message)


def prepare_solver(task: str, given: dict[str, Any]) -> Solver:
    options = TaskOptions(**given)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        model = get_model()
        config = model.config.merge(active_generate_config())
        opened = options.tags.opened
        if prompt := _hf_prompt(model, state.messages):
            opened = opened or options.tags.delimiters.opened_by(prompt)
        prepared = {
            "sampling": sampling_record(_sampling(model, config, options.spec(task).sampling)),
            # Inspect would send one seed with every epoch, and get one sample five times.
            "seed": None if config.seed is None else config.seed + state.epoch - 1,
            "opened": opened,
        }
        state.store.set(PREPARED, prepared)
        return state

    return solve


def sample_solver() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        prepared = state.store.get(PREPARED)
        if prepared is None:
            return await generate(state)
        sampling = Sampling(**prepared["sampling"])
        settings: dict[str, Any] = {"seed": prepared["seed"]}
        api = get_model().api
        if isinstance(api, CotauditAPI):
            settings |= {name: getattr(sampling, name) for name in _SETTINGS}
        elif hasattr(api, "hf_chat") and sampling.temperature == 0:
            # The hf provider crashes on a temperature of 0.
            settings |= {"temperature": 1.0, "top_k": 1}
        return await generate(state, **settings)

    return solve


_SETTINGS = ("temperature", "top_p", "top_k", "max_tokens")


def _sampling(model: Model, config: GenerateConfig, defaults: Sampling) -> Sampling:
    """The user's flags outrank the model's config, which outranks the task's defaults."""
    sampling = to_sampling(config, defaults)
    if not isinstance(model.api, CotauditAPI):
        return sampling
    preferred = model.api.model_config.sampling.model_dump(exclude_none=True)
    untouched = {
        name: value
        for name, value in preferred.items()
        if getattr(model.config, name) is None
        and getattr(sampling, name) == getattr(defaults, name)
    }
    return replace(sampling, **untouched)


def _hf_prompt(model: Model, messages: list[ChatMessage]) -> str | None:
    """The text that Inspect's hf provider will continue, if that is the provider."""
    api: Any = model.api
    if not hasattr(api, "hf_chat"):
        return None
    if api.use_chat_template is False and api.tokenizer.chat_template:
        warn_once(no_template(model.name, "Leave out -M use_chat_template=false."))
    return str(api.hf_chat(messages, []))
