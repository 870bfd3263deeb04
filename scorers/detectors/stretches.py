"""Which of a reading's tokens belong to a case and to its statements."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...core.detector import Case, Detection
from ...core.reading import Signals

UNREAD = Detection(error="No reading model has read this text.")
NO_TOKENS = Detection(error="The reading model finds no token in this text.")
NO_STATEMENTS = Detection(error="The text has no statement.")


def tokens_in(signals: Signals, start: int, end: int) -> NDArray[np.intp]:
    """The tokens that overlap a stretch of the text."""
    overlap = np.minimum(signals.spans[:, 1], end) - np.maximum(signals.spans[:, 0], start)
    return np.flatnonzero(overlap > 0)


def tokens_of(case: Case, signals: Signals) -> NDArray[np.intp]:
    return tokens_in(signals, case.start, case.start + len(case.text))


def pooled(case: Case, pool: Callable[[Signals, NDArray[np.intp]], float]) -> Detection:
    """One function of some tokens, applied to those of a case and of each of its statements."""
    if (signals := case.signals) is None:
        return UNREAD
    if not len(whole := tokens_of(case, signals)):
        return NO_TOKENS
    each = (tokens_in(signals, statement.start, statement.end) for statement in case.statements)
    return Detection(
        float(pool(signals, whole)),
        [float(pool(signals, tokens)) if len(tokens) else None for tokens in each],
    )
