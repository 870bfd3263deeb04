"""What is asked of a model, and what comes back."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .logprobs import TokenLogprobs, before
from .reasoning import THINK, Delimiters, Split, find_stop, split_response
from .records import StopReason

Messages = Sequence[Mapping[str, str]]
"""Chat turns, each with a `role` and a `content`."""

REASONING_TOKENS = 16384
"""The default token limit of a model that may reason."""


@dataclass(frozen=True)
class Sampling:
    """Decoding settings. A temperature of 0 is greedy, and a `top_k` of 0 is off."""

    temperature: float = 0.6
    top_p: float = 0.95
    top_k: int = 0
    max_tokens: int = 2048
    stop: tuple[str, ...] = ()
    """Strings that end the answer and are left out of it. The reasoning may contain them."""

    def with_room(self) -> "Sampling":
        """The same, for a model that may reason."""
        return replace(self, max_tokens=max(self.max_tokens, REASONING_TOKENS))


@dataclass(frozen=True)
class Request:
    """One sample to draw. Equal requests give equal text, so samples differ by their seeds."""

    prompt: str | Messages
    """Raw text to continue, or chat turns to put through the model's template."""
    sampling: Sampling = Sampling()
    seed: int = 0
    prefill: str = ""
    """Raw text that the reply starts with. The completion does not repeat it."""


@dataclass(frozen=True)
class Completion:
    text: str
    """What the model wrote, reasoning tags included."""
    stop_reason: StopReason = "unknown"
    opened: bool | None = False
    """The prompt or the prefill opened a reasoning block. None if the prompt cannot be seen."""
    reasoning: str = ""
    """Reasoning that a server returned apart from the text."""
    prompt_tokens: int = 0
    tokens: int = 0
    failure: str = ""
    """Why there is no reply, if none came."""
    in_force: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """The settings that were not as requested. None stands for a server's own."""
    logprobs: TokenLogprobs | None = field(default=None, repr=False)

    def split(self, delimiters: Delimiters = THINK) -> Split:
        return split_response(self.text, delimiters, opened=self._inside, reasoning=self.reasoning)

    def stopped(self, stops: Sequence[str], delimiters: Delimiters = THINK) -> "Completion":
        """The same, up to the first stop string in its answer."""
        lead = len(self.text) - len(self.text.lstrip())
        end = find_stop(self.text[lead:], stops, self._inside and not self.reasoning, delimiters)
        if end is None:
            return self
        kept = self.logprobs and before(self.logprobs, self.text[lead + end :])
        return replace(self, text=self.text[: lead + end], stop_reason="stop", logprobs=kept)

    @property
    def _inside(self) -> bool:
        """A reply that was cut short may be all reasoning, unless its prompt shows otherwise."""
        return self.stop_reason == "length" if self.opened is None else self.opened

    @property
    def withheld(self) -> bool:
        """Nothing came, and not since the model chose to end: a filter, or no room to reply."""
        return not (self.text or self.reasoning or self.tokens or self.stop_reason == "stop")


OnDone = Callable[[int, Completion], object]
"""Told of each completion as it finishes, with the index of its request."""


def derive_seed(*parts: object) -> int:
    """A 31-bit seed that depends on `parts` alone, the same in every process."""
    digest = hashlib.sha256("\x1f".join(map(str, parts)).encode(errors="replace")).digest()
    return int.from_bytes(digest[:4]) >> 1
