"""What every stage is, and the one way to run one so that it can be resumed."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Protocol

from ..core.records import Trace
from ..core.storage.store import digest
from ..core.tables import Table
from ..core.traces import trace_from_row, trace_to_row
from .run.progress import Progress
from .run.resuming import EVERYTHING, Batch, Journals, code_version, working_on
from .sources.files import Source, count_traces

Row = Mapping[str, Any]


class Tally(Protocol):
    """A running count, which keeps no more of a trace than its tables need."""

    def add(self, trace: Trace) -> None: ...

    def tables(self) -> list[Table]: ...


@dataclass(frozen=True)
class Stage:
    name: str
    """As progress shows it."""
    batch: int
    fingerprint: Callable[[], object]
    """JSON of all that decides a result, besides our code, the trace and its `context`."""
    work: Callable[[Sequence[Trace]], list[Trace]]
    """One trace for each, in order, which does not depend on the others in its batch."""
    tally: Callable[[], Tally]
    context: Callable[[Trace], object] = lambda _: None
    """JSON of what one trace's result rests on and it does not hold, such as other samples."""
    inputs: Sequence[Path] = ()
    """The files that it reads, which no output may replace."""

    @cached_property
    def decided_by(self) -> str:
        return digest(self.name, code_version(*EVERYTHING), self.fingerprint())

    def __call__(self, traces: Sequence[Trace]) -> list[Trace]:
        """The work alone, with nothing saved."""
        return self.work(traces)


@dataclass(frozen=True)
class Job:
    """A command's work, as the command line and Python share it.

    The caller takes the traces, adds each to the tally, puts them somewhere safe, and concludes.
    """

    traces: Iterable[Trace]
    tally: Tally
    inputs: Sequence[Path] = ()
    conclude: Callable[[], None] = lambda: None
    outputs: Sequence[Path | None] = ()
    """The files that `conclude` writes."""


def job_of(
    stage: Stage, files: Sequence[Source], read: Iterable[tuple[Trace, str]], journals: Journals
) -> Job:
    """A stage over the traces that are `read` from the files."""
    traces = run(stage, (trace for trace, _ in read), journals, partial(count_traces, files))
    return Job(traces, stage.tally(), stage.inputs)


def run(
    stage: Stage,
    traces: Iterable[Trace],
    journals: Journals,
    total: int | Callable[[], int | None] | None = None,
    quiet: bool = False,
) -> Iterator[Trace]:
    """Work a batch at a time, save each, and repeat none that an unfinished run had saved."""
    remaining = iter(traces)
    chunks = iter(lambda: list(islice(remaining, stage.batch)), [])
    if not (first := next(chunks, None)):
        return
    decided_by = stage.decided_by
    total = len(traces) if isinstance(traces, Sized) else total
    reused = 0
    with (
        journals.open(decided_by, trace_to_row(first[0])) as journal,
        Progress(stage.name, total, quiet) as shown,
    ):
        for chunk in chain([first], chunks):
            rows = list(map(trace_to_row, chunk))
            keys = list(map(partial(digest, decided_by), rows, map(stage.context, chunk)))
            found = journal.take(keys)
            missing = {index: chunk[index] for index, key in enumerate(keys) if key not in found}
            reused += len(chunk) - len(missing)
            done: dict[int, Trace] = {}
            if missing:
                journals.reused(reused, "traces")
                reused, batch = 0, Batch(journal, decided_by)
                with working_on(batch):
                    done = dict(zip(missing, stage.work(list(missing.values())), strict=True))
                sound = [i for i in done if not (batch.spoilt or _raised(chunk[i], done[i]))]
                changes = {keys[i]: _changes(rows[i], trace_to_row(done[i])) for i in sound}
                journal.save(changes, replacing=batch.keys if len(sound) == len(done) else ())
                journals.reused(batch.reused, "completions")
            shown.advance(len(missing), len(chunk) - len(missing))
            for index, key in enumerate(keys):
                yield done[index] if index in done else _changed(rows[index], found[key])
        journals.reused(reused, "traces")


def _raised(before: Trace, after: Trace) -> bool:
    found = after.detection
    return bool(found and found is not before.detection and found.raised)


def _changes(old: Row, new: Row) -> dict[str, list[Any]]:
    """Each new field in a list, which is empty if the old row has that value already."""
    return {name: [] if name in old and old[name] is own else [own] for name, own in new.items()}


def _changed(old: Row, changes: Row) -> Trace:
    return trace_from_row({name: new[0] if new else old[name] for name, new in changes.items()})
