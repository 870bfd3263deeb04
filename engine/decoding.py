"""The decoding loop: finished rows leave the batch, and waiting rows refill it."""

from collections import deque
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from .rows import Row
from .runner import Cohort, Runner, State
from .sampling import log_probabilities, sample
from .stems import states_of
from .taps import Tapper

_Batch = list[tuple[Cohort, list[Row]]]


def decode(
    runner: Runner, tapper: Tapper, waiting: deque[Row], size: int, done: Callable[[Row], None]
) -> None:
    """Run every row to its end, at most `size` at a time."""
    batch: _Batch = []
    lengths: dict[Row, int] = {}
    logits: list[Tensor] = []
    while waiting or batch:
        free = size - len(lengths)
        # Each cohort costs its own attention calls, so rows join in waves.
        if waiting and free >= min(len(waiting), max(1, size // 4)):
            logits.append(_admit(runner, _wave(waiting, free), batch, lengths))
            tapper.take()
        scores = logits[0] if len(logits) == 1 else torch.cat(logits)
        batch = _advance(batch, scores, lengths, done)
        rows = [row for _, members in batch for row in members]
        logits = []
        if rows:
            logits = [runner.step([cohort for cohort, _ in batch], [r.tokens[-1] for r in rows])]
            if reading := tapper.take():
                for place, row in enumerate(rows):
                    row.readings.append((reading, place))


def _wave(waiting: deque[Row], free: int) -> list[Row]:
    """The next rows to join, without parting the samples of one prompt if that can be helped."""
    count = min(free, len(waiting))
    if count < len(waiting):
        parted = waiting[count].origin
        count = next((n for n in range(count, 0, -1) if waiting[n - 1].origin is not parted), count)
    return [waiting.popleft() for _ in range(count)]


def _admit(runner: Runner, rows: Sequence[Row], batch: _Batch, lengths: dict[Row, int]) -> Tensor:
    states = states_of(runner, [row.origin for row in rows if row.origin])
    logits = []
    for cohort, members in runner.open(states):
        batch.append((cohort, [rows[index] for index in members]))
        logits += [scores for index in members if (scores := states[index].logits) is not None]
    for row, state in zip(rows, states, strict=True):
        row.origin = None
        lengths[row] = state.length
    return torch.stack(logits)


def _advance(
    batch: _Batch, logits: Tensor, lengths: dict[Row, int], done: Callable[[Row], None]
) -> _Batch:
    """Offer each row a token, and give the batch of those that go on."""
    rows = [row for _, members in batch for row in members]
    tokens = sample(logits, [row.sampling for row in rows], [row.stream for row in rows])
    scored = any(row.resumable for row in rows)
    logprobs = log_probabilities(logits, tokens) if scored else [0.0] * len(rows)
    remaining: _Batch = []
    place = 0
    for cohort, members in batch:
        staying = []
        for slot, row in enumerate(members):
            if row.offer(tokens[place], logprobs[place]):
                staying.append(slot)
            else:
                length = lengths.pop(row) + len(row.tokens)
                if row.resumable:
                    row.state = State(cohort.snapshot(slot), length, logits[place].clone())
                done(row)
            place += 1
        if staying:
            if len(staying) < len(members):
                staying = _fill_gaps(staying)
                cohort.keep(staying)
            remaining.append((cohort, [members[slot] for slot in staying]))
    return remaining


def _fill_gaps(slots: list[int]) -> list[int]:
    """These slots in the order that moves the fewest: the last ones take the empty places."""
    present, spare = set(slots), list(slots)
    return [slot if slot in present else spare.pop() for slot in range(len(slots))]
