"""Sets each statement in as much of its surroundings as shows what it speaks of."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ....core.records import Question
from ....core.statements import Statement
from ...rfc.lexicon import ASKED_FOR
from ...rfc.parse.tokens import Token, names_rfc, tokenize
from ...rfc.record import RELATIONS
from ...text.markup import blanked

_RFC = re.compile(r"\brfc[ #-]{0,2}(\d{1,5})\b", re.IGNORECASE)
_ASKED = {k: ASKED_FOR.get(k, k) for k in (*RELATIONS, "date", "status", "authors", "references")}
_ASKING = re.compile(
    r"(?:(?P<date>(?:when|(?:in )?wh\w+ year) (?:was|did) RFC (?:published|released|come out))"
    r"|(?P<author>who (?:wrote|authored|(?:is|are) the authors? of) RFC)"
    r"|(?P<status>what is the (?:current )?status of RFC)"
    r"|(?P<obsoletes>wh\w+(?: RFCs?)? (?:did|does) RFC (?:(?:make )?obsolete|replace|supersede))"
    r"|(?P<obsoleted_by>wh\w+(?: RFCs?)? (?:obsolete|replace|supersede)[sd] RFC)"
    r"|(?P<updates>wh\w+(?: RFCs?)? (?:did|does) RFC update)"
    r"|(?P<updated_by>wh\w+(?: RFCs?)? update[sd]? RFC))\??",
    re.IGNORECASE,
)
"""A user's own question, where it plainly asks for one attribute."""
_MARGIN = re.compile(r"(?:\A|\n)([ \t]*)(?:(#+)|([-*+•]|\**\d{1,3}[.)]))?[ \t*]*\Z")
_CHARACTERS, _TOKENS, _OPENING, _GIST = 1000, 120, 6, 16
_SMALL = 1000
"""A bare number below this is a status code or a size, unless it is elsewhere called an RFC."""


@dataclass(frozen=True)
class Passage:
    tokens: Sequence[Token]
    """What was asked, the question's RFC, a stand-in for the RFC of the last fact, the gist of up
    to three earlier statements, and then the statement."""
    start: int
    """Where the statement's own tokens begin."""
    text: str
    """The statement, to which their offsets refer."""


def rfcs_in(text: str) -> list[int]:
    return [int(number) for number in _RFC.findall(text)]


def asked_about(question: Question) -> tuple[int | None, str]:
    """The question's RFC, and the attribute that it asks for."""
    if form := re.fullmatch(r"rfc(\d{1,5})-(\w+)(-.*)?", question.id):
        return int(form[1]), _ASKED.get(form[2], "")
    numbers = set(rfcs_in(question.text))
    asking = _ASKING.fullmatch(_RFC.sub("RFC", question.text).strip())
    return numbers.pop() if len(numbers) == 1 else None, (asking and asking.lastgroup) or ""


def passages(question: Question, text: str, statements: Sequence[Statement]) -> Iterator[Passage]:
    """One for each statement, or none at all if neither text nor question names an RFC."""
    home, asked = asked_about(question)
    known = {*rfcs_in(f"{question.text} {text}"), *filter(None, [home])}
    head = [_sign(f"asks {asked}"), _sign("home", home), _sign("last")]
    # The lines that the present one stands under, each with its depth.
    leads: list[tuple[int, Sequence[Token]]] = []
    naming: Sequence[Token] = ()
    previous: Sequence[Token] = ()
    depth, layout = 0, ""
    for statement in statements if known else ():
        plain = blanked(statement.text[:_CHARACTERS])
        own = [_weighed(t, known) for t in tokenize(plain, 0, len(plain), home, False)[:_TOKENS]]
        margin = _MARGIN.search(text, max(0, statement.start - 24), statement.start)
        was_row = layout == "row"
        layout, depth = _layout(margin, plain) if margin else ("sentence", depth)
        leads = [lead for lead in leads if lead[0] < depth]
        earlier = {"lead": leads[-1][1] if leads else (), "naming": naming, "previous": previous}
        earlier["naming"] = () if naming is previous or naming is earlier["lead"] else naming
        earlier["previous"] = () if previous is earlier["lead"] else previous
        context = [t for name, gist in earlier.items() if gist for t in (_sign(name), *gist)]
        before = [*head, *context, _sign(layout)]
        yield Passage([*before, *own], len(before), plain)
        previous = _gist(own)
        naming = previous if names_rfc(previous) else naming
        # A table's first row heads the rest.
        leads.append((depth - (layout == "row" and not was_row), previous))


def _layout(margin: re.Match[str], statement: str) -> tuple[str, int]:
    indent, heading, bullet = margin.groups()
    if statement.startswith("|"):
        return "row", 2
    if bullet or indent:
        return "item" if bullet else "line", 2 + len(indent)
    return ("heading", 0) if heading else ("line", 0)


def _sign(kind: str, number: int | None = None) -> Token:
    return Token(kind, "", 0, 0, numbers=(number,) if number else ())


def _weighed(token: Token, known: set[int]) -> Token:
    if token.kind != "number":
        return token
    if not known.isdisjoint(token.numbers):
        return replace(token, kind="rfc")
    return replace(token, kind="small") if max(token.numbers) < _SMALL else token


def _gist(tokens: Sequence[Token]) -> Sequence[Token]:
    """Its opening, its end, and the words round each RFC."""
    kept = {
        *range(_OPENING),
        *range(len(tokens) - (5 if tokens and tokens[-1].word == ":" else 1), len(tokens)),
    }
    kept.update(at + step for at, t in enumerate(tokens) if t.numbers for step in (-2, -1, 0, 1))
    gist = [token for at, token in enumerate(tokens) if at in kept]
    return gist if len(gist) <= _GIST else [*gist[: _GIST // 2], *gist[-_GIST // 2 :]]
