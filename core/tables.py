"""A table of results, apart from how it is shown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

Span = tuple[float, float]

COULD_BE = (
    "“Could be” is the least and the most that a figure would be if the replies that were cut off "
    "or unscored had gone otherwise. The intervals do not allow for that."
)


@dataclass(frozen=True)
class Figure:
    """A number with its 95% interval and sample size. NaN stands for undefined."""

    value: float
    low: float = math.nan
    high: float = math.nan
    n: float | None = None
    percent: bool = False
    """The numbers are shares, to be shown as percentages."""
    digits: int = 1
    span: Span | None = None
    """The least and the most that undecided replies let the value be."""
    doubt: str = ""
    """Of a difference: what they could change about it."""

    def __str__(self) -> str:
        if math.isnan(self.value):
            return "undefined"
        value, low, high = map(self._number, (self.value, self.low, self.high))
        unit = "%" if self.percent else ""
        return f"{value}{unit}" if math.isnan(self.low) else f"{value}{unit} [{low}, {high}]"

    @property
    def caveats(self) -> list[str]:
        """What stands beside the number."""
        if self.span is None:
            return []
        least, most = map(self._number, self.span)
        return [f"could be {least} to {most}", *filter(None, [self.doubt])]

    def _number(self, number: float) -> str:
        return f"{number * (100 if self.percent else 1):z.{self.digits}f}"


Cell = str | int | Figure


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

    @property
    def notes(self) -> list[str]:
        """The lines of the note, and what a caveat means if any figure has one."""
        spans = any(isinstance(cell, Figure) and cell.span for row in self.rows for cell in row)
        return [*filter(None, self.note.split("\n")), *[COULD_BE] * spans]
