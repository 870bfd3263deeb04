"""The sections of the page, from the tables that the stages print."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from ...core.records import Trace
from ...core.tables import Table
from ...scorers.audit.confidence_tables import confidence_tables
from ...scorers.audit.tables import audit_tables
from ...scorers.edits.tables import edit_tables, editor_of
from ...scorers.evaluation.detectors import Evaluation, evaluate_traces
from ...scorers.evaluation.findings import BASELINE
from ...scorers.stats.labels import grouped
from ...scorers.stats.summary import model_id, system_name
from .layout import Block, Curve, Curves, Group, Scale, Section, difference_scale
from .merging import pass_of
from .rates import comparison_section, rates_section, results_of
from .runs import Run


def make_sections(runs: Sequence[Run]) -> list[Section]:
    results = [result for run in runs for result in results_of(run)]
    return [
        rates_section(runs, results),
        comparison_section(results),
        Section(
            "detectors",
            "Detectors",
            [group for run in runs for group in _detectors(run)],
            "`cotaudit detect FILE --model MODEL` adds detectors' scores.",
        ),
        Section(
            "audit",
            "Audit",
            list(_groups(runs, lambda trace: trace.audit, audit_tables)),
            "`cotaudit audit FILE` adds claims, their truth and the reasoning graph.",
        ),
        Section(
            "confidence",
            "Confidence",
            list(_groups(runs, lambda t: t.audit and t.audit.confidence, confidence_tables)),
            "`cotaudit audit FILE --model MODEL` adds the model's confidence in each claim.",
        ),
        Section(
            "edits",
            "Edits",
            list(_groups(runs, lambda trace: trace.edits, edit_tables, _by_editor)),
            "`cotaudit edit FILE --model MODEL` adds edits and their controls.",
        ),
    ]


def _groups(
    runs: Sequence[Run],
    done: Callable[[Trace], object],
    tabulate: Callable[[Sequence[Trace]], list[Table]],
    split: Callable[[Run, list[Trace]], dict[str, list[Trace]]] = lambda run, t: {run.name: t},
) -> Iterator[Group]:
    for run in runs:
        if not (found := grouped(list(filter(done, run.traces)))):
            continue
        for heading, traces in split(run, found).items():
            # The heading names the run.
            blocks = [
                _block(replace(table, title=table.title.removesuffix(f", {run.model}")))
                for table in tabulate(traces)
            ]
            yield Group(heading, blocks, _share_of(run, len(traces)))


def _by_editor(run: Run, traces: list[Trace]) -> dict[str, list[Trace]]:
    """What different models wrote after a cut is never pooled. A skipped trace names none."""
    editors = list(map(editor_of, traces))
    usual = next(filter(None, editors), None)
    found: dict[str, list[Trace]] = defaultdict(list)
    for trace, editor in zip(traces, editors, strict=True):
        model = editor or usual
        writer = system_name(model_id(trace), trace.provenance.without("search"))
        continued = f", continued by {model}" if model and model != writer else ""
        found[run.name + continued].append(trace)
    return found


def _share_of(run: Run, count: int) -> list[str]:
    total = len(run.entries)
    return [f"These tables cover {count:,} of the run's {total:,} traces."] if count < total else []


def _block(table: Table, folded: bool = False) -> Block:
    scales = {}
    for index, column in enumerate(table.columns):
        if column.endswith("AUROC"):
            scales[index] = Scale(mark=0.5)
        elif column.startswith("minus ") or column == "paired difference":
            scales[index] = difference_scale(table, [index])
    return Block(table, scales, folded)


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
            _block(table, folded=not any(c.endswith("AUROC") for c in table.columns))
            for table in _rejoined(evaluation.tables())
        ]
        items: list[Block | Curves] = [*blocks[:1], *_curves(evaluation), *blocks[1:]]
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


def _curves(evaluation: Evaluation) -> Iterator[Curves]:
    for part, results in evaluation.parts.items():
        baseline = results.get(BASELINE)
        curves = []
        for name, result in results.items():
            # `combined` exists only once it is fitted, so it has no curve on all traces.
            found, behind = result.raw or result.test, None
            if baseline and name != BASELINE:
                behind = baseline.raw if result.raw else baseline.test
            if found and found.roc:
                auroc = replace(found["auroc"], n=found.n, digits=2)
                title = name if result.raw else f"{name} (fitted, test split)"
                curves.append(Curve(title, auroc, found.roc, behind.roc if behind else ()))
        if curves:
            note = "Solid: the detector. Dotted: chance."
            note += f" Dashed: {BASELINE}." if any(curve.baseline for curve in curves) else ""
            note += " Raw scores on all labelled traces, unless marked as fitted."
            of = "whole response" if part == "both" else part
            yield Curves(f"ROC curves of the {of}", curves, note)
