"""The results of graded traces, as tables and as JSON."""

import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...core.estimates import Estimate
from ...core.records import Trace
from ...core.tables import COULD_BE, Cell, Table
from ...scorers.stats.summary import (
    BOUNDING,
    MARKERS,
    UNDECIDED,
    Summary,
    Tally,
    could_be,
    model_id,
    model_of,
    system_name,
    with_span,
)
from ...tasks.custom.fields import content_id
from ...tasks.registry import CUSTOM
from ...tasks.results import count_trace, summarize_task
from .advice import Symptoms, Where
from .metrics import as_json
from .scorecard import Scorecard, make_scorecard

_SUBSET_COLUMNS = {
    "abstention_rate": "abstain",
    "unscored_rate": "unscored",
    "truncation_rate": "cut off",
    "constant_accuracy": "constant",
}


class Results:
    """The summaries of a stream of graded traces. Models and methods are never pooled."""

    def __init__(self, traces: Iterable[Trace] = ()) -> None:
        self.tallies: dict[str, dict[str, Tally]] = defaultdict(dict)
        """By model, then by task."""
        self._short: dict[str, str] = {}
        self._symptoms: dict[tuple[str, str], Symptoms] = defaultdict(Symptoms)
        self._earlier: set[int] = set()
        self._asked: set[int] = set()
        self._asked_again = False
        for trace in traces:
            self.add(trace)

    def begin(self) -> None:
        """The next traces are another file's."""
        self._earlier |= self._asked
        self._asked.clear()

    def add(self, trace: Trace, run: str = "") -> None:
        """`run` names its run, in place of its model."""
        model = run or model_of(trace)
        count_trace(self.tallies[model], trace)
        if model not in self._short:
            self._short[model] = run or _short_name(trace)
        self._symptoms[model, trace.task].add(trace)
        if trace.task == CUSTOM:  # Each file may have its own ids for the same questions.
            self._asked.add(asked := hash((model, content_id(trace.question), trace.sample)))
            self._asked_again |= asked in self._earlier

    @property
    def mixed(self) -> bool:
        """Some model may have several runs of one task here."""
        return self._asked_again or any(symptoms.mixed for symptoms in self._symptoms.values())

    def summaries(self) -> Iterator[tuple[str, str, Summary]]:
        """Each model and task, with its summary."""
        for model, tallies in self.tallies.items():
            yield from ((model, task, summarize_task(task, tallies)) for task in tallies)

    def as_json(self) -> list[dict[str, Any]]:
        return [{"model": m, "task": t, **as_json(summary)} for m, t, summary in self.summaries()]

    def tables(self) -> list[Table]:
        return [table for found in self.summaries() for table in summary_tables(*found)]

    def scorecard(self, notes: Sequence[str] = ()) -> Scorecard:
        """With short names, where those tell the runs apart."""
        taken = Counter(self._short.values())
        names = {model: own if taken[own] == 1 else model for model, own in self._short.items()}
        return make_scorecard({names[model]: own for model, own in self.tallies.items()}, notes)

    def warn(self, where: Where = "cli") -> None:
        """Each warning once for a model, with all the tasks that it holds for."""
        tasks: dict[tuple[str, str], list[str]] = defaultdict(list)
        for (model, task), symptoms in self._symptoms.items():
            for finding in symptoms.findings(where):
                tasks[model, finding].append(task)
        for (model, finding), names in tasks.items():
            whose = f"{self._short[model]} on " if len(self.tallies) > 1 else ""
            logging.getLogger("cotaudit").warning(f"{whose}{', '.join(names)}: {finding}")


def _short_name(trace: Trace) -> str:
    """Without the model's owner or folder, and without most of its search's settings."""
    model, source = model_id(trace), trace.provenance
    source = source.but(search=source.search.brief()) if source.search else source
    path = re.fullmatch(r"[\w.~/-]*/([\w.:-]+)/?", model)
    return system_name(path[1] if path else model, source) or "unnamed"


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
