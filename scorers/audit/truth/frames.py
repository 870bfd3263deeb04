"""Keeps the clause reader's claims only where the wording leaves no doubt of them.

The Type I reader knows what was asked, and guesses freely. Here every word that leads up to a value
must belong to the few ways of stating that attribute.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...rfc.claim import LOOSE, Claim
from ...rfc.lexicon import (
    ADVERBS,
    AUTHORS,
    AUXILIARIES,
    BE,
    CHANGING,
    CUES,
    DETERMINERS,
    DOCUMENTS,
    INVERSE,
    MAKING,
    MODALS,
    NOTHING,
    PREPOSITIONS,
    PUBLISHING,
    WRITING,
)
from ...rfc.parse.clauses import Clause
from ...rfc.parse.names import is_organisation
from ...rfc.parse.sentences import first_verb, is_negated
from ...rfc.parse.tokens import Token, last_word, names_rfc, place_of, word_at
from ...rfc.record import MONTHS, RELATIONS
from ...text.keywords import wordset


@dataclass(frozen=True)
class Fact:
    """One thing that a sentence says of one RFC."""

    subject: int
    attribute: str
    value: int | str | None
    positive: bool = True
    words: frozenset[str] = frozenset()
    """Those of its clause, which qualify it: "around", "originally", "sole"."""
    loose: bool = False
    """Its wording has an everyday sense too, so the index can bear it out but not refute it."""
    implied: bool = False
    """It is said in passing, as the date in "RFC 5 replaced it in 1970" is RFC 5's."""

    def turned(self) -> "Fact":
        """The same relation, from its other end."""
        assert isinstance(self.value, int)
        relation, words = INVERSE[self.attribute], self.words - {"only"}
        return replace(
            self, subject=self.value, attribute=relation, value=self.subject, words=words
        )


COMMON = (
    (AUXILIARIES - MODALS)
    | ADVERBS
    | DOCUMENTS
    | wordset(
        """it its it's itself this that that's the a an 's , : - ( ) and or as which nor i no
        latter must answer final correct right index says lists shows listed according to editor
        ietf internet engineering task force given since seems appears"""
    )
)
_LINKING = (
    frozenset(CUES)
    | NOTHING
    | wordset(
        """by of to with longer other older earlier newer old new original previous subsequent two
        three four several make made makes rendered renders marked considered direct immediate
        longer aware know think believe recall remember there there's they these those in fact
        rather than instead along together well formal following specific"""
    )
)
_DATING = (
    PUBLISHING
    | wordset(
        """in on from of back around about circa approximately roughly early late mid year month
        spring summer autumn fall winter sometime somewhere by was come rather than instead put
        written authored"""
    )
    | {month.lower() for month in MONTHS}
)
_RANKING = (
    CHANGING
    | PUBLISHING
    | wordset(
        """status category classification maturity level of on in at to from → current present today
        official original initial classified classed active categorized categorised designated
        marked considered labeled labelled holds carries held remained stayed stays kept retains
        started began longer rather than instead with under full same unchanged reached"""
    )
)
_NAMING = wordset("title titled entitled called named known of full official exact with under")
_CREDITING = (
    AUTHORS
    | WRITING
    | MAKING
    | wordset(
        """by of from at with in include includes included one sole single main primary lead
        principal two three four five among along together work rather than instead issued alone
        write who"""
    )
)
_VOCABULARY = {
    **dict.fromkeys((*RELATIONS, "cites", "cited_by"), _LINKING),
    **dict.fromkeys(("status", "first_status", "series", "changed"), _RANKING),
    "date": _DATING,
    "title": _NAMING | PUBLISHING,
    "author": _CREDITING,
    "exists": wordset("exist exists"),
}
FORMULAIC = COMMON.union(*_VOCABULARY.values())
DERIVED = wordset(
    """extension version update revision part successor replacement based profile companion
    predecessor addition amendment supplement response follow-up variant subset implementation
    builds extends"""
)
"""After these, a description is of some other work."""
_PUBLISHER = re.compile(r"\bIETF\b|Internet (?:Engineering|Society)|Task Force|Network Working")
_POINTERS = wordset("it its itself this that")
_DATE_CUES = PUBLISHING | wordset("written authored")


