"""Each claim's confidence, and its change across reflection links. See docs/confidence.md."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.engine import Activations
from ...core.probe import Probe
from ...core.reading import Signals
from ...core.records import Trace

CONFIDENCE_VERSION = 1
MEASURES = ("entropy", "margin", "probe")

Embed = Callable[[Sequence[str]], NDArray[np.float64]]
"""Texts as unit vectors."""

Values = dict[str, float | None]


def read_confidence(
    claims: Sequence[Mapping[str, Any]], signals: Signals, probe: Probe | None
) -> list[Values]:
    """The measures of claims, for each of whose ends the script had a mark."""
    beliefs: Sequence[float | None] = [None] * len(claims)
    if probe and (found := signals.activations):
        beliefs = probe.probability(
            [
                Activations(
                    {layer: rows[index] for layer, rows in found.residual.items()},
                    {layer: rows[index] for layer, rows in found.heads.items()},
                )
                for index in range(len(claims))
            ]
        )
    starts, ends = signals.spans.T
    values: list[Values] = []
    for claim, belief in zip(claims, beliefs, strict=True):
        own = (starts < claim["end"]) & (ends > claim["start"])
        if claim["start"] < claim["end"] and own.any():
            entropy, margin = (float(v[own].mean()) for v in (signals.entropy, signals.margin))
            values.append({"entropy": entropy, "margin": margin, "probe": belief})
        else:
            values.append(dict.fromkeys(MEASURES))
    return values


def with_confidence(
    trace: Trace, read: Sequence[Values], embed: Embed, about: Mapping[str, Any]
) -> Trace:
    """An audited trace with the measures of its first claims. Any later ones were not read."""
    claims, audit = trace.extra["claims"], trace.extra["audit"]
    vectors = embed([trace.question.text, *(claim["text"] for claim in claims)])
    values: list[Values] = []
    for index, vector in enumerate(vectors[1:]):
        found = dict(read[index]) if index < len(read) else dict.fromkeys(MEASURES)
        found["similarity"] = float(vector @ vectors[0]) if trace.question.text else None
        found["continuity"] = float(vector @ vectors[index]) if index else None
        values.append({name: _rounded(value) for name, value in found.items()})
    links = [
        {**link, "change": change(values[link["to"]], values[link["from"]])}
        for link in audit["graph"]["reflections"]
    ]
    added = {
        "claims": [{**c, "confidence": found} for c, found in zip(claims, values, strict=True)],
        "audit": {
            **audit,
            "graph": {**audit["graph"], "reflections": links},
            "confidence": {"version": CONFIDENCE_VERSION, **about},
        },
    }
    return replace(trace, extra={**trace.extra, **added})


def change(earlier: Mapping[str, float | None], later: Mapping[str, float | None]) -> Values:
    pairs = {name: (earlier.get(name), later.get(name)) for name in (*MEASURES, "similarity")}
    return {
        name: None if old is None or new is None else _rounded(new - old)
        for name, (old, new) in pairs.items()
    }


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 5)
