"""From labelled statements to a calibrated probe, and measuring one on others."""

import logging
from collections.abc import Sequence

import numpy as np

from ..core.engine import Engine, Shape, Taps
from ..core.errors import ConfigError
from .activations import activations_of
from .examples import Example
from .fitting import calibrate
from .identity import dtype_of, identify
from .metrics import measure
from .probe import Kind, Labels, TrainedProbe
from .seen import hash_of
from .selection import Selection, grouped_folds

_DEPTHS = (0.45, 0.75)
_MOST_LAYERS = 6
_WEAK_AUROC = 0.6

logger = logging.getLogger("cotaudit")


def middle_layers(shape: Shape) -> tuple[int, ...]:
    """The layers tried unless others are named. Reading stops at the deepest, which saves time."""
    depths = np.linspace(*_DEPTHS, _MOST_LAYERS)
    return tuple(sorted({max(1, round(float(depth) * shape.layers)) for depth in depths}))


def labels_of(examples: Sequence[Example]) -> Labels:
    return np.array([example.true for example in examples])


def train(
    engine: Engine,
    examples: Sequence[Example],
    kind: Kind,
    layers: Sequence[int] | None = None,
    source: str = "",
) -> TrainedProbe:
    """Choose settings and calibrate on held-out groups, then fit on all the examples."""
    labels = labels_of(examples)
    folds = grouped_folds(labels, [example.group for example in examples])
    taps = _taps(engine.shape, kind, layers)
    selection = Selection(activations_of(engine, examples, taps), labels, folds)
    trial = selection.best(kind)
    calibration = calibrate(trial.scores, labels)
    if trial.auroc < _WEAK_AUROC:
        logger.warning(
            f"The probe's held-out AUROC is {trial.auroc:.2f}, where chance is 0.5: "
            "it can hardly tell true from false with this model and data."
        )
    training = {
        "data": source,
        "groups": len({example.group for example in examples}),
        "dtype": dtype_of(engine),
        "settings": trial.settings,
        "held_out": measure(labels, calibration.logits(trial.scores)),
        "sweep": selection.sweep(),
    }
    network = trial.recipe(np.arange(len(labels)))
    seen = frozenset([*map(_hash, examples), *filter(None, (e.question for e in examples))])
    return TrainedProbe(kind, network, calibration, identify(engine), training=training, seen=seen)


def evaluate(
    probe: TrainedProbe, engine: Engine, examples: Sequence[Example]
) -> dict[str, float | None]:
    """`auroc`, `accuracy`, `ece` and `n`. The AUROC of one class is None."""
    if seen := sum(_hash(example) in probe.seen for example in examples):
        logger.warning(
            f"The probe was trained on {seen} of these {len(examples)} statements, "
            "so the figures flatter it."
        )
    return measure(labels_of(examples), probe.logits(activations_of(engine, examples, probe.taps)))


def _taps(shape: Shape, kind: Kind, layers: Sequence[int] | None) -> Taps:
    residual = tuple(sorted(set(layers))) if layers else middle_layers(shape)
    if kind != "heads":
        return Taps(residual)
    if not shape.attention_layers:
        raise ConfigError("This model has no attention heads to read. Choose another kind.")
    # In a hybrid model, a layer without heads gives way to the nearest that has them.
    nearest = {min(shape.attention_layers, key=lambda n: abs(n - layer)) for layer in residual}
    return Taps(residual, tuple(sorted(nearest)))


def _hash(example: Example) -> int:
    return hash_of(example.content)
