"""Inspect's own providers for servers, made to give room to reason and to keep the reasoning."""

import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from inspect_ai.model import ChatMessageUser, GenerateConfig, Model, ModelOutput

from ...core.config import Thinking
from ...core.content import read_message
from ...core.generation import Completion, Sampling
from ..models import dialects, refusals
from ..models.replies import USED_UP
from ..models.token_limit import Refusal, Room
from ..models.trial import Trial
from ..sources.inspect_outputs import is_refusal, noted, read_output
from .prepared import is_ours
from .provider import to_sampling


def adapt_served(model: Model, tags: Thinking) -> None:
    api: Any = model.api
    if "generate" not in vars(api):
        api.generate = _Served(api, str(model).partition("/")[0], tags).generate


class _Served:
    def __init__(self, api: Any, provider: str, tags: Thinking) -> None:
        self._api, self._theirs, self._tags = api, api.generate, tags
        self._room = Room(cache(self._warn))
        self._trial = Trial(tags.delimiters)
        self._dialect: dialects.Dialect | None = dialects.UNKNOWN
        if choices := getattr(api, "chat_choices_from_completion", None):  # OpenAI's protocol
            # These two start their server at the first request, so it cannot be asked before.
            self._dialect = dialects.VLLM if provider in ("vllm", "sglang") else None
            api.chat_choices_from_completion = lambda reply, tools: choices(_flat(reply), tools)

    def _warn(self, message: str) -> None:
        logging.getLogger("cotaudit").warning(f"{self._api.model_name} {message}")

    async def generate(self, config: GenerateConfig, **request: Any) -> Any:
        if not is_ours():
            return await self._theirs(config=config, **request)

        async def ask(question: str) -> Completion:
            if not hasattr(self._api, "client"):  # It is no server.
                return Completion("")
            short = GenerateConfig(max_tokens=Sampling().max_tokens)
            turns = [ChatMessageUser(content=question)]
            return (await self._fitted(short, {**request, "input": turns}))[2]

        output, call, reply = await self._fitted(config, request)
        output = noted(output, await self._trial.settle(reply, ask))
        return (output, call) if call else output

    async def _fitted(
        self, config: GenerateConfig, request: Mapping[str, Any]
    ) -> tuple[ModelOutput, Any, Completion]:
        """The output at the highest limit that the server takes, its call, and our reading."""
        sampling, dialect = to_sampling(config, Sampling(1.0, 1.0)), await self._known()
        # A server would stop inside the reasoning too. The scorer cuts the answer.
        changes: dict[str, Any] = {"stop_seqs": None}
        if added := dialects.added_fields(dialect, sampling):
            changes["extra_body"] = added | (config.extra_body or {})
        results: dict[int, tuple[ModelOutput, Any]] = {}

        async def ask(limit: int) -> Completion | Refusal:
            own = config.model_copy(update=changes | {"max_tokens": config.max_tokens and limit})
            try:
                result = await self._theirs(config=own, **request)
                output, call = result if isinstance(result, tuple) else (result, None)
                if isinstance(output, Exception):
                    raise output
            except Exception as error:
                if getattr(error, "status_code", None) not in refusals.STATUSES:
                    raise
                if not refusals.is_cut_off(str(error)):
                    return Refusal(str(error), error, refusals.is_window(str(error)))
                results[limit] = ModelOutput.from_content("", "", "max_tokens"), None
                return USED_UP
            results[limit] = output, call
            if is_refusal(output):
                return Refusal(output.completion, RuntimeError(output.completion), window=True)
            return read_output(output, self._tags.opened, limit)

        reply, limit = await self._room.fit(ask, sampling.max_tokens)
        output, call = results.get(limit) or (ModelOutput.from_content("", "", "max_tokens"), None)
        in_force = {"max_tokens": limit} if limit < sampling.max_tokens else {}
        if call and hasattr(self._api, "client"):
            sent = _settings(call.request)
            in_force |= dialects.in_force(dialect, sampling, sent, bool(reply.reasoning))
        return output, call, reply if reply.failure else replace(reply, in_force=in_force)

    async def _known(self) -> dialects.Dialect:
        if self._dialect is None:
            listed = []
            with suppress(Exception):
                client = self._api.client.with_options(max_retries=0, timeout=15)
                reply = await client.get("/models", cast_to=object)
                listed = dialects.listed_as(reply, self._api.service_model_name())
            self._dialect = dialects.dialect_of(listed)
        return self._dialect


def _flat(reply: Any) -> Any:
    """Inspect fails on content that is a list of typed parts."""
    for message in (choice.message for choice in reply.choices or ()):
        if isinstance(message.content, list):
            spoken, message.reasoning_content = read_message(dict(message))
            message.content = "".join(spoken)
    return reply


def _settings(request: Mapping[str, Any]) -> dict[str, Any]:
    """A request's fields, however its provider nests and spells them."""
    found: dict[str, Any] = {}
    for name, value in request.items():
        plain = re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()
        found |= _settings(value) if isinstance(value, dict) else {plain: value}
    return found
