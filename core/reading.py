"""One teacher-forced pass over a reply, reduced to a few numbers for each token and layer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from .engine import NO_TAPS, Activations, Taps
from .generation import Messages

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Span = tuple[int, int]
"""The start and end of a stretch of text, in characters."""

ENTROPY_LOGITS = 50


@dataclass(frozen=True)
class Script:
    """A reply to read as if the model had written it."""

    prompt: str | Messages
    """Raw text, or chat turns to put through the reading model's template."""
    reasoning: str
    answer: str
    marks: tuple[int, ...] = ()
    """Places in `text`. Activations are read at the last token that starts before each."""

    @property
    def text(self) -> str:
        """What every offset refers to. The reasoning tags are read too, but are no part of it."""
        return "\n\n".join(filter(None, (self.reasoning, self.answer)))


@dataclass(frozen=True)
class Wanted:
    """What to keep of a pass, beyond each token's log-probability, entropy and margin."""

    alternatives: int = 0
    attention: bool = False
    spectral: tuple[str, ...] = ()
    """The parts, among `reasoning`, `answer` and `both`, whose spectral score is needed."""
    taps: Taps = NO_TAPS


@dataclass(frozen=True, eq=False)
class Signals:
    """What a pass found. The tokens are those of a script's `text`: no prompt and no tag."""

    spans: NDArray[np.int64]
    """[tokens, 2]: where each token stands in the text."""
    tokens: Sequence[str]
    logprob: NDArray[np.float64]
    """[tokens]"""
    entropy: NDArray[np.float64]
    """[tokens]: of the softmax over the 50 highest logits, in nats."""
    margin: NDArray[np.float64]
    """[tokens]: the likeliest token's probability minus the next one's."""
    alternatives: Sequence[Sequence[tuple[str, float]]] = ()
    """For each token, the likeliest others in its place, with their log-probabilities."""
    attention: NDArray[np.float64] | None = None
    """[attention layers, tokens]: the log of the attention diagonal, summed over heads."""
    spectral: dict[str, NDArray[np.float64]] | None = None
    """For each wanted part that has tokens, [layers]: its score in each."""
    activations: Activations | None = None
    """With a leading axis over the script's marks."""
    attention_layers: tuple[int, ...] = ()
    """The layer of each row of `attention`, counted from 1."""
    missing: Mapping[str, str] = field(default_factory=dict)
    """Why a wanted `attention` or `spectral` is None, by that name."""
    top: NDArray[np.float64] | None = None
    """[tokens]: the log-probability of the likeliest token in each one's place."""


class Reader(Protocol):
    """Local weights that can read a reply, whichever model wrote it."""

    def read(self, scripts: Sequence[Script], wanted: Wanted) -> list[Signals | str]:
        """Each script's signals, or why it cannot be read. No result depends on the batch."""
        ...
