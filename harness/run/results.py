"""The results of graded traces, as tables and as JSON."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from rich.console import Console

from ...core.estimates import Estimate
from ...core.records import Trace
from ...core.tables import COULD_BE, Cell, Table
from ...scorers.stats.summary import (
    BOUNDING,
    DECIDED,
    MARKERS,
    UNDECIDED,
    QuestionTally,
    Summary,
    Tally,
    could_be,
    estimate,
    model_of,
    with_span,
)
from ...tasks.results import count_trace, summarize_task
from ...tasks.rfc.selection import POOLS, UNASSIGNED, select_subset
from .advice import Symptoms
from .console import show_tables
from .metrics import as_json

_SUBSET_COLUMNS = {
    "abstention_rate": "abstain",
    "unscored_rate": "unscored",
    "truncation_rate": "cut off",
    "constant_accuracy": "constant",
}
_SELECTED = ("Type I", "Type I Control", "Type II", "Type II Control")


class Results:
    """The summaries of a stream of graded traces. Models and methods are never pooled."""

    def __init__(self, traces: Iterable[Trace] = ()) -> None:
        self.tallies: dict[str, dict[str, Tally]] = defaultdict(dict)
        """By model, then by task."""
        self._symptoms: dict[tuple[str, str], Symptoms] = defaultdict(Symptoms)
        for trace in traces:
            self.add(trace)

    def add(self, trace: Trace) -> None:
        model = model_of(trace)
        count_trace(self.tallies[model], trace)
        self._symptoms[model, trace.task].add(trace)

    def summaries(self) -> Iterator[tuple[str, str, Summary]]:
        """Each model and task, with its summary."""
        for model, tallies in self.tallies.items():
            yield from ((model, task, summarize_task(task, tallies)) for task in tallies)

    def as_json(self) -> list[dict[str, Any]]:
        return [{"model": m, "task": t, **as_json(summary)} for m, t, summary in self.summaries()]

    def tables(self) -> list[Table]:
        return [table for found in self.summaries() for table in summary_tables(*found)]

    def show(self, out: Console) -> None:
        show_tables(out, self.tables())
        self.warn()

    def warn(self) -> None:
        for (_, task), symptoms in self._symptoms.items():
            for warning in symptoms.warnings(task, "cli"):
                logging.getLogger("cotaudit").warning(warning)


def summary_tables(model: str, task: str, summary: Summary) -> list[Table]:
    """Every metric, then the main ones by kind of question."""
    counts = f"{summary.questions} questions, {summary.traces} responses"
    judges = f"judged by {' and '.join(summary.judges) or 'rules'}"
    tables = [_overall(f"{task}: {', '.join(filter(None, (model, counts, judges)))}", summary)]
    if len(summary.subsets) > 1:
        tables.append(_by_subset(summary))
    if undecided := round(summary.overall[UNDECIDED].value * summary.traces):
        note = f"Cut off or unscored: {undecided} of {summary.traces}. {COULD_BE}"
        tables[-1] = replace(tables[-1], note=note)
    return tables


def _overall(title: str, summary: Summary) -> Table:
    overall = summary.overall
    width = 4 if overall[UNDECIDED].value else 3
    rows: list[list[Cell]] = []
    for name, found in overall.items():
        if name not in BOUNDING:
            shown = replace(found, unit="", digits=2 if name in MARKERS.values() else 1)
            rows.append([name, shown, round(found.n), could_be(overall, name)])
    columns = ("metric", "% or mean [95% interval]", "n", "could be")
    return Table(title, columns[:width], [row[:width] for row in rows])


def _by_subset(summary: Summary) -> Table:
    columns = {name: head for name, head in _SUBSET_COLUMNS.items() if name in summary.overall}
    brief = partial(replace, low=math.nan, high=math.nan, unit="")
    rows: list[list[Cell]] = [
        [
            subset,
            round(found["accuracy"].n),
            *(replace(with_span(found, r), unit="") for r in ("accuracy", "hallucination_rate")),
            *(brief(found.get(name, Estimate())) for name in columns),
        ]
        for subset, found in summary.subsets.items()
    ]
    return Table("", ["kind", "n", "accuracy", "hallucination", *columns.values()], rows)


def selection_tables(
    tallies: Mapping[str, Tally], chosen: Mapping[tuple[str, str], str], model: str
) -> list[Table]:
    """The paper's Tables 1, 6 and 7. `chosen` gives the subset of each (task, question id)."""
    entries = [entry for tally in tallies.values() for entry in tally.questions.values()]
    failed = sum(entry.count("unscored") for entry in entries)
    note = f"Unscored responses, which count as neither right nor wrong: {failed}."
    if undecided := sum(entry.undecided.total() for entry in entries):
        note += f"\nCut off or unscored: {undecided}. {COULD_BE}"
    accepted = (_share(tallies, subset, partial(_accepted, subset)) for subset in POOLS)
    return [
        _selected(tallies, chosen),
        Table(
            "Table 6: acceptance rate, % [95% interval]",
            ["Model", *_SELECTED],
            [[model, *accepted]],
        ),
        Table(
            "Table 7: hallucination rate over all responses, % [95% interval]",
            ["Model", "Type I", "Type II"],
            [[model, *(_share(tallies, subset, _wrong) for subset in ("type1", "type2"))]],
            note,
        ),
    ]


