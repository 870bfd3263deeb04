"""The parts of the page, apart from their markup."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...core.estimates import Estimate
from ...core.tables import Table
from .runs import Run

_TASKS = {
    "rfc_halluc": "Questions on internet standards",
    "rfc_halluc_type1": "Factual questions on internet standards",
    "rfc_halluc_type1_full": "Factual questions on internet standards",
    "rfc_halluc_type2": "Questions with false premises",
    "rfc_halluc_control": "Questions with true premises",
    "rfc_halluc_belief": "The premises, asked one by one",
    "custom_qa": "Own questions",
}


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
    runs: Sequence[Run]
    """Those that its figures come from."""
    scales: Mapping[int, Scale] = field(default_factory=dict)
    """By column."""
    folded: bool = False
    exported_note: str = ""
    """What the page says nearby, and a file must say itself."""


@dataclass(frozen=True)
class Chart:
    title: str
    runs: Sequence[Run]
    data: Mapping[str, Any]
    """What `assets/charts.js` draws."""
    note: str


@dataclass(frozen=True)
class Group:
    """What a section shows of one run or task."""

    heading: str
    items: Sequence[Block | Chart]
    notes: Sequence[str] = ()
    findings: Sequence[str] = ()
    """The results in sentences, which lead the rest."""

    @property
    def title(self) -> str:
        """The heading, with what a task of ours asks."""
        return (
            f"{_TASKS[self.heading]} ({self.heading})" if self.heading in _TASKS else self.heading
        )


@dataclass(frozen=True)
class Section:
    key: str
    name: str
    """Short enough for the menu."""
    title: str
    lede: str
    groups: Sequence[Group]
    missing: str
    """Shown if there are no groups. Commands stand between backticks."""


def difference_scale(table: Table, columns: Sequence[int]) -> Scale:
    """Symmetric about zero, and just wide enough, in steps of 0.1."""
    figures = [cell for row in table.rows for i in columns if isinstance(cell := row[i], Estimate)]
    ends = [abs(x) for f in figures for x in (f.value, f.low, f.high) if not math.isnan(x)]
    reach = max(1, math.ceil(max(ends, default=0) * 10)) / 10
    return Scale(-reach, reach, 0.0)
