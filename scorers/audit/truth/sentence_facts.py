"""Reads the facts about RFCs in one sentence. Pronouns are left for the caller to resolve."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from ...rfc.lexicon import DOCUMENTS, INVERSE
from ...rfc.parse.attributes import attribute_claims, moved_claims
from ...rfc.parse.clauses import PRONOUNS, Clause, clauses
from ...rfc.parse.descriptions import description_claims
from ...rfc.parse.names import author_claims
from ...rfc.parse.relations import relation_claims
from ...rfc.parse.sentences import first_verb, is_negated
from ...rfc.parse.tokens import Token, last_word, names_rfc, place_of, tokenize, word_at
from ...rfc.record import RELATIONS
from ...text.keywords import keywords, wordset
from .frames import COMMON, FORMULAIC, Fact, admit, describes
from .rewording import UNQUOTED, reworded

IT, THIS, THAT, THE = -1, -2, -3, -4
"""Stand-ins for the RFC meant by "it", by "this RFC" or a label, by "that one" and by "the RFC"."""
ASKED = 0
"""The stand-in for the question's RFC."""

_LONGEST = 160
_RIGHT_AFTER_A_NAME = wordset(", ( ) - :")
_AROUND_A_VALUE = wordset(
    """it it's that that's is was be must should would a an in by , : - . ! and or actually really
    probably definitely indeed rather instead that'd around about sometime likely most"""
)
_LINKS = wordset("obsoletes obsoleted updated replaced superseded supersedes replaces")
_NAMES_OF_AN_RFC = wordset("rfc document memo")
_PLAIN_HEAD = COMMON - wordset("first version")
_WORKS = DOCUMENTS | wordset(
    """draft revision edition update extension predecessor successor original sibling companion
    framework book report proposal earlier older newer later previous another other"""
)
_HARMLESS = re.compile(
    r"(?:[Tt]he (?:[a-z]+ )?)?[A-Za-z][a-z]+[^aiosu\W]s|[Tt]h(?:e|is) protocol\b.*"
)
_TURNING = wordset("about consider recall there's check look take")
_NO_REFERENT = wordset("i i'm i'd i've i'll let let's we you that that's this there there's user")


@dataclass(frozen=True)
class Part:
    """One clause."""

    facts: tuple[Fact, ...]
    subject: tuple[int, ...] | None = None
    """Empty if it is about something other than an RFC, and None if it changes no subject."""
    named: tuple[int, ...] = ()
    rest: frozenset[str] = frozenset()
    """The keywords that no fact accounts for."""
    passed_over: bool = False
    """It holds a date, a status or a relation that no fact accounts for."""
    turns_to: bool = False
    """It takes up the RFC that it names, as "What about RFC 5?" does."""
    bare: bool = False
    """Its subject is a number without "RFC", which may be a port or a status code."""
    alternatives: bool = False
    """Its values are joined by "or"."""
    rival: bool = True
    """It brings in something that a later "it" could mean in place of the RFC."""
    described: tuple[tuple[int, str], ...] = ()
    """What it says that an RFC is about."""


@lru_cache(maxsize=4096)
def read_sentence(text: str, asked: str = "") -> tuple[Part, ...]:
    """`asked` is the attribute that the question asks for, which "the answer" then gives."""
    text = reworded(text)
    tokens = tokenize(text, 0, len(text), None, False)[:_LONGEST]
    while last_word(tokens) in (".", "!"):
        tokens.pop()
    parts = []
    previous: Clause | None = None
    subject: tuple[int, ...] = ()
    for clause in clauses(tokens, (IT,), (THAT,), (THE,)):
        if clause.tokens:
            sure = clause.explicit or _inherits_surely(clause, previous, tokens)
            either = " or " in text[clause.tokens[0].start : clause.tokens[-1].end]
            meant = _pointed(clause)
            inherits = clause.aside or first_verb(clause.tokens) == 0
            if previous and inherits and clause.subject == previous.subject:
                meant = replace(clause, subject=subject)
            subject = subject if clause.aside else meant.subject
            part = replace(_part(meant, sure, asked), alternatives=either)
            # In "Cookies: this is how ...", the label is what is described.
            labelled = previous and previous.verbless and not (previous.explicit or clause.explicit)
            parts.append(replace(part, described=()) if labelled else part)
            previous = previous if clause.aside else clause
    return tuple(parts)


