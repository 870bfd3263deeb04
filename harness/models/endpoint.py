"""Completions from an OpenAI-compatible server."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from typing import Any

import openai

from ...core.config import Endpoint, ModelConfig
from ...core.errors import ModelError
from ...core.generation import Completion, OnDone, Request
from ...core.traces import stop_reason


class EndpointClient:
    """A `Generator` over HTTP. A request that keeps failing raises; it never becomes a reply."""

    def __init__(self, config: ModelConfig, endpoint: Endpoint) -> None:
        self._config = config
        self._endpoint = endpoint
        self._key = endpoint.api_key()
        # Without a key of its own, the library would send OPENAI_API_KEY to any server.
        self._client = openai.OpenAI(
            base_url=endpoint.base_url,
            api_key=self._key or "none",
            timeout=endpoint.timeout,
            max_retries=endpoint.retries,
        )

    def generate(
        self, requests: Sequence[Request], on_done: OnDone | None = None
    ) -> list[Completion]:
        pool = ThreadPoolExecutor(self._endpoint.concurrency)
        try:
            futures = {pool.submit(self._complete, r): i for i, r in enumerate(requests)}
            for future in as_completed(futures):
                completion = future.result()
                if on_done:
                    on_done(futures[future], completion)
            return [future.result() for future in futures]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _complete(self, request: Request) -> Completion:
        for attempt in range(self._endpoint.retries + 1):
            time.sleep(min(8.0, 0.25 * (2**attempt - 1)))
            try:
                return self._read(self._post(request), request)
            except openai.APIStatusError as error:  # the library has already retried what it should
                # Its own message leaves out any cause that is not in OpenAI's layout.
                raise self._failure(f"status {error.status_code}, {error.body}") from None
            except openai.APIError as error:
                raise self._failure(str(error)) from None
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                problem = f"its reply is not a completion ({error!r})"
        raise self._failure(problem)

    def _post(self, request: Request) -> Any:
        sampling = request.sampling
        body: dict[str, Any] = {
            "model": self._config.id,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "max_tokens": sampling.max_tokens,
            "seed": request.seed,
        }
        if sampling.top_k:
            body["top_k"] = sampling.top_k
        prompt = request.prompt
        if not isinstance(prompt, str) and self._config.chat is False:
            prompt = "\n\n".join(turn["content"] for turn in prompt)
        if isinstance(prompt, str):
            route = "/completions"
            body["prompt"] = prompt + request.prefill
            if sampling.stop and not self._opened(request):
                body["stop"] = list(sampling.stop[:4])
        elif request.prefill:
            raise self._failure("a chat endpoint cannot continue from a prefill")
        else:
            # No stop strings: a server would apply them inside the reasoning too.
            route = "/chat/completions"
            body["messages"] = [dict(turn) for turn in prompt]
            if self._config.template_args:
                body["chat_template_kwargs"] = self._config.template_args
        return self._client.post(route, body=body, cast_to=object)

    def _opened(self, request: Request) -> bool:
        thinking = self._config.thinking
        if isinstance(request.prompt, str):
            return thinking.delimiters.opened_by(request.prompt + request.prefill)
        return thinking.opened

    def _read(self, reply: Any, request: Request) -> Completion:
        choice = reply["choices"][0]
        message = choice["message"] if "message" in choice else {"content": choice["text"]}
        text = message.get("content") or ""
        reasoning = message.get("reasoning_content") or message.get("reasoning") or ""
        if not isinstance(text, str) or not isinstance(reasoning, str):
            raise TypeError("the content is not text")
        usage = reply.get("usage") or {}
        completion = Completion(
            text,
            stop_reason(choice.get("finish_reason")),
            self._opened(request) and not reasoning,
            reasoning,
            usage.get("prompt_tokens") or 0,
            usage.get("completion_tokens") or 0,
        )
        return self._stop_answer(completion, request.sampling.stop)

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

    def _failure(self, problem: str) -> ModelError:
        if self._key:
            problem = problem.replace(self._key, "[key]")
        return ModelError(f"{self._config.id} at {self._endpoint.base_url} failed: {problem[:500]}")
