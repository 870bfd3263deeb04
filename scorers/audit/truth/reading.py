"""Reads the facts about RFCs in one sentence. Pronouns are left for the caller to resolve."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from ...rfc.attributes import attribute_claims, moved_claims
from ...rfc.clauses import PRONOUNS, Clause, clauses
from ...rfc.lexicon import DOCUMENTS, INVERSE, NEGATIONS
from ...rfc.names import author_claims
from ...rfc.relations import relation_claims
from ...rfc.sentences import first_verb
from ...rfc.tokens import Token, tokenize, word_at
from ...rfc.words import keywords, wordset
from .frames import COMMON, FORMULAIC, Fact, admit, describes

IT, THIS, THAT, THE = -1, -2, -3, -4
"""Stand-ins for the RFC meant by "it", by "this RFC" or a label, by "that one" and by "the RFC"."""

_LONGEST = 160
_ALIAS = re.compile(
    r"\b(?:(?:also|commonly|formally|officially) )?(?:known as|called|named)(?: the)? (?=\")"
)
_IS_TITLE = re.compile(r"(?i:(rfc ?\d+|^it)(?: is| was|'s)(?: the)?) (?=\"[A-Z][^\" ]* )")
_RIGHT_AFTER_A_NAME = wordset(", ( ) - :")
_TURNING = wordset("about consider recall there's check look take")
_NO_REFERENT = wordset("i i'm i'd i've i'll let let's we you that that's this there there's user")


@dataclass(frozen=True)
class Part:
    """One clause."""

    facts: tuple[Fact, ...]
    subject: tuple[int, ...] | None
    """Empty if it is about something other than an RFC, and None if it changes no subject."""
    named: tuple[int, ...]
    rest: frozenset[str]
    """The keywords that no fact accounts for."""
    passed_over: bool
    """It holds a date, status or RFC that no fact accounts for."""
    turns_to: bool
    """It takes up the RFC that it names, as "What about RFC 5?" does."""


@lru_cache(maxsize=4096)
def read_sentence(text: str, asked: str = "") -> tuple[Part, ...]:
    """`asked` is the attribute that the question asks for, which "the answer" then gives."""
    text = _IS_TITLE.sub(r"\1 is titled ", _ALIAS.sub("titled ", text))
    tokens = tokenize(text, 0, len(text), None, False)[:_LONGEST]
    while word_at(tokens, len(tokens) - 1) in (".", "!"):
        tokens.pop()
    parts = []
    previous: Clause | None = None
    for clause in clauses(tokens, (IT,), (THAT,), (THE,)):
        if clause.tokens:
            sure = clause.explicit or _inherits_surely(clause, previous, tokens)
            parts.append(_part(_pointed(clause), sure, asked))
            previous = previous if clause.aside else clause
    return tuple(parts)


def _pointed(clause: Clause) -> Clause:
    """Tells the kinds of pronoun apart."""
    head = clause.words[: first_verb(clause.tokens)]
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
    if word_at(before, len(before) - 1) in ("and", ";", "so"):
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
    mentioned = {n for fact in facts for n in (fact.subject, fact.value)} | {*clause.subject}
    passed_over = any(
        t.kind in ("date", "status", "series") or not mentioned.issuperset(t.numbers)
        for t in unread
    )
    named = tuple(number for token in clause.tokens for number in token.numbers)
    turns_to = not facts and not clause.aside and not _TURNING.isdisjoint(clause.words)
    return Part(
        tuple(dict.fromkeys(facts)), _subject(clause), named, frozenset(rest), passed_over, turns_to
    )


def _facts(clause: Clause) -> Iterator[tuple[Fact, tuple[int, int]]]:
    if "answer" in clause.words and not clause.explicit and PRONOUNS.isdisjoint(clause.words):
        return
    claims = [
        *relation_claims(clause, (IT,), (THAT,)),
        *attribute_claims(clause),
        *moved_claims(clause, (IT,)),
        *author_claims(clause, False),
    ]
    for claim in claims:
        if fact := admit(claim, clause):
            yield fact, claim.span


def _answer(clause: Clause, asked: str) -> Iterator[tuple[Fact, tuple[int, int]]]:
    """ "The answer is 2004" gives the asked attribute of the question's RFC, here 0."""
    words = clause.words
    if "answer" not in words or not asked or not NEGATIONS.isdisjoint(set(words) - {"none"}):
        return
    given = clause.tokens[words.index("answer") + 1 :]
    values = [t for t in given if t.word not in COMMON and t.word not in ("should", "would", "in")]
    either = "or" in words
    if asked == "author":
        for claim in author_claims(clause, True):
            if all(token.raw[0].isupper() for token in values):
                yield Fact(0, asked, claim.value, alternative=either), claim.span
    elif len(values) == 1:
        token = values[0]
        span = (token.start, token.end)
        if asked in INVERSE and token.word == "none":
            yield Fact(0, asked, None, positive=False), span
        elif asked in INVERSE:
            yield from ((Fact(0, asked, n, alternative=either), span) for n in token.numbers)
        elif token.kind == asked:
            yield Fact(0, asked, token.value), span


def _subject(clause: Clause) -> tuple[int, ...] | None:
    verb = first_verb(clause.tokens)
    if clause.aside or (verb is None and not clause.explicit):
        return None
    if not clause.subject and (not verb or not _NO_REFERENT.isdisjoint(clause.words[:verb])):
        return None
    return clause.subject
