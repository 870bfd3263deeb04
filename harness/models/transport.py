"""HTTP to an OpenAI-compatible server: bounded, with a deadline, retried, and showing no key."""

import asyncio
import json
import logging
import os
import random
import time
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Future
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache, partial
from threading import Event, Lock, Thread
from typing import Any, TypeVar, cast

import openai
import tenacity

from ...core.config import Endpoint
from ...core.errors import ConfigError, ModelError
from .replies import BadReplyError
from .secrets import Scrubber, address_of

Result = TypeVar("Result")

_PASSING = (408, 409, 425, 429)
_BACKOFF = tenacity.wait_exponential(multiplier=0.5, max=30)
_LONGEST_WAIT, _LONG_WAIT = 3600.0, 10.0
_starting = Lock()


class RequestError(ModelError):
    """A request has failed."""

    status: int | None = None
    said = ""
    """The server's own words."""
    retry_after = 0.0
    answered = False
    """The server was reached, and replied."""


def patience(tokens: int) -> float:
    """Seconds to wait for a reply of this many tokens. A busy server writes a few a second."""
    return 600 + tokens / 2


def submit(work: Coroutine[Any, Any, Result]) -> Future[Result]:
    """Run `work` on the event loop that all clients share. Its thread never delays an exit."""
    with _starting:
        return asyncio.run_coroutine_threadsafe(work, _loop(os.getpid()))


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name="cotaudit-http", daemon=True).start()
    return loop


class Transport:
    def __init__(self, model: str, endpoint: Endpoint) -> None:
        address = address_of(endpoint)
        self.name = f"{model} at {address.public}"
        key = (endpoint.model_copy(update={"base_url": address.public}).api_key() or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise ConfigError(f"{endpoint.api_key_env} holds characters that no key can have.")
        self.scrub = Scrubber(key, *address.secrets)
        self.slots = asyncio.Semaphore(endpoint.concurrency)
        """Held by each request from its first try to its last."""
        self.root = address.url.rstrip("/").removesuffix("/v1")
        """Where the routes beyond OpenAI's are."""
        self._endpoint = endpoint
        self._said: set[str] = set()
        # Without a key of its own, the library would send OPENAI_API_KEY to any server.
        self._client = openai.AsyncOpenAI(
            base_url=address.url,
            api_key=key or "none",
            default_query=address.query,
            default_headers={"Authorization": address.login} if address.login else None,
            timeout=openai.Timeout(None, connect=min(endpoint.timeout or 30, 30)),
            max_retries=0,
        )

    async def call(
        self,
        route: str,
        body: Mapping[str, Any] | None,
        read: Callable[[Any], Result],
        stop: Event | None = None,
        tokens: int = 0,
    ) -> Result:
        """Post `body` and `read` the reply. Once `stop` is set, a failure is final.

        Without a body it is a GET, which is given little time. `tokens` is the reply's limit.
        """
        limit, retries = self._endpoint.timeout or patience(tokens), self._endpoint.retries
        if body is None:
            limit, retries = min(limit, 15), min(retries, 2)
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(_may_pass),
            stop=tenacity.stop_after_attempt(retries + 1),
            wait=_pause,
            before_sleep=self._announce,
            sleep=partial(self._sleep, stop or Event()),
            reraise=True,
        )
        return await retrying(self._try, route, body, read, limit)

    def failure(self, problem: str) -> RequestError:
        return RequestError(f"{self.name} failed: {problem[:500]}")

    def warn(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            logging.getLogger("cotaudit").warning(f"{self.name} {message}")

    async def _try(
        self,
        route: str,
        body: Mapping[str, Any] | None,
        read: Callable[[Any], Result],
        limit: float,
    ) -> Result:
        status, retry_after, answered = None, 0.0, True
        try:
            # The library's own limit is on each read, which a dripping body never reaches.
            async with asyncio.timeout(limit):
                return read(await self._send(route, body))
        except openai.APIStatusError as error:
            status, said = error.status_code, error.response.text
            retry_after = _retry_after(error.response.headers)
        except TimeoutError:
            said, answered = f"no whole reply within endpoint.timeout, {limit:g} s", False
        except openai.APIError as error:
            said, answered = f"{error} {error.__cause__ or ''}", False
        except BadReplyError as error:
            said = str(error)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            said = f"its reply is not a completion ({type(error).__name__}: {error})"
        said = " ".join(self.scrub.message(said).split())
        failure = self.failure(f"status {status}, {said}" if status else said)
        failure.status, failure.said, failure.retry_after = status, said, retry_after
        failure.answered = answered
        raise failure

    async def _send(self, route: str, body: Mapping[str, Any] | None) -> Any:
        if body is None:
            return json.loads(await self._client.get(route, cast_to=bytes))
        # Half a surrogate pair, as a file may hold, cannot be sent as UTF-8.
        sound = json.loads(json.dumps(body, ensure_ascii=False).encode(errors="replace"))
        # llama.cpp drops a connection after a stream, without saying that it will.
        headers = {"Connection": "close"} if body.get("stream") else {}
        reply = await self._client.post(
            route, body=sound, cast_to=bytes, options={"headers": headers}
        )
        if not (body.get("stream") and reply.startswith((b"data:", b":"))):
            return json.loads(reply)
        events = (line[5:] for line in reply.splitlines() if line.startswith(b"data:"))
        return [json.loads(event) for event in events if event.strip() != b"[DONE]"]

    def _announce(self, state: tenacity.RetryCallState) -> None:
        if state.upcoming_sleep > _LONG_WAIT and (status := _last(state).status):
            self.warn(f"answers with status {status}. Waiting to try again.")

    async def _sleep(self, stop: Event, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0 and not stop.is_set():
            await asyncio.sleep(min(left, 0.25))
        if stop.is_set():
            raise self.failure("the run has stopped")


def _may_pass(error: BaseException) -> bool:
    if not isinstance(error, RequestError) or error.retry_after > _LONGEST_WAIT:
        return False
    return not error.status or error.status in _PASSING or 500 <= error.status != 501


def _pause(state: tenacity.RetryCallState) -> float:
    # Not tenacity's jitter, which would draw from the generator that a run has seeded.
    return max(_BACKOFF(state) * random.SystemRandom().uniform(0.75, 1), _last(state).retry_after)


def _last(state: tenacity.RetryCallState) -> RequestError:
    return cast(RequestError, state.outcome and state.outcome.exception())


def _retry_after(headers: Mapping[str, str]) -> float:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError, OverflowError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return 0.0
