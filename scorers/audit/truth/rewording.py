"""Turns ways of speaking that the clause reader does not know into ones that it does."""

import re
from collections.abc import Callable

from ...rfc.record import MONTHS

_DATE = rf"(?:(?:{'|'.join(MONTHS)})(?: \d\d?)?,? (?:of )?)?(?:19|20)\d\d"
_RFC = r"RFC ?\d+"
_NUMBERED = rf"{_RFC}|\d{{3,5}}"
_OBJECT = rf"{_NUMBERED}|it|th(?:is|at) (?:one|RFC)"
_SUBJECT = rf"{_NUMBERED}|[Ii]t|[Tt]h(?:is|at)(?: one| RFC)?|[Tt]h(?:e|is) (?:RFC|document|memo)"
_NAME = r"[A-Z][\w.-]{0,30}(?: [A-Z][\w.-]{0,30}){0,3}"
_NAMES = rf"{_NAME}(?:(?:,? and|,) {_NAME}){{0,8}}"
_WORK = (
    r"(?!RFC|(?:In|For|Per|Unlike|Like|After|Before|Since|Under) )"
    r"(?:The )?[A-Z][\w./-]{0,30}(?: [A-Z\d][\w./-]{0,30}){0,4}"
)
_DESCRIPTION = r"(?:[Tt]he|[Ii]ts)(?: (?!(?:is|was|are|were|in|of|from|by|to)\b)[\w./-]+){1,5}"
_ISSUED = "published|issued|released"
_LINK = r"(?:obsolete|update|replace|supersede)[sd]?"
_PREDICATE = rf"(?:is|was|has|had|came|dates|appeared|{_LINK})\b"
_ALIAS = (
    r"(?:(?:also|commonly|formally|officially|often) )?(?:known as|referred to as|called|named)"
)
_TITLE = r'"[A-Z][^" ]{0,40} [^"]{1,300}"'
_CAPITALS = (
    r"(?!RFC)[A-Z][\w./-]{0,30}(?<!\.)(?:,? (?:(?:a|an|the|of|for|in|on|to|and|over|with) ){0,2}"
    r"(?!RFC)(?:[A-Z\d][\w./-]{0,30}(?<!\.)|\([A-Z][\w./-]{1,12}\))){1,14}"
)
"""A name in title case, with no quotes round it."""
_HEADING = rf"{_CAPITALS}|[A-Z]{{2,12}}[/v]\d(?:\.\d)?"
_HEADER = r"(?:header|front page|first page|title page|index entry)"
_FIELD = r"(Obsoletes|Updates|Obsoleted [Bb]y|Updated [Bb]y):? (?:RFC ?)?(\d+(?:, \d+)*)"
_SHOWS = r"(?:says|reads|shows|states|lists|has|gives)(?: the (?:line|date as))?[:,]?"
_END = r"(?=[.;! ]*$|[,;] | \()"

UNQUOTED = "~"
"""Starts a name that stood beside an RFC without quotes, and so may be only a description."""
_NAMED = rf'titled "{UNQUOTED}\2"'

LATEST, EARLIEST, DECADE = "at-the-latest", "at-the-earliest", "or-that-decade"
"""After a year, these make it one end of a span."""

_Rules = tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...]

