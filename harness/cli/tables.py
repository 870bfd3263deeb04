"""Results and progress on the terminal."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text
from tqdm import tqdm

from ...core import tables
from ...core.estimates import Estimate, Span
from ...core.records import Trace
from ...core.visible import MESSAGE, visible
from ...scorers.stats.summary import (
    BOUNDING,
    MARKERS,
    MEANS,
    UNDECIDED,
    Summary,
    Tally,
    could_be,
    span_of,
)
from ...scorers.stats.summary import model_of as model_of
from ...tasks.results import count_trace, summarize_task
from ..run.advice import Symptoms
from ..run.metrics import as_json

Item = TypeVar("Item")

_SUBSET_COLUMNS = {
    "abstention_rate": "abstain",
    "unscored_rate": "unscored",
    "truncation_rate": "cut off",
    "constant_accuracy": "constant",
}


class _Console(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        """Every line and cell that is given as a `str` passes here once, on its way out."""
        return super().render_str(visible(text), **options)


def console(stderr: bool) -> Console:
    shown = _Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    shown.width = max(shown.width, 110)
    return shown


def progress(items: Iterable[Item], label: str) -> Iterable[Item]:
    return tqdm(items, desc=label, unit=" traces", disable=None, leave=False, delay=1)


def plain_table(*columns: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, column in enumerate(columns):
        table.add_column(column, justify="right" if index else "left", overflow="fold")
    return table


def show_heading(out: Console, text: str) -> None:
    out.line()
    out.print(text, style="bold")


def show_tables(out: Console, results: Iterable[tables.Table]) -> None:
    for result in results:
        table = plain_table(*result.columns)
        for row in result.rows:
            table.add_row(*map(_cell, row))
        show_heading(out, result.title)
        out.print(table)
        for note in result.notes:
            out.print(Text(visible(note, MESSAGE)))


def with_span(estimate: Estimate, span: Span | None) -> Text:
    """A share, and under it what undecided replies let it be."""
    caveats = Estimate(estimate.value, percent=True, span=span).caveats
    return Text("\n".join([with_interval(estimate), *caveats]))


def with_interval(estimate: Estimate, scale: float = 100, digits: int = 1) -> str:
    if math.isnan(estimate.low):
        return _number(estimate.value, scale, digits)
    low, high = (_number(bound, scale, digits) for bound in (estimate.low, estimate.high))
    return f"{_number(estimate.value, scale, digits)} [{low}, {high}]"


class Results:
    """The summaries of a stream of graded traces. Models and methods are never pooled."""

    def __init__(self) -> None:
        self.tallies: dict[str, dict[str, Tally]] = defaultdict(dict)
        """By model, then by task."""
        self._symptoms: dict[tuple[str, str], Symptoms] = defaultdict(Symptoms)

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
            show_heading(out, f"{task}: {', '.join(filter(None, (model, counts, judges)))}")
            out.print(_overall(summary))
            if len(summary.subsets) > 1:
                out.print("", _by_subset(summary))
            if undecided := round(summary.overall[UNDECIDED].value * summary.traces):
                out.print(
                    f"Cut off or unscored: {undecided} of {summary.traces}. {tables.COULD_BE}"
                )
        self.warn()

    def warn(self) -> None:
        for (_, task), symptoms in self._symptoms.items():
            for warning in symptoms.warnings(task, "cli"):
                logging.getLogger("cotaudit").warning(warning)


def _cell(cell: tables.Cell) -> str | Text:
    if isinstance(cell, Estimate):
        return Text("\n".join([str(cell), *cell.caveats]))
    return str(cell)


def _overall(summary: Summary) -> Table:
    overall = summary.overall
    width = 4 if overall[UNDECIDED].value else 3
    table = plain_table(*("metric", "% or mean [95% interval]", "n", "could be")[:width])
    for name, estimate in overall.items():
        if name not in BOUNDING:
            digits = 2 if name in MARKERS.values() else 1
            shown = with_interval(estimate, 1 if name in MEANS else 100, digits)
            table.add_row(*(name, shown, f"{estimate.n:.0f}", could_be(overall, name))[:width])
    return table


def _by_subset(summary: Summary) -> Table:
    columns = {name: head for name, head in _SUBSET_COLUMNS.items() if name in summary.overall}
    table = plain_table("kind", "n", "accuracy", "hallucination", *columns.values())
    for subset, estimates in summary.subsets.items():
        table.add_row(
            subset,
            f"{estimates['accuracy'].n:.0f}",
            *(
                with_span(estimates[rate], span_of(estimates, rate))
                for rate in ("accuracy", "hallucination_rate")
            ),
            *(_number(estimates.get(name, Estimate()).value) for name in columns),
        )
    return table


def _number(value: float, scale: float = 100, digits: int = 1) -> str:
    return "undefined" if math.isnan(value) else f"{value * scale:.{digits}f}"
