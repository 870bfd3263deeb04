"""The scorecard: a row for each model and method, and their differences in plain sentences."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean
from typing import Any

from ...core.estimates import Estimate
from ...core.tables import Cell, Table
from ...scorers.stats.comparison import f_score_difference
from ...scorers.stats.summary import (
    F_SCORE,
    TOKENS,
    UNDECIDED,
    Summary,
    Tally,
    mean_f_score,
    mean_over_tasks,
)
from ...tasks.results import whole_groups

_CONSTANT = "constant_accuracy"
_RATES = {
    "accuracy": "right",
    "hallucination_rate": "wrong",
    "abstention_rate": "abstain",
    "unscored_rate": "unscored",
    "truncation_rate": "cut",
}
_MEANINGS = {
    "cut": "cut off, and also in another rate",
    "constant": "the best constant answer",
    "tokens": "generated for a reply, blank if not counted",
}
_ALL_PAIRS_UP_TO = 3

Runs = Mapping[str, Mapping[str, Tally]]
"""By the run's name, then by task."""


@dataclass(frozen=True)
class Row:
    run: str
    questions: int
    metrics: Mapping[str, Estimate]
    """A group's are the means of its tasks'."""
    tasks: Mapping[str, Mapping[str, Estimate]]
    """A group's tasks, each with its metrics."""

    @property
    def sentence(self) -> str:
        right, wrong = (self.metrics[name] for name in ("accuracy", "hallucination_rate"))
        return f"Of its replies, {right} are right and {wrong} are wrong."


@dataclass(frozen=True)
class Difference:
    first: str
    second: str
    f_score: Estimate
    """The second minus the first, on the questions that both answered."""
    notice: str = ""

    @property
    def sentence(self) -> str:
        found, both = self.f_score, f"{self.first} and {self.second}"
        if not found.n:
            return f"{both} share no question."
        ahead, behind, (low, high) = self.second, self.first, (found.low, found.high)
        if found.value < 0:
            ahead, behind, low, high = behind, ahead, -high, -low
        questions, gap = _count(round(found.n)), f"{100 * abs(found.value):.1f} points"
        if math.isnan(low):
            return f"{both} share too little to compare: {questions}."
        interval = f"95% interval {100 * low:z.1f} to {100 * high:z.1f}, {questions}"
        if low <= 0:
            text = f"{ahead} and {behind} cannot be told apart: a gap of {gap} ({interval})."
        else:
            text = f"{ahead} scores {gap} above {behind} ({interval})."
            text += " Replies that were cut off or unscored could undo this." * bool(found.doubt)
        return f"{text} {self.notice}".strip()


@dataclass(frozen=True)
class Card:
    """One task, or one group of tasks."""

    task: str
    rows: Sequence[Row]
    differences: Sequence[Difference]

    def tables(self) -> list[Table]:
        """The last one's note has the sentences."""
        columns = {**_RATES, _CONSTANT: "constant", TOKENS: "tokens"}
        if not any(_CONSTANT in row.metrics for row in self.rows):
            del columns[_CONSTANT]
        least, *more = sorted({row.questions for row in self.rows})
        title = f"{self.task}: {f'{least:,} to ' * bool(more)}{_count(max([least, *more]))}"
        rows = [
            [row.run, _score(row.metrics), *(_brief(row.metrics, name) for name in columns)]
            for row in self.rows
        ]
        parts = list(self.rows[0].tasks)
        title += f", as the mean of {len(parts)} tasks" * bool(parts)
        tables = [Table(title, ["model", F_SCORE, *columns.values()], rows)]
        tables += [self._by_task(parts)] if parts else []
        note = "\n".join(own.sentence for own in self.differences or self.rows)
        return [*tables[:-1], replace(tables[-1], note=note)]

    def _by_task(self, tasks: Sequence[str]) -> Table:
        names = {task: task.removeprefix(f"{self.task}_") for task in tasks}
        constant = [t for t in tasks if any(_CONSTANT in row.tasks[t] for row in self.rows)]
        rows = [
            [
                row.run,
                *(_score(row.tasks[task]) for task in tasks),
                *(_brief(row.tasks[task], _CONSTANT) for task in constant),
            ]
            for row in self.rows
        ]
        title = f"{self.task}: {F_SCORE} by task"
        title += "".join(f", and the constant on {names[task]}" for task in constant)
        return Table(title, ["model", *names.values(), *["constant"] * len(constant)], rows)


