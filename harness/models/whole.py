"""The methods that need only whole replies, on a server that cannot go on from part of one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NoReturn

from ...core.config import ModelConfig
from ...core.engine import NO_TAPS, Fork, Prefix, Shape, Step, Taps
from ...core.errors import ConfigError
from ...core.generation import Completion, Request
from .endpoint import EndpointClient


@dataclass(frozen=True, eq=False)
class _Whole(Prefix):
    @property
    def completion(self) -> Completion:
        """With what the server gave beside the text."""
        assert isinstance(self.state, Completion)
        return self.state


class WholeReplies:
    """A `SolverEngine` whose replies never reopen: none is forced, and a cut one stays cut."""

    shape = Shape(0, 0, 0, (), None)

    def __init__(self, config: ModelConfig, client: EndpointClient) -> None:
        self.config, self.delimiters = config, config.thinking.delimiters
        self.generate = client.generate

    def start(self, requests: Sequence[Request]) -> list[Prefix]:
        return [Prefix(request, "", 0, 0, False, False, None) for request in requests]

    def write(self, forks: Sequence[Fork]) -> list[Prefix]:
        """Each with all of its request's tokens, since none can be kept back for the answer."""
        requests = [replace(fork.prefix.request, seed=fork.seed) for fork in forks]
        return list(map(_ended, requests, self.generate(requests)))

    def finish(self, forks: Sequence[Fork]) -> list[Completion]:
        return [prefix.completion for prefix in self.write(forks)]

    def append(self, prefixes: Sequence[Prefix], texts: Sequence[str]) -> list[Prefix]:
        return list(prefixes)

    def extend(
        self, forks: Sequence[Fork], taps: Taps = NO_TAPS, max_tokens: int = 96
    ) -> list[Step]:
        return self._refuse() if forks else []

    def observe(self, texts: Sequence[str], taps: Taps, contexts: object = None) -> NoReturn:
        self._refuse()

    def cache_room(self) -> NoReturn:
        self._refuse()

    def holds(self, prefix: Prefix) -> bool:
        return False

    def release(self, prefixes: Sequence[Prefix]) -> None:
        """It keeps no cache."""

    def _refuse(self) -> NoReturn:
        raise ConfigError(f"'{self.config.id}' gives only whole replies.")


def _ended(request: Request, reply: Completion) -> Prefix:
    chosen = reply.logprobs["chosen"] if reply.logprobs else None
    # A server may count tokens of reasoning that it gives no probabilities for.
    tokens = reply.tokens or len(chosen or ())
    logprob = fmean(chosen) * tokens if chosen else None
    counts, opened = (tokens, reply.prompt_tokens), bool(reply.opened)
    ending = reply.stop_reason
    return _Whole(request, reply.text, *counts, opened, False, ending, reply, logprob)
