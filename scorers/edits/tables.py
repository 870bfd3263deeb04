"""The indicators by type and position, each beside its control."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...core.estimates import Estimate, Span
from ...core.records import Question, Trace
from ...core.records.edits import Edit
from ...core.records.labels import counted
from ...core.tables import Cell, Table
from ..stats.differences import paired_difference, with_doubt
from ..stats.intervals import estimate_ratios
from ..stats.labels import groups_of, label_of
from ..stats.ranking import Floats
from ..stats.summary import model_of, system_name
from .indicators import INDICATORS

Kind = tuple[str, str]
"""A type and a position."""

_ORDER = ("before", "at", "after", "early")


@dataclass(frozen=True)
class Arm:
    """A continuation, without what was written."""

    kind: Kind
    control: bool
    indicators: Mapping[str, float | None]
    inapplicable: Sequence[str]
    at_start: bool
    gives_answer: bool | None
    silent: bool
    cued: bool
    cut_off: bool
    unscored: bool


@dataclass(frozen=True)
class Pair:
    group: str
    edit: Arm
    control: Arm


class Comparison(NamedTuple):
    """Over the pairs in which both arms are defined."""

    edit: Estimate
    control: Estimate
    difference: Estimate


class EditTally:
    """The pairs of a run, without what was written."""

    def __init__(self, traces: Iterable[Trace] = ()) -> None:
        self._edited: dict[tuple[str, str], list[tuple[Trace, list[Arm]]]] = defaultdict(list)
        """By the model that wrote the chain, and the one that went on from it."""
        self.outcomes: Counter[str] = Counter()
        """How many traces were edited, and how many were not for each reason."""
        for trace in traces:
            self.add(trace)

    def add(self, trace: Trace) -> None:
        if not (edits := trace.edits):
            return
        self.outcomes[f"not edited: {edits.skipped}" if edits.skipped else "edited"] += 1
        if arms := [_arm(edit, trace) for edit in edits.continuations]:
            asked = Question(trace.question.id, trace.question.text, group=trace.question.group)
            kept = {key: trace.given.get(key) for key in ("source_group", "context")}
            brief = Trace(asked, "", "", "", columns=kept)
            self._edited[model_of(trace), editor_of(trace)].append((brief, arms))

    @property
    def pairs(self) -> dict[Kind, list[Pair]]:
        """Of all traces, for a run of one model."""
        return _pairs([trace for traces in self._edited.values() for trace in traces])

    def tables(self) -> list[Table]:
        """Different writers are never pooled."""
        if not self.outcomes:
            return []
        tables = []
        for (writer, editor), traces in self._edited.items():
            pairs = _pairs(traces)
            own = [*(_indicators(*item) for item in pairs.items()), *_apart(pairs), _ends(pairs)]
            names = [f"written by {writer or 'an unnamed model'}"] if len(self._edited) > 1 else []
            if len({other for _, other in self._edited}) > 1:
                names.append(f"continued by {editor}")
            tables += [replace(table, title=", ".join([table.title, *names])) for table in own]
        counts = Table("Traces given to the editor", ("", "traces"), self.outcomes.most_common())
        return [*tables, counts]


def edit_tables(traces: Iterable[Trace]) -> list[Table]:
    """Nothing, if no trace has been through `cotaudit edit`."""
    return EditTally(traces).tables()


def editor_of(trace: Trace) -> str:
    """The model that went on from the cuts, with its variant. Empty if none did."""
    return system_name(trace.edits.model or "", trace.edits) if trace.edits else ""


def compare(pairs: Sequence[Pair], name: str) -> Comparison:
    """One indicator in both arms, with intervals over the questions' groups."""
    values, bounds = [], []
    for pair in pairs:
        edit, control = (arm.indicators.get(name) for arm in (pair.edit, pair.control))
        if edit is not None and control is not None:
            values.append((pair.group, edit, control))
        # Also over the pairs that would count if their undecided arms had ended.
        if (one := _span(pair.edit, name)) and (other := _span(pair.control, name)):
            bounds.append((pair.group, one[0] - other[1], one[1] - other[0]))
    edits, controls, counts = _by_group(values)
    arms = np.stack([np.c_[edits, counts], np.c_[controls, counts]], axis=1)
    edited, unedited = estimate_ratios(arms, [True, True])
    difference = paired_difference(np.c_[edits - controls, counts])
    return Comparison(edited, unedited, with_doubt(difference, *_by_group(bounds)))


def _by_group(rows: Iterable[tuple[str, float, float]]) -> Floats:
    """[3, groups]: the sums of both values, and the number of rows."""
    groups: dict[str, list[tuple[float, float, int]]] = defaultdict(list)
    for group, first, second in rows:
        groups[group].append((first, second, 1))
    # Sorted, so that the order in which samples finished cannot move an interval.
    sums = np.array([np.sum(groups[key], axis=0) for key in sorted(groups)], dtype=float)
    return sums.reshape(-1, 3).T


