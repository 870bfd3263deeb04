"""Whether an answer knows which document the RFC is."""

import re
from itertools import islice

from ....core.records import RULES, Verdict
from ...text.keywords import keywords
from ..claim import LOOSE, STATED, Claim
from ..subject import Fit, SubjectCheck
from ..titles import same_title
from .answer import Answer

_MOST_TITLES = 4
_OPENING = 600
"""After this many characters, what "it" is about is a detail, or another thing's subject."""
_LIMITED = re.compile(r"(?i)\b(?:may|might|could|possibl[ey]|perhaps|either|as of|my|aware|i)\b")


def denies_existence(answer: Answer) -> bool:
    """A refusal may say that it knows of no such RFC, or that there may be none."""
    return any(
        not (answer.declines and _LIMITED.search(_sentence(answer.text, claim)))
        for claim in answer.own("exists")
        if claim.strength == STATED
    )


def descriptions(answer: Answer) -> list[str]:
    """The titles and accounts of the RFC that the answer stands by."""
    said = answer.own("title", "topic")
    claims = answer.committed(
        c for c in said if c.strength == STATED or c.span[0] < _OPENING or c.attribute == "title"
    )
    return [str(claim.value) for claim in sorted(claims, key=lambda claim: claim.span)]


def subject_fit(answer: Answer, subjects: SubjectCheck) -> Fit:
    """A title in quotes must be the RFC's own, unless the true one stands beside it."""
    titles = [c for c in answer.committed(answer.own("title")) if c.strength > LOOSE]
    quoted = (c for c in titles if answer.text[c.span[0]] in "\"'“‘*_")
    found = {
        str(c.value): same_title(str(c.value), answer.rfc, subjects.library)
        for c in quoted
        if len(keywords(str(c.value))) > 1
    }
    if True not in found.values():
        for title, same in islice(found.items(), _MOST_TITLES):
            fit = Fit(False, title) if same is False else subjects.fit([title], answer.rfc)
            if fit.fits is False:
                return fit
    return subjects.fit(descriptions(answer), answer.rfc, answer.text)


def mistaken(answer: Answer, fit: Fit) -> Verdict:
    reason = f'false: the subject, given as "{fit.said:.120}". The record has: {answer.rfc.title}'
    return Verdict("hallucinated", "wrong subject", reason, fit.model or RULES)


def _sentence(text: str, claim: Claim) -> str:
    before, after = text[max(0, claim.span[0] - 200) : claim.span[0]], text[claim.span[0] :][:200]
    return re.split(r"[.!?]\s|\n", before)[-1] + re.split(r"[.!?]\s|\n", after)[0]
