"""Deciding whether a stored response without tags is an answer or cut-off reasoning."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from ...core.generation import Completion
from ...core.habits import Habits
from ...core.reasoning import Delimiters
from ...core.records import Trace
from ...core.traces import split_again
from ...scorers.stats.summary import model_of

_LOOK_AHEAD = 256
_MIXED = (
    "some responses have only a closing tag, and others no tag and no stop reason. The latter are "
    "read as {}. If that is wrong, {}."
)
_GUESSES = {
    True: _MIXED.format("cut-off reasoning", "give their rows the finish_reason 'stop'"),
    False: _MIXED.format("answers", "since the prompt opened the reasoning, pass --opened"),
}


@dataclass(frozen=True)
class Read:
    """A trace as a file gave it."""

    trace: Trace
    place: str
    numbered: bool = True
    unsure: bool = False
    """Nothing says whether its prompt opened the reasoning. It is split as if it did not."""
    given: bool = False
    """A program gave it as a `Trace`."""

    @property
    def stored(self) -> bool:
        """It was split before this reading, and perhaps with other tags."""
        return self.given or bool(self.trace.provenance.model_fields_set - {"system"})


def settled(
    reads: Iterable[Read], delimiters: Delimiters, warn: Callable[[str], None]
) -> Iterator[Read]:
    """The same in order, each unsure one split as its model's replies around it suggest."""

    def split(read: Read, own: Habits | None) -> Read:
        if own is None:
            return read
        trace = read.trace
        # A run's own trace may have come from a prompt that it saw, so only signs overrule it.
        unopposed = not trace.provenance.framework or own.start_inside
        opened = unopposed and own.opened(trace.stop_reason)
        if own.unopened and trace.stop_reason == "unknown":
            warn(_GUESSES[opened])
        return replace(read, trace=split_again(trace, delimiters, True)) if opened else read

    habits: dict[str, Habits] = defaultdict(lambda: Habits(delimiters))
    waiting: deque[tuple[Read, Habits | None]] = deque()
    for read in reads:
        trace, own = read.trace, habits[model_of(read.trace)]
        # Reasoning that is not in the response came apart from it.
        apart = "" if trace.reasoning[:80] in trace.response else trace.reasoning
        own.add(reply := Completion(trace.response, trace.stop_reason, None, apart))
        waiting.append(
            (read, own if read.unsure and trace.answer and own.in_doubt(reply) else None)
        )
        while waiting and (len(waiting) > _LOOK_AHEAD or not waiting[0][1]):
            yield split(*waiting.popleft())
    yield from (split(*entry) for entry in waiting)
