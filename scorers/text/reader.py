"""What each statement of a chain does, by a small network. benchmarks/fit_reader.py fits it.

A statement is the sum of its features' vectors, read beside the two statements on either side.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import get_args

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from ...core.records.audit import ROLES, Kind, Role
from .wording import features_of

WEIGHTS = Path(__file__).with_name("reader.safetensors")
KINDS: tuple[Kind, ...] = get_args(Kind)
REACH = 2
OUTPUTS = (*ROLES, *KINDS, "asserted", "look_up")


@dataclass(frozen=True)
class Act:
    role: Role
    asserted: bool
    """False for a question, a supposition or talk of the task."""
    kind: Kind
    """What it does with the claim that it revisits, if it is a reflection."""
    look_up: bool


def read_acts(texts: Sequence[str], question: str) -> list[Act]:
    if not texts:
        return []
    rows, weights = _load()
    own = np.empty((len(texts), weights["vectors"].shape[1]), np.float32)
    for index, features in enumerate(features_of(texts, question)):
        known = [rows[name] for name in dict.fromkeys(features) if name in rows]
        own[index] = weights["vectors"][known].sum(0) / len(known) ** 0.5
    own = own.clip(0)
    padded = np.pad(own, ((REACH, REACH), (0, 0)))
    around = sum(padded[at : at + len(own)] @ part for at, part in enumerate(weights["around"]))
    both = np.hstack([own, (around + weights["around_bias"]).clip(0)])
    roles, kinds, flags = np.split(both @ weights["out"] + weights["out_bias"], [len(ROLES), -2], 1)
    roles[0, ROLES.index("reflection")] = -np.inf  # An opening "No, ..." answers the user.
    return [
        Act(ROLES[role], asserted, KINDS[kind], look_up)
        for role, kind, (asserted, look_up) in zip(
            roles.argmax(1), kinds.argmax(1), (flags > 0).tolist(), strict=True
        )
    ]


@cache
def link_weights() -> Mapping[str, float]:
    """How much each feature of a pair of statements says that the later revisits the earlier."""
    tensors = load_file(WEIGHTS)
    return dict(zip(_names(tensors["link_names"]), tensors["links"].tolist(), strict=True))


@cache
def _load() -> tuple[Mapping[str, int], Mapping[str, NDArray[np.float32]]]:
    tensors = load_file(WEIGHTS)
    rows = {name: row for row, name in enumerate(_names(tensors["names"]))}
    return rows, {k: v.astype(np.float32) for k, v in tensors.items() if v.dtype == np.float16}


def _names(tensor: NDArray[np.uint8]) -> list[str]:
    return tensor.tobytes().decode().split("\n")
