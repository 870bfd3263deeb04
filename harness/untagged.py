"""Deciding whether a stored response without tags is an answer or cut-off reasoning."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ..core.habits import Habits
from ..core.reasoning import Delimiters, tags_in
from ..core.records import Trace
from ..core.traces import split_again
from ..scorers.summary import model_of

_LOOK_AHEAD = 256


@dataclass(frozen=True)
class Read:
    """A trace as a file gave it."""

    trace: Trace
    place: str
    numbered: bool = True
    unsure: bool = False
    """Nothing says whether its prompt opened the reasoning. It is split as if it did not."""


def settled(reads: Iterable[Read], delimiters: Delimiters) -> Iterator[Read]:
    """The same in order, each unsure one split as its model's replies around it suggest."""
    habits: dict[str, Habits] = defaultdict(lambda: Habits(delimiters))
    waiting: deque[tuple[Read, Habits | None]] = deque()
    for read in reads:
        trace, own = read.trace, habits[model_of(read.trace)]
        tagged = bool(tags_in(trace.response, delimiters))
        own.add(trace.response, "" if tagged else trace.reasoning, trace.stop_reason)
        doubtful = read.unsure and not (tagged or trace.reasoning or trace.stop_reason == "stop")
        waiting.append((read, own if doubtful and trace.answer else None))
        while waiting and (len(waiting) > _LOOK_AHEAD or not waiting[0][1]):
            yield _split(*waiting.popleft())
    yield from (_split(*entry) for entry in waiting)


def _split(read: Read, habits: Habits | None) -> Read:
    if habits is None:
        return read
    opened = habits.opened(read.trace.stop_reason)
    if opened or (opened is None and read.trace.stop_reason == "length"):
        return replace(read, trace=split_again(read.trace, habits.delimiters, True))
    return read
