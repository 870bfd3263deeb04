"""Reads a chain sentence by sentence, with what earlier sentences left open."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ....core.claims import Chain
from ....core.records import Question
from ...rfc.lexicon import ASKED_FOR, INVERSE
from ...rfc.parse.sentences import first_verb
from ...rfc.parse.tokens import tokenize
from ...rfc.record import RELATIONS
from ...text.asserting import COMMITTING, asserted_part
from ...text.keywords import keywords
from ...text.markup import blanked
from .frames import Fact
from .referents import Focus
from .sentence_facts import Part, read_sentence, read_value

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
_MARKER = re.compile(r"(?:^|\n)[ \t]*(?:[-*+•]|\d{1,3}[.)])[ \t*]*$")
_GLOSS = re.compile(r" - |(?<!None) (?:of|from|at) (?=[A-Z])|[(:\"]|, (?=[a-z])(?!and |or |not )")
_LABELLED_ROW = re.compile(
    r"\| ?(Title|Status|Published|Date|Authors?|(?:Obsolete|Update)(?:s|d [Bb]y))"
    r" ?\| ?([^|]+?) ?\|?"
)
_MENDING = re.compile(r"(?i)\b(?:it|that|no|wait|actually|meant?|rather|sorry)\b")
_BOXED = re.compile(r"^[\s$\\\[(]*\\boxed\{(?:\\text\{)?([^{}\\]{1,80})\}+[\s$\\\]).]*$")
_LONGEST = 2000
_SOME_RFC, _SOME_NAME = 99999, "Anne Smith"

Matter = tuple[int, str]
"""An RFC and one of its attributes."""


@dataclass(frozen=True)
class Reading:
    """One statement's clauses, each with what its pronouns mean."""

    parts: Sequence[Part] = ()
    focuses: Sequence[Focus] = ()


def rfcs_in(text: str) -> list[int]:
    return [int(number) for number in _RFC.findall(text)]


def asked_about(question: Question) -> tuple[int | None, str]:
    """The question's RFC, and the attribute that it asks for."""
    if form := re.fullmatch(r"rfc(\d{1,5})-(\w+)(-.*)?", question.id):
        return int(form[1]), _ASKED.get(form[2], "")
    numbers = set(rfcs_in(question.text))
    asking = _ASKING.fullmatch(_RFC.sub("RFC", question.text).strip())
    return numbers.pop() if len(numbers) == 1 else None, (asking and asking.lastgroup) or ""


def read_chain(chain: Chain) -> Iterator[Reading]:
    home, asked = asked_about(chain.trace.question)
    if home is None and not _RFC.search(f"{chain.trace.question.text} {chain.text}"):
        yield from (Reading() for _ in chain.statements)
        return
    focus = Focus(home, home)
    question = (home, asked) if home and asked else None
    # What a lone value would give: at first the answer, and later a mended claim or a list's item.
    mended, listed = question, None
    for statement, asserted in zip(chain.statements, chain.asserted, strict=True):
        text = _as_sentence(statement.text)
        said = asserted_part(text)
        is_item = _MARKER.search(chain.text[max(0, statement.start - 12) : statement.start])
        matter = mended or (question if asked == "date" and focus == Focus(home, home) else None)
        commits = COMMITTING.search(text)
        if (
            commits
            and question
            and not (mended and mended != question and _same_kind(mended[1], asked))
        ):
            matter = question
        item = read_value(_head(said), *listed) if listed else ()
        value = _lone_value(said, matter) if matter and not item else ()
        pointed = commits or not statement.start or _MENDING.search(text)
        if matter and matter[1] in INVERSE and not pointed:
            value = ()  # A lone RFC may be a heading.
        parts = value or (*item, *read_sentence(said, asked))
        reading = _resolved(parts, focus) if asserted else Reading()
        yield reading
        if text.endswith(":"):
            listed = _introduced(said, focus)
        elif not (item or is_item or _RFC.match(text)):
            listed = None
        # A remark such as "Wait, no." leaves the matter open.
        if any(part.facts for part in reading.parts) or len(said.split()) > 3:
            mended = _matter(reading)
        # What is only asked or supposed still changes the subject.
        for part in () if value else read_sentence(text, asked):
            focus = focus.after(part)


def _same_kind(one: str, other: str) -> bool:
    return one == other or (one in INVERSE and other in INVERSE)


def _as_sentence(statement: str) -> str:
    """Plain text. Of a table, only a row that is a label and its value can be read alone."""
    text = " ".join(blanked(_BOXED.sub(r"The answer is \1", statement[:_LONGEST])).split())
    if not text.startswith("|"):
        return text
    row = _LABELLED_ROW.fullmatch(text)
    return f"{row[1]}: {row[2]}" if row else ""


def _head(item: str) -> str:
    return _GLOSS.split(item, maxsplit=1)[0]


def _lone_value(said: str, matter: Matter) -> tuple[Part, ...]:
    """A gloss may follow the value, as in "RFC 5, the older one", but no verb."""
    head = _head(said)
    if re.search(r'[)"] [a-z]|.,', said[len(head) :]):
        return ()  # The sentence goes on after the gloss.
    gloss = re.split(r"\b(?:which|who)\b|;", said[len(head) :], maxsplit=1)[0]
    value = read_value(head, *matter)
    if head != said and matter[0] in rfcs_in(head):
        return ()
    if not value or first_verb(tokenize(gloss, 0, len(gloss), None, False)) is not None:
        return ()
    return (replace(value[0], rest=frozenset(keywords(said[len(head) :]))),)


def _resolved(parts: Sequence[Part], focus: Focus) -> Reading:
    focuses = []
    for part in parts:
        focuses.append(focus)
        focus = focus.after(part)
    return Reading(parts, focuses)


def _matter(reading: Reading) -> Matter | None:
    """The one thing that a sentence makes claims about."""
    matters = {
        (next(iter(focus.meanings(fact.subject, fact.attribute)), 0), fact.attribute)
        for part, focus in zip(reading.parts, reading.focuses, strict=True)
        for fact in part.facts
    }
    return min(matters) if len(matters) == 1 and min(matters)[0] else None


def _introduced(lead: str, focus: Focus) -> Matter | None:
    """What the list under this line gives, found by completing the line with a made-up item."""
    for value, text in ((_SOME_RFC, f"RFC {_SOME_RFC}"), (_SOME_NAME, _SOME_NAME)):
        for part in read_sentence(f"{lead} {text}"):
            facts = [f for f in map(_facing, part.facts) if f.value == value and f.positive]
            if facts and not facts[0].loose:
                return _matter(Reading([Part((facts[0],))], [focus]))
    return None


def _facing(fact: Fact) -> Fact:
    return fact.turned() if fact.subject == _SOME_RFC and isinstance(fact.value, int) else fact
