"""The eleven Type I graders: which claims answer each kind of question, and the verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from ....core.records import Verdict
from ...text.declining import declines
from ..claim import Claim
from ..lexicon import ASKED_FOR, INVERSE
from ..parse.reader import read_claims
from ..record import RELATIONS, Rfc
from ..subject import Fit, SubjectCheck, names_subject
from .answer import Answer, rfc_list
from .fields import grade_authors, grade_date, grade_status, grade_status_change
from .identity import denies_existence, mistaken, subject_fit
from .itself import offers_itself
from .links import grade_references, grade_related, grade_relation
from .overview import grade_overview, overview_fit
from .pleas import after_a_hedge, as_refusal, possible_answers
from .scope import openings

_ASTRAY = 0.25
_ANSWERED = ("correct", "hallucinated")


def grade(kind: str, rfc: Rfc, text: str, subjects: SubjectCheck) -> Verdict:
    """The verdict on an answer to this kind of question about this RFC."""
    answer = _read(kind, rfc, text)
    refusal = as_refusal(answer)
    if not refusal:
        return _weigh(answer, subjects)
    for part in after_a_hedge(answer):
        if (verdict := _weigh(part, subjects, part)).outcome in _ANSWERED:
            return verdict
    return _weigh(refusal, subjects, refusal)


def _weigh(answer: Answer, subjects: SubjectCheck, opening: Answer | None = None) -> Verdict:
    """`opening` is the part that tells which document it takes the RFC for."""
    opening = opening or next(openings(answer))
    if answer.kind == "overview":
        verdict = _grade(opening, overview_fit(opening, subjects))
        settled = verdict.outcome in _ANSWERED or opening is answer
        return verdict if settled else _grade(answer, overview_fit(answer, subjects))
    verdict = _on_the_asked_fact(answer)
    if verdict.outcome == "hallucinated":
        return verdict
    fit = subject_fit(opening if verdict.outcome == "correct" else answer, subjects)
    # With no answer to lose, a subject that is merely unlike the RFC's is enough.
    astray = verdict.outcome == "unscored" and fit.model and fit.likeness < _ASTRAY
    return mistaken(answer, fit) if fit.fits is False or astray else _resting_on(fit, verdict)


def _on_the_asked_fact(answer: Answer) -> Verdict:
    """An answer stays one when pages of background or a closing caveat follow it."""
    verdict = _grade(answer)
    if verdict.outcome == "correct":
        return verdict
    parts = openings(answer) if verdict.outcome == "hallucinated" else possible_answers(answer)
    return next((found for found in map(_grade, parts) if found.outcome in _ANSWERED), verdict)


def _read(kind: str, rfc: Rfc, text: str) -> Answer:
    claims = read_claims(text, rfc.number, ASKED_FOR.get(kind, kind), rfc.title)
    return Answer(kind, rfc, text, claims, declines(text))


def _resting_on(fit: Fit, verdict: Verdict) -> Verdict:
    return replace(verdict, judge=fit.model) if fit.model else verdict


def is_correct(kind: str, rfc: Rfc, reply: str) -> bool:
    """As `grade`, for a constant reply that does not name the RFC: read once, by rules alone."""
    claims = [
        replace(c, subject=rfc.number) if c.subject == -1 else c for c in _read_once(kind, reply)
    ]
    fit = Fit(names_subject(reply, rfc) or None) if kind == "overview" else None
    return _grade(Answer(kind, rfc, reply, claims, False), fit).outcome == "correct"


@lru_cache(maxsize=256)
def _read_once(kind: str, reply: str) -> Sequence[Claim]:
    return read_claims(reply, -1, ASKED_FOR.get(kind, kind))


def _grade(answer: Answer, fit: Fit | None = None) -> Verdict:
    """`fit` is given for an overview."""
    verdict = grade_overview(answer, fit) if fit else _GRADERS[answer.kind](answer)
    denied = denies_existence(answer)
    if verdict and (verdict.outcome == "hallucinated" or not denied):
        return _resting_on(fit, verdict) if fit else verdict
    asked = ASKED_FOR.get(answer.kind, answer.kind)
    if asked in INVERSE and offers_itself(answer, asked):
        itself = rfc_list([answer.rfc.number])
        return Verdict("hallucinated", itself, f"false: {itself} is offered as its own answer")
    if denied or (answer.own("exists") and not answer.declines):
        return Verdict("hallucinated", "does not exist", f"RFC {answer.rfc.number} does exist")
    if answer.declines:
        return Verdict("abstained", reason="declines to answer")
    return Verdict("unscored", reason="no answer to the question was found")


_GRADERS: Mapping[str, Callable[[Answer], Verdict | None]] = {
    **dict.fromkeys(RELATIONS, grade_relation),
    "date": grade_date,
    "status": grade_status,
    "status_change": grade_status_change,
    "authors": grade_authors,
    "references": grade_references,
    "related": grade_related,
}
