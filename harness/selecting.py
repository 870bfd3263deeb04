"""The select stage: the paper's four subsets of a run, and its Tables 1, 6 and 7."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ..core.errors import DataError
from ..core.estimates import Estimate
from ..core.records import Trace
from ..core.tables import COULD_BE, Cell, Table
from ..scorers.stats.summary import DECIDED, QuestionTally, Tally, estimate
from ..tasks.lookup import QuestionFinder
from ..tasks.rfc.selection import POOLS, UNASSIGNED, select_subset
from .flags import Select
from .grading import open_grader
from .options import as_path, reasoning_tags
from .run.results import Results
from .run.resuming import Journals
from .sources.files import Source, other_inputs, read_traces
from .stage import Job, run

_SELECTED = ("Type I", "Type I Control", "Type II", "Type II Control")


def select(flags: Select, files: Sequence[Source], journals: Journals) -> Job:
    tags, data = reasoning_tags(flags.model, flags.opened), as_path(flags.rfc_data)
    finder, grader = QuestionFinder(flags.task, data), open_grader(flags.judge, data)

    def selected() -> Iterator[Trace]:
        found = read_traces(files, tags, lambda t, at: t if t.verdict else finder.attach(t, at))
        read = [trace for trace, _ in found]
        graded = iter(list(run(grader, [trace for trace in read if not trace.verdict], journals)))
        traces = [trace if trace.verdict else next(graded) for trace in read]
        chosen = _Selection(traces).chosen()
        for trace in traces:
            yield replace(trace, selection=chosen[trace.task, trace.question.id])

    tally = _Selection()
    return Job(selected(), tally, other_inputs(data, flags.judge, flags.model), tally.warn)


class _Selection(Results):
    def chosen(self) -> dict[tuple[str, str], str]:
        """The subset of each (task, question id)."""
        if len(models := sorted(self.tallies)) > 1:
            raise DataError(
                f"Subsets are one model's, and these traces are of {', '.join(models)}."
            )
        tallies = self.tallies[models[0]]
        if not any(name in pool for name in tallies for pool in POOLS.values()):
            raise DataError(f"The subsets come from rfc_halluc, not from {', '.join(tallies)}.")
        return {
            (name, key): select_subset(name, entry)
            for name, tally in tallies.items()
            for key, entry in tally.questions.items()
        }

    def tables(self) -> list[Table]:
        [(model, tallies)] = self.tallies.items()
        return selection_tables(tallies, self.chosen(), model)

    def warn(self) -> None:
        super().warn()
        [tallies] = self.tallies.values()
        if any(q.samples == 1 for tally in tallies.values() for q in tally.questions.values()):
            logging.getLogger("cotaudit").warning(
                "Some questions have one sample, which is consistent by construction. "
                "The paper's subsets take five."
            )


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
