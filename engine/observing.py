"""Teacher-forced activations at the last token of many texts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..core.engine import Activations, Taps
from .backend import Backend
from .stems import grow, plant
from .text import Tokens


def observe(backend: Backend, texts: Sequence[Tokens], taps: Taps, size: int) -> Activations:
    """Read `size` texts at a time, in an order that puts those with a shared start together."""
    places: dict[Tokens, list[int]] = {}
    for index, tokens in enumerate(texts):
        places.setdefault(tokens, []).append(index)
    # A text that starts a longer one is read on the way to it.
    pending = {stem: places[tokens] for tokens, stem in sorted(plant(places).items())}
    residual: dict[int, NDArray[np.float32]] = {}
    heads: dict[int, NDArray[np.float32]] = {}
    with backend.tapper.tapping(taps, stop=True):
        while pending:
            wave = [stem for stem, _ in zip(pending, range(size), strict=False)]
            for stems in grow(backend.runner, wave, head=False):
                pairs = [(row, i) for row, stem in enumerate(stems) for i in pending.pop(stem, ())]
                reading = backend.tapper.take()
                if not pairs:
                    continue
                found = backend.tapper.export(reading, [row for row, _ in pairs])
                for whole, part in ((residual, found.residual), (heads, found.heads)):
                    for layer, values in part.items():
                        if layer not in whole:
                            whole[layer] = np.empty((len(texts), *values.shape[1:]), np.float32)
                        whole[layer][[index for _, index in pairs]] = values
    return Activations(residual, heads)
