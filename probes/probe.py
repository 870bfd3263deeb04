"""A trained probe, and applying it. Every kind is a small dense network, run in numpy."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from ..core.engine import Activations, Taps
from ..core.errors import ConfigError, ModelError
from ..core.statements import SPLITTER
from .identity import Identity

Kind = Literal["logistic", "mlp", "ensemble", "heads"]
KINDS: tuple[Kind, ...] = get_args(Kind)

Floats = NDArray[np.floating[Any]]
Labels = NDArray[np.bool_]


class Site(NamedTuple):
    """The residual stream of a layer, counted from 1, or one of its heads, counted from 0."""

    layer: int
    head: int | None = None


def features(activations: Activations, sites: Sequence[Site]) -> Floats:
    """The sites' activations end to end: [width], or [texts, width]."""
    parts = [
        activations.residual[layer] if head is None else activations.heads[layer][..., head, :]
        for layer, head in sites
    ]
    return np.concatenate(parts, axis=-1)


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -logits.astype(np.float64))))


@dataclass(frozen=True, eq=False)
class Network:
    """Dense layers with a ReLU between them, from centred activations to one raw score."""

    sites: tuple[Site, ...]
    centre: Floats
    """[width]"""
    weights: tuple[Floats, ...]
    """Each [inputs, outputs]. The first has the standardisation folded in."""
    biases: tuple[Floats, ...]

    def scores(self, inputs: Floats) -> Floats:
        """From [texts, width] to [texts]."""
        values = inputs - self.centre
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = (np.maximum(values, 0) if depth else values) @ weight + bias
        return values[:, 0]


class Calibration(NamedTuple):
    """Platt scaling: the line from a raw score to a logit."""

    slope: float
    intercept: float

    def logits(self, scores: Floats) -> Floats:
        return self.slope * scores + self.intercept


@dataclass(frozen=True, eq=False)
class TrainedProbe:
    """A `core.probe.Probe`."""

    kind: Kind
    network: Network
    calibration: Calibration
    identity: Identity
    splitter: str = SPLITTER
    training: Mapping[str, Any] = field(default_factory=dict)
    """JSON: the data, the settings, the layer sweep and the held-out metrics."""
    seen: frozenset[int] = frozenset()
    """Hashes of the statements, and of the user's own questions, that it was trained on."""

    @property
    def taps(self) -> Taps:
        sites = self.network.sites
        return Taps(
            residual=tuple(sorted({site.layer for site in sites if site.head is None})),
            heads=tuple(sorted({site.layer for site in sites if site.head is not None})),
        )

    @cached_property
    def digest(self) -> str:
        """A hash of all that decides its probabilities."""
        network = self.network
        digest = hashlib.sha256(repr((network.sites, self.calibration)).encode())
        for array in (network.centre, *network.weights, *network.biases):
            digest.update(array.astype("<f4").tobytes())
        return digest.hexdigest()[:16]

    @property
    def description(self) -> Mapping[str, Any]:
        return {
            "kind": self.kind,
            "layers": sorted({site.layer for site in self.network.sites}),
            "model": self.identity.model,
            "revision": self.identity.revision,
            "splitter": self.splitter,
            "hash": self.digest,
        }

    def logits(self, activations: Activations) -> Floats:
        """Calibrated logits [texts], from activations with a leading axis over texts."""
        return self._logits(features(activations, self.network.sites))

    def probability(
        self, activations: Sequence[Activations], temperature: float = 1.0
    ) -> list[float]:
        if not temperature > 0:
            raise ConfigError(f"The probe's temperature must be above 0, not {temperature}.")
        if not activations:
            return []
        inputs = np.stack([features(step, self.network.sites) for step in activations])
        return [float(p) for p in sigmoid(self._logits(inputs) / temperature)]

    def _logits(self, inputs: Floats) -> Floats:
        if inputs.shape[1:] != self.network.centre.shape:
            raise ConfigError(f"These are not activations of '{self.identity.model}'.")
        if not np.isfinite(inputs).all():
            raise ModelError("The activations are not finite. Try dtype bfloat16 or float32.")
        return self.calibration.logits(self.network.scores(inputs))
