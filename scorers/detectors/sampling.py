"""What the detectors that compare a response with other samples have in common."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from ...core.detector import Case, Detection, Sample, Tools
from .functions import Detect

NO_SAMPLES = "there is no other sample to compare it with"
NO_STATEMENTS = "it has no statement to score"


def without_blanks(detect: Detect) -> Detect:
    """A model would judge a blank statement as readily as any other, so it is shown none."""

    def spared(cases: Sequence[Case], tools: Tools) -> list[Detection]:
        spoken = [
            replace(case, statements=tuple(s for s in case.statements if s.text.strip()))
            for case in cases
        ]
        return [_with_blanks(*pair) for pair in zip(cases, detect(spoken, tools), strict=True)]

    return spared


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


def replies_to(prompts: Sequence[str], max_tokens: int, tools: Tools) -> dict[str, str]:
    """The judge's reply to each prompt, which is asked once. Empty where it gave none."""
    distinct = list(dict.fromkeys(prompts))
    replies = tools.ask(distinct, max_tokens) if distinct else []
    return {prompt: (reply or "").strip() for prompt, reply in zip(distinct, replies, strict=True)}


def mean_finding(scores: Sequence[float | None], otherwise: str = NO_STATEMENTS) -> Detection:
    """The mean over the statements that have a score. `otherwise` is the error if none has."""
    known = [score for score in scores if score is not None]
    return Detection(fmean(known), scores) if known else Detection(error=otherwise)
