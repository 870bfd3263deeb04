"""What the other layers may ask of a model's weights."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from .config import ModelConfig
from .generation import Completion, OnDone, Request, Sampling
from .reasoning import Delimiters
from .records import StopReason

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Generator(Protocol):
    """Anything that writes completions: local weights or a server."""

    def generate(
        self, requests: Sequence[Request], on_done: OnDone | None = None
    ) -> list[Completion]:
        """One completion for each request, in order."""
        ...


@dataclass(frozen=True)
class Shape:
    """The sizes of a model. Its layers are numbered from 1 to `layers`."""

    layers: int
    hidden: int
    heads: int
    attention_layers: tuple[int, ...]
    """The layers whose heads can be read. A hybrid model has others too."""
    window: int | None
    """The most tokens that a text may have, if there is a limit."""


@dataclass(frozen=True)
class Taps:
    """The layers at which to read activations, numbered from 1."""

    residual: tuple[int, ...] = ()
    """The residual stream as it leaves these layers, before any final norm."""
    heads: tuple[int, ...] = ()
    """Each attention head's output in these layers, before the output projection."""


NO_TAPS = Taps()


@dataclass(frozen=True, eq=False)
class Activations:
    """Activations by layer. `observe` gives them a leading axis over its texts."""

    residual: Mapping[int, NDArray[np.float32]] = field(default_factory=dict)
    """Each [hidden], or [texts, hidden]."""
    heads: Mapping[int, NDArray[np.float32]] = field(default_factory=dict)
    """Each [heads, head size], or [texts, heads, head size]."""

    def of_text(self, index: int) -> Activations:
        return Activations(
            {layer: values[index] for layer, values in self.residual.items()},
            {layer: values[index] for layer, values in self.heads.items()},
        )


@dataclass(frozen=True, eq=False)
class Prefix:
    """A reply in the making. It never changes, and its cache is freed when it is dropped."""

    request: Request
    text: str
    """All that follows the request's prompt and prefill, forced text included."""
    tokens: int
    prompt_tokens: int
    opened: bool
    """`text` starts inside a reasoning block."""
    thinking: bool
    """`text` ends inside a reasoning block."""
    stop_reason: StopReason | None
    """Why the reply ended, or None while it can go on."""
    state: object = field(default=None, repr=False)
    """The engine's own."""
    logprob: float | None = None
    """The summed log-probability of the tokens that were drawn, not forced. None if unknown."""

    @property
    def ended(self) -> bool:
        return self.stop_reason is not None

    @property
    def completion(self) -> Completion:
        return Completion(
            self.text,
            self.stop_reason or "unknown",
            self.opened,
            prompt_tokens=self.prompt_tokens,
            tokens=self.tokens,
        )


@dataclass(frozen=True)
class Fork:
    """One continuation to draw from a prefix."""

    prefix: Prefix
    seed: int = 0
    sampling: Sampling | None = None
    """Replaces the request's settings. Its `max_tokens` also counts the prefix's tokens."""


@dataclass(frozen=True, eq=False)
class Step:
    """One statement added to a prefix."""

    prefix: Prefix
    """The prefix with the statement added."""
    text: str
    """What was added, with the space or markup before the statement."""
    tokens: int
    """The tokens drawn and kept, an end-of-text token included."""
    logprob: float
    """Their summed log-probability under the model, at temperature 1 and untruncated."""
    activations: Activations | None = None
    """At the statement's last token. None if none were asked for or no statement was written."""


class Engine(Generator, Protocol):
    """Local weights, which can fork a reply and show their activations.

    Every method takes a batch, and gives results in its order that do not depend on its mix.
    """

    @property
    def config(self) -> ModelConfig: ...

    @property
    def delimiters(self) -> Delimiters: ...

    @property
    def shape(self) -> Shape: ...

    def start(self, requests: Sequence[Request]) -> list[Prefix]:
        """Read each request's prompt and prefill, and give its empty reply."""
        ...

    def extend(
        self, forks: Sequence[Fork], taps: Taps = NO_TAPS, max_tokens: int = 96
    ) -> list[Step]:
        """Add one statement of at most `max_tokens` to each fork. An ended one gains nothing."""
        ...

    def append(self, prefixes: Sequence[Prefix], texts: Sequence[str]) -> list[Prefix]:
        """Force a text onto each prefix. This reopens an ended one, if the window has room."""
        ...

    def finish(self, forks: Sequence[Fork]) -> list[Completion]:
        """Write each fork to its end. A completion holds the whole reply, prefix included."""
        ...

    def observe(
        self,
        texts: Sequence[str],
        taps: Taps,
        contexts: Sequence[Request | None] | None = None,
    ) -> Activations:
        """Activations at the last token of each text: bare, or after its context's prefill."""
        ...