@dataclass(frozen=True)
class Scorecard:
    cards: Sequence[Card]
    notes: Sequence[str]

    def tables(self) -> list[Table]:
        """The last has no columns, and says how to read the others."""
        tables = [table for card in self.cards for table in card.tables()]
        used = {column for table in tables for column in table.columns}
        key = " ".join(f"{name}: {text}." for name, text in _MEANINGS.items() if name in used)
        key = f"Scores and rates are percentages, and brackets hold 95% intervals. {key}"
        return [*tables, Table("", note="\n".join([key] * bool(tables) + [*self.notes]))]

    def as_json(self) -> dict[str, Any]:
        """Every figure has its interval here. Shares are fractions."""

        def plain(metrics: Mapping[str, Estimate]) -> dict[str, Any]:
            names = (F_SCORE, *_RATES, _CONSTANT, TOKENS)
            return {name: metrics[name].as_json() if name in metrics else None for name in names}

        rows = [
            {"model": row.run, "task": card.task, "questions": row.questions}
            | plain(row.metrics)
            | ({"tasks": {t: plain(own) for t, own in row.tasks.items()}} if row.tasks else {})
            for card in self.cards
            for row in card.rows
        ]
        differences = [
            {"task": card.task, "first": own.first, "second": own.second}
            | {F_SCORE: own.f_score.as_json(), "doubt": own.f_score.doubt, "sentence": own.sentence}
            for card in self.cards
            for own in card.differences
        ]
        return {"rows": rows, "differences": differences, "notes": [*self.notes]}


def make_scorecard(runs: Runs, notes: Sequence[str] = ()) -> Scorecard:
    """Recorded runs are left out. A group stands for its tasks if every run of one has them all."""
    fair = {
        run: {task: tally for task, tally in tallies.items() if not tally.recorded}
        for run, tallies in runs.items()
    }
    tasks = list(dict.fromkeys(task for tallies in fair.values() for task in tallies))
    cards = {
        group: members
        for group, members in whole_groups(tasks).items()
        if all(len({task in tallies for task in members}) == 1 for tallies in fair.values())
    }
    cards |= {task: [task] for task in tasks if not any(task in own for own in cards.values())}
    made = [_card(name, asked, fair) for name, asked in cards.items()]
    left_out = [f"{run} is not scored here." for run in runs if fair[run] != runs[run]]
    return Scorecard(made, [*_undecided(made), *left_out, *notes])


def _card(name: str, tasks: Sequence[str], runs: Runs) -> Card:
    ran = {run: {task: own[task] for task in tasks} for run, own in runs.items() if tasks[0] in own}
    differences = [
        _difference(first, second, [(ran[first][task], ran[second][task]) for task in tasks])
        for first, second in _rivals(list(ran))
    ]
    return Card(name, [_row(run, tallies) for run, tallies in ran.items()], differences)


def _row(run: str, tallies: Mapping[str, Tally]) -> Row:
    summaries = {task: tally.summary() for task, tally in tallies.items()}
    questions = sum(summary.questions for summary in summaries.values())
    overall = {task: summary.overall for task, summary in summaries.items()}
    if len(tallies) == 1:
        return Row(run, questions, next(iter(overall.values())), {})
    return Row(run, questions, _means(list(tallies.values()), list(summaries.values())), overall)


def _means(tallies: Sequence[Tally], summaries: Sequence[Summary]) -> dict[str, Estimate]:
    def mean(name: str) -> Estimate:
        return mean_over_tasks(tallies, lambda entry: entry.rates[name])

    means = {F_SCORE: mean_f_score(tallies), **{name: mean(name) for name in (*_RATES, UNDECIDED)}}
    spent = [summary.overall[TOKENS] for summary in summaries if TOKENS in summary.overall]
    if len(spent) == len(summaries):
        means[TOKENS] = Estimate(fmean(own.value for own in spent), n=sum(own.n for own in spent))
    return means


def _rivals(runs: Sequence[str]) -> list[tuple[str, str]]:
    """Among many, each method meets its model's first, and each model the first model."""
    if len(runs) <= _ALL_PAIRS_UP_TO:
        return list(combinations(runs, 2))
    firsts = {run.partition(" (")[0]: run for run in reversed(runs)}
    return [
        (runs[0] if (first := firsts[run.partition(" (")[0]]) == run else first, run)
        for run in runs[1:]
    ]


def _difference(first: str, second: str, tasks: Sequence[tuple[Tally, Tally]]) -> Difference:
    differ = any(a.judges and b.judges and a.judges.keys() != b.judges.keys() for a, b in tasks)
    return Difference(first, second, f_score_difference(tasks), "Their judges differ." * differ)


def _undecided(cards: Sequence[Card]) -> Iterator[str]:
    if worst := max((row.metrics[UNDECIDED].value for c in cards for row in c.rows), default=0):
        yield f"Up to {worst:.1%} of a row's replies are cut off or unscored, and may hide errors."


def _score(metrics: Mapping[str, Estimate]) -> Estimate:
    return replace(metrics[F_SCORE], unit="")


def _brief(metrics: Mapping[str, Estimate], name: str) -> Cell:
    if name not in metrics:
        return ""
    digits = 0 if name == TOKENS else 1
    return replace(metrics[name], low=math.nan, high=math.nan, unit="", digits=digits)


def _count(questions: int) -> str:
    return f"{questions:,} question{'s' * (questions != 1)}"
