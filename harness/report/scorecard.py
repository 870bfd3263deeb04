"""The section that opens the page: the scorecard that `cotaudit summary` prints, with charts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ...core.visible import visible
from ...scorers.stats.summary import UNDECIDED, Tally, with_span
from ..run.scorecard import Card, Scorecard, make_scorecard
from .charts import bar_chart
from .layout import Block, Group, Section
from .results import UNEVEN, Result, unevenly_sampled
from .runs import Run


def scorecard_of(results: Sequence[Result]) -> Scorecard:
    """Labels alone tell no abstention, and so give no F-score."""
    tallies: dict[str, dict[str, Tally]] = defaultdict(dict)
    for result in results:
        if not result.by_label:
            tallies[result.run.name][result.task] = result.tally
    return make_scorecard(tallies)


def scorecard_section(
    runs: Sequence[Run], results: Sequence[Result], scorecard: Scorecard
) -> Section:
    return Section(
        "scorecard",
        "Scorecard",
        "Scorecard",
        "The F-score is the headline. It rewards right replies, and costs a model less for saying "
        "that it does not know (abstaining) than for a wrong reply (hallucinating).",
        [_group(runs, results, card) for card in scorecard.cards],
        "",
    )


def _group(runs: Sequence[Run], results: Sequence[Result], card: Card) -> Group:
    named = {run.name: run for run in runs}
    metrics = {
        # A mean of tasks has no bounds of its own.
        named[row.run]: {
            m: e if row.tasks else with_span(row.metrics, m) for m, e in row.metrics.items()
        }
        for row in card.rows
    }
    findings = [own.sentence for own in card.differences or card.rows]
    worst = max(row.metrics[UNDECIDED].value for row in card.rows)
    doubts = [f"Up to {worst:.1%} of a run's replies are cut off or unscored."] * (worst > 0)
    tasks = {card.task, *(task for row in card.rows for task in row.tasks or ())}
    if card.differences and any(unevenly_sampled(r.tally) for r in results if r.task in tasks):
        doubts.append(UNEVEN)
    said, key = visible(" ".join(findings)), Scorecard([card], doubts).tables()[-1].note
    *others, last = (replace(table, note="") for table in card.tables())
    blocks = [Block(table, list(metrics), exported_note=f"{said}\n{key}") for table in others]
    blocks.append(Block(replace(last, note=key), list(metrics), exported_note=said))
    notes = [f"{blocks[0].table.title}.", *doubts]
    if any(own.f_score.n != row.questions for own in card.differences for row in card.rows):
        notes.append("A bar is of all the run's questions, and a gap of those that both runs have.")
    chart = bar_chart(runs, metrics, " ".join(notes))
    return Group(card.task, [chart, *blocks], findings=findings)
