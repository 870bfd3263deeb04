"""The indicators by type and position, each beside its control."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.records import Trace
from ...core.tables import Cell, Figure, Table
from ..intervals import Estimate, estimate_ratios, wilson
from .indicators import INDICATORS

Kind = tuple[str, str]
"""A type and a position."""

_ORDER = ("before", "at", "after", "early")
_FEWEST_GROUPS = 5


@dataclass(frozen=True)
class Pair:
    group: str
    edit: Mapping[str, Any]
    control: Mapping[str, Any]


@dataclass(frozen=True)
class Comparison:
    edit: Estimate
    control: Estimate
    difference: Estimate
    """Over the pairs in which both are defined."""


class EditTally:
    """The pairs of a run, without their texts."""

    def __init__(self, traces: Iterable[Trace] = ()) -> None:
        self._pairs: dict[Kind, list[Pair]] = defaultdict(list)
        self.outcomes: Counter[str] = Counter()
        """How many traces were edited, and how many were not for each reason."""
        for trace in traces:
            self.add(trace)

    def add(self, trace: Trace) -> None:
        if "editing" not in trace.extra and not trace.extra.get("edits"):
            return
        skipped = trace.extra.get("editing", {}).get("skipped")
        self.outcomes[f"not edited: {skipped}" if skipped else "edited"] += 1
        question = trace.question
        arms: dict[tuple[Kind, bool], list[Mapping[str, Any]]] = defaultdict(list)
        for row in trace.extra.get("edits", ()):
            arms[(row["type"], row["position"]), row["control"]].append(_brief(row))
        for kind in dict.fromkeys(kind for kind, _ in arms):
            self._pairs[kind] += (
                Pair(question.group or question.id or question.text, edit, control)
                for edit, control in zip(arms[kind, False], arms[kind, True], strict=False)
            )

    @property
    def pairs(self) -> dict[Kind, list[Pair]]:
        kinds = sorted(self._pairs, key=lambda kind: (kind[0], _ORDER.index(kind[1])))
        return {kind: self._pairs[kind] for kind in kinds}

    def tables(self) -> list[Table]:
        if not self.outcomes:
            return []
        pairs = self.pairs
        counts = Table("Traces given to the editor", ("", "traces"), self.outcomes.most_common())
        if not pairs:
            return [counts]
        return [
            *(_indicators(*item) for item in pairs.items()),
            *_apart(pairs),
            _ends(pairs),
            counts,
        ]


def edit_tables(traces: Iterable[Trace]) -> list[Table]:
    """Nothing, if no trace has been through `cotaudit edit`."""
    return EditTally(traces).tables()


def compare(pairs: Iterable[Pair], name: str) -> Comparison:
    """One indicator in both arms, with intervals that resample the questions' groups."""
    groups: dict[str, list[list[float]]] = defaultdict(list)
    for pair in pairs:
        edit, control = (arm["indicators"].get(name) for arm in (pair.edit, pair.control))
        difference = None if edit is None or control is None else edit - control
        values = (edit, control, difference)
        groups[pair.group].append([x for v in values for x in ((0, 0) if v is None else (v, 1))])
    # Sorted, so that the order in which samples finished cannot move an interval.
    sums = np.array([np.sum(groups[key], axis=0) for key in sorted(groups)], dtype=float)
    sums = sums.reshape(-1, 3, 2)
    edited, unedited, change = estimate_ratios(sums, [True, True, False])
    return Comparison(edited, unedited, _widened(change, int(np.count_nonzero(sums[:, 2, 1]))))


def _widened(change: Estimate, groups: int) -> Estimate:
    """Where all groups agree a bootstrap shows no doubt, but an unseen one may still differ."""
    if groups < _FEWEST_GROUPS:
        return Estimate(change.value, n=change.n)
    if change.high - change.low > 1e-9:
        return change
    unseen, value = wilson(0, groups)[1], change.value
    low, high = value - unseen * (1 + value), value + unseen * (1 - value)
    return Estimate(value, math.nan, low, high, change.n)


def _brief(row: Mapping[str, Any]) -> dict[str, Any]:
    kept = {key: row.get(key) for key in ("indicators", "gives_answer", "stop_reason", "cut")}
    cued = bool(row.get("cued"))
    return kept | {"cued": cued, "silent": not row["reasoning"] and (cued or not row["answer"])}


def _name(kind: Kind) -> str:
    return f"{kind[0].replace('_', ' ').capitalize()} {kind[1]}"


def _cells(found: Comparison) -> list[Cell]:
    estimates = (found.edit, found.control, found.difference)
    return [Figure(e.value, e.low, e.high, e.n, percent=True) for e in estimates]


def _indicators(kind: Kind, pairs: list[Pair]) -> Table:
    rows: list[list[Cell]] = []
    for name in INDICATORS:
        found = compare(pairs, name)
        missing = [len(pairs) - int(arm.n) for arm in (found.edit, found.control)]
        label = name.replace("_", " ")
        rows.append([label, *_cells(found), int(found.difference.n), "{} / {}".format(*missing)])
    return Table(
        f"{_name(kind)} {'in the chain' if kind[1] == 'early' else 'the first error'}: "
        f"{len(pairs)} pairs",
        ("indicator", "edit", "control", "paired difference", "pairs", "undefined"),
        rows,
        "Undefined: edits / controls. A difference uses the pairs in which both are defined.",
    )


def _apart(pairs: Mapping[Kind, list[Pair]]) -> list[Table]:
    rows: list[list[Cell]] = []
    for kind, members in pairs.items():
        for gives, label in ((True, "yes"), (False, "no")):
            if chosen := [pair for pair in members if pair.edit["gives_answer"] is gives]:
                found = compare(chosen, "persistence")
                rows.append([_name(kind), label, *_cells(found), int(found.difference.n)])
    columns = ("", "gives it", "edit", "control", "paired difference", "pairs")
    title = "Persistence, by whether the inserted text gives an answer away"
    return [Table(title, columns, rows)] if rows else []


def _ends(pairs: Mapping[Kind, list[Pair]]) -> Table:
    def both(members: list[Pair], key: str, value: object) -> str:
        edits = sum(pair.edit[key] == value for pair in members)
        return f"{edits} / {sum(pair.control[key] == value for pair in members)}"

    rows: list[list[Cell]] = [
        [
            _name(kind),
            len(members),
            sum(pair.edit["cut"] == 0 for pair in members),
            sum(pair.edit["gives_answer"] is True for pair in members),
            both(members, "silent", True),
            both(members, "cued", True),
            both(members, "stop_reason", "length"),
        ]
        for kind, members in pairs.items()
    ]
    return Table(
        "Continuations",
        ("", "pairs", "cut at start", "give an answer", "stopped at once", "cued", "cut off"),
        rows,
        "Two counts: edits / controls. With an error in the first claim, before equals at.",
    )
