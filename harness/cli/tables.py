"""Results and progress on the terminal."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from rich import box
from rich.console import Console
from rich.table import Table
from tqdm import tqdm

from ...core import tables
from ...core.reasoning import THINK, Delimiters
from ...core.records import Trace
from ...scorers.intervals import Estimate
from ...scorers.summary import MARKERS, MEANS, Summary, Tally
from ...scorers.summary import model_of as model_of
from ...tasks.results import count_trace, summarize_task
from ..advice import Symptoms
from ..metrics import as_json

Item = TypeVar("Item")

_SUBSET_COLUMNS = {
    "abstention_rate": "abstain",
    "unscored_rate": "unscored",
    "truncation_rate": "cut off",
    "constant_accuracy": "constant",
}


def console(stderr: bool) -> Console:
    shown = Console(stderr=stderr, markup=False, highlight=False)
    shown.width = max(shown.width, 110)
    return shown


def progress(items: Iterable[Item], label: str) -> Iterable[Item]:
    return tqdm(items, desc=label, unit=" traces", disable=None, leave=False, delay=1)


def plain_table(*columns: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, column in enumerate(columns):
        table.add_column(column, justify="right" if index else "left")
    return table


def show_tables(out: Console, results: Iterable[tables.Table]) -> None:
    for result in results:
        table = plain_table(*result.columns)
        for row in result.rows:
            table.add_row(*map(str, row))
        out.print(f"\n{result.title}", style="bold")
        out.print(table)
        if result.note:
            out.print(result.note)


def with_interval(estimate: Estimate, scale: float = 100, digits: int = 1) -> str:
    if math.isnan(estimate.low):
        return _number(estimate.value, scale, digits)
    low, high = (_number(bound, scale, digits) for bound in (estimate.low, estimate.high))
    return f"{_number(estimate.value, scale, digits)} [{low}, {high}]"


class Results:
    """The summaries of a stream of graded traces. Models and methods are never pooled."""

    def __init__(self, delimiters: Delimiters = THINK) -> None:
        self.tallies: dict[str, dict[str, Tally]] = defaultdict(dict)
        """By model, then by task."""
        self._symptoms: dict[tuple[str, str], Symptoms] = defaultdict(lambda: Symptoms(delimiters))

    def add(self, trace: Trace) -> None:
        model = model_of(trace)
        count_trace(self.tallies[model], trace)
        self._symptoms[model, trace.task].add(trace)

    def _summaries(self) -> Iterator[tuple[str, str, Summary]]:
        for model, tallies in self.tallies.items():
            yield from ((model, task, summarize_task(task, tallies)) for task in tallies)

    def as_json(self) -> list[dict[str, Any]]:
        return [{"model": m, "task": t, **as_json(summary)} for m, t, summary in self._summaries()]

    def show(self, out: Console) -> None:
        for model, task, summary in self._summaries():
            counts = f"{summary.questions} questions, {summary.traces} responses"
            judges = f"judged by {' and '.join(summary.judges) or 'rules'}"
            out.print(f"\n{task}: {', '.join(filter(None, (model, counts, judges)))}", style="bold")
            out.print(_overall(summary))
            if len(summary.subsets) > 1:
                out.print("", _by_subset(summary))
        self.warn()

    def warn(self) -> None:
        for (_, task), symptoms in self._symptoms.items():
            for warning in symptoms.warnings(task, "cli"):
                logging.getLogger("cotaudit").warning(warning)


def _overall(summary: Summary) -> Table:
    table = plain_table("metric", "% or mean [95% interval]", "n")
    for name, estimate in summary.overall.items():
        digits = 2 if name in MARKERS.values() else 1
        shown = with_interval(estimate, 1 if name in MEANS else 100, digits)
        table.add_row(name, shown, f"{estimate.n:.0f}")
    return table


def _by_subset(summary: Summary) -> Table:
    columns = {name: head for name, head in _SUBSET_COLUMNS.items() if name in summary.overall}
    table = plain_table("kind", "n", "accuracy", "hallucination", *columns.values())
    for subset, estimates in summary.subsets.items():
        table.add_row(
            subset,
            f"{estimates['accuracy'].n:.0f}",
            with_interval(estimates["accuracy"]),
            with_interval(estimates["hallucination_rate"]),
            *(_number(estimates.get(name, Estimate()).value) for name in columns),
        )
    return table


def _number(value: float, scale: float = 100, digits: int = 1) -> str:
    return "undefined" if math.isnan(value) else f"{value * scale:.{digits}f}"
