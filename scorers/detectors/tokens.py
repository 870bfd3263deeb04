"""Detectors over a reply's tokens and their probabilities, and the length baseline."""

import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...core.detector import Case, Detection, Needs, Tools
from ...core.reading import Signals, Wanted
from .functions import FunctionDetector, case_by_case
from .stretches import pooled

_MAX_EXPONENT = 700.0
"""Beyond this a float overflows, and JSON has no infinity."""
_WINDOW = 8
_WORD_OR_MARK = re.compile(r"\w+|[^\w\s]")


@case_by_case
def _perplexity(case: Case) -> Detection:
    return pooled(case, lambda read, at: math.exp(min(-read.logprob[at].mean(), _MAX_EXPONENT)))


@case_by_case
def _logit_entropy(case: Case) -> Detection:
    return pooled(case, lambda read, at: read.entropy[at].mean())


@case_by_case
def _lowest_confidence(case: Case) -> Detection:
    return pooled(case, _least_confident)


def _least_confident(read: Signals, tokens: NDArray[np.intp]) -> float:
    """In a long text a few tokens are always unsure, so the window grows with it."""
    assert read.top is not None
    size = min(len(tokens), max(_WINDOW, len(tokens) // 10))
    return float(-np.convolve(read.top[tokens], np.ones(size) / size, "valid").min())


def _length(cases: Sequence[Case], tools: Tools) -> list[Detection]:
    """The reading model's tokens or, in a run without one, words and punctuation marks."""
    # Among cases that were read, one that was not gets an error, and no count in other units.
    if any(case.signals for case in cases):
        return [pooled(case, lambda _, tokens: len(tokens)) for case in cases]
    return [
        Detection(_count(case.text), [_count(s.text) for s in case.statements]) for case in cases
    ]


def _count(text: str) -> float:
    return float(len(_WORD_OR_MARK.findall(text)))


PERPLEXITY = FunctionDetector("perplexity", 1, Needs(Wanted(), logged=0), _perplexity)
LOGIT_ENTROPY = FunctionDetector("logit_entropy", 1, Needs(Wanted(), logged=2), _logit_entropy)
LOWEST_CONFIDENCE = FunctionDetector(
    "lowest_confidence", 1, Needs(Wanted(), logged=1), _lowest_confidence
)
LENGTH = FunctionDetector("length", 1, Needs(), _length)
