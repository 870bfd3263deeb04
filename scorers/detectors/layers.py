"""Detectors with a score in each layer. Until a calibration chooses, the middle layer's stands.

Of n layers the middle one is number n // 2 + 1: the 16th of 30.
"""

from dataclasses import replace

from ...core.detector import PARTS, Case, Detection, Needs
from ...core.reading import Wanted
from .functions import FunctionDetector, case_by_case
from .stretches import NO_TOKENS, UNREAD, pooled, tokens_of


@case_by_case
def _attention(case: Case) -> Detection:
    """Minus the sum over heads of the mean log of the attention diagonal."""
    if (signals := case.signals) is None:
        return UNREAD
    if (diagonals := signals.attention) is None:
        return Detection(error=signals.missing.get("attention", "Attention was not read."))
    middle = diagonals[len(diagonals) // 2]
    found = pooled(case, lambda _, tokens: -middle[tokens].mean())
    if found.error:
        return found
    scores = [float(-row.mean()) for row in diagonals[:, tokens_of(case, signals)]]
    return replace(found, layers=dict(zip(signals.attention_layers, scores, strict=True)))


@case_by_case
def _spectral(case: Case) -> Detection:
    """Minus the log-determinant of the hidden states' Gram matrix, for each token.

    A determinant is no sum over tokens, so statements have no score.
    """
    if (signals := case.signals) is None:
        return UNREAD
    if not len(tokens_of(case, signals)):
        return NO_TOKENS
    if case.part not in (spectra := signals.spectral or {}):
        return Detection(error=signals.missing.get("spectral", "Its spectrum was not read."))
    scores = spectra[case.part].tolist()
    return Detection(scores[len(scores) // 2], layers=dict(enumerate(scores, 1)))


ATTENTION = FunctionDetector("attention", 1, Needs(reading=Wanted(attention=True)), _attention)
SPECTRAL = FunctionDetector("spectral", 1, Needs(reading=Wanted(spectral=PARTS)), _spectral)