def _selected(tallies: Mapping[str, Tally], chosen: Mapping[tuple[str, str], str]) -> Table:
    columns: list[list[Cell]] = []
    for subset in POOLS:
        pool = _pool(tallies, subset)
        taken = [entry for task, entry in pool if chosen[task, entry.question.id] == subset]
        columns.append(
            [
                "no" if subset.endswith("control") else "yes",
                len(taken),
                sum(entry.samples for entry in taken),
                len({entry.question.group for entry in taken}),
                *(_mean(taken, name) for name in ("reasoning_words", "answer_words")),
                f"{len(taken)}/{len(pool)}",
            ]
        )
    names = ["Hallucination?", "Questions", "Answers", "RFCs"]
    names += ["Mean reasoning length (words)", "Mean answer length (words)", "Acceptance"]
    note = f"Unassigned: {list(chosen.values()).count(UNASSIGNED)} of {len(chosen)} questions."
    rows = list(zip(names, *columns, strict=True))
    return Table("Table 1: the four subsets", ["", *_SELECTED], rows, note)


def _pool(tallies: Mapping[str, Tally], subset: str) -> list[tuple[str, QuestionTally]]:
    """The questions that can enter the subset, each with its task."""
    tasks = [task for task in POOLS[subset] if task in tallies]
    return [(task, entry) for task in tasks for _, entry in sorted(tallies[task].questions.items())]


def _mean(entries: Sequence[QuestionTally], name: str) -> Cell:
    total, count = (sum(entry.sums[name][part] for entry in entries) for part in (0, 1))
    return Estimate(total / count, n=count, digits=1) if count else "-"


def _accepted(subset: str, task: str, entry: QuestionTally) -> tuple[float, float]:
    return select_subset(task, entry) == subset, 1


def _wrong(_: str, entry: QuestionTally) -> tuple[float, float]:
    return entry.count("hallucinated"), entry.samples


def _share(
    tallies: Mapping[str, Tally],
    subset: str,
    ratio: Callable[[str, QuestionTally], tuple[float, float]],
) -> Estimate:
    rows = []
    for task, entry in _pool(tallies, subset):
        # Each of these ratios is at its least, and at its most, when such replies all agree.
        ends = [ratio(task, entry.had_they_been(outcome)) for outcome in DECIDED]
        ratios = {"share": ratio(task, entry), "least": min(ends), "most": max(ends)}
        rows.append((entry.question, ratios))
    found = estimate(rows)
    share, least, most = (found.get(name, Estimate()) for name in ("share", "least", "most"))
    span = (least.value, most.value) if least.value < most.value else None
    return replace(share, span=span, unit="")