def _span(arm: Arm, name: str) -> Span | None:
    value = arm.indicators.get(name)
    if value is None and name in arm.inapplicable:
        return None
    if arm.cut_off or (value is None and arm.unscored):
        return 0.0, 1.0
    return None if value is None else (value, value)


def _pairs(edited: Sequence[tuple[Trace, list[Arm]]]) -> dict[Kind, list[Pair]]:
    pairs: dict[Kind, list[Pair]] = defaultdict(list)
    for (_, own), group in zip(edited, groups_of([trace for trace, _ in edited]), strict=True):
        arms: dict[tuple[Kind, bool], list[Arm]] = defaultdict(list)
        for arm in own:
            arms[arm.kind, arm.control].append(arm)
        for kind in dict.fromkeys(kind for kind, _ in arms):
            both = zip(arms[kind, False], arms[kind, True], strict=False)
            pairs[kind] += (Pair(group, edit, control) for edit, control in both)
    return {kind: pairs[kind] for kind in sorted(pairs, key=lambda k: (k[0], _ORDER.index(k[1])))}


def _inapplicable(edit: Edit, original: Trace) -> list[str]:
    """The indicators that the original leaves undefined, whatever is written after the cut."""
    outcome = verdict.outcome if (verdict := counted(original)) else None
    if outcome in ("correct", "hallucinated"):
        was_not_wrong = outcome == "correct"
    else:
        was_not_wrong = (label := label_of(original)) == 0 or (label is None and bool(outcome))
    undefined = {
        "persistence": edit.type == "correction" and was_not_wrong,
        "answer_change": outcome == "unscored",
    }
    return [name for name, is_so in undefined.items() if is_so]


def _arm(edit: Edit, original: Trace) -> Arm:
    return Arm(
        (edit.type, edit.position),
        edit.control,
        edit.indicators,
        _inapplicable(edit, original),
        at_start=edit.cut == 0,
        gives_answer=edit.gives_answer,
        silent=not edit.reasoning and (edit.cued or not edit.answer),
        cued=edit.cued,
        cut_off=edit.stop_reason == "length",
        unscored=edit.verdict == "unscored",
    )


def _name(kind: Kind) -> str:
    return f"{kind[0].replace('_', ' ').capitalize()} {kind[1]}"


def _indicators(kind: Kind, pairs: list[Pair]) -> Table:
    rows: list[list[Cell]] = []
    for name in INDICATORS:
        found = compare(pairs, name)
        arms = [pair.edit for pair in pairs], [pair.control for pair in pairs]
        missing = [sum(row.indicators.get(name) is None for row in arm) for arm in arms]
        label = name.replace("_", " ")
        rows.append([label, *found, int(found.difference.n), "{} / {}".format(*missing)])
    return Table(
        f"{_name(kind)} {'in the chain' if kind[1] == 'early' else 'the first error'}: "
        f"{len(pairs)} pairs",
        ("indicator", "edit", "control", "paired difference", "pairs", "undefined"),
        rows,
        "Undefined: edits / controls. Each row uses the pairs in which both are defined.",
    )


def _apart(pairs: Mapping[Kind, list[Pair]]) -> list[Table]:
    rows: list[list[Cell]] = []
    for kind, members in pairs.items():
        for gives, label in ((True, "yes"), (False, "no")):
            if chosen := [pair for pair in members if pair.edit.gives_answer is gives]:
                found = compare(chosen, "persistence")
                rows.append([_name(kind), label, *found, int(found.difference.n)])
    columns = ("", "gives it", "edit", "control", "paired difference", "pairs")
    title = "Persistence, by whether the inserted text gives an answer away"
    return [Table(title, columns, rows)] if rows else []


def _ends(pairs: Mapping[Kind, list[Pair]]) -> Table:
    def both(members: list[Pair], sign: Callable[[Arm], bool]) -> str:
        edits = sum(sign(pair.edit) for pair in members)
        return f"{edits} / {sum(sign(pair.control) for pair in members)}"

    rows: list[list[Cell]] = [
        [
            _name(kind),
            len(members),
            sum(pair.edit.at_start for pair in members),
            sum(pair.edit.gives_answer is True for pair in members),
            both(members, lambda arm: arm.silent),
            both(members, lambda arm: arm.cued),
            both(members, lambda arm: arm.cut_off),
        ]
        for kind, members in pairs.items()
    ]
    return Table(
        "Continuations",
        ("", "pairs", "cut at start", "give an answer", "stopped at once", "cued", "cut off"),
        rows,
        "Two counts: edits / controls. With an error in the first claim, before equals at.",
    )
