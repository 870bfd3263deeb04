"""Each run's rates on each task, overall and by kind of question."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from ...core.tables import Cell, Table
from ...scorers.stats.summary import BOUNDING, MEANS, UNDECIDED, could_be, with_span
from .charts import bar_chart
from .layout import Block, Chart, Group, Scale, Section
from .results import HEADLINE, Result, rivals_in
from .runs import Run


def rates_section(
    runs: Sequence[Run], results: Sequence[Result], charted: Container[str]
) -> Section:
    """The tasks in `charted` have their chart elsewhere."""
    groups = []
    if results:
        rated = {(result.run, result.task) for result in results}
        ungraded = {run.name: [t for t in run.tasks if (run, t) not in rated] for run in runs}
        notes = [
            f"{', '.join(filter(None, (name, *tasks)))}: no verdicts. `cotaudit grade` adds them."
            for name, tasks in ungraded.items()
            if tasks
        ]
        recorded = dict.fromkeys(result.run.name for result in results if result.tally.recorded)
        notes += (f"{name}: no rates, as these replies were made otherwise." for name in recorded)
        results = [result for result in results if not result.tally.recorded]
        notes += (note for result in results for note in _warnings(result))
        groups = [Group("", [_headline(results)] if results else []), Group("", [], notes)]
        rivals = rivals_in(results)
        for heading in dict.fromkeys(result.heading for result in results):
            items: list[Block | Chart] = []
            if heading in rivals and heading not in charted:
                items.append(_chart(runs, rivals[heading]))
            items += (block for r in results if r.heading == heading for block in _details(r))
            groups.append(Group(heading, items))
    return Section(
        "rates",
        "Rates",
        "How often is a reply right, wrong or withheld?",
        "A reply is correct, hallucinated (wrong), abstained (it declines to answer) or unscored "
        "(no answer was found in it). A truncated one ran into the token limit.",
        groups,
        "No trace has a verdict or a label. `cotaudit grade FILE` adds verdicts.",
    )


def _chart(runs: Sequence[Run], rivals: Sequence[Result]) -> Chart:
    metrics = {
        r.run: {name: with_span(own, name) for name in own if r.has(name)}
        for r in rivals
        for own in [r.summary.overall]
    }
    counts = "; ".join(f"{r.run.name}, {r.summary.questions:,}" for r in rivals)
    note = f"Questions: {counts}." + " Replies without a label are left out." * any(
        r.by_label and r.left_out for r in rivals
    )
    return bar_chart(runs, metrics, note)


def _warnings(result: Result) -> Iterator[str]:
    name = f"{result.run.name}, {result.heading}"
    if result.left_out:
        lacking = "label" if result.by_label else "verdict"
        yield f"{name}: {result.left_out:,} traces have no {lacking}, and are not in the rates."
    if result.open_ended and result.has("truncation_rate"):
        yield (
            f"{name}: {result.open_ended:,} traces do not say why they ended, so more may be "
            "truncated."
        )
    if not result.by_label:
        yield from result.symptoms.warnings(name, "cli")


def _headline(results: Sequence[Result]) -> Block:
    order = list(dict.fromkeys(result.heading for result in results))
    rows: list[list[Cell]] = [
        [
            *(result.heading, result.run.name, result.summary.questions, result.summary.traces),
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
    runs = list(dict.fromkeys(result.run for result in results))
    return Block(
        Table("Headline rates", columns, rows, note), runs, dict.fromkeys(range(4, 9), Scale())
    )


def _details(result: Result) -> Iterator[Block]:
    summary, name = result.summary, result.run.name
    if len(summary.subsets) > 1:
        rows: list[list[Cell]] = [
            [subset, int(found["accuracy"].n), *(result.cell(m, found) for m in HEADLINE)]
            for subset, found in summary.subsets.items()
        ]
        table = Table(
            f"By kind of question: {name}", ["kind", "responses", *HEADLINE.values()], rows
        )
        yield Block(table, [result.run], dict.fromkeys(range(2, 7), Scale()), folded=True)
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
    yield Block(Table(f"Other metrics: {name}", columns, rows), [result.run], folded=True)
