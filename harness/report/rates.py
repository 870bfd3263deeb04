"""The headline rates of each run, and the runs side by side."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

from ...core.estimates import Estimate
from ...core.records import Trace, Verdict
from ...core.tables import Cell, Table
from ...scorers.stats.comparison import (
    Answers,
    answers_of,
    asked_in,
    compare_runs,
    ids_pair,
)
from ...scorers.stats.labels import grouped, label_of, subset_of
from ...scorers.stats.summary import BOUNDING, MEANS, UNDECIDED, Summary, Tally, could_be, with_span
from ...tasks.registry import TASKS
from ...tasks.results import summarize_task, tally_tasks
from ..run.advice import Symptoms
from .layout import Block, Group, Scale, Section, difference_scale
from .runs import Run

HEADLINE = {
    "accuracy": "accuracy",
    "hallucination_rate": "hallucinated",
    "abstention_rate": "abstained",
    "unscored_rate": "unscored",
    "truncation_rate": "truncated",
}
_ALL_PAIRS_UP_TO = 4
_NOT_IN_LABELS = ("abstention_rate", "unscored_rate")


@dataclass(frozen=True)
class Result:
    """One run of one task."""

    run: str
    task: str
    traces: Sequence[Trace]
    """Those that have a verdict."""
    left_out: int
    tally: Tally
    summary: Summary
    by_label: bool

    @property
    def heading(self) -> str:
        return (self.task or "no task") + (" (own labels)" if self.by_label else "")

    @cached_property
    def open_ended(self) -> int:
        """How many traces may have been truncated without a sign of it."""
        return sum(t.stop_reason == "unknown" and not t.truncated for t in self.traces)

    def has(self, name: str) -> bool:
        if name == "truncation_rate":
            return self.open_ended < len(self.traces)
        return not (self.by_label and name in _NOT_IN_LABELS)

    def cell(self, name: str, estimates: Mapping[str, Estimate]) -> Cell:
        return with_span(estimates, name) if self.has(name) else "n/a"


def results_of(run: Run) -> list[Result]:
    """By the verdicts, or by the rows' own labels for a task that has none."""
    tasks: dict[str, list[Trace]] = defaultdict(list)
    for trace in run.traces:
        tasks[trace.task].append(trace)
    graded = {task: [t for t in own if t.verdict] for task, own in tasks.items()}
    tallies = tally_tasks(t for t in run.traces if t.verdict and t.task in TASKS)
    results = []
    for task, own in tasks.items():
        counted = graded[task] or list(_labelled(own))
        if counted:
            tally = tallies.get(task) or _plain_tally(counted)
            summary = summarize_task(task, tallies) if task in tallies else tally.summary()
            left_out, by_label = len(own) - len(counted), not graded[task]
            results.append(Result(run.name, task, counted, left_out, tally, summary, by_label))
    return results


def rates_section(runs: Sequence[Run], results: Sequence[Result]) -> Section:
    groups = []
    if results:
        details = [block for result in results for block in _details(result)]
        rated = {(result.run, result.task) for result in results}
        ungraded = {run.name: [t for t in run.tasks if (run.name, t) not in rated] for run in runs}
        notes = [
            f"{', '.join(filter(None, (name, *tasks)))}: no verdicts. `cotaudit grade` adds them."
            for name, tasks in ungraded.items()
            if tasks
        ]
        notes += (note for result in results for note in _warnings(result))
        groups = [Group("", [_headline(results)]), Group("", details, notes)]
    missing = "No trace has a verdict or a label. `cotaudit grade FILE` adds verdicts."
    return Section("rates", "Rates", groups, missing)


def comparison_section(results: Sequence[Result]) -> Section:
    tasks: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        if not result.tally.recorded:
            tasks[result.heading].append(result)
    groups = []
    for heading, rivals in tasks.items():
        if len(rivals) > 1:
            pairs = combinations(rivals, 2)
            chosen = [p for p in pairs if len(rivals) <= _ALL_PAIRS_UP_TO or p[0] is rivals[0]]
            blocks: list[Block] = []
            notes = []
            for first, second in chosen:
                by_id, both = ids_pair(first.tally, second.tally), f"{first.run} and {second.run}"
                one, other = (answers_of(result.tally, by_id) for result in (first, second))
                if not one.keys() & other.keys():
                    notes.append(f"{both} share no question.")
                    continue
                blocks += _compared(first, second, one, other)
                judges = [set(result.summary.judges) for result in (first, second)]
                if all(judges) and judges[0] != judges[1]:
                    notes.append(f"{both} had different judges, which may cause a difference.")
            groups.append(Group(heading, blocks, notes))
    missing = "This takes two graded runs of one task: `cotaudit report FILE OTHER_FILE`."
    return Section("comparison", "Comparison", groups, missing)


