"""The rows being decoded, and moving them a token on."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

import torch
from torch import Tensor

from ..runners.runner import Cohort, Runner, State
from ..taps import Tapper
from .reply import Row
from .sampling import log_probabilities, sample

_Cohorts = list[tuple[Cohort, list[Row]]]
Leave = Callable[[Row, Callable[[], State]], None]
"""Told of a row that has ended, with a way to copy its state while that is still there."""


class Batch:
    """Whatever fails here, each row's tokens and random stream still agree."""

    def __init__(self, runner: Runner, tapper: Tapper, leave: Leave) -> None:
        self._runner, self._tapper, self._leave = runner, tapper, leave
        self._cohorts: _Cohorts = []

    def join(self, rows: Sequence[Row], states: Sequence[State]) -> None:
        """Add rows that are all new, or that have all been in a batch before."""
        self._tapper.take()
        opened = self._runner.open(states)
        cohorts = [(cohort, [rows[index] for index in members]) for cohort, members in opened]
        if not rows[0].tokens:
            logits = [states[index].logits for _, members in opened for index in members]
            cohorts = self._advance(cohorts, torch.stack([x for x in logits if x is not None]))
        self._cohorts += cohorts

    def step(self) -> None:
        """Read each row's last token, and draw its next."""
        rows = [row for _, members in self._cohorts for row in members]
        logits = self._runner.step([c for c, _ in self._cohorts], [r.tokens[-1] for r in rows])
        if reading := self._tapper.take():
            for place, row in enumerate(rows):
                row.readings.append((reading, place))
        self._cohorts = self._advance(self._cohorts, logits)

    def remove(self, rows: Collection[Row]) -> None:
        """Drop these rows, and free the memory of all that have gone."""
        self._cohorts = _without(self._cohorts, rows)
        for cohort, _ in self._cohorts:
            cohort.compact()

    def clear(self) -> None:
        self._cohorts = []
        self._tapper.take()

    def _advance(self, cohorts: _Cohorts, logits: Tensor) -> _Cohorts:
        """Offer each row a token, and give those that go on."""
        seats = [(c, slot, row) for c, members in cohorts for slot, row in enumerate(members)]
        rows = [row for _, _, row in seats]
        marks = [row.stream.count for row in rows]
        try:
            tokens = sample(logits, [row.sampling for row in rows], [row.stream for row in rows])
            scored = any(row.resumable for row in rows)
            logprobs = log_probabilities(logits, tokens) if scored else [0.0] * len(rows)
        except (RuntimeError, MemoryError):
            for row, mark in zip(rows, marks, strict=True):
                row.stream.rewind(mark)
            raise
        ended = set()
        for place, (cohort, slot, row) in enumerate(seats):
            if not row.offer(tokens[place], logprobs[place]):
                ended.add(row)
                self._leave(row, partial(_state, cohort, slot, row.length, logits[place]))
        return _without(cohorts, ended) if ended else cohorts


def _state(cohort: Cohort, slot: int, length: int, logits: Tensor) -> State:
    return State(cohort.snapshot(slot), length, logits.clone())


def _without(cohorts: _Cohorts, rows: Collection[Row]) -> _Cohorts:
    remaining: _Cohorts = []
    for cohort, members in cohorts:
        if staying := [slot for slot, row in enumerate(members) if row not in rows]:
            if len(staying) < len(members):
                cohort.keep(staying)
            remaining.append((cohort, [members[slot] for slot in staying]))
    return remaining
