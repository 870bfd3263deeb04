"""A table of results, apart from how it is shown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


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

    def __str__(self) -> str:
        if math.isnan(self.value):
            return "undefined"
        value, low, high = (
            f"{number * (100 if self.percent else 1):z.{self.digits}f}"
            for number in (self.value, self.low, self.high)
        )
        unit = "%" if self.percent else ""
        return f"{value}{unit}" if math.isnan(self.low) else f"{value}{unit} [{low}, {high}]"


Cell = str | int | Figure


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
