"""Completions from an OpenAI-compatible server. See docs/servers.md."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import as_completed
from dataclasses import replace
from functools import cached_property, partial
from threading import Event
from typing import Any

from ...core.config import Endpoint, ModelConfig
from ...core.errors import ModelError
from ...core.generation import Completion, OnDone, Request, Sampling
from ...core.logprobs import with_top
from ..run.resuming import generate_in_stage
from . import dialects, refusals
from .dialects import Dialect
from .fields import Fields
from .replies import FILTERED, NO_ROOM, USED_UP, BadReplyError, read_choice
from .secrets import deciding_config, route_of
from .token_limit import Refusal, Room
from .transport import RequestError, Transport, submit
from .trial import Trial


class EndpointClient:
    """A `Generator` over HTTP. A request that keeps failing raises; it never becomes a reply."""

    def __init__(self, config: ModelConfig, endpoint: Endpoint) -> None:
        self._config, self._endpoint = config, endpoint
        self.transport = Transport(config.id, endpoint)
        self._asking = asyncio.Lock()
        self._fields = Fields(config, endpoint)
        self._listing: list[dict[str, Any]] | None = None
        self._room = Room(self.transport.warn)
        self._trial = Trial(config.thinking.delimiters)

    @cached_property
    def identity(self) -> dict[str, Any]:
        """JSON that changes whenever its replies would, as far as the server tells."""
        fields = self._endpoint.model_dump(mode="json", include={"omit", "extra_body"})
        if self._endpoint.logprobs is not None:
            fields["logprobs"] = self._endpoint.logprobs
        if self._endpoint.tokenizer:
            fields["tokenizer"] = self._endpoint.tokenizer
        served = {"endpoint": route_of(self._endpoint), "served": self.served()}
        return deciding_config(self._config) | fields | served

    @property
    def reasons(self) -> bool:
        """Any chat model behind a server may."""
        return self._config.chat is not False

    @property
    def dialect(self) -> Dialect:
        submit(self._listed()).result()
        return self._fields.dialect

    @property
    def window(self) -> int | None:
        return dialects.window_of(submit(self._listed()).result())

    @cached_property
    def alternatives(self) -> int | None:
        """How many come with each token's log-probability, if that does in a short trial."""
        submit(self._listed()).result()
        if self._fields.alternatives is None:
            return None
        turns = [{"role": "user", "content": "Say hello."}]
        [reply] = self._generate([Request(turns, Sampling(max_tokens=16))], None)
        return reply.logprobs and max(map(len, reply.logprobs["top"]))

    def served(self) -> str | None:
        """What the server says that the model's name stands for, if it says."""
        listed = submit(self._listed()).result()
        found = [[m.get(key) for key in ("id", "root", "parent", "max_model_len")] for m in listed]
        telling = [each for each in found if each != [self._config.id, None, None, None]]
        return self.transport.scrub.reply(repr(telling)) if telling else None

    async def _listed(self) -> list[dict[str, Any]]:
        async with self._asking:
            if self._listing is None:
                read = partial(dialects.listed_as, name=self._config.id)
                try:
                    self._listing = await self.transport.call("/models", None, read)
                except RequestError:
                    self._listing = []
                self._fields.dialect = dialects.dialect_of(self._listing)
        return self._listing

    def generate(
        self, requests: Sequence[Request], on_done: OnDone | None = None
    ) -> list[Completion]:
        return generate_in_stage(lambda: self.identity, self._generate, requests, on_done)

    async def complete(
        self, request: Request, on_done: Callable[[Completion], object]
    ) -> Completion:
        """One completion, for a caller with an event loop. Cancelling it hangs up."""

        async def complete() -> Completion:
            async with self.transport.slots:
                completion = await self._complete(request, Event())
                on_done(completion)
                return completion

        return await asyncio.wrap_future(submit(complete()))

    def _generate(self, requests: Sequence[Request], on_done: OnDone | None) -> list[Completion]:
        """After a failure no request starts, and those under way are still reported."""
        stop, failures = Event(), list[ModelError]()
        results: dict[int, Completion] = {}

        async def complete(request: Request) -> Completion | None:
            async with self.transport.slots:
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
        def ask(question: str) -> Awaitable[Completion]:
            return self._fitted(Request([{"role": "user", "content": question}]), stop)

        reply = await self._trial.settle(await self._fitted(request, stop), ask)
        if reply.failure:
            self.transport.warn(f"gave no reply to some prompts, since {reply.failure}.")
        return reply.stopped(request.sampling.stop, self._config.thinking.delimiters)

    async def _fitted(self, request: Request, stop: Event) -> Completion:
        window, asked = dialects.window_of(await self._listed()), request.sampling.max_tokens
        ask = partial(self._ask, request, stop)
        reply, limit = await self._room.fit(ask, min(asked, window or asked))
        if reply.failure:
            body = self._fields.of(request, self._question(request)[1], asked, {})
            return replace(reply, in_force=self._fields.in_force(request, body, False))
        # Some servers take any limit, and stop at the end of their window.
        limit = min(limit, window - reply.prompt_tokens) if window else limit
        room = {"max_tokens": limit} if limit < asked else {}
        return replace(reply, in_force=room | dict(reply.in_force))

    async def _ask(self, request: Request, stop: Event, limit: int) -> Completion | Refusal:
        route, question = self._question(request)
        refused: dict[str, str] = {}
        again = False
        while True:
            body = self._fields.of(request, question, limit, refused)
            try:
                read = partial(self._read, request, body)
                completion = await self.transport.call(route, body, read, stop, limit)
            except RequestError as error:
                words = refusals.words_of(error.said)
                if error.status == 500 and refusals.is_window(words):
                    return NO_ROOM
                if error.status in (400, 403, 422, 451) and refusals.is_filter(words):
                    return FILTERED
                optional = self._fields.asks_logprobs(body) and bool(error.status)
                if optional and refusals.is_of_logprobs(error.status, words):
                    refused["logprobs"] = words
                    continue
                if error.status not in refusals.STATUSES:
                    raise
                if refusals.is_cut_off(words):
                    return USED_UP
                if error.status == 413 or refusals.is_window(words):
                    return Refusal(words, error, window=True)
                blamed = self._fields.blamed(words, body, again)
                if again and not blamed and optional:
                    blamed = ["logprobs"]
                if again and not blamed:
                    return Refusal(words, error)
                refused, again = refused | dict.fromkeys(blamed, words), again or not blamed
                continue
            for name, words in self._fields.learn(refused):
                self.transport.warn(f"refuses '{name}', which is left out: {words:.200}")
            return completion

    def _question(self, request: Request) -> tuple[str, dict[str, Any]]:
        prompt, config = request.prompt, self._config
        if not isinstance(prompt, str) and config.chat is False:
            prompt = config.untemplated(prompt)
        if isinstance(prompt, str):
            return "/completions", {"model": config.id, "prompt": prompt + request.prefill}
        if request.prefill:
            raise self.transport.failure("a chat endpoint cannot continue from a prefill")
        return "/chat/completions", {"model": config.id, "messages": config.with_system(prompt)}

    def _read(self, request: Request, body: Mapping[str, Any], reply: Any) -> Completion | Refusal:
        if not reply.get("choices") and refusals.is_filter(str(reply)):
            return FILTERED
        if error := reply.get("error"):
            if refusals.is_filter(str(error)):
                return FILTERED
            if refusals.is_window(str(error)):
                return Refusal(str(error), self.transport.failure(str(error)), window=True)
            raise BadReplyError(f"its reply is an error: {error}")
        if reply.get("system_fingerprint") == "fp_ollama":
            self._fields.dialect = dialects.OLLAMA
        completion = read_choice(reply["choices"][0], reply.get("usage") or {})
        if completion.failure:
            return completion
        in_force = self._fields.in_force(request, body, bool(completion.reasoning))
        unused = [name for name in self._config.template_args if name in in_force]
        if unused and "messages" in body:
            self.transport.warn(f"is not given template_args, so {unused[0]} has no effect.")
        opened = self._fields.opened(request, body)
        if opened is None and self._config.template_args.get("enable_thinking") is False:
            opened = None if unused else False
        found, most = completion.logprobs, self._fields.alternatives
        self._fields.gave_logprobs |= bool(found)
        spelt = "".join(found["tokens"]) if found else ""
        if self.transport.scrub.reply(spelt) != spelt:
            found = None
        return replace(
            completion,
            logprobs=found if most is None else found and with_top(found, most),
            text=self.transport.scrub.reply(completion.text),
            reasoning=self.transport.scrub.reply(completion.reasoning),
            opened=False if completion.reasoning else opened,
            in_force=in_force,
        )
