"""The network that says, of each word, what it asserts and of which RFC.

It is a two-layer bidirectional LSTM in numpy, so it needs no download. benchmarks/fit_tagger.py
fits it.
"""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from ...rfc.parse.tokens import Token
from ...rfc.record import RELATIONS
from .discourse import Passage

WEIGHTS = Path(__file__).with_name("tagger.safetensors")
LINKS = (*RELATIONS, "cites", "cited_by")
ATTRIBUTES = ("subject", "title", "author", "date", "status", "changed", "exists", *LINKS)
"""A title's words are its subject's too. A relation's tag is on the other RFC, or else its verb."""
TRAITS, ENDINGS, REACH = 16, 128, 4
_BATCH = 64

Array = NDArray[np.float32]


@dataclass(frozen=True)
class Tags:
    """Probabilities, with a row for each of the statement's own tokens."""

    attributes: Array
    denied: Array
    owners: Array
    """Over the passage's tokens. Only RFCs, and the stand-ins for them, have any."""


def name_of(token: Token) -> str:
    """Values go by their kind, so that what is said cannot sway how it is read."""
    if token.kind == "status":
        return f"<{token.value}>"
    if token.kind == "date" and token.value.isdigit():
        return "<year>"
    return "<digits>" if token.word.isdigit() else token.word or f"<{token.kind}>"


def features(passage: Passage, words: Mapping[str, int]) -> NDArray[np.int64]:
    """For each token, the rows of the table that sum to its vector. Row 0 is an unknown word's."""
    rows, home, named = [], passage.tokens[1].numbers, set[int]()
    asked = words.get(name_of(passage.tokens[0]), 0)
    for at, token in enumerate(passage.tokens):
        raw, name = token.value if token.kind == "title" else token.raw, name_of(token)
        shape = 1 + raw[:1].isupper() + (raw[1:2].isupper() or not raw[1:].islower()) * 2
        if token.numbers:
            shape = 5 + (token.numbers == home) + 2 * (token.numbers[0] in named)
            shape = 9 if len(token.numbers) > 1 else shape
            named.update(token.numbers if raw else ())
        elif token.kind == "title":
            shape = 10 + raw[:1].isupper() + 2 * (" " in raw)
        ending = TRAITS + zlib.crc32(name[-2:].encode(errors="replace")) % ENDINGS
        rows.append((words.get(name, 0), shape, 14 + (at >= passage.start), ending, asked))
    return np.array(rows)


def referents(passage: Passage) -> NDArray[np.bool_]:
    return np.array([bool(token.numbers) or token.kind == "last" for token in passage.tokens])


def offsets(meant: NDArray[np.bool_]) -> NDArray[np.int64]:
    """For each pair of tokens, how many RFCs before or after the first the second is."""
    count = np.cumsum(meant, -1)
    return np.asarray(np.clip(count[..., None, :] - count[..., :, None] + REACH, 0, 2 * REACH))


def tag(passages: Sequence[Passage]) -> Iterator[Tags]:
    for first in range(0, len(passages), _BATCH):
        weights, words = load()
        batch = passages[first : first + _BATCH]
        states = [weights["table"][features(passage, words)].sum(1) for passage in batch]
        for layer in ("first", "second"):
            states = _both_ways(states, *(weights[f"{layer}.{p}"] for p in ("in", "on", "bias")))
        for passage, state in zip(batch, states, strict=True):
            own, meant = state[passage.start :], referents(passage)
            said = _sigmoid(own @ weights["tags.weight"].T + weights["tags.bias"])
            scores = own @ weights["query.weight"].T @ (state @ weights["key.weight"].T).T
            scores = np.where(
                meant, scores + weights["near"][offsets(meant)[passage.start :]], -1e9
            )
            shares = np.exp(scores - scores.max(1, keepdims=True))
            yield Tags(said[:, :-1], said[:, -1], shares / shares.sum(1, keepdims=True))


def is_wording(word: str) -> bool:
    """Whether it is one of the words with which facts are stated, which say nothing themselves."""
    weights, words = load()
    return bool(weights["wording"][words.get(word, 0)])


@cache
def load() -> tuple[Mapping[str, Array], Mapping[str, int]]:
    stored = load_file(WEIGHTS)
    words = stored.pop("words").tobytes().decode().split("\n")
    weights = {name: tensor.astype(np.float32) for name, tensor in stored.items()}
    return weights, {word: row for row, word in enumerate(words, TRAITS + ENDINGS)}


def _both_ways(texts: Sequence[Array], inward: Array, onward: Array, bias: Array) -> list[Array]:
    """Each weight holds the forward cell's and then the backward cell's."""
    width = onward.shape[1]
    gates = np.zeros((max(map(len, texts)), 2, len(texts), 4 * width), np.float32)
    for column, text in enumerate(texts):
        forward, backward = text @ inward + bias[:, None]
        gates[: len(text), 0, column], gates[: len(text), 1, column] = forward, backward[::-1]
    states = np.zeros((*gates.shape[:3], width), np.float32)
    state = cell = states[0]
    for step, given in enumerate(gates):
        summed = given + state @ onward
        opened = _sigmoid(summed).reshape(2, -1, 4, width)
        new = np.tanh(summed[..., 2 * width : 3 * width])
        cell = opened[:, :, 1] * cell + opened[:, :, 0] * new
        state = states[step] = opened[:, :, 3] * np.tanh(cell)
    return [
        np.hstack([states[: len(text), 0, column], states[: len(text), 1, column][::-1]])
        for column, text in enumerate(texts)
    ]


def _sigmoid(x: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * x), np.float32)
