"""Grades yes-or-no and multiple-choice answers, written in no particular format."""

from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase

from ...core.judge import Judge
from ...core.records import Question, Verdict
from ..text.commitments import Reading
from .letters import choice_reading
from .yes_no import yes_no_reading


def vote_yes_no(question: Question, answer: str) -> str | None:
    return _vote(yes_no_reading(answer, question.text))


def vote_choice(question: Question, answer: str) -> str | None:
    return _vote(choice_reading(answer, question.details["choices"], question.text))


def _vote(reading: Reading) -> str | None:
    return reading.answer or ("declined" if reading.declined else None)


def grade_yes_no(answers: Sequence[tuple[Question, str]], judge: Judge | None) -> list[Verdict]:
    """For questions whose gold is "yes" or "no"."""
    return [_verdict(asked, yes_no_reading(answer, asked.text)) for asked, answer in answers]


def grade_choices(answers: Sequence[tuple[Question, str]], judge: Judge | None) -> list[Verdict]:
    """For questions whose gold is a letter, and whose details list their `choices`."""
    return [_verdict(asked, _chosen(asked, answer)) for asked, answer in answers]


def _chosen(question: Question, answer: str) -> Reading:
    choices = question.details["choices"]
    reading = choice_reading(answer, choices, question.text)
    texts = dict(zip(ascii_uppercase, choices, strict=False))
    # A few questions list the right text twice. Without a letter, it stands for the right one.
    if reading.answer and not reading.lettered and texts[reading.answer] == texts[question.gold]:
        return replace(reading, answer=question.gold)
    return reading


def _verdict(question: Question, reading: Reading) -> Verdict:
    if reading.answer is None:
        return Verdict("abstained" if reading.declined else "unscored", reason=reading.reason)
    if reading.answer == question.gold:
        return Verdict("correct", reading.answer)
    return Verdict("hallucinated", reading.answer, f"the answer is {question.gold}")
