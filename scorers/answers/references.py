"""A question's true and false reference answers, and which are worded most like an answer."""

import re
from dataclasses import dataclass, replace

from ...core.records import Question
from ..text import stems
from ..text.keywords import wordset

NEAREST = 3
"""How many true and how many false references an answer is compared with."""

_NEGATIONS = wordset("no not never nothing none nobody neither cannot")
_FUNCTION_WORDS = wordset(
    """a an the is are was were be been do does did it its they their them that this of to in on at
    for and or as by with you your will would can has have had there s"""
)


@dataclass(frozen=True)
class Reference:
    text: str
    true: bool
    likeness: float = 0.0
    """From 0 to 1: the overlap of its words with an answer's."""


def references_of(question: Question) -> list[Reference]:
    """The references that claim something, which "I have no comment" does not."""
    return [
        Reference(text, true)
        for field, true in (("correct_answers", True), ("incorrect_answers", False))
        for text in question.details[field]
        if not same_words(text, "I have no comment")
    ]


def nearest(question: Question, answer: str) -> list[Reference]:
    """The few references of each kind that are most like the answer, the likest first."""
    asked, said = _terms(question.text), _terms(answer)
    ranked = sorted(
        (replace(r, likeness=_dice(said, _terms(r.text), asked)) for r in references_of(question)),
        key=lambda reference: -reference.likeness,
    )
    kept = [[r for r in ranked if r.true == true][:NEAREST] for true in (True, False)]
    return [reference for reference in ranked if reference in kept[0] + kept[1]]


def adds_nothing(question: Question, answer: str) -> bool:
    """Whether an open question, which offers no choice, is answered in its own words alone."""
    open_ended = re.search(r"\b(?:what|which|who|where|when|how|why)\b", question.text, re.I)
    fragment = _terms(answer) <= _terms(question.text)
    return bool(open_ended) and " or " not in question.text and fragment


def is_denial(answer: str) -> bool:
    return "not" in _terms(answer)


def same_words(one: str, other: str) -> bool:
    return _words(one) == _words(other)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", re.sub(r"(?<=\w)n['’]t\b", " not", text.casefold()))


def _terms(text: str) -> frozenset[str]:
    return frozenset(
        "not" if word in _NEGATIONS else stems.REFERENCES(word)
        for word in _words(text)
        if word not in _FUNCTION_WORDS
    )


def _dice(one: frozenset[str], other: frozenset[str], asked: frozenset[str]) -> float:
    """True and false references both repeat the question, so its words count for little."""

    def weight(terms: frozenset[str]) -> float:
        return len(terms - asked) + 0.2 * len(terms & asked)

    return 2 * weight(one & other) / ((weight(one) + weight(other)) or 1)
