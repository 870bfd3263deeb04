"""A number with its interval, and how it is written."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass

Span = tuple[float, float]


@dataclass(frozen=True)
class Estimate:
    """A value with its standard error and 95% interval. NaN stands for undefined."""

    value: float = math.nan
    stderr: float = math.nan
    low: float = math.nan
    high: float = math.nan
    n: float = 0
    """The denominator: how many samples, questions or facts the value rests on."""
    _: KW_ONLY
    span: Span | None = None
    """The least and the most that undecided replies let the value be."""
    doubt: str = ""
    """Of a difference: what they could change about it."""
    percent: bool = False
    """The numbers are shares, to be shown as percentages."""
    unit: str = "%"
    """What follows a percentage. Empty where its table says so."""
    digits: int | None = None
    """Decimals shown: by default one of a percentage, and three of any other number."""

    def __str__(self) -> str:
        if math.isnan(self.value):
            return "undefined"
        value, low, high = map(self._number, (self.value, self.low, self.high))
        value += self.unit if self.percent else ""
        return value if math.isnan(self.low) else f"{value} [{low}, {high}]"

    @property
    def caveats(self) -> list[str]:
        """What stands beside the number."""
        if self.span is None:
            return []
        least, most = map(self._number, self.span)
        return [f"could be {least} to {most}", *filter(None, [self.doubt])]

    def as_json(self) -> dict[str, float | None]:
        names = ("value", "stderr", "low", "high", "n")
        return without_nan({name: getattr(self, name) for name in names})

    def flat(self, name: str, interval: bool = True) -> dict[str, float]:
        """As the frameworks' metrics."""
        numbers = {name: self.value, f"{name}_stderr": self.stderr}
        if interval:
            numbers |= {f"{name}_ci_low": self.low, f"{name}_ci_high": self.high}
        return numbers

    def _number(self, number: float) -> str:
        scale, digits = (100, 1) if self.percent else (1, 3)
        return f"{number * scale:z.{digits if self.digits is None else self.digits}f}"


def without_nan(numbers: Mapping[str, float]) -> dict[str, float | None]:
    """JSON has no NaN."""
    return {name: None if math.isnan(value) else value for name, value in numbers.items()}
