"""Finds the two ends of a relation, around the word that names it."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...text.keywords import wordset
from ..lexicon import (
    ADVERBS,
    AUXILIARIES,
    BE,
    CUES,
    DOCUMENTS,
    NOTHING,
    PREPOSITIONS,
)
from .clauses import PRONOUNS, Clause, Rfcs
from .sentences import first_verb, is_verb
from .tokens import Token, names_rfc, word_at

EQUALS = (BE - {"'s", "been", "being"}) | wordset(": - → include includes including namely lists")
JOINERS = wordset("and , or plus also with well both / nor ; :")
_BEFORE_AN_AGENT = wordset("in with to via through by")
_ELSEWHERE = wordset("see per according alongside part unlike like during under")


@dataclass(frozen=True)
class Side:
    """One end of a relation: RFCs, "nothing", or a gap that the rest of the clause may fill."""

    tokens: tuple[Token, ...] = ()
    implied: Rfcs = ()
    nothing: bool = False

    @property
    def gap(self) -> bool:
        return not (self.tokens or self.implied or self.nothing)

    @property
    def numbers(self) -> Rfcs:
        return self.implied or tuple(n for token in self.tokens for n in token.numbers)


def left_side(clause: Clause, tokens: Sequence[Token], i: int, about: Rfcs) -> Side:
    j = i - 1
    while j >= 0 and (
        tokens[j].word in ADVERBS
        or tokens[j].word in AUXILIARIES
        or tokens[j].word in CUES
        or tokens[j].kind == "title"
        or tokens[j].word
        in ("or", "and", "nor", "to", "known", "listed", "as", "marked", "longer", ",", "-")
    ):
        j -= 1
    word = word_at(tokens, j)
    head = [t.word for t in tokens[max(0, j - 7) : j + 1]]
    if (
        j >= 0
        and tokens[j].numbers
        and (word_at(tokens, j - 1) not in PREPOSITIONS or not clause.subject)
    ):
        first = j
        while (
            first >= 2 and tokens[first - 1].word in JOINERS - {":"} and tokens[first - 2].numbers
        ):
            first -= 2
        return Side(tuple(t for t in tokens[first : j + 1] if t.numbers))
    if word == "its" and word_at(tokens, j + 1) in CUES and j + 1 < i:
        return Side(implied=clause.subject)  # "its companions obsoleted ..."
    if word in PRONOUNS:
        return Side(implied=clause.subject or about)
    if (
        word_at(tokens, j + 1) != "longer"
        and not NOTHING.isdisjoint(head)
        and not names_rfc(tokens[max(0, j - 2) : j + 1])
    ):
        return Side(nothing=True)
    relative = (word in ("that", "which", "what") and j > 0) or word == "what"
    reduced = word in DOCUMENTS and (
        (word_at(tokens, i + 1) in ("by", "to") and j == i - 1)
        or tokens[i].word.endswith("ing")
        or word_at(tokens, j + 1) == "to"
        or "following" in head
        or word in ("rfcs", "documents")
    )
    if relative or (reduced and word_at(tokens, j - 1) != "this"):
        return Side()
    return Side(implied=clause.subject)


def right_side(
    tokens: Sequence[Token], j: int, pronoun: Rfcs, needs_agent: bool
) -> tuple[Side, int]:
    """The object or agent that starts at `j`, and where the clause goes on after it."""
    for k in range(j, len(tokens)):
        word, after = tokens[k].word, word_at(tokens, k + 1)
        if tokens[k].numbers:
            if needs_agent and word_at(tokens, k - 1) not in _BEFORE_AN_AGENT:
                break
            return _listed(tokens, k)
        near = k < j + 3
        if near and word == "it" and after in ("or", "nor") and word_at(tokens, k + 2) in NOTHING:
            return Side(nothing=True), k + 3
        if near and (
            word in ("it", "itself") or (word in ("this", "that") and after in {*DOCUMENTS, ""})
        ):
            return Side(implied=pronoun), k + 1
        if near and word in NOTHING and not names_rfc(tokens[k:]):
            return Side(nothing=True), k + 1
        if word in EQUALS or (word in _ELSEWHERE and after not in DOCUMENTS and k > j + 1):
            return Side(), k if word in EQUALS else len(tokens)
    return Side(), len(tokens)


def _listed(tokens: Sequence[Token], k: int) -> tuple[Side, int]:
    """The RFCs from `k` on that are joined by "and" or commas."""
    found = [tokens[k]]
    joined = False
    for m in range(k + 1, len(tokens)):
        word = tokens[m].word
        if word in EQUALS or word in _ELSEWHERE or (is_verb(tokens, m) and word not in CUES):
            return Side(tuple(found)), m
        if tokens[m].numbers:
            if joined or tokens[m - 1].numbers:
                found.append(tokens[m])
            joined = False
        joined = joined or word in JOINERS or word in ("not", "than", "instead")
    return Side(tuple(found)), len(tokens)


def owner(clause: Clause, tokens: Sequence[Token], i: int, about: Rfcs) -> tuple[Side, int]:
    for k in range(i + 1, min(i + 6, len(tokens))):
        if tokens[k].word in EQUALS or tokens[k].numbers:
            break
        if tokens[k].word in ("to", "of", "for") or (
            tokens[k].word in ("in", "by") and CUES[tokens[i].word].relation == "cites"
        ):
            side, rest = right_side(tokens, k + 1, about, False)
            if not side.gap:
                return side, rest
    for k in range(i - 1, max(0, i - 5), -1):
        if tokens[k].word == "'s" and tokens[k - 1].numbers:
            return Side((tokens[k - 1],)), i + 1
    owns = any(t.word in ("its", "has", "have", "had", "received", "contains") for t in tokens[:i])
    if (
        owns
        and clause.explicit
        and first_verb(tokens[:i]) is not None
        and not any(t.word in BE for t in tokens[:i])
    ):
        return Side(implied=clause.subject), i + 1
    if clause.explicit or clause.aside:
        return Side(implied=about if clause.subject != about else ()), i + 1
    return Side(implied=(clause.subject if owns else ()) or about), i + 1


def filler(
    clause: Clause,
    tokens: Sequence[Token],
    i: int,
    rest: int,
    known: Side,
    about: Rfcs,
    other: Rfcs,
) -> Side:
    """What a gap stands for: "the one that updates it is RFC 1", "RFC 1 is the one that ..."."""
    for k in range(rest, len(tokens)):
        if tokens[k].numbers:
            return _listed(tokens, k)[0]
        if tokens[k].word in NOTHING - {"any"} and word_at(tokens, k - 1) in EQUALS:
            return Side(nothing=True)
    if (
        any(token.word in BE or token.word in (":", "-", ",", "as") for token in tokens[:i])
        or clause.aside
    ):
        for token in tokens[:i]:
            if token.numbers and token not in known.tokens and token.numbers != known.numbers:
                return Side((token,))
        if (
            word_at(tokens, 0) in ("that", "that's", "this")
            and word_at(tokens, 1) in BE | {"the"}
            and other
            and other != known.numbers
        ):
            return Side(implied=other)
        itself = clause.aside or word_at(tokens, 0) in ("it", "it's", "is", "was")
        if about and clause.subject != known.numbers and itself:
            return Side(implied=clause.subject)
    return Side()