_SUBJECTS = (
    (rf"^{_WORK}(?: \(({_RFC})\)|, ({_RFC}),) (?=[a-z])", r"\1\2 "),
    (rf"^{_DESCRIPTION}, ({_RFC}), are ", r"\1 is "),
    (rf"^{_DESCRIPTION}(?:, ({_NUMBERED}),| \(({_RFC})\)) (?={_PREDICATE})", r"\1\2 "),
    (
        rf"^({_RFC}) (?:on|about|for)(?: (?!that|which|it\b)[^\W\d][\w./-]*){{1,4}}? "
        rf"(?={_PREDICATE})",
        r"\1 ",
    ),
    (
        rf"^(?:For [^,;]{{1,40}}?,? )?[Tt]here(?:'s| is| was)(?: also)? ({_RFC}), (?=an? |\")",
        r"\1 is ",
    ),
    (r"\b([Aa]nswer), (?:then|therefore|I think),", r"\1"),
    (r" in turn\b", ""),
    (r"\b(never \w+ed) and (?=is|was|remains)", r"\1; it "),
    (r"(?<=\d), and (?=(?:RFC )?\d{3,5} (?:followed|arrived|appeared|came|dates)\b)", "; "),
    (r"^This (?:edition|revision) (?=is|was)", "This one "),
    (rf"^({_RFC}), which ({_RFC}|it) ({_LINK}){_END}", r"\2 \3 \1"),
)
_HEADERS: _Rules = (
    (
        rf"^(?:[Ii]ts|[Tt]he(?: RFC's)?) {_HEADER} (?={_SHOWS} )",
        "The header of it ",
    ),
    (rf"^({_RFC})'s {_HEADER} (?={_SHOWS} )", r"The header of \1 "),
    (rf'^[Tt]he {_HEADER} (?:of|for) ({_OBJECT}) {_SHOWS} "?{_FIELD}[.,]?"?', r"\1 \2 RFC \3"),
    (
        rf'^[Tt]he {_HEADER} (?:of|for) ({_OBJECT}) {_SHOWS} "?({_DATE})[.,]?"?{_END}',
        r"\1 was published in \2",
    ),
    (
        rf'^I (?:can )?(?:\w+ )?(?:see|picture)(?: the line)? "{_FIELD}" (?:in|on) '
        rf"(?:its {_HEADER}|the {_HEADER} of ({_OBJECT}))",
        lambda found: f"{found[3] or 'It'} {found[1].lower()} RFC {found[2]}",
    ),
    (
        rf'^[Tt]he "?(Obsoletes|Updates)"? (?:field|line|header) (?:of|in) ({_OBJECT}) {_SHOWS}'
        rf" (?={_NUMBERED})",
        r"\2 \1 ",
    ),
    (rf"^(?:seeing )?({_DATE}) (?:in|on) its {_HEADER}", r"It was published in \1"),
    (r"(?<=[\dt] )(?:Obsolete|Update)(?:s|d [Bb]y)(?= RFC)", lambda found: found[0].lower()),
)
_TITLES = (
    (r"\b(?:goes by|bears|carries) the (?:title|name) (?=\")", "is titled "),
    (rf"^[Tt]he name of (?={_RFC} (?:is|was) \")", "The title of "),
    (r"\b(?:full|official|exact) name (?=is|was)", "title "),
    (r"\btitle was\b", "title is"),
    (r"\b(title is|titled|called) something (?:like|along the lines of) (?=\")", r"\1 "),
    (rf"^(?:The )?({_TITLE}) is (?:the title of )?({_RFC}){_END}", r"\2 is titled \1"),
    (rf'\b{_ALIAS}(?: the)? "', 'also titled "'),
    (rf'\b({_RFC}), (?:the|or) "', r'\1, also titled "'),
    (
        rf"\b({_SUBJECT})(?: is| was|'s)(?: \w+ly)?(?: the)? ({_TITLE})(?=[.; ]*$|,| \()",
        r"\1 is titled \2",
    ),
    (
        rf"\b({_SUBJECT})(?: is|'s) ({_NAME})'s ({_TITLE})",
        r"\1 is titled \3 and was written by \2",
    ),
)
_UNQUOTED_TITLES = (
    (rf"\b({_RFC},| is) {_ALIAS}(?: the)? ({_CAPITALS})(?: RFC| standard)?{_END}", rf"\1 {_NAMED}"),
    (rf"\b({_RFC},) the ({_CAPITALS})(?=, )", rf"\1 {_NAMED}"),
    (rf"\b({_RFC} is|[Tt]hat one is) the ({_CAPITALS}){_END}", rf"\1 {_NAMED}"),
    (rf"^({_RFC}) \((?![^)]*\d{{4}})({_CAPITALS})\)", rf"\1 ({_NAMED})"),
    (
        rf"^({_RFC})(?::| -) ((?:{_HEADING})(?:: {_CAPITALS})?)(?: \({_RFC}\))?[.:]?$",
        rf"\1 is {_NAMED}",
    ),
)
_DATES = (
    (
        rf" (?:became|arrived as|appeared as|came out as|(?:was )?(?:first )?"
        rf"(?:{_ISSUED}|standardi[sz]ed) as) ({_RFC}) (?=in |on )",
        r" is so; \1 was published ",
    ),
    (r"\b(?:dates (?:back )?(?:from|to)|goes back to(?= \S*(?: \d+)?\d))\b", "was published in"),
    (rf"\b({_NUMBERED}) (?:followed|arrived|came along|came) in (?={_DATE})", r"\1 appeared in "),
    (rf"^({_RFC}) (?:was|is) ({_DATE}){_END}", r"\1 was published in \2"),
    # These events come shortly before publication, if they are not the same thing.
    (
        rf"\b({_RFC}) (?:was (?:first )?(?:introduced|standardi[sz]ed|created|approved|ratified) in"
        rf"|has been around since) (?={_DATE})",
        r"\1 was published around ",
    ),
    (rf"^(?:[Tt]hat|[Tt]his) (?:puts|places) ({_OBJECT}) (?=in|around)", r"\1 was published "),
    (rf"^({_DATE}) as (?:the|its) ((?:publication )?(?:date|year))", r"Its \2 is \1"),
    (rf"^({_DATE}) for ({_RFC}){_END}", r"\2 was published in \1"),
    (rf"\b(?:carries|bears) (?:a|the) date of (?={_DATE})", "is dated "),
    (rf"^({_DATE}) is when ({_OBJECT}) (?:came out|was (?:{_ISSUED}))", r"\2 was published in \1"),
    (rf"\b({_ISSUED}) (?:a (?:while|long time) (?:ago|back)|\w+ (?:early|recently|late)),", r"\1"),
    (rf"\b({_ISSUED}|came out) before (\d{{4}}){_END}", rf"\1 in \2 {LATEST}"),
    (rf"\b({_ISSUED}|came out) after (\d{{4}}){_END}", rf"\1 in \2 {EARLIEST}"),
    (
        rf"\b({_ISSUED}|came out) in the (?:(?:early|mid|late)[ -])?(\d{{3}}0)'?s(?=[.; ]*$)",
        rf"\1 in \2 {DECADE}",
    ),
    (r"\b(publication (?:date|year)) (?:should|must) be\b", r"\1 is"),
    (
        rf"^[Ii]n ({_DATE}),? ([^,;]*\b(?:{_ISSUED})(?: {_RFC}| it)?)(?=[,.;]|$)",
        r"\2 in \1",
    ),
    (
        rf"\b({_ISSUED}) (?:with|alongside|along with|as part of) (?:[^\W\d]+ ){{1,8}}"
        rf"(in {_DATE})",
        r"\1 \2",
    ),
    (rf"^{_NAME}(?: and {_NAME})? published ({_NUMBERED}|it) (?=in )", r"\1 was published "),
)
_AUTHORS = (
    (r"\b(?:the work of|put together by|compiled by) (?=[A-Z])", "written by "),
    (rf"^({_NAMES}) (?:compiled|(?:is|are|was|were) behind) ({_OBJECT})\b", r"\1 wrote \2"),
    (
        rf"^({_NAMES}) (wrote|authored|edited) ({_OBJECT}) (?:together|along|jointly) with "
        rf"({_NAMES})(?<!\.)",
        r"\1 and \4 \2 \3",
    ),
    (
        rf"^({_NAMES}) (?:did not|didn't) (?:co-)?(?:write|author) ({_OBJECT})\b",
        r"\2 was not written by \1",
    ),
    (r"\bon (?:the|its) (?:author list|list of authors)(?: as well| too)?", "among its authors"),
    (rf"\b(?:lists|names|credits) ({_NAMES}) as (?:its|the|an) (?:author|editor)s?", r"is by \1"),
    (r"\b(?:is|was) (?:credited|listed|named) as (?=(?:the|an) (?:author|editor) of)", "is "),
    (r"\b(?:author list|list of authors)( of \S+ ?\d*)? includes\b", r"authors\1 include"),
    (rf"\b(authors?|editors?) (?:on|for) (?={_RFC})", r"\1 of "),
    (r"\b[Tt]he (?:people|persons?) who wrote\b", "The authors of"),
)
_STATUSES = (
    (r"\b(?:went|gone) from (?=[A-Z])", "changed from "),
    (r"\b(?:falls (?:under|into)|belongs (?:to|in)) the (?=[A-Z][\w ]+ category)", "is in the "),
    (r"\b(?:(?:ended|wound) up as|counts as|(?:sits|stands) at) (?=an? [A-Z]|[A-Z])", "is now "),
    (r"\bput on (?=the [Ss]tandards)", "published on "),
)
_RELATIONS = (
    (rf"^What ({_OBJECT}) (?:did |does |\w+ly )?({_LINK}) (?:is|was) (?={_NUMBERED})", r"\1 \2 "),
    (
        rf"\b[Ii]t(?:'s| is| was| must be) ({_RFC}) (?:that|which) ({_OBJECT}) ({_LINK}){_END}",
        r"\2 \3 \1",
    ),
    (rf"\b[Ii]t(?:'s| is| was| must be) ({_RFC}) (?:that|which) (?={_LINK} )", r"\1 "),
    (rf"\b[Tt]he one (?:that |which )?({_OBJECT}) ({_LINK}) (?:is|was) (?={_NUMBERED})", r"\1 \2 "),
    (
        r"\b(?:t(?:ook|akes) the place of|is (?:the|a) (?:direct )?replacement for"
        r"|was (?:written|published|issued|created) to (?:replace|supersede|obsolete))"
        rf" (?={_RFC})",
        "replaced ",
    ),
    (
        r"\b(?:became obsolete (?:with the publication of|with|when)|gave way to"
        rf"|was declared obsolete by) ({_RFC})(?: was (?:{_ISSUED})| came out)?{_END}",
        r"was replaced by \1",
    ),
    (rf"\b(?:serves|acts) as an update to (?={_RFC})", "updates "),
    (rf"\b({_RFC}) is what (?={_LINK} )", r"\1 "),
    (r"\bis (?:shown|marked) as (?=(?:obsoleted|updated) by)", "is "),
    (rf"\b(?:received|got) an update (?:in|from|with) (?={_RFC})", "was updated by "),
    # A successor's successor counts, as it does after a plain "replaced".
    (r"\b(?:eventually|ultimately) (?:obsoleted|superseded|replaced)\b", "later replaced"),
    (
        rf"\b({_RFC}) is (?:an?|the) (?:newer|later|updated|revised|latest) version of"
        rf" (?!\1\b)(?={_RFC}{_END})",
        r"\1 is the successor to ",
    ),
    (
        rf"^[Tt]he (?:latest|newest|current) version of ({_RFC}) is (?!\1\b)({_RFC})",
        r"\1's successor is \2",
    ),
    (
        r"\b((?:obsolete|update|replace|supersede)[sd](?: by| it is)?) (\d\d?)(?=[.,;]?$)",
        r"\1 RFC \2",
    ),
)

_REWORDINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        *_SUBJECTS,
        *_HEADERS,
        *_TITLES,
        *_UNQUOTED_TITLES,
        *_DATES,
        *_AUTHORS,
        *_STATUSES,
        *_RELATIONS,
    )
]


def reworded(text: str) -> str:
    for pattern, replacement in _REWORDINGS:
        text = pattern.sub(replacement, text)
    return text
