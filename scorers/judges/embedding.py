"""Sentence embeddings from a small BERT, in numpy.

Importing torch would take several times the memory and the start-up time of a whole grading run.
"""

import json
import math
import mmap
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.errors import ModelError

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
_LAYERS, _HEADS, _LONGEST = 6, 12, 128
_BATCH = 192
"""Tokens. More would no longer fit the processor's cache."""

Array = NDArray[np.float32]


@lru_cache(maxsize=4096)
def embed(text: str) -> Array:
    """A vector of length 1 for the text's first 128 tokens. The model loads at the first call."""
    return embed_all([text])[0]


def embed_all(texts: Sequence[str]) -> list[Array]:
    """As `embed`, and several times as fast for short texts, which share a pass."""
    vectors: list[Array] = []
    batch: list[list[int]] = []
    for text in texts:
        readable = text[: 20 * _LONGEST].encode(errors="replace").decode()
        batch.append(_load()[0].encode(readable).ids)
        if sum(map(len, batch)) >= _BATCH:
            vectors += _encode(batch)
            batch = []
    return vectors + _encode(batch) if batch else vectors


def _encode(texts: Sequence[Sequence[int]]) -> list[Array]:
    """The texts' tokens go end to end, unpadded, and only attention takes them apart."""
    _, weights, file = _load()
    ends = np.cumsum([len(ids) for ids in texts])[:-1]

    def dense(name: str, x: Array) -> Array:
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(name: str, x: Array) -> Array:
        scaled: Array = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-12)
        return scaled * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    x = weights["embeddings.word_embeddings.weight"][np.concatenate(texts)]
    x += weights["embeddings.position_embeddings.weight"][[i for t in texts for i in range(len(t))]]
    x = norm("embeddings", x + weights["embeddings.token_type_embeddings.weight"][0])
    for layer in (f"encoder.layer.{i}" for i in range(_LAYERS)):
        _release(file)
        parts = (dense(f"{layer}.attention.self.{part}", x) for part in ("query", "key", "value"))
        mixed = np.concatenate(list(map(_attend, *(np.split(part, ends) for part in parts))))
        x = norm(f"{layer}.attention.output", x + dense(f"{layer}.attention.output.dense", mixed))
        wide = dense(f"{layer}.intermediate.dense", x)
        wide *= (1 + np.tanh(0.7978845608 * wide * (1 + 0.044715 * wide * wide))) / 2  # GELU
        x = norm(f"{layer}.output", x + dense(f"{layer}.output.dense", wide))
    means = (states.mean(0) for states in np.split(x, ends))
    return [mean / math.sqrt(mean @ mean) for mean in means]


def _attend(*parts: Array) -> Array:
    query, key, value = (part.reshape(len(part), _HEADS, -1).swapaxes(0, 1) for part in parts)
    scores = query @ key.swapaxes(1, 2) / math.sqrt(query.shape[-1])
    shares = np.exp(scores - scores.max(-1, keepdims=True))
    mixed: Array = shares / shares.sum(-1, keepdims=True) @ value
    return mixed.swapaxes(0, 1).reshape(parts[0].shape)


@cache
def _load() -> tuple[Any, Mapping[str, Array], mmap.mmap]:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    try:
        words, weights = (
            hf_hub_download(MODEL, name, revision=REVISION)
            for name in ("tokenizer.json", "model.safetensors")
        )
        with Path(weights).open("rb") as opened:
            file = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)
        tokenizer, tensors = Tokenizer.from_file(words), _tensors(file)
    except Exception as error:  # The hub's client and the tokenizer raise many kinds.
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"Cannot load {MODEL}, which compares the meaning of sentences: {cause}"
        ) from None
    tokenizer.no_padding()
    tokenizer.enable_truncation(_LONGEST)
    return tokenizer, tensors, file


def _release(file: mmap.mmap) -> None:
    """Leaves the pages read so far to the system's cache, so that one layer at a time is held."""
    if hasattr(mmap, "MADV_DONTNEED"):
        file.madvise(mmap.MADV_DONTNEED)


def _tensors(file: mmap.mmap) -> dict[str, Array]:
    """Those of a safetensors file."""
    raw = np.frombuffer(file, np.uint8)
    start = 8 + int.from_bytes(raw[:8].tobytes(), "little")
    return {
        name: raw[start:][slice(*tensor["data_offsets"])].view("<f4").reshape(tensor["shape"])
        for name, tensor in json.loads(raw[8:start].tobytes()).items()
        if tensor.get("dtype") == "F32"
    }
