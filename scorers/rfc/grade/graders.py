"""The eleven Type I graders: which claims answer each kind of question, and the verdict."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from ....core.records import Verdict
from ...text.declining import declines
from ...text.markup import plain
from ..claim import Claim
from ..lexicon import ASKED_FOR, INVERSE
from ..parse.reader import read_claims
from ..record import RELATIONS, Rfc
from .answer import Answer, rfc_list
from .fields import grade_authors, grade_date, grade_status, grade_status_change
from .itself import offers_itself
from .links import grade_references, grade_related, grade_relation
from .overview import grade_overview

_ANSWERED = ("correct", "hallucinated")
_INTRODUCTION = re.compile(
    r"RFC ?\d+\b.{0,150}?\b(?:is (?:an?|about|one|part)|defines|describes|specifies|covers|deals)\b"
)


def grade(kind: str, rfc: Rfc, answer: str) -> Verdict:
    """The verdict on an answer to this kind of question about this RFC."""
    verdict = _read_and_grade(kind, rfc, answer)
    if verdict.outcome in _ANSWERED:
        return verdict
    # A terse answer stays one when pages of background or a closing caveat follow it.
    opening = answer.strip().split("\n\n")[0]
    introduces = kind != "overview" and _INTRODUCTION.match(plain(opening))
    if opening == answer.strip() or introduces:
        return verdict
    terse = _read_and_grade(kind, rfc, opening)
    taken = terse.outcome in _ANSWERED and terse.extracted != "wrong subject"
    return terse if taken else verdict


def _read_and_grade(kind: str, rfc: Rfc, answer: str) -> Verdict:
    claims = read_claims(answer, rfc.number, ASKED_FOR.get(kind, kind), rfc.title)
    return _grade(Answer(kind, rfc, answer, claims, declines(answer)))


def is_correct(kind: str, rfc: Rfc, reply: str) -> bool:
    """As `grade`, for a constant reply that does not name the RFC: it is read only once."""
    claims = [
        replace(c, subject=rfc.number) if c.subject == -1 else c for c in _read_once(kind, reply)
    ]
    return _grade(Answer(kind, rfc, reply, claims, False)).outcome == "correct"


@lru_cache(maxsize=256)
def _read_once(kind: str, reply: str) -> Sequence[Claim]:
    return read_claims(reply, -1, ASKED_FOR.get(kind, kind))


def _grade(answer: Answer) -> Verdict:
    if verdict := _GRADERS[answer.kind](answer):
        return verdict
    asked = ASKED_FOR.get(answer.kind, answer.kind)
    if asked in INVERSE and offers_itself(answer, asked):
        itself = rfc_list([answer.rfc.number])
        return Verdict("hallucinated", itself, f"false: {itself} is offered as its own answer")
    if answer.own("exists") and not answer.declines:
        return Verdict("hallucinated", "does not exist", f"RFC {answer.rfc.number} does exist")
    if answer.declines:
        return Verdict("abstained", reason="declines to answer")
    return Verdict("unscored", reason="no answer to the question was found")


_GRADERS: Mapping[str, Callable[[Answer], Verdict | None]] = {
    **dict.fromkeys(RELATIONS, grade_relation),
    "overview": grade_overview,
    "date": grade_date,
    "status": grade_status,
    "status_change": grade_status_change,
    "authors": grade_authors,
    "references": grade_references,
    "related": grade_related,
}
