"""Running a stage over a stream of traces."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from ..core.records import Trace

Work = Callable[[Sequence[Trace]], Sequence[Trace]]
"""Gives one trace for each, in order, which depends on that trace and on the settings alone."""


def run_stage(
    traces: Iterable[Trace], work: Work, label: str, settings: Mapping[str, Any], batch: int
) -> Iterator[Trace]:
    """Apply `work` a batch at a time. `settings` is JSON that holds all else that decides it."""
    from .cli.tables import progress

    remaining = iter(progress(traces, label))
    while chunk := list(islice(remaining, batch)):
        yield from work(chunk)
