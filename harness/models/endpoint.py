"""Completions from an OpenAI-compatible server. docs/scale.md lists what is assumed of it."""

import asyncio
import json
import re
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from dataclasses import replace
from functools import cached_property, partial
from threading import Event
from typing import Any

from ...core.config import Endpoint, ModelConfig
from ...core.errors import ModelError
from ...core.generation import Completion, OnDone, Request
from ...core.traces import stop_reason
from ..resuming import generate_in_stage
from .identity import model_identity
from .transport import BadReplyError, RequestError, Transport, submit

_OVERFLOW = re.compile(
    r"context[ _](length|window|size|limit)|max_model_len|maximum model length"
    r"|max_(new_|completion_)?tokens.{0,40}(too large|must be <=)|(prompt|input) is too long",
    re.IGNORECASE,
)
_WINDOW = re.compile(r"context length (?:is|of) (\d+)")
_BROKEN_OFF = re.compile(r"abort|error|cancel|timeout|insufficient", re.IGNORECASE)
_FILTERED = re.compile(r"content_filter|content_policy|safety", re.IGNORECASE)


class EndpointClient:
    """A `Generator` over HTTP. A request that keeps failing raises; it never becomes a reply."""

    def __init__(self, config: ModelConfig, endpoint: Endpoint) -> None:
        self._config = config
        self._transport = Transport(config.id, endpoint)
        self._limit_name = "max_tokens"
        self._asking = asyncio.Lock()
        self._has_generation_config: bool | None = None
        self._refuses_top_k = False

    @cached_property
    def identity(self) -> dict[str, Any]:
        return model_identity(self._config)

    def served(self) -> str | None:
        """What the server says that the model's name stands for, if it says."""
        listed = submit(self._listed()).result()
        found = [[m.get(key) for key in ("id", "root", "parent", "max_model_len")] for m in listed]
        telling = [each for each in found if each != [self._config.id, None, None, None]]
        return self._transport.scrub.reply(repr(telling)) if telling else None

    async def _listed(self) -> list[dict[str, Any]]:
        def read(reply: Any) -> list[dict[str, Any]]:
            listed = reply.get("data") if isinstance(reply, dict) else None
            models = [m for m in listed if isinstance(m, dict)] if isinstance(listed, list) else []
            own = [m for m in models if m.get("id") == self._config.id]
            # A server of one model may answer to any name.
            return own or (models if len(models) == 1 else [])

        try:
            return await self._transport.call("/models", None, read)
        except RequestError:
            return []

    async def _wants_generation_config(self) -> bool:
        """`transformers serve` ignores the temperature, unless this field turns sampling on.

        It is told by how it lists a model: as owned by the first part of its id, if any.
        """
        async with self._asking:
            if self._has_generation_config is None:
                self._has_generation_config = any(
                    model.get("owned_by") in ("", "local", str(model.get("id")).partition("/")[0])
                    for model in await self._listed()
                )
        return self._has_generation_config

    def generate(
        self, requests: Sequence[Request], on_done: OnDone | None = None
    ) -> list[Completion]:
        return generate_in_stage(lambda: self.identity, self._generate, requests, on_done)

    async def complete(
        self, request: Request, on_done: Callable[[Completion], object]
    ) -> Completion:
        """One completion, for a caller with an event loop. Cancelling it hangs up."""

        async def complete() -> Completion:
            async with self._transport.slots:
                completion = await self._complete(request, Event())
                on_done(completion)
                return completion

        return await asyncio.wrap_future(submit(complete()))

    def _generate(self, requests: Sequence[Request], on_done: OnDone | None) -> list[Completion]:
        """After a failure no request starts, and those under way are still reported."""
        stop, failures = Event(), list[ModelError]()
        results: dict[int, Completion] = {}

        async def complete(request: Request) -> Completion | None:
            async with self._transport.slots:
                try:
                    return None if stop.is_set() else await self._complete(request, stop)
                except ModelError as error:
                    failures.append(error)
                    stop.set()
                    return None

        futures = {}
        try:
            for index, request in enumerate(requests):
                futures[submit(complete(request))] = index
            for future in as_completed(futures):
                if completion := future.result():
                    results[futures[future]] = completion
                    if on_done:
                        on_done(futures[future], completion)
        finally:
            stop.set()
            for future in futures:
                future.cancel()
        if failures:
            raise ModelError(str(failures[0]))
        return [results[index] for index in range(len(requests))]

    async def _complete(self, request: Request, stop: Event) -> Completion:
        """If the server refuses `max_tokens` as more than its window leaves, find what is left."""
        ask = partial(self._ask, request, stop)
        taken, refused = 1, request.sampling.max_tokens
        if isinstance(refusal := await ask(refused), Completion):
            return refusal
        # A refusal may give only a lower bound of the prompt's length. One token's usage is exact.
        if isinstance(best := await ask(taken), str):
            self._transport.warn("has no room for some prompts. Their replies count as cut off.")
            return Completion("", "length")
        self._transport.warn("has less room than max_tokens. Replies may use what room there is.")
        window = _WINDOW.search(refusal)
        room = int(window[1]) - best.prompt_tokens if window and best.prompt_tokens else 0
        # Not every server says that it cut a reply, so the one token is never taken for all of it.
        while (taken == 1 or best.stop_reason != "stop") and refused - taken > max(1, taken // 50):
            likely = [limit for limit in (room, room - 1) if taken < limit < refused]
            limit = likely[0] if likely else (taken + refused) // 2
            if isinstance(reply := await ask(limit), str):
                refused = limit
            elif likely:
                return reply
            else:
                best, taken = reply, limit
        return best

    async def _ask(self, request: Request, stop: Event, limit: int) -> Completion | str:
        """The completion, or the words in which the server says that it cannot fit."""
        route, body = self._body(request)
        name = self._limit_name if "messages" in body else "max_tokens"
        if (body["temperature"] or "top_k" in body) and await self._wants_generation_config():
            own = {"do_sample": body["temperature"] > 0, "top_k": body.get("top_k", 0)}
            body["generation_config"] = json.dumps(own)
            # A gateway may list its models in the same way, and know only the plain field.
            if self._refuses_top_k:
                body.pop("top_k", None)
        read = partial(self._read, request)
        try:
            return await self._transport.call(route, body | {name: limit}, read, stop)
        except RequestError as error:
            if error.status not in (400, 413, 422):
                raise
            if "generation_config" in body and "generation_config" in error.said:
                self._has_generation_config = False
                return await self._ask(request, stop, limit)
            if {"generation_config", "top_k"} <= body.keys() and "top_k" in error.said:
                self._refuses_top_k = True
                return await self._ask(request, stop, limit)
            if _OVERFLOW.search(error.said):
                return error.said
            if _FILTERED.search(error.said):
                return self._filtered()
            if name == "max_tokens" and "messages" in body and "max_completion_t" in error.said:
                self._limit_name = "max_completion_tokens"
                return await self._ask(request, stop, limit)
            raise

    def _body(self, request: Request) -> tuple[str, dict[str, Any]]:
        sampling = request.sampling
        body: dict[str, Any] = {
            "model": self._config.id,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "seed": request.seed,
        }
        if sampling.top_k:
            body["top_k"] = sampling.top_k
        prompt = request.prompt
        if not isinstance(prompt, str) and self._config.chat is False:
            prompt = "\n\n".join(turn["content"] for turn in prompt)
        if isinstance(prompt, str):
            body["prompt"] = prompt + request.prefill
            if sampling.stop and not self._opened(request):
                body["stop"] = list(sampling.stop[:4])
            return "/completions", body
        if request.prefill:
            raise self._transport.failure("a chat endpoint cannot continue from a prefill")
        # No stop strings: a server would apply them inside the reasoning too.
        body["messages"] = [dict(turn) for turn in prompt]
        if self._config.template_args:
            body["chat_template_kwargs"] = self._config.template_args
        return "/chat/completions", body

    def _opened(self, request: Request) -> bool:
        thinking = self._config.thinking
        if isinstance(request.prompt, str):
            return thinking.delimiters.opened_by(request.prompt + request.prefill)
        return thinking.opened

    def _read(self, request: Request, reply: Any) -> Completion:
        if error := reply.get("error"):
            raise BadReplyError(f"its reply is an error: {error}")
        choice = reply["choices"][0]
        ending = str(choice.get("finish_reason") or "")
        if _BROKEN_OFF.search(ending):
            raise BadReplyError(f"its reply ended with finish_reason '{ending}'")
        if _FILTERED.search(ending):
            return self._filtered()
        message = choice["message"] if "message" in choice else {"content": choice["text"]}
        text = _text(message.get("content") or message.get("refusal"))
        reasoning = _text(message.get("reasoning_content") or message.get("reasoning"))
        if not (text or reasoning or ending):
            raise BadReplyError("its reply has neither text nor a finish_reason")
        usage = reply.get("usage") or {}
        completion = Completion(
            self._transport.scrub.reply(text),
            "length" if ending == "repetition" else stop_reason(ending),
            self._opened(request) and not reasoning,
            self._transport.scrub.reply(reasoning),
            int(usage.get("prompt_tokens") or 0),
            int(usage.get("completion_tokens") or 0),
        )
        return self._stop_answer(completion, request.sampling.stop)

    def _filtered(self) -> Completion:
        """What a filter lets through is not the model's answer."""
        self._transport.warn("withheld some replies (content_filter). They are empty: unscored.")
        return Completion("")

    def _stop_answer(self, completion: Completion, stops: Sequence[str]) -> Completion:
        text, tags = completion.text, self._config.thinking
        closed = text.rfind(tags.close)
        if text.rfind(tags.open) > closed or (completion.opened and closed < 0):
            return completion
        start = closed + len(tags.close) if closed >= 0 else 0
        start = len(text) - len(text[start:].lstrip())
        ends = [end for stop in stops if stop and (end := text.find(stop, start)) >= 0]
        return (
            replace(completion, text=text[: min(ends)], stop_reason="stop") if ends else completion
        )


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content)
    if not isinstance(content, str | None):
        raise TypeError("the content is not text")
    return content or ""
