"""Detectors over a reply's tokens: perplexity, logit entropy, and the length baseline."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...core.detector import Case, Detection, Needs, Tools
from ...core.reading import Signals, Wanted
from .stretches import pooled

_MAX_EXPONENT = 700.0
_WORD_OR_MARK = re.compile(r"\w+|[^\w\s]")


@dataclass(frozen=True)
class Pooled:
    name: str
    pool: Callable[[Signals, NDArray[np.intp]], float]
    version = 1
    needs = Needs(reading=Wanted())

    def detect(self, cases: Sequence[Case], tools: Tools) -> list[Detection]:
        return [pooled(case, self.pool) for case in cases]


class Length:
    """The reading model's tokens or, in a run without one, words and punctuation marks."""

    name = "length"
    version = 1
    needs = Needs()

    def detect(self, cases: Sequence[Case], tools: Tools) -> list[Detection]:
        # Among cases that were read, one that was not gets an error, and no count in other units.
        if any(case.signals for case in cases):
            return [pooled(case, lambda _, tokens: len(tokens)) for case in cases]
        return [
            Detection(_count(case.text), [_count(s.text) for s in case.statements])
            for case in cases
        ]


def _count(text: str) -> float:
    return float(len(_WORD_OR_MARK.findall(text)))


def _perplexity(signals: Signals, tokens: NDArray[np.intp]) -> float:
    # Beyond this a float overflows, and JSON has no infinity.
    return math.exp(min(-signals.logprob[tokens].mean(), _MAX_EXPONENT))


PERPLEXITY = Pooled("perplexity", _perplexity)
LOGIT_ENTROPY = Pooled("logit_entropy", lambda signals, tokens: signals.entropy[tokens].mean())
LENGTH = Length()
