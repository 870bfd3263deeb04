"""Sentence embeddings, for a claim's similarity to the prompt and to the claim before it."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ..judges.encoders import Encoder, Source

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
_MAX_TOKENS = 256
_BATCH = 32


def embed(texts: Sequence[str]) -> NDArray[np.float64]:
    """[texts, 384]: each text's mean token state, at unit length."""
    import torch

    model, tokenizer = _load()
    vectors = np.zeros((len(texts), model.config.hidden_size))
    order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
    for start in range(0, len(order), _BATCH):
        places = order[start : start + _BATCH]
        batch = [texts[index].encode(errors="replace").decode() for index in places]
        inputs = tokenizer(
            batch, padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt"
        )
        with torch.inference_mode():
            states = model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]
        vectors[places] = torch.nn.functional.normalize(states.sum(1), dim=-1).numpy()
    return vectors


@cache
def _load() -> Encoder:
    return Source("sentence encoder", ENCODER, REVISION).load("AutoModel", "cpu")
