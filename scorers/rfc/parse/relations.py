"""Reads the relations between RFCs that a clause states."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...text.keywords import wordset
from ..claim import IMPLIED, LOOSE, STATED, Claim
from ..lexicon import (
    ADVERBS,
    BE,
    CONTRASTS,
    CUES,
    DETERMINERS,
    DOCUMENTS,
    INFORMAL,
    INVERSE,
    MODALS,
    NOTHING,
    Cue,
)
from .clauses import MOST_SUBJECTS, PRONOUNS, Clause, Rfcs
from .mentions import unattached
from .sentences import is_negated
from .sides import EQUALS, JOINERS, Side, filler, left_side, owner, right_side
from .tokens import Token, last_word, names_rfc, word_at

_MAKE = wordset(
    """make makes made making render renders rendered rendering marks marked marking declared
    declares"""
)
_FIELD = wordset(
    "field fields line lines header headers entry entries tag relationship list section"
)
_PARTS = wordset(
    "section sections parts portions paragraph definition rule rules algorithm guidance aspects"
)
_IGNORANCE = wordset("recall remember know tell say list name position identify provide give")
_SUPPOSING = wordset(
    "suspect assume assumed assumes tempting mistakenly wrongly expect claim claims sometimes seen"
)
_BESIDES = wordset("else further single")
_AIMING = wordset("aims aim plans seeks hopes proposes expected going intends")
_BEFORE_A_CUE = ADVERBS.union(CUES, wordset("or nor and considered marked as listed longer no ,"))


def relation_claims(clause: Clause, about: Rfcs, other: Rfcs) -> list[Claim]:
    """`about` is the RFC under discussion and `other` the last one named beside it."""
    tokens = _idioms(clause.tokens)
    places = [i for i in range(len(tokens)) if _cue(tokens, i)]
    claims: list[Claim] = []
    for n, i in enumerate(places):
        later = [j for j in places[n + 1 :] if not _same_phrase(tokens, i, j)]
        end = later[0] if later else len(tokens)
        claims += _read(clause, tokens[:end], i, about, other)
    return claims + list(unattached(clause, {claim.span for claim in claims}))


def _same_phrase(tokens: Sequence[Token], i: int, j: int) -> bool:
    """As in "updates or replaces", and "references cited"."""
    between = tokens[i + 1 : j]
    if CUES[tokens[i].word].relation == CUES[tokens[j].word].relation:
        return not names_rfc(between)
    return all(
        t.word in ("or", "and", "nor", ",", "/") or t.word in CUES or t.word in ADVERBS
        for t in between
    )


def _idioms(original: Sequence[Token]) -> list[Token]:
    """Rewrites "made X obsolete" and its like as plain verbs."""
    tokens = list(original)
    for i, token in enumerate(tokens):
        rest = [t.word for t in tokens[i + 1 : i + 14]]
        if token.word in _MAKE and "obsolete" in rest:
            at = i + 1 + rest.index("obsolete")
            passive = at == i + 1 and word_at(tokens, at + 1) == "by"
            passive |= any(t.word in BE for t in tokens[max(0, i - 2) : i]) and token.word.endswith(
                ("ed", "made")
            )
            keep, drop = (at, i) if passive else (i, at)
            tokens[keep] = replace(tokens[keep], word="obsoleted" if passive else "obsoletes")
            tokens[drop] = replace(tokens[drop], word="also")
        elif (
            token.word in ("lists", "names")
            and "obsolete" in rest
            and rest[rest.index("obsolete") - 1] == "as"
        ):
            tokens[i + 1 + rest.index("obsolete")] = replace(token, word="also")
            tokens[i] = replace(token, word="obsoletes")
        elif token.word in ("gave", "gives") and rest[:2] == ["way", "to"]:
            tokens[i] = replace(token, word="replaced")
            tokens[i + 1] = replace(tokens[i + 1], word="by")
        elif token.word in ("took", "takes") and (rest[:1] == ["over"] or "place" in rest[:5]):
            tokens[i] = replace(token, word="replaces")
        elif token.word == "favor" or token.word == "favour":
            tokens[i] = replace(token, word="by")
    return tokens


def _cue(tokens: Sequence[Token], i: int) -> Cue | None:
    word, before, after = tokens[i].word, word_at(tokens, i - 1), word_at(tokens, i + 1)
    cue = CUES.get(word)
    if not cue:
        return None
    if before in ("last", "knowledge", "training", "for", "stay") and not word.endswith("ing"):
        return None
    if after in ("status", "information") or (
        word == "sources" and before in ("official", "reliable")
    ):
        return None
    if word in ("normative", "informative", "reference") and (
        after.isalpha()
        and after
        not in {*DOCUMENTS, "references", "reference", "to", "and", "is", "list", "section"}
    ):
        return None
    if word in ("linked", "tied", "connected", "associated") and after not in ("to", "with"):
        return None
    if word.endswith("ing") and after in DOCUMENTS and before in ("", "the"):
        return cue._replace(noun=True)
    in_title = tokens[i].raw.istitle() and names_rfc(tokens[max(0, i - 2) : i])
    if (in_title and after in ("to", "for", "the", "of")) or (in_title and word.endswith("ing")):
        return None
    if word in ("updated", "revised", "obsolete", "extended", "modified") and before in (
        "a",
        "an",
        "the",
    ):
        return (
            Cue(cue.relation, False, True)
            if after == "version"
            else cue
            if after in DOCUMENTS
            else None
        )
    if word in ("update", "updates", "references") and (
        before in DETERMINERS - {"this"}
        or (before == "one" and word == "update")
        or before == "'s"
        or after in ("to", "of", "from")
        or (after == "include" and before != "it" and not names_rfc(tokens[max(0, i - 1) : i]))
        or before in CUES
    ):
        return cue._replace(noun=after not in _FIELD or word == "references")
    return cue


def _read(
    clause: Clause, tokens: Sequence[Token], i: int, about: Rfcs, other: Rfcs
) -> Iterator[Claim]:
    cue = _cue(tokens, i)
    assert cue
    word = tokens[i].word
    words = [token.word for token in tokens]
    before = words[max(0, i - 9) : i]
    if not MODALS.isdisjoint(before[-3:]) and not {"can", "will", "future", "would"}.isdisjoint(
        before
    ):
        return
    if word_at(tokens, i - 1) == "to" and not _AIMING.isdisjoint(before[-3:]):
        return
    by = word_at(tokens, i + 1) == "by"
    after = i + 1 + by + (word_at(tokens, i + 1 + by) == ":")
    field = word_at(tokens, after) in _FIELD and cue.relation in ("obsoletes", "updates")
    if field and (is_negated(before[-4:]) or not {"empty", "blank"}.isdisjoint(words[i:])):
        name = INVERSE[cue.relation] if by else cue.relation  # 'It has no "Updates" line.'
        for subject in (clause.subject or about)[:MOST_SUBJECTS]:
            yield Claim(subject, name, None, False, tokens[i].span)
        return
    j = i + 1
    while j < len(tokens) and (
        words[j] in ADVERBS
        or words[j] in CUES
        or words[j] in ("or", "and", "nor", "part", "/")
        or tokens[j].kind == "date"
    ):
        j += 1
    main = (w for w in reversed(before) if w and w not in _BEFORE_A_CUE and not w.endswith("ly"))
    be = next(main, "")
    participle = word.endswith("ed") or word == "obsolete"
    agent = "by" in words[j : j + (1 if word_at(tokens, j) in DETERMINERS else 4)] and not any(
        t.numbers or t.word in PRONOUNS for t in tokens[j : words.index("by", j)]
    )
    elliptic = (
        word_at(tokens, j) in ("", ",")
        and not names_rfc(tokens[j : j + 1])
        and all(w in ADVERBS for w in words[:i])
        and i > 0
    )
    passive = participle and (agent or elliptic or be in BE or word_at(tokens, j) == "with")
    attributive = (
        participle and word_at(tokens, i + 1) in DOCUMENTS and not passive and not cue.noun
    )
    if (
        cue.noun
        or attributive
        or (cue.relation == "related" and word_at(tokens, j) not in ("to", "with"))
    ):
        # The noun stands for the left side: "its successor", "an update to RFC 1".
        right, rest = owner(clause, tokens, i, about)
        left = Side(nothing=not NOTHING.isdisjoint(before[-4:]))
        flipped = (
            cue.inverse or cue.relation == "cites" or (attributive and cue.relation != "related")
        )
    else:
        left = left_side(clause, tokens, i, about)
        if left.gap and passive and word_at(tokens, j + 1) == "anything":
            left = Side(implied=about)
        right, rest = right_side(
            tokens, j, about if left.numbers != about else other, passive and not agent
        )
        flipped = passive
        if (
            left.implied == about
            and word_at(tokens, j) == "it"
            and word.endswith("ing")
            and not right.nothing
        ):
            left, right = Side(), Side(implied=about)
        elif word_at(tokens, j) == "the" and word_at(tokens, j + 1) == "original" and right.gap:
            right = Side(implied=about if left.numbers != about else ())
        if cue.relation == "cites" and passive and right.gap and left.gap:
            right = Side(implied=about)
        if left.gap and right.gap and not passive and about and last_word(tokens) != ":":
            left = Side(implied=about) if any(w in _FIELD for w in words[i:]) else left
    if left.gap:
        left = filler(clause, tokens, i, rest, right, about, other)
    elif right.gap and not (
        passive and not agent and ":" not in words[i:] and "in" not in words[i:j]
    ):
        right = filler(clause, tokens, i, rest, left, (), other)
    if left.implied and left.implied == right.numbers and not clause.explicit:
        left = Side(implied=other if left.implied == about else about)
    attribute = INVERSE[cue.relation] if flipped else cue.relation
    negated = clause.denied or is_negated(before) or not CONTRASTS.isdisjoint(before[-3:])
    loose = not cue.firm or not INFORMAL.isdisjoint(words[max(0, i - 4) : j])
    loose |= not _SUPPOSING.isdisjoint(words[:i])
    loose |= word.startswith("replac") and not (_PARTS | {"text"}).isdisjoint(words[i : i + 5])
    # "Parts of it were replaced" and "its rules were replaced" leave the RFC itself in force.
    loose |= cue.relation == "obsoletes" and passive and not _PARTS.isdisjoint(words[:i])
    loose |= cue.noun and cue.relation == "updates" and word_at(tokens, i + 1) in ("in", "were")
    strength = LOOSE if loose else STATED if left.tokens and right.tokens else IMPLIED
    here = tokens[i].span
    if left.nothing or right.nothing or left.gap or right.gap:
        known, name = (left, attribute) if left.numbers else (right, INVERSE[attribute])
        # "Any" denies only under a negation: "it lists any RFCs that update it" does not.
        empty = not NOTHING.isdisjoint(set(words) - {"any", "anything"}) or is_negated(words)
        denies = negated or ((left.nothing or right.nothing) and empty)
        # "does not replace the handshake" and "is not an update" deny no relation outright.
        partial = right.gap and not passive and word_at(tokens, j) in ("the", "its", "how")
        # A denial is firm when it is of everything, not of "these" or of any "other".
        sweeping = left.nothing or right.nothing or (right.gap and not cue.noun) or "any" in words
        unknown = not _IGNORANCE.isdisjoint(words[:i]) and "of" not in words[:i] and negated
        partial |= denies and (not sweeping or unknown or not _BESIDES.isdisjoint(words))
        if denies or (passive and left.numbers and not right.nothing):
            for subject in known.numbers[:MOST_SUBJECTS]:
                yield Claim(subject, name, None, not denies, here, LOOSE if partial else strength)
        return
    if (left.tokens and right.implied) or (len(left.numbers) > len(right.numbers) and left.tokens):
        left, right, attribute = right, left, INVERSE[attribute]
    for subject in left.numbers[:MOST_SUBJECTS]:
        for number in right.implied:
            yield Claim(subject, attribute, number, not negated, here, strength)
        for token in right.tokens:
            at = tokens.index(token)
            excluded = at > i and is_negated(words[max(i + 1, at - 4) : at], CONTRASTS)
            far = token.kind == "number" and at > j + 2 and words[at - 1] not in JOINERS | EQUALS
            # "replaces the polling described in RFC 1" is about polling.
            far |= (
                words[at - 1] == "in"
                and at > j + 2
                and (not cue.noun and not passive and cue.relation != "cites")
                and DOCUMENTS.isdisjoint(words[j:at])
            )
            far |= not INFORMAL.isdisjoint(words[max(i, at - 4) : at])
            if negated and excluded and not CONTRASTS.isdisjoint(words[i:at]):
                holds = True  # "replaces nothing other than RFC 1"
            else:
                holds = not (negated or excluded)
            for number in token.numbers:
                yield Claim(
                    subject, attribute, number, holds, token.span, LOOSE if far else strength
                )
    for token in left.tokens:
        yield Claim(None, "", None, True, token.span)