def admit(claim: Claim, clause: Clause) -> Fact | None:
    """The claim as a fact, if the clause plainly states it."""
    tokens = clause.tokens
    at = next((i for i, token in enumerate(tokens) if token.end > claim.span[0]), None)
    if claim.subject is None or at is None or claim.attribute not in _VOCABULARY:
        return None
    words = frozenset(clause.words)
    lead = _without_description(tokens[:at], claim.attribute)
    if claim.attribute == "author":
        loose = _author(claim, clause, lead, at)
    elif _VOCABULARY[claim.attribute] is _LINKING:
        loose = _link(claim, clause, lead, at)
    elif not _plain(lead, claim.attribute) or _of_a_version(lead):
        return None
    elif claim.attribute == "date":
        loose = _date(clause, at)
    elif claim.attribute == "title":
        if tokens[0].raw == "title":
            return None  # The name of a field in some format.
        unquoted = tokens[at].kind != "title"
        loose = unquoted and words.isdisjoint(("title", "titled", "entitled"))
    else:
        loose = _rank(claim, clause, at)
    if loose is None:
        return None
    positive = claim.positive
    if claim.attribute == "title":
        positive = not (clause.denied or is_negated(clause.words[:at]))
    return Fact(claim.subject, claim.attribute, claim.value, positive, words, loose)


def describes(tokens: Sequence[Token]) -> int | None:
    """Where "is a ..." starts, if what follows describes the subject itself."""
    verb = first_verb(tokens)
    if verb is None or tokens[verb].word not in BE:
        return None
    rest = tokens[verb + 1 :]
    other = any(token.numbers or token.word in DERIVED for token in rest)
    return verb + 1 if word_at(rest, 0) in ("a", "an", "the") and not other else None


def _without_description(lead: Sequence[Token], attribute: str) -> Sequence[Token]:
    """ "RFC 1 is a note on hosts published in" reads as "RFC 1 is published in"."""
    start = describes(lead)
    cues = (i for i, token in enumerate(lead) if token.word in ("published", "titled", *WRITING))
    cue = next(cues, 0)
    if start is None or cue < start or attribute not in ("date", "author", "title"):
        return lead
    between = [token for token in lead[start:cue] if token.word not in ADVERBS]
    if word_at(between, len(between) - 2) in ("that", "which"):
        between.pop()
    if first_verb(between) is not None or any(token.word == ":" for token in between):
        return lead
    return [*lead[:start], *lead[cue:]]


def _plain(tokens: Sequence[Token], attribute: str) -> bool:
    """An author's name may come before a date or a title, as in "written by Postel in 1981"."""
    credit = False
    for token in tokens:
        credit = credit or token.word == "by"
        known = not token.word or token.word in COMMON or token.word in _VOCABULARY[attribute]
        if not (known or (credit and (token.raw[0].isupper() or token.word in _CREDITING))):
            return False
    return True


def _of_a_version(lead: Sequence[Token]) -> bool:
    """As in "the first version of RFC 5", and "RFC 5's original document"."""
    words = [token.word for token in lead]
    owned = "'s" in words or "of" in words or "its" in words
    return "version" in words or (
        owned and not DOCUMENTS.isdisjoint(words[-4:]) and "first" in words
    )


def _date(clause: Clause, at: int) -> bool | None:
    words = clause.words
    if word_at(clause.tokens, at - 1) in ("by", "since", "to") and "dates" not in words:
        return None
    for side in (at - 1, at + 1):
        beyond = clause.tokens[max(0, side - 1) : side + 2]
        if (
            word_at(clause.tokens, side) in ("-", "to", "/")
            and sum(t.kind == "date" for t in beyond) > 1
        ):
            return None
    if "or" in words[at:] and not {"so", "later", "earlier", "thereabouts"}.isdisjoint(words[at:]):
        return True
    if not _DATE_CUES.isdisjoint(words[:at]):
        return "written" in words and "published" not in words and "by" not in words
    short = len(words) - at < 3 or words[at + 1] in DOCUMENTS or words[at + 1] in (",", "or")
    placed = "from" in words[:at] or "year" in words[:at] or (clause.aside and clause.verbless)
    return False if short and (placed or word_at(clause.tokens, at + 1) in DOCUMENTS) else None


