"""Turns ways of speaking that the clause reader does not know into ones that it does."""

import re

from ...rfc.record import MONTHS

_DATE = rf"(?:(?:{'|'.join(MONTHS)}),? (?:of )?)?(?:19|20)\d\d"
_RFC = r"RFC ?\d+"
_SUBJECT = rf"{_RFC}|\d{{3,5}}|[Ii]t|[Tt]h(?:is|at)(?: one| RFC)?"
_NAME = r"[A-Z][\w.-]{0,30}(?: [A-Z][\w.-]{0,30}){0,3}"
_WORK = (
    r"(?!RFC|(?:In|For|Per|Unlike|Like|After|Before|Since|Under) )"
    r"(?:The )?[A-Z][\w./-]{0,30}(?: [A-Z\d][\w./-]{0,30}){0,4}"
)
_ISSUED = "published|issued|released"
_ALIAS = r"(?:(?:also|commonly|formally|officially) )?(?:known as|referred to as|called|named)"
_TITLE = r'"[A-Z][^" ]{0,40} [^"]{1,300}"'

_REWORDINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        # Subjects: "LDAP (RFC 2251) was ..."
        (rf"^{_WORK}(?: \(({_RFC})\)|, ({_RFC}),) (?=[a-z])", r"\1\2 "),
        # Titles
        (rf'\b{_ALIAS}(?: the)? "', 'also titled "'),
        (rf'\b({_RFC}), (?:the|or) "', r'\1, also titled "'),
        (r"\btitle was\b", "title is"),
        (
            rf"\b({_SUBJECT})(?: is| was|'s)(?: \w+ly)?(?: the)? ({_TITLE})(?=[.; ]*$|,| \()",
            r"\1 is titled \2",
        ),
        (
            rf"\b({_SUBJECT})(?: is|'s) ({_NAME})'s ({_TITLE})",
            r"\1 is titled \3 and was written by \2",
        ),
        # Dates
        (rf" (?:became|(?:was )?(?:{_ISSUED}) as) ({_RFC}) in ", r" is so; \1 was published in "),
        (r"\bdates (?:back )?(?:from|to)\b", "was published in"),
        (
            rf"^[Ii]n ({_DATE}),? ([^,;]*\b(?:{_ISSUED})(?: {_RFC}| it)?)(?=[,.;]|$)",
            r"\2 in \1",
        ),
        (
            rf"\b({_ISSUED}) (?:with|alongside|along with|as part of) (?:[^\W\d]+ ){{1,8}}"
            rf"(in {_DATE})",
            r"\1 \2",
        ),
        (rf"^{_NAME}(?: and {_NAME})? published ({_RFC}|it) (?=in )", r"\1 was published "),
        # Statuses and relations
        (r"\b(?:went|gone) from (?=[A-Z])", "changed from "),
        (
            r"\b((?:obsolete|update|replace|supersede)[sd](?: by| it is)?) (\d\d?)(?=[.,;]?$)",
            r"\1 RFC \2",
        ),
    )
]


def reworded(text: str) -> str:
    for pattern, replacement in _REWORDINGS:
        text = pattern.sub(replacement, text)
    return text
