"""The probe as a detector: how likely each statement is to be false, and the mean of that."""

from collections.abc import Sequence
from statistics import fmean

from ...core.detector import Case, Detection, Needs, Tools
from ...core.reading import Wanted
from .functions import FunctionDetector
from .stretches import NO_STATEMENTS, UNREAD


def _detect(cases: Sequence[Case], tools: Tools) -> list[Detection]:
    return [_finding(case, tools) for case in cases]


def _finding(case: Case, tools: Tools) -> Detection:
    if not case.statements:
        return NO_STATEMENTS
    if case.signals is None or (whole := case.signals.activations) is None:
        return UNREAD
    each = [whole.of_text(case.first_statement + n) for n in range(len(case.statements))]
    scores = [1 - probability for probability in tools.probe.probability(each)]
    return Detection(fmean(scores), scores)


PROBE = FunctionDetector("probe", 1, Needs(reading=Wanted(), probe=True), _detect)
