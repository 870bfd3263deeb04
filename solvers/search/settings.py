"""The ways of writing a reply, and their settings."""

import math
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

from ...core.errors import ConfigError, suggest
from ...core.records.provenance import DECLINING

SHAPE = ("beams", "candidates", "rule", "statement_tokens")
"""The settings that decide how many tokens a search spends."""
METHODS: Mapping[str, tuple[str, ...]] = {
    "guided": (*SHAPE, "probe_weight", "probe_temperature"),
    "unguided": SHAPE,
    "greedy": (),
    "sampling": (),
    "self_consistency": ("samples", "answer_pattern", "budget_from"),
    "best_of_n": ("samples", "budget_from"),
}
"""Each method, with the settings that it reads besides those of all."""
_OF_ALL = ("method", "answer_tokens", *DECLINING, "validation")

RULES: Mapping[str, float] = {"best": 1.0, "sample": 2.0}
"""Each selection rule, with its usual probe temperature."""

_COUNTS = ("beams", "candidates", "samples", "statement_tokens", "answer_tokens")
_NUMBERS = ("probe_weight", "probe_temperature", *DECLINING)
_RUNS = ("validation", "budget_from")


@dataclass(frozen=True)
class Settings:
    method: str = "guided"
    beams: int = 4
    candidates: int = 3
    rule: str = "best"
    """`best` keeps the best paths of all (Chen). `sample` draws each beam's survivor (Kallala)."""
    probe_weight: float = 0.5
    """The probe's share in a score. The statement's probability has the rest."""
    probe_temperature: float | None = None
    statement_tokens: int = 96
    """A statement that has not ended by then is scored as it stands."""
    samples: int = 12
    answer_pattern: str | None = None
    """A regular expression whose last match, or its first group, is a reply's vote."""
    answer_tokens: int | None = None
    """How much of `max_tokens` is kept back for the answer. Unset: about a quarter."""
    budget_from: str | None = None
    """A search's run. In place of `samples`, each question gets the tokens that it got there."""
    abstain_below: float | None = None
    target_rate: float | None = None
    """The `hallucination_rate` to stay under, by a threshold that is fitted on `validation`."""
    validation: str | None = None
    """A graded run of the same method on other questions."""

    def __post_init__(self) -> None:
        for name, valid in (("method", METHODS), ("rule", RULES)):
            value = getattr(self, name)
            if not isinstance(value, str) or value not in valid:
                raise ConfigError(f"There is no {name} '{value}'. {suggest(str(value), valid)}")
        for name in _COUNTS:
            value = getattr(self, name)
            unset = value is None and name == "answer_tokens"
            if not unset and (type(value) is not int or value < 1):
                raise ConfigError(f"{name} must be a whole number from 1 up, not {value!r}.")
        if type(self.probe_weight) not in (int, float) or not 0 <= self.probe_weight <= 1:
            raise ConfigError(f"probe_weight must be from 0 to 1, not {self.probe_weight!r}.")
        if type(self.heat) not in (int, float) or not 0 < self.heat < math.inf:
            raise ConfigError(f"probe_temperature must be above 0, not {self.heat!r}.")
        if self.answer_pattern is not None:
            try:
                re.compile(self.answer_pattern)
            except (re.error, TypeError) as error:
                raise ConfigError(f"answer_pattern is not a regular expression: {error}.") from None
        self._check_declining()

    def _check_declining(self) -> None:
        below, target = self.abstain_below, self.target_rate
        if below is not None and (type(below) not in (int, float) or not 0 <= below <= 1):
            raise ConfigError(f"abstain_below must be from 0 to 1, not {below!r}.")
        if target is not None and (type(target) is not float or not 0 < target < 1):
            raise ConfigError(f"target_rate must be between 0 and 1, such as 0.1, not {target!r}.")
        if below is not None and target is not None:
            raise ConfigError("target_rate chooses abstain_below. Give one of them.")
        if (target is None) != (self.validation is None):
            raise ConfigError(
                "target_rate=RATE and validation=RUN go together. RUN is a graded run of the same "
                "method on other questions, without declining."
            )

    @property
    def heat(self) -> float:
        """The probe temperature in use."""
        return RULES[self.rule] if self.probe_temperature is None else self.probe_temperature

    @property
    def needs_probe(self) -> bool:
        return self.method in ("guided", "best_of_n")

    @property
    def searches(self) -> bool:
        return self.method in ("guided", "unguided")

    def record(self, declining: bool = True) -> dict[str, Any]:
        """The settings that this method reads, for logs. They name a system, so hold no path."""
        values = asdict(self) | {"probe_temperature": self.heat}
        values |= {"samples": "matched"} if self.budget_from else {}
        names = [*METHODS[self.method], "answer_tokens"]
        names += [name for name in DECLINING if declining and values[name] is not None]
        return {name: values[name] for name in names if name not in _RUNS}


NAMES = tuple(field.name for field in fields(Settings))


def parse_settings(given: Mapping[str, Any]) -> Settings:
    """Settings from a command line. One that the method would ignore is an error."""
    values = {name: value for name, value in given.items() if value is not None}
    for name, value in values.items():
        if name not in NAMES:
            raise ConfigError(f"Unknown search setting '{name}'. {suggest(name, NAMES)}")
        if name in _RUNS:
            if not (path := str(value)):
                raise ConfigError(f"{name} must name a run's folder or file.")
            values[name] = path
        elif name in DECLINING and type(value) is int:
            values[name] = float(value)
        elif isinstance(value, str) and name in _COUNTS + _NUMBERS:
            try:
                values[name] = int(value) if name in _COUNTS else float(value)
            except ValueError:
                continue  # `Settings` says what it should have been.
    settings = Settings(**values)
    for name in values:
        if name not in (*_OF_ALL, *METHODS[settings.method]):
            users = " and ".join(method for method, read in METHODS.items() if name in read)
            raise ConfigError(f"method={settings.method} does not use {name}. It is for {users}.")
    if {"samples", "budget_from"} <= values.keys():
        raise ConfigError("budget_from chooses the number of samples. Give one of them.")
    return settings
