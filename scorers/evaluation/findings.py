"""Traces' scores as an evaluation reads them, and whether they were made alike."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...core.errors import DataError
from ...core.records import Trace
from ...core.records.detection import DetectorScores, Part, PartScores
from ..detectors.registry import BASELINE as BASELINE
from ..detectors.registry import COMBINED
from ..stats.labels import place_of

READER_IDENTITY = ("revision", "prompting")
"""The reader's settings that must be equal for scores to be compared. Its dtype need not be."""


@dataclass(frozen=True)
class Reading:
    """One detector on one part of a trace. A score of NaN is a failure."""

    score: float = math.nan
    layers: Mapping[int, float] = field(default_factory=dict)


def findings_of(trace: Trace) -> DetectorScores:
    """Empty for a trace without scores."""
    if not trace.detection and (own := trace.columns.get("scores")):
        raise DataError(f"{place_of(trace)}: 'scores' must be numbers by name, not {own!r:.80}.")
    return trace.detection or DetectorScores()


def readings_of(found: DetectorScores, part: Part) -> dict[str, Reading]:
    """By detector. A stored combined score is left out: it may have been fitted on this trace."""

    def number(value: float | None) -> float:
        return float(value) if value is not None and math.isfinite(value) else math.nan

    own = (found.parts or {found.part: PartScores(scores=found.scores)}).get(part)
    if own is None:
        return {}
    return {
        name: Reading(
            number(score), {int(k): number(v) for k, v in own.layers.get(name, {}).items()}
        )
        for name, score in (dict.fromkeys(own.errors) | own.scores).items()
        if name != COMBINED
    }


def samples_of(found: DetectorScores) -> int | None:
    """How many other responses it was compared with."""
    return (found.samples.count or None) if found.samples else None


@dataclass(frozen=True)
class Origin:
    """How some traces were scored. Scores of different origins cannot be compared."""

    part: Part
    reader: str | None
    settings: Mapping[str, Any]
    reader_settings: Mapping[str, Any] = field(default_factory=dict)
    """The reader's revision, prompting and dtype, as far as they are known."""


def origin_of(findings: Sequence[DetectorScores]) -> Origin:
    scored = [found for found in findings if found.parts or found.scores]
    settings = {
        name: _one(
            [f.detectors[name] for f in scored if name in f.detectors], f"settings of {name}"
        )
        for name in sorted({name for found in scored for name in found.detectors})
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
