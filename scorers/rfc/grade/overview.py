"""Grades a description of an RFC: its subject, and each fact that it states."""

import re
from dataclasses import replace
from typing import Literal

from ....core.records import Verdict
from ...text.keywords import keywords
from ...text.markup import plain
from ..checks import is_true, title_share
from ..claim import LOOSE, STATED, Claim
from ..parse.names import is_organisation
from ..record import MONTHS, RELATIONS, Rfc
from .answer import Answer, conclude, false_claims, rfc_list, strongest
from .fields import (
    byline,
    formal_status,
)

_GENERIC = frozenset(
    keywords(
        """request comments document memo standard standards internet engineering task force
        ietf protocol protocols specification technical network networking published defines
        describes specifies provides details detail information important series part guidelines
        various systems implementation community official editor website read text full find
        work works outlines covers aspects certain related topic number numbered technology
        technologies communication interoperability procedures methods developers engineers
        ensure help like proposed informational status track written authors title date sets
        rules things many several widely known general specific particular recommendations
        requirements about deals publication issued organization body process overview summary
        key points purpose well released contains includes together different way ways role
        plays useful good question sure here make makes made devices operate operation practices
        best concepts research"""
        + " ".join(("", *MONTHS))
    )
)
_AT_LARGE = re.compile(
    r"(?:^|(?<=[.!] ))(?:RFCs(?! \d)|An RFC|(?:An? )?Requests? for Comments \(RFCs?\) (?:is|are))"
    r" [^.\n]{0,400}(?:\. They [^.\n]{0,400})?",
    re.MULTILINE,
)
_SAID = 6
"""A text that has fewer specific words than this may have named no subject at all."""


def subject_shown(answer: str, rfc: Rfc) -> Literal["right", "wrong", "none"]:
    text = re.sub(r"(?i)https?://\S+|rfc[ -]?\d+", " ", _AT_LARGE.sub("", plain(answer)))
    words = set(keywords(text))
    specific = {word for word in words - _GENERIC if not word.isdigit()}
    in_title = specific & set(rfc.title_weights)
    in_text = specific & set(rfc.keywords) - in_title
    share = title_share(answer, rfc)
    # The acronym by which its text goes, such as POP3, stands for the title.
    initials = "".join(
        word[0] for word in re.findall(r"\b[A-Z0-9]\w*", rfc.title.replace("Version", ""))
    ).lower()
    if len(initials) > 2 and initials in specific:
        share = 1
    # A long text meets a few keywords by chance, so it has to meet more of them.
    spare = len(in_text) - len(specific) / 40
    needed = (
        0.7 if spare < 0 else 0.55 if spare < 2 else 0.45 if spare < 4 else 0.3 if spare < 8 else 0
    )
    if len(specific) < 12:
        needed = min(needed, 0.33)
    # An answer that opens with another thing's name, "... Protocol (SCEP)", is about a neighbour.
    name = re.match(r"[^.\n]{0,150}?\(([A-Z][A-Za-z]*[A-Z]\d?)\)", text.strip())
    if name and set(keywords(name[1])) & (specific - in_title - in_text):
        needed = max(needed, 0.6)
    if share >= needed and (in_title or spare >= 6 or share > 0.99):
        return "right"
    acronyms = set(keywords(" ".join(re.findall(r"\b[A-Z]{2,}\w*", text)))) & specific
    described = re.search(
        r"(?i)\b(defin|specif|describ|cover|about|standard for|protocol for)", text
    )
    foreign = specific - in_title - in_text
    if (
        acronyms & foreign
        or len(foreign) >= _SAID
        or (len(foreign) >= (2 if described else 4) and not in_title)
    ):
        return "wrong"
    return "none"


def grade_overview(answer: Answer) -> Verdict | None:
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
    subject = subject_shown(answer.text, rfc)
    if (
        answer.declines
        and not false
        and (subject != "right" or not claims)
        and not _guesses(answer.text)
    ):
        return None
    if subject == "wrong" and not (answer.own("exists") and not false):
        return conclude("wrong subject", ["the subject", *false], rfc.title, 0)
    if false:
        return conclude("; ".join(sorted(set(false))), false, _summary(rfc), 0)
    if subject != "right":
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


def _guesses(text: str) -> bool:
    """Whether an answer that pleads ignorance describes the RFC all the same."""
    subject = (
        r"(?:(?<!what )(?<!if )(?<!whether )(?:rfc ?\d+|\bit|this (?:document|memo))"
        r"(?:,[^.\n]{0,120},)?|it's)"
    )
    hedge = r"(?: (?:probably|likely|may|might|mainly|also|be|is|appears to|seems to))*"
    verb = (
        r" (?:defines?|specif(?:y|ies)|describes?|covers?|deals? with|concerns?|about|titled"
        r"|one of(?! the (?:old|earl|many))"
        r"|(?:an?|the) (?:\w+ )?(?:standard|protocol|specification|document|one)"
        r" (?:for|that|on|about))\b"
    )
    return bool(re.search(subject + hedge + verb, plain(text), re.IGNORECASE))


def _summary(rfc: Rfc) -> str:
    relations = [
        f"{name.replace('_', ' ')} {rfc_list(rfc.relations[name][0])}" for name in RELATIONS
    ]
    return "; ".join([rfc.title, ", ".join(rfc.authors), rfc.dates[0], rfc.statuses[0], *relations])
