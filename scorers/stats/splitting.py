"""Splits by group that depend on neither the order of the rows nor a random seed."""

import hashlib
from collections.abc import Sequence

import numpy as np

from .ranking import Flags, Indices


def digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="surrogatepass")).hexdigest()[:16]


def number_groups(names: Sequence[str]) -> Indices:
    """A number for each row's group, in the order of the names' hashes."""
    numbers = {name: number for number, name in enumerate(sorted(set(names), key=digest))}
    return np.array([numbers[name] for name in names], dtype=np.intp)


def deal(labels: Flags, groups: Indices, hands: int) -> Indices:
    """Each row's hand. Groups with both classes, only positives and only negatives go in turn.

    Each class's own groups carry on from where the mixed ones stopped, so a class that is in
    two groups or more is in two hands or more.
    """
    positive, negative = np.unique(groups[labels]), np.unique(groups[~labels])
    mixed = np.intersect1d(positive, negative)
    hand = np.zeros(groups.max(initial=-1) + 1, dtype=np.intp)
    hand[mixed] = np.arange(len(mixed)) % hands
    for side in (positive, negative):
        pure = np.setdiff1d(side, mixed)
        hand[pure] = (len(mixed) + np.arange(len(pure))) % hands
    return hand[groups]


def in_validation(labels: Flags, groups: Indices) -> Flags:
    """Half of the groups. The other half is the test split."""
    chosen: Flags = deal(labels, groups, 2) == 0
    return chosen
