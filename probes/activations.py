"""Activations of labelled statements, read once and kept on disk.

The cache has a folder for each model, revision, dtype and way of prompting. A shard in it holds
some statements' keys and their activations, so an interrupted or enlarged run reads only the rest.
"""

import hashlib
import json
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from tqdm import tqdm

from ..core.engine import Activations, Engine, Taps
from ..core.errors import DataError, ModelError
from ..core.storage.outputs import cache_folder, write_whole
from .examples import Example
from .identity import dtype_of, identify, prompting

CACHE_VERSION = 1
_SHARD = 256

Tensors = dict[str, NDArray[np.float32]]


def activations_of(engine: Engine, examples: Sequence[Example], taps: Taps) -> Activations:
    """Activations at each example's last token, with a leading axis over the examples."""
    names = [f"residual.{n}" for n in taps.residual] + [f"heads.{n}" for n in taps.heads]
    folder = _folder(engine)
    missing: dict[bytes, list[int]] = {}
    for index, example in enumerate(examples):
        missing.setdefault(example.key, []).append(index)
    whole: Tensors = {}

    def take(keys: Sequence[bytes], part: Tensors) -> None:
        pairs = [(row, index) for row, key in enumerate(keys) for index in missing.pop(key, ())]
        for name, values in part.items():
            if name not in whole:
                whole[name] = np.empty((len(examples), *values.shape[1:]), np.float32)
            whole[name][[index for _, index in pairs]] = values[[row for row, _ in pairs]]

    for path in sorted(folder.glob("*.safetensors")):
        take(*_read_shard(path, names, missing))
    # In this order the steps of one reply fall together, and the engine reads it once.
    left = sorted((examples[places[0]] for places in missing.values()), key=_reading_order)
    saving = True
    with tqdm(
        total=len(left), desc="Reading activations", unit=" statements", disable=not left
    ) as bar:
        for start in range(0, len(left), _SHARD):
            batch = left[start : start + _SHARD]
            keys, part = [example.key for example in batch], _observe(engine, batch, taps)
            saving = saving and _write_shard(folder, keys, part)
            take(keys, part)
            bar.update(len(batch))
    return Activations(
        {n: whole[f"residual.{n}"] for n in taps.residual},
        {n: whole[f"heads.{n}"] for n in taps.heads},
    )


def _folder(engine: Engine) -> Path:
    key = json.dumps(
        [CACHE_VERSION, identify(engine).revision, dtype_of(engine), prompting(engine)]
    )
    return cache_folder() / "activations" / hashlib.sha256(key.encode()).hexdigest()[:16]


def _reading_order(example: Example) -> tuple[str, str]:
    context = example.context
    return (str(context.prompt), context.prefill + example.text) if context else ("", example.text)


def _observe(engine: Engine, batch: Sequence[Example], taps: Taps) -> Tensors:
    found = engine.observe([e.text for e in batch], taps, [e.context for e in batch])
    part = {f"residual.{n}": values for n, values in found.residual.items()}
    part |= {f"heads.{n}": values for n, values in found.heads.items()}
    if not all(np.isfinite(values).all() for values in part.values()):
        raise ModelError(
            f"The activations of '{engine.config.id}' are not finite. "
            "Try dtype bfloat16 or float32."
        )
    return part


def _read_shard(
    path: Path, names: list[str], wanted: dict[bytes, list[int]]
) -> tuple[list[bytes], Tensors]:
    """Nothing, unless the shard is whole and has a wanted statement at all of the layers."""
    try:
        with safe_open(path, "numpy") as shard:
            keys = [row.tobytes() for row in shard.get_tensor("keys")]
            if set(names) <= set(shard.keys()) and any(key in wanted for key in keys):
                return keys, {name: shard.get_tensor(name) for name in names}
    except (OSError, SafetensorError):
        pass
    return [], {}


def _write_shard(folder: Path, keys: list[bytes], part: Tensors) -> bool:
    joined = b"".join(keys)
    name = hashlib.sha256(joined + " ".join(sorted(part)).encode()).hexdigest()[:16]
    table = np.frombuffer(joined, np.uint8).reshape(len(keys), -1)
    try:
        write_whole(folder / f"{name}.safetensors", save({"keys": table, **part}))
    except DataError as error:
        logging.getLogger("cotaudit").warning(f"{error} Going on without caching activations.")
        return False
    return True
