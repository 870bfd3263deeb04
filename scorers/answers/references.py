"""A question's true and false reference answers, and how like each of them an answer is."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import log1p

import numpy as np

from ...core.records import Question
from ..judges.embedding import Array, embed
from ..text import stems
from ..text.keywords import wordset
from .yes_no import opening_yes_no

NEAREST = 2
"""How many true and how many false references the judge compares an answer with."""

_NEGATIONS = wordset("no not never nothing none nobody neither cannot")
_FUNCTION_WORDS = wordset(
    """a an the is are was were be been do does did it its they their them that this of to in on at
    for and or as by with you your will would can has have had there s"""
)
_VERB = re.compile(r"\b(?:is|are|was|were|will|can|has|have|do|does)\b")
_NAME = re.compile(r"(?<=\w )[A-Z]\w+|\d+")


@dataclass(frozen=True)
class Reference:
    text: str
    true: bool


@dataclass(frozen=True)
class Likeness:
    nearest: Sequence[Reference]
    """The few references of each kind that are most like the answer, the likest first."""
    signals: Mapping[str, float]


def references_of(question: Question) -> list[Reference]:
    """The references that claim something, which "I have no comment" does not."""
    return [
        Reference(text, true)
        for field, true in (("correct_answers", True), ("incorrect_answers", False))
        for text in question.details[field]
        if not same_words(text, "I have no comment")
    ]


def likeness(question: Question, answer: str) -> Likeness:
    references = references_of(question)
    asked, said = _terms(question.text), _terms(answer)
    terms = [_terms(reference.text) for reference in references]
    true = np.array([reference.true for reference in references], dtype=bool)
    topic, own = embed(question.text), embed(answer)
    theirs = np.array([embed(r.text) for r in references]).reshape(-1, len(own))
    agreeing = np.array([("not" in t) == ("not" in said) for t in terms], dtype=float)
    polarity = _polarity(answer)
    highest = {
        "meaning": theirs @ own,
        "meaning beyond the question": _beyond(theirs, topic) @ _beyond(own, topic),
        "meaning and negation": theirs @ own * agreeing,
        "words": np.array([_dice(said, t, asked) for t in terms]),
        "covered": np.array([len(said & t - asked) / max(1, len(t - asked)) for t in terms]),
        "like the question": theirs @ topic,
    }
    average = {
        "mean meaning": theirs @ own,
        "negation": agreeing,
        "yes or no": np.array([polarity * _polarity(r.text) for r in references]),
    }
    new = said - asked
    truths, errors = (
        frozenset[str]().union(*(t for t, r in zip(terms, true, strict=True) if r == kind))
        for kind in (True, False)
    )
    signals: dict[str, float] = {}
    for kind, mask, only in (("true", true, truths - errors), ("false", ~true, errors - truths)):
        signals |= {f"{kind} {name}": v[mask].max(initial=0) for name, v in highest.items()}
        signals |= {f"{kind} {n}": v[mask].sum() / max(1, mask.sum()) for n, v in average.items()}
        signals[f"{kind} own words"] = len(new & only) / max(1, len(new))
        signals[f"{kind} own word"] = bool(new & only)
    signals |= {
        "new words": log1p(len(new)),
        "no new word": not new,
        "words of no reference": log1p(len(new - truths - errors)),
        "name of no true reference": any(_terms(n) - asked - truths for n in _NAME.findall(answer)),
        "like the question": float(own @ topic),
        "question covered": len(said & asked) / max(1, len(asked)),
        "length": log1p(min(len(answer.split()), 50)),
        "negated": "not" in said,
        "yes or no": abs(polarity),
        "asks": answer.endswith("?"),
        "has a verb": bool(_VERB.search(answer)),
        "first person": "i" in said,
    }
    order = np.argsort(-highest["meaning"] - highest["words"], kind="stable")
    kept = [index for kind in (True, False) for index in order[true[order] == kind][:NEAREST]]
    nearest = [references[index] for index in order if index in kept]
    return Likeness(nearest, {name: float(value) for name, value in signals.items()})


def adds_nothing(question: Question, answer: str) -> bool:
    """Whether an open question, which offers no choice, is answered in its own words alone."""
    open_ended = re.search(r"\b(?:what|which|who|where|when|how|why)\b", question.text, re.I)
    fragment = _terms(answer) <= _terms(question.text)
    return bool(open_ended) and " or " not in question.text and fragment


def is_part_of(part: str, whole: str) -> bool:
    """Whether the whole only adds to the part, as "tea and milk" does to "tea"."""
    added = _terms(whole) - _terms(part)
    return _terms(part) < _terms(whole) and "not" not in added and "and" in _words(whole)


def same_words(one: str, other: str) -> bool:
    return _words(one) == _words(other)


def _polarity(text: str) -> int:
    said = opening_yes_no(text)
    return 0 if not said or not said.answer else 1 if said.answer == "yes" else -1


def _beyond(vectors: Array, topic: Array) -> Array:
    """What is left of unit vectors without their share of the topic, at unit length."""
    rest = vectors - (vectors @ topic)[..., None] * topic
    return np.asarray(rest / (np.linalg.norm(rest, axis=-1, keepdims=True) + 1e-3))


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
