"""The probe as a detector: how likely each statement is to be false, and the mean of that."""

from collections.abc import Sequence
from statistics import fmean

from ...core.detector import Case, Detection, Needs, Tools
from ...core.engine import Activations
from ...core.reading import Wanted
from .stretches import NO_STATEMENTS, UNREAD


class Probing:
    name = "probe"
    version = 1
    needs = Needs(reading=Wanted(), probe=True)

    def detect(self, cases: Sequence[Case], tools: Tools) -> list[Detection]:
        return [self._detect(case, tools) for case in cases]

    def _detect(self, case: Case, tools: Tools) -> Detection:
        if not case.statements:
            return NO_STATEMENTS
        if case.signals is None or (whole := case.signals.activations) is None:
            return UNREAD
        each = [
            Activations(
                {layer: values[row] for layer, values in whole.residual.items()},
                {layer: values[row] for layer, values in whole.heads.items()},
            )
            for row in range(case.first_statement, case.first_statement + len(case.statements))
        ]
        scores = [1 - probability for probability in tools.probe.probability(each)]
        return Detection(fmean(scores), scores)


PROBE = Probing()
