"""A stand-in engine whose activations hold a known signal."""

import numpy as np
import pytest

from cotaudit.core.config import ModelConfig
from cotaudit.core.engine import Activations, Shape
from cotaudit.core.generation import derive_seed
from cotaudit.probes.examples import Example, embedded


class Planted:
    """Noise, to which a true text adds a shift: most in layer 5, and in head 2 of that layer."""

    shape = Shape(layers=8, hidden=12, heads=4, attention_layers=tuple(range(1, 9)), window=None)

    def __init__(self, strength=3.0, **config):
        self.config = ModelConfig(**{"id": "planted", "revision": "a" * 40, **config})
        self.strength = strength
        self.read = 0
        self.true = {example.text for example in embedded() if example.true}

    def observe(self, texts, taps, contexts=None):
        self.read += len(texts)
        noise = [np.random.default_rng(derive_seed(t)).normal(size=(2, 9, 12)) for t in texts]
        values = (np.array(noise) + 40).astype(np.float32)
        true = np.array([text.startswith("Right") or text in self.true for text in texts])
        values[true, 0, 4:7, 0] += self.strength * np.array([0.5, 1, 0.5])
        values[true, 1, 5, 7] += self.strength
        return Activations(
            {n: values[:, 0, n].copy() for n in taps.residual},
            {n: values[:, 1, n].reshape(-1, 4, 3).copy() for n in taps.heads},
        )


@pytest.fixture
def planted():
    return Planted


@pytest.fixture
def statements():
    def make(count, tag=""):
        return [
            Example(f"{'Right' if i % 2 else 'Wrong'} {tag}{i}.", bool(i % 2), f"topic{i // 2 % 8}")
            for i in range(count)
        ]

    return make