def _rank(claim: Claim, clause: Clause, at: int) -> bool | None:
    token, words = clause.tokens[at], clause.words
    formal = not {"status", "category", "classified"}.isdisjoint(words)
    if words[0] == "the" and word_at(clause.tokens, 1) in ("specification", "spec", "standard"):
        return None  # It may have climbed the standards track through several RFCs.
    if claim.attribute == "changed":
        said = formal or token.word.startswith("reclass")
        after = word_at(clause.tokens, at + 1)
        transitive = (
            after in DETERMINERS - {"of", "for"}
            or after == "it"
            or (at + 1 < len(words) and not after)
        )
        return False if said and not transitive and claim.strength != LOOSE else None
    if claim.attribute == "exists":
        return False if at == len(words) - 1 else None
    if claim.strength == LOOSE or (clause.verbless and not (clause.aside or ":" in words)):
        return None
    if claim.value == "Obsolete":
        active = ":" in words[at:] or names_rfc(clause.tokens[at - 1 :]) or "it" in words[at:]
        return (
            None
            if active or "by" in words or "longer" in words
            else token.word in ("deprecated", "withdrawn")
        )
    if claim.value in ("Internet-Draft", "Unknown") and not (formal and token.raw[0].isupper()):
        return None
    everyday = (
        "internet standard",
        "historical",
        "draft",
        "standard",
        "best common practice",
    )
    if token.raw.lower() in everyday and not formal:
        return None if token.raw.split()[-1].islower() else False
    return False


def _link(claim: Claim, clause: Clause, lead: Sequence[Token], at: int) -> bool | None:
    tokens, words = clause.tokens, clause.words
    cue = next((i for i, word in enumerate(words) if word in CUES), None)
    if cue is None or claim.strength == LOOSE:
        return None
    head = [t for t in tokens[:cue] if t.word != "in"]
    if not _plain(head, claim.attribute) or ("in" in words[:cue] and _in_a_text(tokens[:cue])):
        return None
    between = [t for t in lead[cue:] if t.word not in ("by", "to", "of", "with", "as")]
    for i, token in enumerate(between):
        dated = token.word == "in" and any(t.kind == "date" for t in between[i + 1 : i + 2])
        if token.word in PREPOSITIONS and not dated and word_at(between, i - 1) != "rather":
            return None
    if (
        claim.value is None
        and ":" in words[cue:]
        and (claim.positive or (words[cue] == "obsoleted" and "by" not in words))
    ):
        return None
    if claim.value is None and ("longer" in words or not _plain(tokens, claim.attribute)):
        return None
    if word_at(tokens, at + 1) == "'s" or (claim.attribute.startswith("cite") and not claim.value):
        return None
    ends = (claim.subject, claim.value)
    unsaid = [n for n in ends if isinstance(n, int) and n < 0 and (n,) != clause.subject]
    named = names_rfc(tokens)
    if unsaid and _POINTERS.isdisjoint(words) and not (named and CUES[words[cue]].noun):
        return None
    foreign = any(t.word and t.word not in COMMON and t.word not in _LINKING for t in between)
    return foreign and last_word(between) not in {*DOCUMENTS, ",", ":", "and"}


def _in_a_text(tokens: Sequence[Token]) -> bool:
    return any(t.numbers and word_at(tokens, i - 1) == "in" for i, t in enumerate(tokens))


def _author(claim: Claim, clause: Clause, lead: Sequence[Token], at: int) -> bool | None:
    tokens, words = clause.tokens, frozenset(clause.words)
    if claim.strength == LOOSE or _PUBLISHER.search(str(claim.value)):
        return None
    cue = next((i for i, t in enumerate(tokens) if t.word in AUTHORS | WRITING | {"by"}), None)
    if cue is None:
        return None
    if cue > at:  # "Postel wrote RFC 791"
        end = next((i for i in range(cue, len(tokens)) if tokens[i].numbers), len(tokens) - 1)
        lead = [t for t in tokens[: end + 1] if not t.raw[0].isupper()]
        if word_at(tokens, end + 1) == "'s":
            return None
    else:
        first = place_of(AUTHORS | {"by"}, lead)
        lead = [*lead[: first + 1], *(t for t in lead[first + 1 :] if not t.raw[0].isupper())]
    if not _plain(lead, "author") or "rfc editor" in " ".join(clause.words):
        return None
    employer = any(
        t.word in ("of", "at", "from") or is_organisation(t.raw) for t in tokens[cue + 2 : at]
    )
    if employer and word_at(tokens, at - 1) == "," and "and" not in clause.words[at:]:
        return True  # It may be the employer's town.
    # "Published by" names publishers as often as authors, and one word may name a firm.
    if words.isdisjoint(AUTHORS | WRITING):
        making = not words.isdisjoint(MAKING) and " " not in str(claim.value)
        return making or not words.isdisjoint(PUBLISHING)
    return False
