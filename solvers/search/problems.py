"""What a solver is asked, and what it gives back. It never sees a gold answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from ...core.engine import Engine, Fork, Prefix
from ...core.errors import ConfigError
from ...core.generation import Completion, Request, Sampling

RECORD_VERSION = 1

_SHORTEST_ANSWER = 16
_LONGEST_ANSWER = 512


class SolverEngine(Engine, Protocol):
    """An engine that can also resume whole replies, and say how much room it has."""

    def write(self, forks: Sequence[Fork]) -> list[Prefix]:
        """Write each fork to its end, as a prefix that `append` can reopen."""
        ...

    def cache_room(self) -> int:
        """About how many more tokens' cache fits in memory now."""
        ...

    def holds(self, prefix: Prefix) -> bool:
        """Whether this prefix can go on without being read again."""
        ...

    def release(self, prefixes: Sequence[Prefix]) -> None:
        """Free these prefixes' caches. They can still be continued."""
        ...


@dataclass(frozen=True)
class Problem:
    request: Request
    cue: str = ""
    """Words that make the next ones the answer, if the task has such."""
    read: Callable[[str], str | None] | None = None
    """An answer's canonical form, or None if the text has none. Declining counts as an answer."""
    abstain_below: float | None = None
    """A threshold that was fitted for its task."""
    tokens: float | None = None
    """What a search spent on it, for a baseline to spend too."""


@dataclass(frozen=True)
class Reply:
    """A reply that has been brought to an answer."""

    completion: Completion
    forced: Mapping[str, Any] | None = None
    """Why text was forced onto it, that text, and where it starts."""
    fluency: float | None = None
    """The geometric mean of its tokens' probabilities, up to any forced text."""


@dataclass(frozen=True)
class Solution:
    completion: Completion
    spent: int | None
    """All tokens generated, those of discarded candidates included. None if not all are counted."""
    forced: Mapping[str, Any] | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    """JSON: the steps of a search, or the samples that were chosen from."""
    confidence: float | None = None
    """In its answer, from 0 to 1."""


def budget(engine: Engine, request: Request, prompt_tokens: int) -> int:
    """The most tokens that a reply may have."""
    window = engine.shape.window
    most = request.sampling.max_tokens
    return min(most, window - prompt_tokens) if window else most


def before_answer(total: int, answer_tokens: int | None) -> int:
    """How much of a budget may be used before the answer must start."""
    if answer_tokens is None:
        usual = min(max(total // 4, _SHORTEST_ANSWER), _LONGEST_ANSWER)
        return total - min(usual, total // 2)
    if answer_tokens >= total:
        raise ConfigError(
            f"answer_tokens={answer_tokens} leaves nothing of the {total} tokens that a reply may "
            "have. Lower it, or raise max_tokens."
        )
    return total - answer_tokens


def limited(sampling: Sampling, max_tokens: int) -> Sampling:
    return replace(sampling, max_tokens=max_tokens)
