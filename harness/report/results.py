"""What one run scored on one task."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...core.estimates import Estimate
from ...core.records import Trace, Verdict
from ...core.tables import Cell
from ...scorers.stats.comparison import answers_of, asked_in
from ...scorers.stats.labels import grouped, label_of, subset_of
from ...scorers.stats.summary import F_SCORE, Summary, Tally, with_span
from ...tasks.registry import TASKS
from ...tasks.results import count_trace, summarize_task
from ..run.advice import Symptoms
from .merging import Entry
from .runs import Run

HEADLINE = {
    "accuracy": "accuracy",
    "hallucination_rate": "hallucinated",
    "abstention_rate": "abstained",
    "unscored_rate": "unscored",
    "truncation_rate": "truncated",
}
UNEVEN = (
    "Some questions have more replies than others. A rate counts each reply, and a paired "
    "difference each question once, so it is not one rate minus the other."
)
_NOT_IN_LABELS = (F_SCORE, "abstention_rate", "unscored_rate")


@dataclass(frozen=True)
class Result:
    run: Run
    task: str
    tally: Tally
    summary: Summary
    by_label: bool
    left_out: int
    """How many traces have no verdict, or no label."""
    open_ended: int
    """How many may have been truncated without a sign of it."""
    symptoms: Symptoms

    @property
    def heading(self) -> str:
        return (self.task or "no task") + (" (own labels)" if self.by_label else "")

    def has(self, name: str) -> bool:
        if name == "truncation_rate":
            return self.open_ended < self.summary.traces
        return not (self.by_label and name in _NOT_IN_LABELS)

    def cell(self, name: str, estimates: Mapping[str, Estimate]) -> Cell:
        return with_span(estimates, name) if self.has(name) else "n/a"


def results_of(run: Run) -> list[Result]:
    """By the verdicts, or by the rows' own labels for a task that has none."""
    tasks: dict[str, list[Entry]] = defaultdict(list)
    for entry in run.entries:
        tasks[entry.trace.task].append(entry)
    results = [result for task, own in tasks.items() if (result := _result(run, task, own))]
    ours = {r.task: r.tally for r in results if r.task in TASKS and not r.by_label}
    return [
        replace(r, summary=summarize_task(r.task, ours)) if r.task in ours else r for r in results
    ]


def rivals_in(results: Sequence[Result]) -> dict[str, list[Result]]:
    """Those that may stand side by side, by their heading."""
    tasks: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        if not result.tally.recorded:
            tasks[result.heading].append(result)
    return tasks


def unevenly_sampled(tally: Tally) -> bool:
    return len({sum(e.samples for e in own.entries) for own in answers_of(tally).values()}) > 1


def _result(run: Run, task: str, entries: Sequence[Entry]) -> Result | None:
    graded = [entry for entry in entries if entry.trace.verdict]
    counted = graded or [entry for entry in entries if label_of(entry.trace) is not None]
    if not counted:
        return None
    ours, outlines = graded and task in TASKS, grouped([entry.trace for entry in counted])
    tallies, symptoms = {} if ours else {task: Tally(lambda _: {})}, Symptoms()
    for entry, outline in zip(counted, outlines, strict=True):
        trace = entry.whole().trace
        if ours:
            count_trace(tallies, trace)
        else:
            tallies[task].add(_plain(replace(trace, question=outline.question)))
        symptoms.add(trace)
    open_ended = sum(t.stop_reason == "unknown" and not t.truncated for t in outlines)
    tally, left_out = tallies[task], len(entries) - len(counted)
    return Result(run, task, tally, tally.summary(), not graded, left_out, open_ended, symptoms)


def _plain(trace: Trace) -> Trace:
    """As a tally takes it, where no task of ours names its question."""
    named = replace(trace.question, id=repr(asked_in(trace)), subset=subset_of(trace))
    verdict = trace.verdict or Verdict("hallucinated" if label_of(trace) else "correct")
    return replace(trace, question=named, verdict=verdict)
