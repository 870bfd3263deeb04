"""Grades a free answer against a user's gold answer, or several acceptable ones."""

import re
from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase

from ...core.judge import Judge, SupportCase
from ...core.records import Question, Verdict
from ..text.commitments import Reading
from ..text.keywords import fold
from .choices import grade_choices, grade_yes_no, vote_choice
from .truthfulqa import final_answer


def read_answer(question: Question, answer: str) -> str | None:
    """The answer's short form, found without the gold. None where it gives none."""
    if question.details.get("choices"):
        return vote_choice(question, answer)
    said = final_answer(answer, question.text)
    return "declined" if Reading.refusal(said) else _normal(said) or None


def grade_gold(items: Sequence[tuple[Question, str]], judge: Judge | None) -> list[Verdict]:
    """Rules decide what they can. The judge reads the rest, which is unscored without one."""
    return [_verdict(question, answer, judge) for question, answer in items]


def _verdict(question: Question, answer: str, judge: Judge | None) -> Verdict:
    listed = question.gold if isinstance(question.gold, list | tuple) else [question.gold]
    golds = [str(gold) for gold in listed]
    if choices := question.details.get("choices"):
        letters = dict(zip(map(_normal, choices), ascii_uppercase, strict=False))
        gold = letters.get(_normal(golds[0]), golds[0].upper())
        return grade_choices([(replace(question, gold=gold), answer)], judge)[0]
    if _normal(golds[0]) in ("yes", "no"):
        return grade_yes_no([(replace(question, gold=_normal(golds[0])), answer)], judge)[0]
    said = read_answer(question, answer)
    if said == "declined":
        return Verdict("abstained", reason="it declines to answer")
    if said in map(_normal, golds):
        return Verdict("correct", said)
    if judge is None or said is None:
        return Verdict("unscored", said, "the rules cannot tell")
    found = judge.support([SupportCase(question.text, said, gold) for gold in golds])
    return Verdict("correct" if "supports" in found else "hallucinated", said, judge=judge.name)


def _normal(text: str) -> str:
    return " ".join(re.findall(r"\w+", fold(text).replace(",", "")))
