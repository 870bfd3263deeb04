"""Semantic entropy (Kuhn et al. 2023): how many different things do the samples mean?"""

import math
from collections.abc import Sequence

from ...core.detector import Case, Detection, Needs, Tools
from .functions import FunctionDetector
from .meanings import cluster, entropy
from .sampling import NO_SAMPLES, sample_texts, usable_samples
from .stretches import tokens_of


def _detect(cases: Sequence[Case], tools: Tools) -> list[Detection]:
    problems = [(case.trace.question.text, [case.text, *sample_texts(case)]) for case in cases]
    return [
        Detection(entropy(labels, _logprobs(case)))
        if len(labels) > 1
        else Detection(error=NO_SAMPLES)
        for case, labels in zip(cases, cluster(problems, tools), strict=True)
    ]


def _logprobs(case: Case) -> list[float] | None:
    """The mean token log-probability of the response and of each sample, if all have one."""
    found = [_own_logprob(case), *(sample.logprob for sample in usable_samples(case))]
    known = [value for value in found if value is not None and math.isfinite(value)]
    return known if len(known) == len(found) else None


def _own_logprob(case: Case) -> float | None:
    if case.signals is None or not len(tokens := tokens_of(case, case.signals)):
        return None
    return float(case.signals.logprob[tokens].mean())


SEMANTIC_ENTROPY = FunctionDetector(
    "semantic_entropy", 1, Needs(samples=True, nli=True, logprobs=True), _detect
)
