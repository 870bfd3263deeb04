"""What the decoding loop needs of a way to run the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from torch import Tensor

from ..text import Tokens


@dataclass(frozen=True, eq=False)
class State:
    """The model after reading some tokens. Forks share a state and never change it."""

    cache: Any
    """The runner's own."""
    length: int
    logits: Tensor | None
    """[vocabulary], for the next token. None where the head was skipped."""


class Text(Protocol):
    """A `State`, or tokens that have yet to be read."""

    @property
    def length(self) -> int: ...


Job = tuple[State | None, Tokens]
"""Tokens to read, after a state or from the start."""


class Cohort(Protocol):
    """Rows that joined the batch together."""

    def snapshot(self, row: int) -> Any:
        """One row's cache, for a `State` that outlives the cohort."""
        ...

    def keep(self, rows: Sequence[int]) -> None:
        """Keep these rows, in this order."""
        ...

    def compact(self) -> None:
        """Free the memory of the rows that have left."""
        ...


class Runner(Protocol):
    cached: bool
    """Whether a token is read only once."""
    shares: bool
    """Whether a state shares its parent's cache, and does not copy it."""

    def read(self, jobs: Sequence[Job], head: bool = True) -> list[State]:
        """Teacher-force each job. Without `head`, stop at the deepest tapped layer."""
        ...

    def open(self, states: Sequence[State]) -> list[tuple[Cohort, list[int]]]:
        """Cohorts that continue these states, each with the indices of its own."""
        ...

    def copied(self, starts: Sequence[Text]) -> int:
        """How many tokens' cache `open` would make for these."""
        ...

    def step(self, cohorts: Sequence[Any], tokens: Sequence[int]) -> Tensor:
        """Feed each row one token, and give the logits [rows, vocabulary]."""
        ...
