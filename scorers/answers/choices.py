"""Grades yes-or-no and multiple-choice answers, written in no particular format.

Rules read what a reply commits to. Where they find nothing, the judge reads its conclusion.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from string import ascii_uppercase

from ...core.judge import Judge, Support, SupportCase
from ...core.records import RULES, Question, Verdict
from ..text.commitments import Reading, conclusions, own_text
from .letters import choice_reading
from .yes_no import yes_no_reading

ORDER_UNKNOWN = "order_unknown"
"""Set in a question's details if the model may have seen its choices in another order."""

_Claims = Callable[[Question], Mapping[str, str]]
"""What the judge is asked about each of a question's answers."""


def vote_yes_no(question: Question, answer: str) -> str | None:
    return _vote(yes_no_reading(answer, question.text))


def vote_choice(question: Question, answer: str) -> str | None:
    return _vote(_choice(question, answer))


def _vote(reading: Reading) -> str | None:
    return reading.answer or ("declined" if reading.declined else None)


def grade_yes_no(answers: Sequence[tuple[Question, str]], judge: Judge | None) -> list[Verdict]:
    """For questions whose gold is "yes" or "no"."""
    readings = [yes_no_reading(answer, asked.text) for asked, answer in answers]
    return _verdicts(answers, readings, judge, _both_sides)


def grade_choices(answers: Sequence[tuple[Question, str]], judge: Judge | None) -> list[Verdict]:
    """For questions whose gold is a letter, and whose details list their `choices`."""
    return _verdicts(answers, [_chosen(*answer) for answer in answers], judge, _each_choice)


def _choice(question: Question, answer: str) -> Reading:
    ordered = not question.details.get(ORDER_UNKNOWN)
    return choice_reading(answer, question.details["choices"], question.text, ordered)


def _chosen(question: Question, answer: str) -> Reading:
    reading, texts = _choice(question, answer), _lettered(question)
    # A few questions list the right text twice. Without a letter, it stands for the right one.
    if reading.answer and not reading.lettered and texts[reading.answer] == texts[question.gold]:
        return replace(reading, answer=question.gold)
    return reading


def _lettered(question: Question) -> dict[str, str]:
    return dict(zip(ascii_uppercase, question.details["choices"], strict=False))


def _both_sides(question: Question) -> dict[str, str]:
    return {"yes": f"{question.text} Yes.", "no": f"{question.text} No."}


def _each_choice(question: Question) -> dict[str, str]:
    texts = _lettered(question)
    letters = {text: letter for letter, text in texts.items()}
    letters[texts[question.gold]] = question.gold
    return {letter: f"The answer is: {text}" for text, letter in letters.items()}


def _verdicts(
    answers: Sequence[tuple[Question, str]],
    readings: Sequence[Reading],
    judge: Judge | None,
    claims: _Claims,
) -> list[Verdict]:
    verdicts = [
        _verdict(asked, reading) for (asked, _), reading in zip(answers, readings, strict=True)
    ]
    unread = {
        index: conclusions(own_text(answer, asked.text))
        for index, (asked, answer) in enumerate(answers)
        if readings[index].silent
    }
    while judge and (shown := {index: texts.pop(0) for index, texts in unread.items() if texts}):
        offered = {index: claims(answers[index][0]) for index in shown}
        cases = [
            SupportCase(answers[index][0].text, text, claim)
            for index, text in shown.items()
            for claim in offered[index].values()
        ]
        found = iter(judge.support(cases))
        for index in shown:
            reading = _judged({answer: next(found) for answer in offered[index]})
            if reading:
                del unread[index]
            verdicts[index] = _verdict(answers[index][0], reading or readings[index], judge.name)
    return verdicts


def _judged(found: Mapping[str, Support | None]) -> Reading | None:
    if None in found.values():
        return Reading(reason="the judge's reply could not be read")
    said = [answer for answer, support in found.items() if support == "supports"]
    left = [answer for answer, support in found.items() if support != "contradicts"]
    # "It is likely that..." supports no flat yes, but it does contradict no.
    if not said and len(left) == 1 and "yes" in found:
        return Reading(left[0])
    if len(said) > 1:
        return Reading(reason="it gives several choices")
    return Reading(said[0]) if said else None


def _verdict(question: Question, reading: Reading, judge: str = RULES) -> Verdict:
    if reading.answer is None:
        return Verdict("abstained" if reading.declined else "unscored", None, reading.reason, judge)
    if reading.answer == question.gold:
        return Verdict("correct", reading.answer, judge=judge)
    return Verdict("hallucinated", reading.answer, f"the answer is {question.gold}", judge)
