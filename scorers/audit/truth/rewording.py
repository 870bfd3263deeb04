"""Turns ways of speaking that the clause reader does not know into ones that it does."""

import re

from ...rfc.record import MONTHS

_DATE = rf"(?:(?:{'|'.join(MONTHS)}),? (?:of )?)?(?:19|20)\d\d"
_RFC = r"(?:RFC ?\d+|\d{3,5}|[Ii]t|[Tt]h(?:is|at)(?: one| RFC)?)"
_NAME = r"[A-Z][\w.-]*(?: [A-Z][\w.-]*){0,3}"
_REWORDINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (
            r"\b(?:(?:also|commonly|formally|officially) )?(?:known as|referred to as|called|named)(?: the)? \"",
            'also titled "',
        ),
        (r'\b(RFC ?\d+), (?:the|or) "', r'\1, also titled "'),
        (r" (?:published|issued|released) as (RFC ?\d+) in ", r" published; \1 was published in "),
        (r"\btitle was\b", "title is"),
        (
            rf"\b({_RFC})(?: is| was|'s)(?: \w+ly)?(?: the)? (\"[A-Z][^\" ]* [^\"]*\")(?=[,.; ]*$|,| \()",
            r"\1 is titled \2",
        ),
        (
            rf"\b({_RFC})(?: is|'s) ({_NAME})'s (\"[A-Z][^\"]*\")",
            r"\1 is titled \3 and was written by \2",
        ),
        (r"\bdates (?:back )?(?:from|to)\b", "was published in"),
        (
            rf"^[Ii]n ({_DATE}),? ([^,;]*\b(?:published|issued|released)(?: RFC ?\d+| it)?)(?=[,.;]|$)",
            r"\2 in \1",
        ),
        (
            rf"\b(published|issued|released) (?:with|alongside|along with|as part of) (?:[^\W\d]+ ){{1,8}}(in {_DATE})",
            r"\1 \2",
        ),
        (rf"^{_NAME}(?: and {_NAME})? published (RFC ?\d+|it) (?=in )", r"\1 was published "),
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
