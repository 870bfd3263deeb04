"""The paper's Tables 1, 6 and 7, for one run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ...core.estimates import Estimate
from ...core.tables import COULD_BE, Cell, Table
from ...scorers.stats.summary import DECIDED, QuestionTally, Tally, estimate
from .selection import POOLS, UNASSIGNED, select_subset

_SELECTED = ("Type I", "Type I Control", "Type II", "Type II Control")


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
