"""Each claim's confidence, and its change across reflection links. See docs/confidence.md."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ...core.engine import Activations
from ...core.probe import Probe
from ...core.reading import Signals
from ...core.records.audit import Audit, Claim, Confidence, Values

MEASURES = ("entropy", "margin", "probe")

Embed = Callable[[Sequence[str]], NDArray[np.float64]]
"""Texts as unit vectors."""


def read_confidence(claims: Sequence[Claim], signals: Signals, probe: Probe | None) -> list[Values]:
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
        own = (starts < claim.end) & (ends > claim.start)
        if claim.start < claim.end and own.any():
            entropy, margin = (float(v[own].mean()) for v in (signals.entropy, signals.margin))
            values.append({"entropy": entropy, "margin": margin, "probe": belief})
        else:
            values.append(dict.fromkeys(MEASURES))
    return values


def with_confidence(
    audit: Audit, question: str, read: Sequence[Values], embed: Embed, about: Confidence
) -> Audit:
    """An audit with the measures of its first claims. Any later ones were not read."""
    vectors = embed([question, *(claim.text for claim in audit.claims)])
    values: list[Values] = []
    for index, vector in enumerate(vectors[1:]):
        found = dict(read[index]) if index < len(read) else dict.fromkeys(MEASURES)
        found["similarity"] = float(vector @ vectors[0]) if question else None
        found["continuity"] = float(vector @ vectors[index]) if index else None
        values.append({name: _rounded(value) for name, value in found.items()})
    links = [k.but(change=change(values[k.to], values[k.source])) for k in audit.graph.reflections]
    claims = [c.but(confidence=found) for c, found in zip(audit.claims, values, strict=True)]
    return audit.but(claims=claims, graph=audit.graph.but(reflections=links), confidence=about)


def change(earlier: Mapping[str, float | None], later: Mapping[str, float | None]) -> Values:
    pairs = {name: (earlier.get(name), later.get(name)) for name in (*MEASURES, "similarity")}
    return {
        name: None if old is None or new is None else _rounded(new - old)
        for name, (old, new) in pairs.items()
    }


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 5)
