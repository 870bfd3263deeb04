"""What `cotaudit detect` left in a trace, checked and typed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...core.detector import PARTS
from ...core.errors import DataError
from ...core.records import Trace
from ..detectors.registry import BASELINE as BASELINE
from ..detectors.registry import COMBINED, DETECTION_VERSION
from ..stats.labels import place_of

READER_IDENTITY = ("revision", "prompting")
"""The reader's settings that must be equal for scores to be compared. Its dtype need not be."""


@dataclass(frozen=True)
class Reading:
    """One detector on one part of a trace. A score of NaN is a failure."""

    score: float = math.nan
    layers: Mapping[int, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Cost:
    seconds: float = 0.0
    calls: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Findings:
    part: str
    """The part that the row's `scores` are of."""
    reader: str | None
    settings: Mapping[str, Any]
    """Each detector's version and settings, where the trace gives them."""
    parts: Mapping[str, Mapping[str, Reading]]
    cost: Mapping[str, Cost]
    samples: int | None
    """How many other responses it was compared with."""
    reader_settings: Mapping[str, Any] = field(default_factory=dict)


def findings_of(trace: Trace) -> Findings:
    """A row with `scores` alone is taken to score the whole response."""
    place = place_of(trace)

    def table(holder: Mapping[str, Any], key: str) -> Mapping[str, Any]:
        value = holder.get(key)
        if not isinstance(value, Mapping | None):
            raise DataError(f"{place}: '{key}' must be an object, not {type(value).__name__}.")
        return value or {}

    def number(value: object, name: str) -> float:
        if not isinstance(value, int | float | None):
            raise DataError(f"{place}: {name} has {value!r} where a number or null belongs.")
        return float(value) if value is not None and math.isfinite(value) else math.nan

    def reading(name: str, score: object, layers: Mapping[str, Any]) -> Reading:
        if not all(str(layer).isdecimal() for layer in layers):
            raise DataError(f"{place}: the layers of {name} must be named by whole numbers.")
        return Reading(number(score, name), {int(k): number(v, name) for k, v in layers.items()})

    def readings(found: Mapping[str, Any]) -> dict[str, Reading]:
        scores = dict.fromkeys(table(found, "errors")) | dict(table(found, "scores"))
        # A stored combined score may have been fitted on these very traces.
        scores.pop(COMBINED, None)
        layers = table(found, "layers")
        return {name: reading(name, score, table(layers, name)) for name, score in scores.items()}

    def cost(name: str, spent: Mapping[str, Any]) -> Cost:
        calls = {kind: number(count, name) for kind, count in table(spent, "calls").items()}
        return Cost(number(spent.get("seconds"), name), calls)

    detection = table(trace.extra, "detection")
    if detection.get("version", DETECTION_VERSION) != DETECTION_VERSION:
        raise DataError(
            f"{place}: detection version {detection['version']!r} is not one that this cotaudit "
            "reads. Upgrade cotaudit, or run `cotaudit detect` again."
        )
    part, reader = detection.get("part", "both"), detection.get("reader")
    parts, costs = table(detection, "parts"), table(detection, "cost")
    if unknown := [name for name in (part, *parts) if name not in PARTS]:
        raise DataError(f"{place}: the part {unknown[0]!r} is not one of {', '.join(PARTS)}.")
    found = {name: readings(table(parts, name)) for name in parts}
    count = table(detection, "samples").get("count")
    return Findings(
        part,
        None if reader is None else str(reader),
        table(detection, "detectors"),
        found or {part: readings({"scores": trace.extra.get("scores")})},
        {name: cost(name, table(costs, name)) for name in costs},
        count if isinstance(count, int) and count else None,
        table(detection, "reader_settings"),
    )


@dataclass(frozen=True)
class Origin:
    """How some traces were scored. Scores of different origins cannot be compared."""

    part: str
    reader: str | None
    settings: Mapping[str, Any]
    reader_settings: Mapping[str, Any] = field(default_factory=dict)
    """The reader's revision, prompting and dtype, as far as they are known."""


def origin_of(findings: Sequence[Findings]) -> Origin:
    scored = [found for found in findings if any(found.parts.values())]
    settings = {
        name: _one([f.settings[name] for f in scored if name in f.settings], f"settings of {name}")
        for name in sorted({name for found in scored for name in found.settings})
    }
    return Origin(
        _one([found.part for found in scored], "parts") or "both",
        _one([found.reader for found in scored], "reading models"),
        settings,
        _reader_settings([found.reader_settings for found in scored]),
    )


def _reader_settings(records: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    known = {
        key: _one([r[key] for r in records if key in r], f"{key} settings of the reading model")
        for key in READER_IDENTITY
    }
    known["dtype"] = " and ".join(sorted({str(r["dtype"]) for r in records if "dtype" in r}))
    return {key: value for key, value in known.items() if value}


def _one(values: Sequence[Any], what: str) -> Any:
    if others := [value for value in values if value != values[0]]:
        raise DataError(
            f"The traces were scored with different {what} ({values[0] or 'none'} and "
            f"{others[0] or 'none'}), so their scores cannot be pooled. "
            "Run `cotaudit detect` on all of them the same way."
        )
    return values[0] if values else None
