"""Grades a description of an RFC: its subject, and each fact that it states."""

import re
from dataclasses import replace

from ....core.records import Verdict
from ...text.markup import plain
from ..checks import is_true
from ..claim import LOOSE, STATED, Claim
from ..parse.names import is_organisation
from ..record import RELATIONS, Rfc
from ..subject import Fit, SubjectCheck, is_foreign, own_share
from ..titles import title_share
from .answer import Answer, conclude, false_claims, rfc_list, strongest
from .fields import byline, formal_status
from .identity import descriptions, mistaken, subject_fit

_AT_LARGE = re.compile(
    r"(?:^|(?<=[.!] ))(?:RFCs(?! \d)|An RFC|(?:An? )?Requests? for Comments \(RFCs?\) (?:is|are))"
    r" [^.\n]{0,400}(?:\. They [^.\n]{0,400})?",
    re.MULTILINE,
)
_OPENING, _FULL_ACCOUNT = 60, 30
_FAINT, _CLEAR = 0.6, 0.8
_VAGUE = 0.4


def overview_fit(answer: Answer, subjects: SubjectCheck) -> Fit:
    """The whole answer describes the RFC, so its opening counts where no sentence settles it."""
    rfc, fit = answer.rfc, subject_fit(answer, subjects)
    text = re.sub(r"(?i)https?://\S+|rfc[ -]?\d+", " ", _AT_LARGE.sub("", plain(answer.text)))
    words = text.split()
    full = len(words) >= _FULL_ACCOUNT
    if fit.fits is None and not answer.declines:
        opening = subjects.fit([" ".join(words[:_OPENING])], rfc, text)
        fit = opening if opening.fits is not None or not fit.said else fit
    if fit.fits is False or not (fit.fits or fit.said):
        return fit
    if full and fit.fits:
        for said in descriptions(answer)[:2]:
            if (near := subjects.neighbour(said, rfc, text)).fits is False:
                return near
    if fit.fits and not fit.model:
        return fit
    names = " ".join(re.findall(r"\b[A-Z][\w-]+", " ".join(descriptions(answer)[:2])))
    if len(words) >= _FULL_ACCOUNT / 2 and is_foreign(names, rfc) and title_share(text, rfc) < 0.5:
        return fit._replace(fits=False)  # It opens with the name of a neighbour.
    # A full account of an RFC cannot help using the words of its title or of its text.
    echo = title_share(text, rfc) + own_share(text, rfc)
    if full:
        return fit._replace(fits=echo >= _FAINT and (fit.fits or echo >= _CLEAR or None))
    if fit.fits:
        return fit
    if echo >= _CLEAR:
        return fit._replace(fits=title_share(text, rfc) >= _FAINT / 2 or None)
    return fit._replace(fits=None if fit.likeness >= _VAGUE else False)


def grade_overview(answer: Answer, fit: Fit) -> Verdict | None:
    rfc = answer.rfc
    claims = [c for c in byline(answer) if _is_a_person(c) or is_true(c, rfc)]
    claims += strongest(answer, answer.own("title")) + strongest(answer, answer.own("date"))
    now, then = formal_status(answer, "status"), formal_status(answer, "first_status")
    # A description may quote the category printed on the RFC, which is its first status.
    claims += [
        c for c in now if not is_true(replace(c, attribute="first_status"), rfc) or is_true(c, rfc)
    ]
    claims += [
        c for c in then if not is_true(replace(c, attribute="status"), rfc) or is_true(c, rfc)
    ]
    for relation in RELATIONS:
        held = answer.committed(answer.own(relation))
        named = [c for c in held if c.positive and c.value]
        if any(c.positive and c.value and c.strength == LOOSE for c in answer.own(relation)):
            held = [c for c in held if c.value or not c.positive]
        lineage = relation == "obsoleted_by" and any(is_true(c, rfc) for c in named)
        claims += [
            c
            for c in named or held
            if not (lineage and c.value in rfc.successors) or is_true(c, rfc)
        ]
    claims = [claim for claim in claims if claim.strength > LOOSE]
    false = false_claims(claims, rfc)
    if fit.fits is False:
        return mistaken(answer, fit)
    if false:
        return conclude("; ".join(sorted(set(false))), false, _summary(rfc), 0)
    described = fit.said or any(c.strength == STATED for c in answer.own("topic"))
    if not fit.fits or (answer.declines and not claims and not described):
        return None
    given = {
        "status" if c.attribute == "first_status" else c.attribute for c in claims if c.positive
    }
    share = (1 + len(given & {"title", "date", "author", "status"})) / 5
    return conclude("right subject", [], rfc.title, share)


def _is_a_person(claim: Claim) -> bool:
    """A lone word that "developed" something is more often a company."""
    name = str(claim.value)
    return not is_organisation(name) and (" " in name or claim.strength == STATED)


def _summary(rfc: Rfc) -> str:
    relations = [
        f"{name.replace('_', ' ')} {rfc_list(rfc.relations[name][0])}" for name in RELATIONS
    ]
    return "; ".join([rfc.title, ", ".join(rfc.authors), rfc.dates[0], rfc.statuses[0], *relations])
