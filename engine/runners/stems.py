"""Reading prompts so that what several of them start with is read once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from operator import itemgetter

from ..text import Tokens
from .runner import Runner, State

_SHORTEST_STEM = 16


@dataclass(eq=False)
class Stem:
    """A node in a tree of prompts. Its state lives as long as something points to the node."""

    parent: "Stem | None"
    tokens: Tokens
    state: State | None = None
    """None until it is first needed, and again if its memory has been taken."""

    @property
    def length(self) -> int:
        return sum(len(stem.tokens) for stem in self.path())

    def path(self) -> Iterator["Stem"]:
        """This node, and those above it."""
        stem: Stem | None = self
        while stem is not None:
            yield stem
            stem = stem.parent

    def unread(self) -> Iterator["Stem"]:
        """The nodes that must be read to give this one its state."""
        return takewhile(lambda stem: stem.state is None, self.path())

    def text(self) -> Tokens:
        return sum((stem.tokens for stem in reversed(list(self.path()))), ())


def plant(prompts: Iterable[Tokens]) -> dict[Tokens, Stem]:
    """The node at which each prompt ends."""
    ends = {}
    pending: list[tuple[list[Tokens], Stem | None, int]] = []
    if ordered := sorted(set(prompts)):
        pending.append((ordered, None, 0))
    while pending:
        group, parent, depth = pending.pop()
        first, last = group[0], group[-1]
        shared = next((i for i in range(depth, len(first)) if first[i] != last[i]), len(first))
        if shared == len(first) or shared - depth >= _SHORTEST_STEM:
            parent, depth = Stem(parent, first[depth:shared]), shared
            if shared == len(first):
                ends[first], group = parent, group[1:]
        for _, branch in groupby(group, itemgetter(shared)):
            pending.append((list(branch), parent, depth))
    return ends


def replant(ends: Iterable[Stem]) -> None:
    """Let texts that have lost their states be read as one tree, and so share a cache again."""
    lost = {stem for end in ends for stem in end.unread() if stem.parent is None}
    planted = plant(stem.tokens for stem in lost)
    for stem in lost:
        stem.parent, stem.tokens = planted[stem.tokens].parent, planted[stem.tokens].tokens


def grow(runner: Runner, ends: Sequence[Stem], head: bool = True) -> Iterator[list[Stem]]:
    """Give these nodes their states, from the root down. Yields the nodes of each pass."""
    unread: dict[Stem, None] = {}
    for end in ends:
        unread |= dict.fromkeys(end.unread())
    while ready := [stem for stem in unread if stem.parent not in unread]:
        ready.sort(key=lambda stem: len(stem.tokens))
        jobs = [(stem.parent.state if stem.parent else None, stem.tokens) for stem in ready]
        for stem, state in zip(ready, runner.read(jobs, head), strict=True):
            stem.state = state
            del unread[stem]
        yield ready


def states_of(runner: Runner, ends: Sequence[Stem]) -> list[State]:
    for _ in grow(runner, ends):
        pass
    return [stem.state for stem in ends if stem.state is not None]