def _pointed(clause: Clause) -> Clause:
    """Tells the kinds of pronoun apart."""
    head = clause.words[: first_verb(clause.tokens)]
    stand_in = len(clause.subject) == 1 and clause.subject[0] < 0
    if stand_in and not clause.aside and head and head[-1] in DOCUMENTS:
        if not _PLAIN_HEAD.issuperset(head):
            return replace(clause, subject=())  # "the HTML specification", "the original RFC"
        if head[-1] not in _NAMES_OF_AN_RFC and head[0] == "the":
            return replace(clause, subject=(IT,))  # "The standard" may be a protocol.
    if clause.subject != (IT,) or not head or clause.aside or word_at(clause.tokens, 0) == "it's":
        return clause
    if not PRONOUNS.isdisjoint(head):
        return clause
    if head[0] in ("that", "that's"):
        return replace(clause, subject=(THAT,))
    return replace(clause, subject=(THIS,)) if {*head} - COMMON or {*head} & DOCUMENTS else clause


def _inherits_surely(clause: Clause, previous: Clause | None, sentence: Sequence[Token]) -> bool:
    """In "RFC 5 extends NCP, published in 1970", the date may be that of NCP."""
    if previous is None or not PRONOUNS.isdisjoint(clause.words[:3]):
        return True
    before = [token for token in sentence if token.start < clause.tokens[0].start]
    if last_word(before) in ("and", ";", "so"):
        verb = first_verb(previous.tokens) or 0
        return {"that", "which"}.isdisjoint(previous.words[verb + 1 :])
    anchor = next((t for t in reversed(before) if t.word not in _RIGHT_AFTER_A_NAME), None)
    if anchor is None or not anchor.word or anchor.word in PRONOUNS:
        return True
    plain = all(t.word in FORMULAIC or not t.raw[0].islower() for t in previous.tokens)
    credited = plain and "by" in previous.words and not clause.aside
    named = not clause.aside and clause.words[0] in ("the", "this", "that")
    alone = anchor.word in DOCUMENTS and first_verb(before) is None
    return credited or named or alone or describes(previous.tokens) is not None


def _part(clause: Clause, sure: bool, asked: str) -> Part:
    facts, spans = [], []
    for fact, span in list(_answer(clause, asked)) or (_facts(clause) if sure else ()):
        facts.append(fact)
        spans.append(span)
    unread = [t for t in clause.tokens if not any(a < t.end and t.start < b for a, b in spans)]
    known = FORMULAIC if facts else COMMON
    rest = keywords(" ".join(t.raw for t in unread if t.word not in known and not t.numbers))
    linked = any(fact.attribute in INVERSE or fact.value == "Obsolete" for fact in facts)
    passed_over = any(
        t.kind in ("date", "status") or (t.word in _LINKS and not linked) for t in unread
    )
    passed_over |= "known" in clause.words and names_rfc(unread)
    named = tuple(number for token in clause.tokens for number in token.numbers)
    turns_to = not facts and not clause.aside and not _TURNING.isdisjoint(clause.words)
    bare = any(t.kind == "number" and t.numbers == clause.subject for t in clause.tokens)
    if len({fact.value for fact in facts}) > 1:
        facts = [replace(fact, words=fact.words - {"only"}) for fact in facts]
    subject = (None if facts else _identified(clause)) or _subject(clause)
    found, rival = tuple(dict.fromkeys(facts)), _brings_a_rival(clause, unread, bool(facts))
    part = Part(found, subject, named, frozenset(rest), passed_over, turns_to, bare, rival=rival)
    claims = description_claims(clause) if sure and not bare else ()
    described = [(c.subject, str(c.value)) for c in claims if c.subject and c.attribute == "topic"]
    described += [
        (fact.subject, str(fact.value).removeprefix(UNQUOTED))
        for fact in found
        if fact.attribute == "title" and fact.positive
    ]
    return replace(part, described=tuple(described))


def _brings_a_rival(clause: Clause, unread: Sequence[Token], states: bool) -> bool:
    """ "It" may mean any subject but a plural, and "the protocol" is the RFC's own."""
    if states:
        return False
    head = " ".join(token.raw for token in clause.tokens[: first_verb(clause.tokens)])
    if not _HARMLESS.fullmatch(head):
        return True
    named = any(token.raw[0].isupper() or not token.word for token in unread[1:])
    return named or not _WORKS.isdisjoint(clause.words)


def _facts(clause: Clause) -> Iterator[tuple[Fact, tuple[int, int]]]:
    if "answer" in clause.words and not clause.explicit and PRONOUNS.isdisjoint(clause.words):
        return
    if clause.tokens[0].kind == "status" and ":" in clause.words[:4]:
        return  # An entry in a glossary.
    claims = [
        *relation_claims(clause, (IT,), (THAT,)),
        *attribute_claims(clause),
        *moved_claims(clause, (IT,)),
        *author_claims(clause, False),
    ]
    admitted = [(fact, claim.span) for claim in claims if (fact := admit(claim, clause))]
    yield from admitted
    for claim in description_claims(clause):
        if claim.attribute == "exists" and claim.subject:
            yield Fact(claim.subject, "exists", None, positive=False), claim.span
    if len(admitted) == 1:
        yield from _date_of_link(admitted[0][0], clause.tokens)


