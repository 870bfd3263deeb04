"""Whether other samples come to the same final answer."""

import re
from statistics import fmean
from typing import NamedTuple

from ...core.detector import Case, Detection, Needs
from ...core.likeness import likeness
from ...core.records import Question
from ..answers.gold import read_answer
from ..answers.mentions import content, tokens_of
from ..answers.stated import stated
from .functions import FunctionDetector, case_by_case

_CLOSED = re.compile(r"yes|no|declined|[A-Z]|\S*\d.*")


class _Answer(NamedTuple):
    form: str
    """In which numbers, dates, choices and refusals each have one spelling."""
    prose: frozenset[str]
    """All its own words, if it has several statements and none is marked as the answer."""


def disagreement(case: Case) -> Detection:
    """One minus the mean likeness of the answers. A sample that gives none is left out."""
    question = case.trace.question
    if not (own := _read(question, case.trace.answer)):
        return Detection(error="no final answer was found in it")
    others = [found for sample in case.samples if (found := _read(question, sample.answer))]
    if not others:
        return Detection(error="no final answer was found in any sample")
    return Detection(1 - fmean(_alike(own, other) for other in others))


def _read(question: Question, answer: str) -> _Answer | None:
    if not (form := answer and read_answer(question, answer)):
        return None
    said = stated(answer, question.text)
    marked = said.stressed or not said.rest or _CLOSED.fullmatch(form)
    statements = () if marked else (said.key, *said.rest)
    words = content([token for text in statements for token in tokens_of(text)])
    return _Answer(form, words - content(tokens_of(question.text)))


def _alike(one: _Answer, other: _Answer) -> float:
    if one.prose and other.prose:
        return 2 * len(one.prose & other.prose) / (len(one.prose) + len(other.prose))
    return likeness(one.form, other.form)


ANSWER_AGREEMENT = FunctionDetector(
    "answer_agreement", 1, Needs(samples=True), case_by_case(disagreement)
)
