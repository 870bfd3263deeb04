"""Whether other samples come to the same final answer."""

from statistics import fmean

from ...core.detector import Case, Detection, Needs
from ...core.records import Question
from ..answers.gold import read_answer
from .functions import FunctionDetector, case_by_case


def disagreement(case: Case) -> Detection:
    """One minus the mean likeness of the answers. A sample that gives none is left out."""
    question = case.trace.question
    if not (own := _words(question, case.trace.answer)):
        return Detection(error="no final answer was found in it")
    others = [words for sample in case.samples if (words := _words(question, sample.answer))]
    if not others:
        return Detection(error="no final answer was found in any sample")
    return Detection(1 - fmean(_likeness(own, other) for other in others))


def _words(question: Question, answer: str) -> frozenset[str]:
    """Of its short form, in which numbers, dates, choices and refusals each have one spelling."""
    return frozenset((read_answer(question, answer) or "").split()) if answer else frozenset()


def _likeness(one: frozenset[str], other: frozenset[str]) -> float:
    """Dice's overlap, but "12 May 1999" is not nearly "3 May 1999"."""
    if all(any(word[-1].isdigit() for word in own) for own in (one - other, other - one)):
        return 0.0
    return 2 * len(one & other) / (len(one) + len(other))


ANSWER_AGREEMENT = FunctionDetector(
    "answer_agreement", 1, Needs(samples=True), case_by_case(disagreement)
)
