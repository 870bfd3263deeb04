"""Running a stage over a stream of traces, so that it can be resumed."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..core.errors import CotauditError
from ..core.records import Question, Trace, Verdict
from ..core.storage.store import digest
from .run.progress import Progress
from .run.resuming import EVERYTHING, Batch, code_version, open_journal, working_on

Work = Callable[[Sequence[Trace]], Sequence[Trace]]
"""Gives one trace for each, in order, which depends on that trace and on the settings alone."""

# How a detector's exception is recorded, unlike its finding that a trace has nothing to score.
_RAISED = re.compile(r"[A-Z]\w+: ")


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
    with open_journal(decided_by, first[0]) as (journal, tell), Progress(label, total) as shown:
        for chunk in chain([first], chunks):
            keys = [digest(decided_by, trace) for trace in chunk]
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
    detection = after.extra.get("detection")
    if not isinstance(detection, dict) or detection is before.extra.get("detection"):
        return False
    parts = detection.get("parts", {}).values()
    return any(_RAISED.match(error) for part in parts for error in part.get("errors", {}).values())


def _changes(before: Trace, after: Trace) -> dict[str, Any]:
    old = vars(before)
    return {name: value for name, value in vars(after).items() if value is not old[name]}


def _changed(trace: Trace, changes: Mapping[str, Any]) -> Trace:
    kinds = {"question": Question, "verdict": Verdict}
    records = {name: kind(**changes[name]) for name, kind in kinds.items() if changes.get(name)}
    return replace(trace, **{**changes, **records})