def _date_of_link(link: Fact, tokens: Sequence[Token]) -> Iterator[tuple[Fact, tuple[int, int]]]:
    """An RFC is replaced or updated when the newer one is published."""
    if link.attribute in RELATIONS and link.positive and isinstance(link.value, int):
        newer = link.value if link.attribute.endswith("_by") else link.subject
        for i, token in enumerate(tokens):
            beside = word_at(tokens, i + 1) in ("", "by", ",")
            if token.kind == "date" and word_at(tokens, i - 1) == "in" and beside:
                fact = Fact(newer, "date", token.value, words=link.words, implied=True)
                yield fact, token.span


def _answer(clause: Clause, asked: str) -> Iterator[tuple[Fact, tuple[int, int]]]:
    """ "The answer is 2004" gives the asked attribute of the question's RFC."""
    words = clause.words
    if asked and "answer" in words and not is_negated([w for w in words if w != "none"]):
        given = clause.tokens[words.index("answer") + 1 :]
        if word_at(given, 0) in ("is", ":", "must", "should", "would"):
            yield from _values(given, ASKED, asked)


def read_value(text: str, subject: int, attribute: str) -> tuple[Part, ...]:
    """A sentence that is only a value, as in "No, it was 2004", read as giving this attribute."""
    tokens = tokenize(text, 0, min(len(text), _LONGEST), None, attribute in INVERSE)
    cut = place_of(["not"], tokens)
    given = [fact for fact, _ in _values(tokens[:cut], subject, attribute)]
    denied = [fact for fact, _ in _values(tokens[cut + 1 :], subject, attribute)]
    if (cut < len(tokens) and not denied) or not given:
        return ()
    facts = (*given, *(replace(fact, positive=False) for fact in denied))
    return (Part(facts, alternatives=" or " in text),)


def _values(
    tokens: Sequence[Token], subject: int, attribute: str
) -> Iterator[tuple[Fact, tuple[int, int]]]:
    """The tokens' values of this attribute, if they hold nothing else."""
    values = [token for token in tokens if token.word not in _AROUND_A_VALUE]
    if attribute == "author":
        if len(values) > 1 and all(token.word and token.raw[0].isupper() for token in values):
            for claim in author_claims(Clause(tuple(tokens), ()), True):
                yield (
                    Fact(subject, attribute, claim.value, loose=" " not in str(claim.value)),
                    claim.span,
                )
    elif len(values) == 1:
        token = values[0]
        span = token.span
        if attribute in INVERSE and token.word == "none":
            yield Fact(subject, attribute, None, positive=False), span
        elif attribute in INVERSE:
            yield from ((Fact(subject, attribute, number), span) for number in token.numbers)
        elif token.kind == attribute and (token.raw[0].isupper() or token.kind != "status"):
            words = frozenset(token.word for token in tokens)
            yield Fact(subject, attribute, token.value, words=words), span


def _identified(clause: Clause) -> tuple[int, ...] | None:
    """The RFC in "The current specification is RFC 5", which is then the one spoken of."""
    *head, last = clause.tokens
    plain = len(head) > 2 and head[0].word == "the" and head[-1].word in ("is", "was")
    return last.numbers if plain and last.kind == "rfc" and head[-2].word in _WORKS else None


def _introduces_a_work(clause: Clause) -> bool:
    """As in "There was an earlier document"."""
    words = clause.words
    named = names_rfc(clause.tokens)
    return not (named or is_negated(words) or _WORKS.isdisjoint(words))


def _subject(clause: Clause) -> tuple[int, ...] | None:
    verb = first_verb(clause.tokens)
    opening = clause.words[:2]
    if not (clause.aside or clause.explicit) and opening == ["the", "index"] and verb == 2:
        return () if clause.words[2] == "is" else None
    if verb is None and not clause.aside and opening[0] in ("a", "an") and len(clause.words) > 3:
        return ()  # Its verb is one that the reader does not know.
    if clause.aside or (verb is None and not clause.explicit):
        return None
    if word_at(clause.tokens, 0) in ("there", "there's") and _introduces_a_work(clause):
        return ()
    if not clause.subject and (not verb or not _NO_REFERENT.isdisjoint(clause.words[:verb])):
        return None
    return clause.subject
