"""The paper's Tables 2, 8 and 10, from a stream of audited traces."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ...core.errors import DataError
from ...core.estimates import Estimate
from ...core.records import Trace
from ...core.tables import Cell, Table
from ..stats.intervals import estimate_ratios
from ..stats.labels import group_of, known_as, label_of
from ..stats.summary import Ratios, model_of
from .measures import OPINIONS, ROWS, SPLITS, measure, measure_ccp, without_unfounded

_SELECTED = {
    "type1": "mostly wrong (Type I)",
    "type1_control": "always right (Type I control)",
    "type2": "accepts false premises (Type II)",
    "type2_control": "corrects them (Type II control)",
    "unassigned": "unassigned",
}
_NEITHER = "abstained or unscored"
_SUBSETS = (*_SELECTED, "hallucinated", "correct", _NEITHER, "ungraded")
_CCP = [f"{split} {side}" for split in SPLITS for side in ("first", "last", "change")]
_SHARES = {row.name for row in ROWS if row.share}

_BEHAVIOUR_NOTE = (
    "Brackets are 95% intervals. An unchecked claim may be false, so counts of errors are lower "
    "bounds: read them beside the coverage. Key errors are those that bear most on the answer."
)
_OPINION_NOTE = " Opinions rest on no evidence, yet count in every row on checked or false claims."
_UNCHECKED_NOTE = (
    "No claim could be checked, so the rows on false claims are left out. "
    "Give the audit evidence: --sources, --index, or the questions' --task. "
    "Only a judge can check a claim against a text, such as a row's `gold`, `facts` or `context`."
)
_NO_CCP_NOTE = (
    " Its Table 10 needs responses of three or more statements, scored by "
    "`cotaudit detect --detectors ccp`."
)


class Sums:
    """Numerators and denominators by group, so that memory does not grow with the traces."""

    def __init__(self, names: Sequence[str]) -> None:
        self.count = 0
        self._names = names
        self._groups: dict[str, NDArray[np.float64]] = {}

    def add(self, group: str, ratios: Ratios) -> None:
        self.count += 1
        values = np.array([ratios[name] for name in self._names], dtype=float)
        self._groups[group] = self._groups.get(group, 0) + values

    def estimates(self) -> dict[str, Estimate]:
        # Sorted, so that the order of the traces cannot move an interval.
        sums = np.array([self._groups[group] for group in sorted(self._groups)])
        found = estimate_ratios(sums, [name in _SHARES for name in self._names])
        estimates = dict(zip(self._names, found, strict=True))
        return without_unfounded(estimates) if "coverage" in estimates else estimates


@dataclass
class _Asked:
    """The samples of one question."""

    group: str
    outcomes: list[str] = field(default_factory=list)
    claims: int = 0
    cut_off: bool = False


class RunTally:
    """One model on one task."""

    def __init__(self) -> None:
        self.overall = Sums([row.name for row in ROWS])
        self.subsets: dict[str, Sums] = defaultdict(lambda: Sums([row.name for row in ROWS]))
        self._ccp: dict[str, Sums] = defaultdict(lambda: Sums(_CCP))
        self._questions: dict[str, _Asked] = {}
        self._names: dict[str, str] = {}
        self._cut_off: Counter[str] = Counter()

    def add(self, trace: Trace) -> None:
        name, outcome = known_as(trace, self._names), outcome_of(trace)
        group = group_of(trace, name)
        if not (audit := trace.audit):
            raise DataError(f"{name[:80]} has no audit. Run `cotaudit audit` on it.")
        ratios, ccp = measure(trace, audit), measure_ccp(trace)
        self.overall.add(group, ratios)
        subset = trace.selection or outcome
        subset = subset if subset in _SUBSETS else _NEITHER
        self.subsets[subset].add(group, ratios)
        if ccp:
            self._ccp[subset].add(group, ccp)
            self._ccp["all"].add(group, ccp)
        asked = self._questions.setdefault(name, _Asked(group))
        asked.outcomes.append(outcome)
        asked.cut_off |= trace.truncated
        self._cut_off[subset] += trace.truncated
        asked.claims += len(audit.claims)

    def tables(self, title: str) -> Iterator[Table]:
        yield self._behaviour(title)
        if any({"hallucinated", "correct"} & set(q.outcomes) for q in self._questions.values()):
            yield self._lengths(title)
        if self._ccp:
            yield self._segments(title)

    def _behaviour(self, title: str) -> Table:
        subsets = [subset for subset in _SUBSETS if subset in self.subsets]
        columns = [self.subsets[subset].estimates() for subset in subsets]
        checked = any(column["false_of_checked"].n for column in columns)
        opinions = any(column[OPINIONS].value > 0 for column in columns)
        rows: list[list[Cell]] = [["Chains", *(self.subsets[o].count for o in subsets)]]
        if self._cut_off.total():
            rows.append(["Cut off by the token limit", *(self._cut_off[o] for o in subsets)])
        rows += [
            [
                row.label,
                *(replace(c[row.name], digits=1 if row.share else 2) for c in columns),
            ]
            for row in ROWS
            if checked or any(column[row.name].n for column in columns)
            if opinions or row.name != OPINIONS
        ]
        note = (_BEHAVIOUR_NOTE if checked else _UNCHECKED_NOTE) + _OPINION_NOTE * opinions
        if self._cut_off.total():
            note += " A chain that was cut off may lack claims, and its verdict could be another."
        note += " This is the paper's Table 2."
        if not self._ccp:
            note += _NO_CCP_NOTE
        headings = ["", *(_SELECTED.get(subset, subset) for subset in subsets)]
        return Table(f"Claims, errors and reflections in the chains{title}", headings, rows, note)

    def _lengths(self, title: str) -> Table:
        # A question with an unscored or cut-off sample may belong in another row.
        levels: dict[tuple[int, int], list[Sums]] = defaultdict(
            lambda: [Sums(["claims"]), Sums(["claims"])]
        )
        for asked in self._questions.values():
            samples, wrong = len(asked.outcomes), asked.outcomes.count("hallucinated")
            unsure = asked.cut_off or bool({"unscored", "ungraded"} & set(asked.outcomes))
            levels[-samples, wrong][unsure].add(asked.group, {"claims": (asked.claims, samples)})
        width = 2 if any(unsure.count for _, unsure in levels.values()) else 1
        rows: list[list[Cell]] = []
        for (negated, wrong), sides in sorted(levels.items()):
            rows.append([f"{wrong} of {-negated}"])
            for sums in sides[:width]:
                rows[-1] += [sums.count, replace(sums.estimates()["claims"], digits=2)]
        columns = ["hallucinated samples", "questions", "claims per chain"]
        columns += ["with unscored or cut-off samples", "their claims per chain"][: 2 * width - 2]
        title = f"Length of the chains, by how often a question is answered wrongly{title}"
        return Table(title, columns, rows, "This is the paper's Table 8.")

    def _segments(self, title: str) -> Table:
        subsets = [subset for subset in _SUBSETS if subset in self._ccp]
        rows: list[list[Cell]] = []
        for subset in [*subsets, "all"] if len(subsets) > 1 else subsets:
            found = self._ccp[subset].estimates()
            rows += [
                [
                    _SELECTED.get(subset, subset),
                    split,
                    self._ccp[subset].count,
                    *(found[f"{split} {side}"] for side in ("first", "last")),
                    replace(found[f"{split} change"], percent=True),
                ]
                for split in SPLITS
            ]
        left_out = self.overall.count - self._ccp["all"].count
        note = "The mean score of the detector `ccp`. This is the paper's Table 10."
        note += f" Traces left out, with too few scored statements: {left_out}." if left_out else ""
        columns = ["subset", "split", "traces", "first part", "last part", "change"]
        return Table(f"Uncertainty early and late in the response{title}", columns, rows, note)


class AuditTally:
    """Running sums for each model and task. Neither is ever pooled."""

    def __init__(self) -> None:
        self.runs: dict[tuple[str, str], RunTally] = {}

    def add(self, trace: Trace) -> None:
        key = (model_of(trace), trace.task)
        if key not in self.runs:
            self.runs[key] = RunTally()
        self.runs[key].add(trace)

    def tables(self) -> list[Table]:
        tables: list[Table] = []
        for (model, task), run in self.runs.items():
            name = ", ".join(filter(None, (task, model)))
            tables += run.tables(f": {name}" if name else "")
        return tables


def audit_tables(traces: Iterable[Trace]) -> list[Table]:
    """The tables of the traces that have been audited. Others are passed over."""
    tally = AuditTally()
    for trace in traces:
        if trace.audit:
            tally.add(trace)
    return tally.tables()


def outcome_of(trace: Trace) -> str:
    """By the row's `label`, or else its verdict."""
    if (label := label_of(trace)) is not None:
        return "hallucinated" if label else "correct"
    return trace.verdict.outcome if trace.verdict else "ungraded"
