"""Sampling as the task means it, whichever provider is under test."""

import logging
from dataclasses import replace
from functools import cache
from typing import Any

from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelOutput, get_model
from inspect_ai.model._generate_config import active_generate_config
from inspect_ai.solver import Generate, Solver, TaskState

from ...core.config import Thinking
from ...core.generation import REASONING_TOKENS, Sampling
from ..advice import no_template
from ..models.backend import provenance, sampling_record
from ..options import TaskOptions
from .errors import plain_errors
from .foreign import adapt_hf, adapt_openai, hf_room, is_hf, within_room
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
            prepared |= provenance(api.model_config, sampling)
        else:
            adapt_openai(model)
            reasons = adapt_hf(model, options.tags) if is_hf(model) else True
            if reasons:
                defaults = replace(defaults, max_tokens=max(defaults.max_tokens, REASONING_TOKENS))
            sampling = to_sampling(own, defaults)
            prepared |= {"sampling": sampling_record(sampling), "reasons": reasons}
            prepared |= _of_hf(model, state.messages, sampling, options.tags)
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
            return await generate(state, **settings, stop_seqs=list(sampling.stop) or None)
        if is_hf(model) and sampling.temperature == 0:
            # The hf provider crashes on a temperature of 0.
            settings |= {"temperature": 1.0, "top_k": 1}
        if sampling.stop and not prepared["reasons"]:
            # Otherwise the provider would stop inside the reasoning. The scorer cuts the answer.
            settings["stop_seqs"] = list(sampling.stop)
        asked = list(state.messages)

        async def attempt(limit: int) -> ModelOutput:
            state.messages = list(asked)
            return (await generate(state, **settings, max_tokens=limit)).output

        state.output, room = await within_room(attempt, prepared.get("room", sampling.max_tokens))
        state.store.set(PREPARED, prepared | {"room": room})
        return state

    return solve


_SETTINGS = ("temperature", "top_p", "top_k", "max_tokens")


def task_config(sampling: Sampling) -> GenerateConfig:
    """What any solver gets, before a model is known. Ours then suits it to the model."""
    limit = max(sampling.max_tokens, REASONING_TOKENS)
    return GenerateConfig(temperature=sampling.temperature, top_p=sampling.top_p, max_tokens=limit)


def _own_settings(model: Model, config: GenerateConfig, task: Sampling) -> GenerateConfig:
    """The user's flags. They outrank the model's config, which outranks the task's defaults."""
    defaults = task_config(task)
    untouched = [
        name
        for name in _SETTINGS
        if getattr(model.config, name) is None and getattr(config, name) == getattr(defaults, name)
    ]
    return config.model_copy(update=dict.fromkeys(untouched))


def _of_hf(
    model: Model, messages: list[ChatMessage], sampling: Sampling, tags: Thinking
) -> dict[str, Any]:
    """What the prompt shows, if the provider is Inspect's hf."""
    api: Any = model.api
    if not is_hf(model):
        return {}
    if api.use_chat_template is False and api.tokenizer.chat_template:
        warn_once(no_template(model.name, "Leave out -M use_chat_template=false."))
    prompt = str(api.hf_chat(messages, []))
    return {
        "opened": bool(tags.opened) or tags.delimiters.opened_by(prompt),
        "room": min(sampling.max_tokens, hf_room(model, prompt) or sampling.max_tokens),
        "variant": {} if api.enable_thinking is None else {"enable_thinking": api.enable_thinking},
    }
