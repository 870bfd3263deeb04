"""The sections of the page, from the tables that the stages print."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, groupby

from ...core.records import Trace
from ...core.tables import Table
from ...scorers.audit.confidence_tables import confidence_tables
from ...scorers.audit.tables import audit_tables
from ...scorers.edits.tables import edit_tables, editor_of
from ...scorers.evaluation.detectors import Evaluation, evaluate_traces
from ...scorers.evaluation.findings import BASELINE
from ...scorers.stats.labels import grouped
from ...scorers.stats.summary import model_id, system_name
from .charts import roc_charts
from .comparison import comparison_section
from .layout import Block, Chart, Group, Scale, Section, difference_scale
from .merging import Entry, pass_of
from .rates import rates_section
from .results import results_of
from .runs import Run
from .scorecard import scorecard_of, scorecard_section


def make_sections(runs: Sequence[Run]) -> list[Section]:
    results = [result for run in runs for result in results_of(run)]
    scorecard = scorecard_of(results)
    return [
        scorecard_section(runs, results, scorecard),
        rates_section(runs, results, {card.task for card in scorecard.cards}),
        comparison_section(results),
        Section(
            "detectors",
            "Detectors",
            "Can a detector tell the wrong replies?",
            "A detector scores a reply without knowing the right answer. Its AUROC is the chance "
            "that a wrong reply scores above a correct one: 0.5 is a guess, and 1 is perfect. To "
            f"be of use it must beat `{BASELINE}`, which only counts tokens.",
            [group for run in runs for group in _detectors(run)],
            "`cotaudit detect FILE --model MODEL` adds detectors' scores.",
        ),
        Section(
            "audit",
            "Reasoning",
            "What goes wrong in the reasoning?",
            "Each chain of reasoning is split into claims, which are checked where there is "
            "evidence. An error is adopted if it stands to the end, corrected if it is replaced, "
            "and rejected if it is only withdrawn. A reflection checks or doubts an earlier claim.",
            list(_groups(runs, lambda trace: trace.audit, audit_tables)),
            "`cotaudit audit FILE` adds claims, their truth and the reasoning graph.",
        ),
        Section(
            "confidence",
            "Confidence",
            "Does reflecting make the model surer?",
            "A model reads each chain, and its confidence in each claim is measured. Entropy is "
            "the spread of its next tokens, and margin the lead of the likeliest. A probe reads "
            "its hidden state. A link joins a reflection to the claim that it revisits.",
            list(_groups(runs, lambda t: t.audit and t.audit.confidence, confidence_tables)),
            "`cotaudit audit FILE --model MODEL` adds the model's confidence in each claim.",
        ),
        Section(
            "edits",
            "Edits",
            "Does editing the reasoning change the answer?",
            "A chain is cut, a correction or a false claim is put in, and the model writes on. "
            "The control writes on from the same cut with nothing put in.",
            list(_groups(runs, lambda trace: trace.edits, edit_tables, _by_editor)),
            "`cotaudit edit FILE --model MODEL` adds edits and their controls.",
        ),
    ]


def _groups(
    runs: Sequence[Run],
    done: Callable[[Trace], object],
    tabulate: Callable[[Iterable[Trace]], list[Table]],
    split: Callable[[Run, list[Entry]], dict[str, list[Entry]]] = lambda run, e: {run.name: e},
) -> Iterator[Group]:
    """Only the section's first table is unfolded."""
    shown = count()
    for run in runs:
        if not (found := [entry for entry in run.entries if done(entry.trace)]):
            continue
        for heading, entries in split(run, found).items():
            blocks = [
                # The heading names the run.
                _block(replace(table, title=_without(run, table.title)), run, next(shown) > 0)
                for table in tabulate(_whole(entries))
            ]
            yield Group(heading, blocks, _share_of(run, len(entries)))


def _without(run: Run, title: str) -> str:
    return title.removesuffix(f", {run.model}").removesuffix(f": {run.model}")


def _whole(entries: Sequence[Entry]) -> Iterator[Trace]:
    """One at a time, each with its group named, and with the scores that an audit tables."""
    for entry, named in zip(entries, grouped([entry.trace for entry in entries]), strict=True):
        whole = entry.whole()
        found = next((own for own in whole.detections if "ccp" in own.statement_scores), None)
        yield replace(whole.trace, question=named.question, detection=found)


def _by_editor(run: Run, entries: list[Entry]) -> dict[str, list[Entry]]:
    """What different models wrote after a cut is never pooled. A skipped trace names none."""
    editors = [editor_of(entry.trace) for entry in entries]
    usual = next(filter(None, editors), None)
    found: dict[str, list[Entry]] = defaultdict(list)
    for entry, editor in zip(entries, editors, strict=True):
        model = editor or usual
        writer = system_name(model_id(entry.trace), entry.trace.provenance.without("search"))
        continued = f", continued by {model}" if model and model != writer else ""
        found[run.name + continued].append(entry)
    return found


def _share_of(run: Run, covered: int) -> list[str]:
    total = len(run.entries)
    return [f"These tables cover {covered:,} of the run's {total:,} traces."] * (covered < total)


def _block(table: Table, run: Run, folded: bool) -> Block:
    scales = {}
    for index, column in enumerate(table.columns):
        if column.endswith("AUROC"):
            scales[index] = Scale(mark=0.5)
        elif column.startswith("minus ") or column == "paired difference":
            scales[index] = difference_scale(table, [index])
    return Block(table, [run], scales, folded)


def _detectors(run: Run) -> Iterator[Group]:
    passes: dict[str, list[Trace]] = defaultdict(list)
    for entry in run.entries:
        for found in entry.detections:
            passes[pass_of(found)].append(replace(entry.trace, detection=found))
    for traces in passes.values():
        evaluation = evaluate_traces(traces)
        notes = _share_of(run, len(traces))
        if why := evaluation.why_not_evaluated():
            notes.append(why)
        notes += _reversed_baseline(evaluation)
        blocks = [
            _block(table, run, folded="raw AUROC" not in table.columns)
            for table in _rejoined(evaluation.tables())
        ]
        items: list[Block | Chart] = [*roc_charts(evaluation, run), *blocks]
        reader = evaluation.reader
        read = f", read by {reader}" if reader and reader != model_id(traces[0]) else ""
        yield Group(run.name + read, items, notes)


def _reversed_baseline(evaluation: Evaluation) -> Iterator[str]:
    baseline = evaluation.parts.get(evaluation.part, {}).get(BASELINE)
    if baseline and baseline.raw and (area := baseline.raw["auroc"].value) < 0.5:
        yield (
            f"The baseline `{BASELINE}` has an AUROC of {area:.3f}, or {1 - area:.3f} reversed. So "
            f"a positive “minus {BASELINE}” alone does not show that a detector beats it."
        )


def _rejoined(tables: Sequence[Table]) -> Iterator[Table]:
    """A table that is cut into several to fit a terminal needs no cutting here."""
    for _, same in groupby(tables, lambda table: (table.title, [row[0] for row in table.rows])):
        first, *rest = same
        yield Table(
            first.title,
            [*first.columns, *(column for table in rest for column in table.columns[1:])],
            [
                [*row, *(cell for table in rest for cell in table.rows[index][1:])]
                for index, row in enumerate(first.rows)
            ],
            " ".join(filter(None, (table.note for table in (first, *rest)))),
        )
