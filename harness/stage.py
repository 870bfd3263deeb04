"""Running a stage over a stream of traces, so that it can be resumed."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..core.errors import CotauditError
from ..core.records import Trace
from ..core.storage.store import digest
from ..core.traces import trace_from_row, trace_to_row
from .run.progress import Progress
from .run.resuming import EVERYTHING, Batch, code_version, open_journal, working_on

Work = Callable[[Sequence[Trace]], Sequence[Trace]]
"""Gives one trace for each, in order, which depends on that trace and on the settings alone."""


def run_stage(
    traces: Iterable[Trace],
    work: Work,
    label: str,
    settings: Mapping[str, Any],
    batch: int,
    total: int | Callable[[], int | None] | None = None,
) -> Iterator[Trace]:
    """Apply `work` a batch at a time. `settings` is JSON that holds all else that decides it.

    Results are saved until the output that is open has been written. `total` gives the time left.
    """
    remaining = iter(traces)
    chunks = iter(lambda: list(islice(remaining, batch)), [])
    if not (first := next(chunks, None)):
        return
    decided_by = digest(label, code_version(*EVERYTHING), settings)
    total = len(traces) if isinstance(traces, Sized) else total
    reused = 0
    with (
        open_journal(decided_by, trace_to_row(first[0])) as (journal, tell),
        Progress(label, total) as shown,
    ):
        for chunk in chain([first], chunks):
            keys = [digest(decided_by, trace_to_row(trace)) for trace in chunk]
            found = journal.take(keys)
            missing = [index for index, key in enumerate(keys) if key not in found]
            reused += len(chunk) - len(missing)
            if missing and reused:
                tell(f"{reused} traces")
                reused = 0
            state = Batch(journal, decided_by)
            done = _worked(work, {i: chunk[i] for i in missing}, keys, state) if missing else {}
            if state.reused:
                tell(f"{state.reused} completions")
            shown.advance(len(missing), len(chunk) - len(missing))
            for index, trace in enumerate(chunk):
                yield done[index] if index in done else _changed(trace, found[keys[index]])
        if reused:
            tell(f"{reused} traces")


def count_traces(files: Sequence[Path]) -> int | None:
    """How many traces these files hold, for the time left. None if that cannot be told."""
    from .sources.files import read_traces

    total = 0
    try:
        for path in files:
            if not path.is_file():  # A pipe can be read only once.
                return None
            with path.open("rb") as stream:
                start = stream.readline(1 << 20)
                if path.suffix == ".jsonl" and start[:2] == b'{"' and b'"resps"' not in start:
                    total += 1 + sum(not line.isspace() for line in stream)
                    continue
            total += sum(1 for _ in read_traces([path]))
    except (OSError, CotauditError):
        return None
    return total


def _worked(
    work: Work, given: Mapping[int, Trace], keys: Sequence[str], state: Batch
) -> dict[int, Trace]:
    with working_on(state):
        done = dict(zip(given, work(list(given.values())), strict=True))
    sound = [] if state.spoilt else [i for i in done if not _failed(given[i], done[i])]
    changes = {keys[index]: _changes(given[index], done[index]) for index in sound}
    state.journal.save(changes, replacing=state.keys if len(sound) == len(done) else ())
    return done


def _failed(before: Trace, after: Trace) -> bool:
    found = after.detection
    return bool(found and found is not before.detection and found.raised)


def _changes(before: Trace, after: Trace) -> dict[str, Any]:
    """Each field of the new row, in a list that is empty if the old row has it already."""
    old = trace_to_row(before)
    return {k: [] if k in old and old[k] is v else [v] for k, v in trace_to_row(after).items()}


def _changed(trace: Trace, changes: Mapping[str, Any]) -> Trace:
    old = trace_to_row(trace)
    return trace_from_row({name: new[0] if new else old[name] for name, new in changes.items()})
