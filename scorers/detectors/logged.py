"""Signals without a reading model, from the log-probabilities that a server gave with a reply."""

import re

import numpy as np
from numpy.typing import NDArray

from ...core.detector import Part
from ...core.reading import ENTROPY_LOGITS, Signals
from .cases import Subject, part_of

NONE_LOGGED = "there is no reading model, and the server gave no log-probabilities"
# Some servers garble a character of several tokens. The plain ones then still show the way.
_ANCHORS = (re.compile(r"\S"), re.compile(r"[A-Za-z0-9]"))


def logged_signals(subject: Subject, part: Part) -> Signals | str:
    """Of one part, or why there are none. Some servers give none for the reasoning."""
    if not (logged := subject.trace.provenance.logprobs):
        return NONE_LOGGED
    spelt, edges = "".join(logged.tokens), np.cumsum([0, *map(len, logged.tokens)])
    rows: list[NDArray[np.intp]] = []
    spans: list[NDArray[np.int64]] = []
    sides: tuple[Part, ...] = ("answer", "reasoning")
    for side in sides:
        if part not in (side, "both") or not (text := part_of(subject.trace, side)):
            continue
        if (anchors := _anchors(text, spelt)) is None:
            return f"the server's log-probabilities do not cover the {side}"
        places = np.interp(edges, *anchors).astype(np.int64) + subject.span(side)[0]
        own = np.flatnonzero((edges[1:] > anchors[0][0]) & (edges[:-1] < anchors[0][-1]))
        # A token that is only the start of a character counts with the rest of it.
        ends = np.maximum(places[own + 1], places[own] + 1)
        rows, spans = [own, *rows], [np.column_stack([places[own], ends]), *spans]
        spelt = spelt[: max(0, anchors[0][0])]
    if not rows:
        return "the response is empty"
    kept = np.concatenate(rows)
    top = np.full((len(kept), alternatives_of(subject)), -np.inf)
    for row, token in enumerate(kept if logged.top else ()):
        top[row, : len(logged.top[token])] = logged.top[token]
    return Signals(
        spans=np.concatenate(spans),
        tokens=[logged.tokens[token] for token in kept],
        logprob=np.array(logged.chosen)[kept],
        entropy=_entropy(top[:, :ENTROPY_LOGITS]),
        margin=-np.diff(np.exp(top[:, :2])).sum(axis=1),
        top=top.max(axis=1, initial=-np.inf),
    )


def alternatives_of(subject: Subject) -> int:
    logged = subject.trace.provenance.logprobs
    return max(map(len, logged.top), default=0) if logged else 0


def _anchors(text: str, spelt: str) -> tuple[list[int], list[int]] | None:
    """Matching places in what the tokens spell and in a text, where it last stands in that."""
    for pattern in _ANCHORS:
        ours, theirs = ([found.start() for found in pattern.finditer(t)] for t in (text, spelt))
        at = "".join(spelt[i] for i in theirs).rfind("".join(text[i] for i in ours))
        if ours and at >= 0:
            theirs = theirs[at : at + len(ours)]
            ends = theirs[0] - ours[0], theirs[-1] + len(text) - ours[-1]
            return [ends[0], *theirs, ends[1]], [0, *ours, len(text)]
    return None


def _entropy(top: NDArray[np.float64]) -> NDArray[np.float64]:
    from scipy.special import entr, softmax

    return np.asarray(entr(softmax(top, axis=1)).sum(axis=1)) if top.size else np.zeros(len(top))
