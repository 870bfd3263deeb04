"""An evaluation of detectors as tables."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ...core.estimates import Estimate
from ...core.tables import Cell, Table
from ...core.visible import MESSAGE, visible
from ..detectors.registry import BASELINE, COMBINED
from .results import DECLINED, DetectorResult, Figures

Results = Mapping[str, DetectorResult]

_PARTS = {"reasoning": "the reasoning", "answer": "the answer", "both": "the whole response"}
_SUBSETS_ACROSS = 3


def evaluation_tables(
    parts: Mapping[str, Results], counts: Mapping[str, int], calibrated: bool = False
) -> list[Table]:
    tables: list[Table] = []
    for part, results in parts.items() if counts["labelled"] else ():
        raw = {name: result.raw for name, result in results.items() if result.raw}
        test = {name: result.test for name, result in results.items() if result.test}
        of = _PARTS[part]
        note = f"Higher is more suspect; nothing is fitted. {_counted(counts)}"
        if not test:
            note += " Nothing could be fitted, so there are no test figures."
        tables.append(_ranking(f"Raw scores of {of}, on all labelled traces", "raw", raw, note))
        if test:
            note = _fitted(counts["validation"], calibrated)
            if COMBINED in test:
                note += f" {COMBINED} is made of {', '.join(results[COMBINED].signals)}."
            if missing := [name for name in results if name not in test]:
                note += f" Not fitted: {', '.join(missing)}."
            note += _cut_off(counts)
            tables.append(_ranking(f"Fitted scores of {of}, on the test split", "test", test, note))
            tables.append(_verdicts(f"Verdicts on {of}, on the test split", test))
            tables.append(_rules(f"Rules for {of}, chosen on the validation split", results))
        fitted = {COMBINED: test[COMBINED]} if COMBINED in test else {}
        tables += _declining(f"Wrong answers removed by declining, from {of}", raw | fitted)
        tables += _subsets(f"Raw AUROC of {of}, by subset", raw)
    return [*tables, *_costs(parts, counts["traces"])]


def _lines(*notes: str) -> str:
    """A line break in a detector's or a subset's name must not pass for one of these."""
    return "\n".join(visible(note, MESSAGE) for note in notes)


def _fitted(validation: int, calibrated: bool) -> str:
    what = "layer, sign, threshold and probability"
    if not calibrated:
        return f"Fitted on {validation} other traces: {what}."
    note = f"From the calibration: {what}."
    if validation:
        note += f" Left out: {validation} traces of questions or groups that it was fitted on."
    return note


def _counted(counts: Mapping[str, int]) -> str:
    text = f"Hallucinated: {counts['hallucinated']} of {counts['labelled']} labelled."
    if counts["unlabelled"]:
        kinds = [f"{counts[kind]} {kind}" for kind in ("abstained", "unscored") if counts[kind]]
        text += f" Left out: {counts['unlabelled']} with no label"
        text += f" ({', '.join(kinds)})." if kinds else "."
    return text + _cut_off(counts)


def _cut_off(counts: Mapping[str, int]) -> str:
    if not counts["truncated"]:
        return ""
    return (
        f" Cut off: {counts['truncated']} of the {counts['labelled']} labelled traces. Had they "
        "ended, their labels and scores, and so the detectors' order, could be otherwise."
    )


def _ranking(title: str, kind: str, rows: Mapping[str, Figures], note: str) -> Table:
    others = list(dict.fromkeys(other for found in rows.values() for other in found.differences))
    chance = [name for name, found in rows.items() if found.includes_chance]
    undefined = [name for name, found in rows.items() if found.includes_chance is None]
    notes = [note]
    if any(found.beats_length is not None for found in rows.values()):
        beating = [name for name, found in rows.items() if found.beats_length]
        notes.append(f"Beats {BASELINE}, read in either direction: {', '.join(beating) or 'none'}.")
    if len(undefined) < len(rows):
        notes.append(f"AUROC interval includes 0.5: {', '.join(chance) or 'none'}.")
    if undefined:
        notes.append("Undefined: a class is missing, or is scored in one group only.")
    return Table(
        title,
        [
            *("detector", "n", "errors", f"{kind} AUROC"),
            *(f"minus {other}" for other in others),
            "average precision",
        ],
        [
            [
                *(name, found.n, found.errors, found["auroc"]),
                *(found.differences.get(o, "") for o in others),
                found["average_precision"],
            ]
            for name, found in rows.items()
        ],
        _lines(*notes),
    )


def _verdicts(title: str, rows: Mapping[str, Figures]) -> Table:
    metrics = ("accuracy", "precision", "recall", "f1")
    return Table(
        title,
        ["detector", "accuracy", "precision", "recall", "F1"],
        [[name, *(replace(found[m], digits=2) for m in metrics)] for name, found in rows.items()],
    )


def _declining(title: str, rows: Mapping[str, Figures]) -> Iterator[Table]:
    cells: list[list[Cell]] = [
        [name, *(replace(found.removed[share], digits=2) for share in DECLINED)]
        for name, found in rows.items()
        if found.removed
    ]
    note = "Declining at random removes the share that it declines."
    note += f" {COMBINED} is on the test split." * (COMBINED in rows)
    if cells:
        shares = (f"declining {share:.0%}" for share in DECLINED)
        yield Table(title, ["detector", *shares], cells, note)


def _rules(title: str, results: Results) -> Table:
    rows: list[list[Cell]] = [
        [
            name,
            "" if rule.layer is None else rule.layer,
            "as defined" if rule.sign > 0 else "turned",
            f"{'above' if rule.sign > 0 else 'below'} {rule.threshold:.5g}",
            result.test["ece"],
        ]
        for name, result in results.items()
        if (rule := result.rule) and result.test
    ]
    columns = ["detector", "layer", "sign", "flags scores", "test calibration error"]
    return Table(title, columns, rows)


def _subsets(title: str, rows: Mapping[str, Figures]) -> Iterator[Table]:
    """Subsets go across, a few to a table. Those with no defined AUROC are only named."""
    names = list(next(iter(rows.values())).subsets)
    defined = [
        name
        for name in names
        if any(found.subsets[name].includes_chance is not None for found in rows.values())
    ]
    for start in range(0, len(defined), _SUBSETS_ACROSS):
        shown = defined[start : start + _SUBSETS_ACROSS]
        rest = [name for name in names if name not in defined] if defined[-1] in shown else []
        notes = [_subset_counts(rows, shown)]
        if rest:
            notes.append(f"Undefined, for too few groups of a class: {', '.join(rest)}.")
        yield Table(
            title,
            ["detector", *shown],
            [
                [name, *(_in_subset(found.subsets[s]) for s in shown)]
                for name, found in rows.items()
            ],
            _lines(*notes),
        )


def _in_subset(found: Figures) -> Cell:
    return replace(found["auroc"], n=found.n, digits=2)


def _subset_counts(rows: Mapping[str, Figures], shown: Sequence[str]) -> str:
    first = next(iter(rows.values())).subsets
    sizes = (f"{first[subset].n + first[subset].errors} in {subset}" for subset in shown)
    failed = [
        f"{name} on {errors} in {subset}"
        for name, found in rows.items()
        for subset in shown
        if (errors := found.subsets[subset].errors)
    ]
    return f"Traces: {', '.join(sizes)}." + (f" Failed: {', '.join(failed)}." if failed else "")


def _costs(parts: Mapping[str, Results], traces: int) -> Iterator[Table]:
    costs = {n: r.cost for results in parts.values() for n, r in results.items() if r.cost}
    if costs:
        yield Table(
            f"Cost of the detectors (traces: {traces})",
            ["detector", "seconds", "seconds a trace", "model calls"],
            [
                [
                    name,
                    Estimate(cost.seconds, n=math.nan, digits=2),
                    Estimate(cost.seconds / traces, n=math.nan, digits=4),
                    ", ".join(f"{count:,.0f} {kind}" for kind, count in cost.calls.items()),
                ]
                for name, cost in costs.items()
            ],
            "A shared reading pass counts in full for each detector that needs it.",
        )
