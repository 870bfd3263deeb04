"""Teacher-forced activations at the last token of many texts."""

import logging
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...core.engine import Activations, Taps
from ..memory import clear_failed_pass, out_of_memory
from ..runners.stems import grow, plant
from ..text import Tokens
from ..weights import Backend

logger = logging.getLogger(__name__)


def observe(backend: Backend, texts: Sequence[Tokens], taps: Taps, size: int) -> Activations:
    """Read up to `size` texts at a time, and fewer if memory is short or runs out."""
    each = 2 * max(map(len, texts)) + backend.room.row
    size = min(size, len(texts))
    size = max(1, min(size, backend.room.make(size * each, tuple) // each))
    while True:
        try:
            return _observe(backend, texts, taps, size)
        except (RuntimeError, MemoryError) as error:
            if size == 1 or not out_of_memory(error):
                raise
        size //= 2
        logger.warning("Out of memory: going on with a batch of %d.", size)
        clear_failed_pass()


def _observe(backend: Backend, texts: Sequence[Tokens], taps: Taps, size: int) -> Activations:
    """The order puts texts with a shared start together."""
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
