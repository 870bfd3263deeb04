"""What the detectors that compare a response with other samples have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from ...core.detector import Case, Detection, Needs, Sample, Tools

NO_SAMPLES = "there is no other sample to compare it with"
NO_STATEMENTS = "it has no statement to score"


@dataclass(frozen=True)
class FunctionDetector:
    """A detector that is one function and keeps no state."""

    name: str
    version: int
    needs: Needs
    function: Callable[[Sequence[Case], Tools], list[Detection]]

    def detect(self, cases: Sequence[Case], tools: Tools) -> list[Detection]:
        # A model would judge a blank statement as readily as any other, so it is shown none.
        spoken = [
            replace(case, statements=tuple(s for s in case.statements if s.text.strip()))
            for case in cases
        ]
        return [
            _with_blanks(*pair) for pair in zip(cases, self.function(spoken, tools), strict=True)
        ]


def _with_blanks(case: Case, finding: Detection) -> Detection:
    if finding.statements is None:
        return finding
    scores = iter(finding.statements)
    return replace(
        finding, statements=[next(scores) if s.text.strip() else None for s in case.statements]
    )


def usable_samples(case: Case) -> list[Sample]:
    """A blank sample neither agrees nor disagrees with anything."""
    return [sample for sample in case.samples if sample.text.strip()]


def sample_texts(case: Case) -> list[str]:
    return [sample.text.strip() for sample in usable_samples(case)]


def mean_finding(scores: Sequence[float | None], otherwise: str = NO_STATEMENTS) -> Detection:
    """The mean over the statements that have a score. `otherwise` is the error if none has."""
    known = [score for score in scores if score is not None]
    return Detection(fmean(known), scores) if known else Detection(error=otherwise)
