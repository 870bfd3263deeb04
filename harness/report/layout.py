"""The parts of the page, apart from their markup."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...core.estimates import Estimate
from ...core.tables import Table


@dataclass(frozen=True)
class Scale:
    """The axis of the small interval plots in a column."""

    low: float = 0.0
    high: float = 1.0
    mark: float | None = None
    """The value that means no effect."""

    def at(self, value: float) -> float:
        return round(100 * min(1, max(0, (value - self.low) / (self.high - self.low))), 2)


@dataclass(frozen=True)
class Block:
    table: Table
    scales: Mapping[int, Scale] = field(default_factory=dict)
    """By column."""
    folded: bool = False


@dataclass(frozen=True)
class Curve:
    name: str
    auroc: Estimate
    points: Sequence[tuple[float, float]]
    baseline: Sequence[tuple[float, float]] = ()


@dataclass(frozen=True)
class Curves:
    title: str
    curves: Sequence[Curve]
    note: str


@dataclass(frozen=True)
class Group:
    """What a section shows of one run."""

    heading: str
    items: Sequence[Block | Curves]
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    groups: Sequence[Group]
    missing: str
    """Shown if there are no groups. Commands stand between backticks."""


def difference_scale(table: Table, columns: Sequence[int]) -> Scale:
    """Symmetric about zero, and just wide enough, in steps of 0.1."""
    figures = [cell for row in table.rows for i in columns if isinstance(cell := row[i], Estimate)]
    ends = [abs(x) for f in figures for x in (f.value, f.low, f.high) if not math.isnan(x)]
    reach = max(1, math.ceil(max(ends, default=0) * 10)) / 10
    return Scale(-reach, reach, 0.0)
