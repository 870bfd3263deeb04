"""Detectors with a score in each layer. Until a calibration chooses, the middle layer's stands.

Of n layers the middle one is number n // 2 + 1: the 16th of 30.
"""

from collections.abc import Sequence
from dataclasses import replace

from ...core.detector import PARTS, Case, Detection, Needs, Tools
from ...core.reading import Wanted
from .stretches import NO_TOKENS, UNREAD, pooled, tokens_of


class Attention:
    """Minus the sum over heads of the mean log of the attention diagonal."""

    name = "attention"
    version = 1
    needs = Needs(reading=Wanted(attention=True))

    def detect(self, cases: Sequence[Case], tools: Tools) -> list[Detection]:
        return [self._detect(case) for case in cases]

    def _detect(self, case: Case) -> Detection:
        if (signals := case.signals) is None:
            return UNREAD
        if (diagonals := signals.attention) is None:
            return Detection(error=signals.missing.get("attention", "Attention was not read."))
        middle = diagonals[len(diagonals) // 2]
        found = pooled(case, lambda _, tokens: -middle[tokens].mean())
        if found.error:
            return found
        scores = [float(-row.mean()) for row in diagonals[:, tokens_of(case, signals)]]
        layers = signals.attention_layers or range(1, len(scores) + 1)
        return replace(found, layers=dict(zip(layers, scores, strict=True)))


class Spectral:
    """Minus the log-determinant of the hidden states' Gram matrix, for each token.

    A determinant is no sum over tokens, so statements have no score.
    """

    name = "spectral"
    version = 1
    needs = Needs(reading=Wanted(spectral=PARTS))

    def detect(self, cases: Sequence[Case], tools: Tools) -> list[Detection]:
        return [self._detect(case) for case in cases]

    def _detect(self, case: Case) -> Detection:
        if (signals := case.signals) is None:
            return UNREAD
        if not len(tokens_of(case, signals)):
            return NO_TOKENS
        if case.part not in (spectra := signals.spectral or {}):
            return Detection(error=signals.missing.get("spectral", "Its spectrum was not read."))
        scores = spectra[case.part].tolist()
        return Detection(scores[len(scores) // 2], layers=dict(enumerate(scores, 1)))


ATTENTION = Attention()
SPECTRAL = Spectral()