def _labelled(traces: Sequence[Trace]) -> Iterator[Trace]:
    for trace in traces:
        if (label := label_of(trace)) is not None:
            yield replace(trace, verdict=Verdict("hallucinated" if label else "correct"))


def _plain_tally(traces: Sequence[Trace]) -> Tally:
    tally = Tally(lambda _: {})
    for trace in grouped(traces):
        named = replace(trace.question, id=repr(asked_in(trace)), subset=subset_of(trace))
        tally.add(replace(trace, question=named))
    return tally


def _warnings(result: Result) -> Iterator[str]:
    name = f"{result.run}, {result.heading}"
    if result.left_out:
        lacking = "label" if result.by_label else "verdict"
        yield f"{name}: {result.left_out:,} traces have no {lacking}, and are not in the rates."
    if result.open_ended and result.has("truncation_rate"):
        yield (
            f"{name}: {result.open_ended:,} traces do not say why they ended, so more may be "
            "truncated."
        )
    if not result.by_label:
        symptoms = Symptoms()
        for trace in result.traces:
            symptoms.add(trace)
        yield from symptoms.warnings(name, "cli")


def _headline(results: Sequence[Result]) -> Block:
    order = list(dict.fromkeys(result.heading for result in results))
    rows: list[list[Cell]] = [
        [
            *(result.heading, result.run, result.summary.questions, result.summary.traces),
            *(result.cell(name, result.summary.overall) for name in HEADLINE),
        ]
        for result in sorted(results, key=lambda result: order.index(result.heading))
    ]
    note = (
        "Shares of responses, with 95% intervals that resample groups of questions. The first "
        "four sum to 100%. A truncated response is also counted in one of them."
    )
    if any("n/a" in row[4:] for row in rows):
        note += " n/a: the rows do not record it."
    if judges := dict.fromkeys(name for result in results for name in result.summary.judges):
        note += f" Judged by rules and {', '.join(judges)}."
    columns = ["task", "run", "questions", "responses", *HEADLINE.values()]
    return Block(Table("Headline rates", columns, rows, note), dict.fromkeys(range(4, 9), Scale()))


def _details(result: Result) -> Iterator[Block]:
    summary, name = result.summary, f"{result.heading}, {result.run}"
    if len(summary.subsets) > 1:
        rows: list[list[Cell]] = [
            [subset, int(found["accuracy"].n), *(result.cell(m, found) for m in HEADLINE)]
            for subset, found in summary.subsets.items()
        ]
        table = Table(f"By kind: {name}", ["kind", "responses", *HEADLINE.values()], rows)
        yield Block(table, dict.fromkeys(range(2, 7), Scale()), folded=True)
    overall = summary.overall
    columns = ["metric", "value", "n", *(["could be"] if overall[UNDECIDED].value else [])]
    rows = [
        [
            *(metric, replace(e, digits=1), round(e.n)),
            *[could_be(overall, metric) for _ in columns[3:]],
        ]
        for metric, e in overall.items()
        if metric not in (*HEADLINE, *BOUNDING) and (metric in MEANS or not result.by_label)
    ]
    yield Block(Table(f"Other metrics: {name}", columns, rows), folded=True)


def _compared(first: Result, second: Result, one: Answers, other: Answers) -> Iterator[Block]:
    found, name = compare_runs(one, other), f"{second.run} against {first.run}"
    known = [metric for metric in HEADLINE if first.has(metric) and second.has(metric)]
    rows: list[list[Cell]] = [
        [HEADLINE[metric], p.first, p.second, p.difference]
        for metric, p in found.rates.items()
        if metric in known
    ]
    note = (
        f"On the {found.questions:,} questions that both answered, of {len(one):,} and "
        f"{len(other):,}, each counted once. Differences are in percentage points. Intervals "
        f"are 95%, over {found.groups:,} groups, and are not adjusted for multiple comparisons."
    )
    columns = ["rate", f"A: {first.run}", f"B: {second.run}", "B minus A, paired"]
    table = Table(name, columns, rows, note)
    yield Block(table, {1: Scale(), 2: Scale(), 3: difference_scale(table, [3])})
    subsets = sorted({one[key].subset for key in one.keys() & other.keys()} - {""})
    if len(subsets) > 1:
        by_kind = {subset: compare_runs(one, other, subset) for subset in subsets}
        rows = [
            [subset, c.questions, *(c.rates[m].difference for m in known)]
            for subset, c in by_kind.items()
        ]
        columns = ["kind", "questions", *(HEADLINE[metric] for metric in known)]
        table = Table(f"Paired differences by kind: {name}", columns, rows)
        drawn = range(2, len(columns))
        yield Block(table, dict.fromkeys(drawn, difference_scale(table, drawn)), folded=True)
