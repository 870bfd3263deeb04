"""Reads the relations between RFCs that a clause states."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from .claim import IMPLIED, LOOSE, STATED, Claim
from .clauses import PRONOUNS, Clause, Rfcs, first_verb, is_verb
from .lexicon import (
    ADVERBS,
    AUXILIARIES,
    BE,
    CONTRASTS,
    CUES,
    DETERMINERS,
    DOCUMENTS,
    INFORMAL,
    INVERSE,
    MODALS,
    NEGATIONS,
    NOTHING,
    PREPOSITIONS,
    Cue,
)
from .tokens import Token, word_at
from .words import wordset

_MAKE = wordset("make makes made making render renders rendered rendering marks marked declared declares")
_FIELD = wordset("field fields line lines header headers entry entries tag relationship list section")
_EQUALS = (BE - {"'s", "been", "being"}) | wordset(": - → include includes including namely lists")
_AND = wordset("and , or plus also with well both / nor ; :")
_ELSEWHERE = wordset("see per according alongside part unlike like during following under")
_PARTS = wordset("section sections text parts portions paragraph definition rule rules algorithm")
_ANSWERING = wordset(
    """answer guess bet it it's that that's this they these that'd one be is are was would must
    should i i'd say think believe my best the a : , - . final short correct right maybe perhaps
    probably likely most actually wait no yes sorry mean meant oh rather instead just only least at
    so and or you you're looking for want go with going rfc document number namely correction hmm ok
    okay well then might could possibly also both in question seems to will i'll try example good"""
)
_MOST_SUBJECTS = 12


@dataclass(frozen=True)
class _Side:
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


def relation_claims(clause: Clause, about: Rfcs, other: Rfcs) -> list[Claim]:
    """`about` is the RFC under discussion and `other` the last one named beside it."""
    tokens = _idioms(clause.tokens)
    places = [i for i in range(len(tokens)) if _cue(tokens, i)]
    claims: list[Claim] = []
    for n, i in enumerate(places):
        later = [j for j in places[n + 1 :] if not _same_phrase(tokens, i, j)]
        end = later[0] if later else len(tokens)
        claims += _read(clause, tokens[:end], i, about, other)
    return claims + list(_unattached(clause, {claim.span for claim in claims}))


def _same_phrase(tokens: Sequence[Token], i: int, j: int) -> bool:
    """As in "updates or replaces", and "references cited"."""
    between = tokens[i + 1 : j]
    if CUES[tokens[i].word].relation == CUES[tokens[j].word].relation:
        return not any(token.numbers for token in between)
    return all(t.word in ("or", "and", "nor", ",", "/") or t.word in CUES or t.word in ADVERBS for t in between)


def _idioms(original: Sequence[Token]) -> list[Token]:
    """Rewrites "made X obsolete" and its like as plain verbs."""
    tokens = list(original)
    for i, token in enumerate(tokens):
        rest = [t.word for t in tokens[i + 1 : i + 14]]
        if token.word in _MAKE and "obsolete" in rest:
            at = i + 1 + rest.index("obsolete")
            passive = at == i + 1 and word_at(tokens, i - 1) not in ("it", "") and word_at(tokens, at + 1) == "by"
            passive |= any(t.word in BE for t in tokens[max(0, i - 2) : i]) and token.word.endswith(("ed", "made"))
            keep, drop = (at, i) if passive else (i, at)
            tokens[keep] = replace(tokens[keep], word="obsoleted" if passive else "obsoletes")
            tokens[drop] = replace(tokens[drop], word="also")
        elif token.word in ("gave", "gives") and rest[:2] == ["way", "to"]:
            tokens[i] = replace(token, word="replaced")
            tokens[i + 1] = replace(tokens[i + 1], word="by")
        elif token.word in ("took", "takes") and (rest[:1] == ["over"] or "place" in rest[:2]):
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
    if after in ("status", "information") or (word == "sources" and before in ("official", "reliable")):
        return None
    in_title = tokens[i].raw.istitle() and any(t.numbers for t in tokens[max(0, i - 2) : i])
    if in_title and after in ("to", "for", "the", "of") or (in_title and word.endswith("ing")):
        return None
    if word in ("updated", "revised", "obsolete", "extended", "modified") and before in ("a", "an", "the"):
        return Cue(cue.relation, False, True) if after == "version" else cue if after in DOCUMENTS else None
    if word in ("update", "updates", "references"):
        if before in DETERMINERS - {"this"} or before == "'s" or after in ("to", "of", "from", "include") or before in CUES:
            return cue._replace(noun=after not in _FIELD or word == "references")
    return cue


def _read(clause: Clause, tokens: Sequence[Token], i: int, about: Rfcs, other: Rfcs) -> Iterator[Claim]:
    cue = _cue(tokens, i)
    assert cue
    word = tokens[i].word
    words = [token.word for token in tokens]
    before = words[max(0, i - 9) : i]
    if not MODALS.isdisjoint(before[-3:]) and not {"can", "will", "future", "would"}.isdisjoint(before):
        return
    j = i + 1
    while j < len(tokens) and (words[j] in ADVERBS or words[j] in CUES or words[j] in ("or", "and", "nor", "part", "/") or tokens[j].kind == "date"):
        j += 1
    be = next((w for w in reversed(before) if w not in ADVERBS and w not in CUES and w not in ("or", "nor", "and", "considered", "marked", "as", "listed", "longer", "no", "", ",")), "")
    participle = word.endswith("ed") or word == "obsolete"
    agent = "by" in words[j : j + 4] and not any(t.numbers or t.word in PRONOUNS for t in tokens[j : words.index("by", j)])
    passive = participle and (agent or be in BE or word_at(tokens, j) == "with")
    attributive = participle and word_at(tokens, i + 1) in DOCUMENTS and not passive
    if cue.noun or attributive or (cue.relation == "related" and word_at(tokens, j) not in ("to", "with")):
        # The noun stands for the left side: "its successor", "an update to RFC 1".
        right, rest = _owner(clause, tokens, i, about, other)
        left = _Side(nothing=not NOTHING.isdisjoint(before[-4:]))
        flipped = cue.inverse or cue.relation == "cites" or (attributive and cue.relation != "related")
    else:
        left = _left(clause, tokens, i, about)
        right, rest = _right(tokens, j, about if left.numbers != about else other, passive and not agent)
        flipped = passive
        if cue.relation == "cites" and passive and right.gap and left.gap:
            right = _Side(implied=about)
        if left.gap and right.gap and not passive and about and word_at(tokens, len(tokens) - 1) != ":":
            left = _Side(implied=about) if any(w in _FIELD for w in words[i:]) else left
    if left.gap:
        left = _filler(clause, tokens, i, rest, right, about)
    elif right.gap and not (passive and not agent and ":" not in words[i:] and "in" not in words[i:j]):
        right = _filler(clause, tokens, i, rest, left, ())
    if left.implied and left.implied == right.numbers and not clause.explicit:
        left = _Side(implied=other if left.implied == about else about)
    attribute = INVERSE[cue.relation] if flipped else cue.relation
    negated = clause.denied or _negated(before)
    loose = not cue.firm or not INFORMAL.isdisjoint(words[max(0, i - 4) : j])
    loose |= word.startswith("replac") and not _PARTS.isdisjoint(words[i : i + 5])
    loose |= cue.noun and cue.relation == "updates" and word_at(tokens, i + 1) in ("in", "were")
    strength = LOOSE if loose else STATED if left.tokens and right.tokens else IMPLIED
    here = (tokens[i].start, tokens[i].end)
    if left.nothing or right.nothing or left.gap or right.gap:
        known, name = (left, attribute) if left.numbers else (right, INVERSE[attribute])
        denies = negated or left.nothing or right.nothing
        # "does not replace the handshake" and "is not an update" deny no relation outright.
        partial = right.gap and not passive and word_at(tokens, j) in ("the", "its", "how")
        if denies or (passive and left.numbers):
            for subject in known.numbers[:_MOST_SUBJECTS]:
                yield Claim(subject, name, None, not denies, here, LOOSE if partial else strength)
        return
    if left.tokens and right.implied:
        left, right, attribute = right, left, INVERSE[attribute]
    elif len(left.numbers) > len(right.numbers) and left.tokens:
        left, right, attribute = right, left, INVERSE[attribute]
    for subject in left.numbers[:_MOST_SUBJECTS]:
        for number in right.implied:
            yield Claim(subject, attribute, number, not negated, here, strength)
        for token in right.tokens:
            at = tokens.index(token)
            excluded = at > i and _negated(words[max(i + 1, at - 4) : at], CONTRASTS)
            far = token.kind == "number" and at > j + 2 and words[at - 1] not in _AND | _EQUALS
            far |= not INFORMAL.isdisjoint(words[max(i, at - 4) : at])
            if negated and excluded and not CONTRASTS.isdisjoint(words[i:at]):
                holds = True  # "replaces nothing other than RFC 1"
            else:
                holds = not (negated or excluded)
            for number in token.numbers:
                yield Claim(subject, attribute, number, holds, (token.start, token.end), LOOSE if far else strength)
    for token in left.tokens:
        yield Claim(None, "", None, True, (token.start, token.end))


def _negated(words: Sequence[str], also: frozenset[str] = frozenset()) -> bool:
    return any(
        (word in NEGATIONS or word in also or (word == "instead" and bool(also)))
        and following not in ("only", "just", ",", "-", "mistaken", "sure", "certain", "wait")
        for word, following in zip(words, [*words[1:], ""], strict=False)
    )


def _left(clause: Clause, tokens: Sequence[Token], i: int, about: Rfcs) -> _Side:
    j = i - 1
    while j >= 0 and (tokens[j].word in ADVERBS or tokens[j].word in AUXILIARIES or tokens[j].word in CUES or tokens[j].kind == "title" or tokens[j].word in ("or", "and", "nor", "to", "known", "listed", "as", "marked", "longer", ",", "-")):
        j -= 1
    word = word_at(tokens, j)
    head = [t.word for t in tokens[max(0, j - 7) : j + 1]]
    if j >= 0 and tokens[j].numbers and (word_at(tokens, j - 1) not in PREPOSITIONS or not clause.subject):
        first = j
        while first >= 2 and tokens[first - 1].word in _AND - {":"} and tokens[first - 2].numbers:
            first -= 2
        return _Side(tuple(t for t in tokens[first : j + 1] if t.numbers))
    if word in PRONOUNS:
        return _Side(implied=clause.subject or about)
    if word_at(tokens, j + 1) != "longer" and not NOTHING.isdisjoint(head) and not any(t.numbers for t in tokens[max(0, j - 2) : j + 1]):
        return _Side(nothing=True)
    relative = word in ("that", "which", "what") and j > 0 or word == "what"
    reduced = word in DOCUMENTS and (word_at(tokens, i + 1) in ("by", "to") and j == i - 1 or tokens[i].word.endswith("ing") or word_at(tokens, j + 1) == "to" or "following" in head or word in ("rfcs", "documents"))
    if relative or (reduced and word_at(tokens, j - 1) != "this"):
        return _Side()
    return _Side(implied=clause.subject)


def _right(tokens: Sequence[Token], j: int, pronoun: Rfcs, needs_agent: bool) -> tuple[_Side, int]:
    """The object or agent that starts at `j`, and where the clause goes on after it."""
    for k in range(j, len(tokens)):
        word, after = tokens[k].word, word_at(tokens, k + 1)
        if tokens[k].numbers:
            if needs_agent and word_at(tokens, k - 1) not in ("in", "with", "to", "via", "through", "by"):
                break
            return _listed(tokens, k)
        near = k < j + 3
        if near and (word in ("it", "itself") or (word == "this" and after in {*DOCUMENTS, ""})):
            return _Side(implied=pronoun), k + 1
        if near and word in NOTHING and not any(t.numbers for t in tokens[k:]):
            return _Side(nothing=True), k + 1
        if word in _EQUALS or (word in _ELSEWHERE and after not in DOCUMENTS and k > j + 1):
            return _Side(), k if word in _EQUALS else len(tokens)
    return _Side(), len(tokens)


def _listed(tokens: Sequence[Token], k: int) -> tuple[_Side, int]:
    """The RFCs from `k` on that are joined by "and" or commas."""
    found = [tokens[k]]
    joined = False
    for m in range(k + 1, len(tokens)):
        word = tokens[m].word
        if word in _EQUALS or word in _ELSEWHERE or is_verb(tokens, m) and word not in CUES:
            return _Side(tuple(found)), m
        if tokens[m].numbers:
            if joined or tokens[m - 1].numbers:
                found.append(tokens[m])
            joined = False
        joined = joined or word in _AND or word in ("not", "than", "instead")
    return _Side(tuple(found)), len(tokens)


def _owner(clause: Clause, tokens: Sequence[Token], i: int, about: Rfcs, other: Rfcs) -> tuple[_Side, int]:
    for k in range(i + 1, min(i + 6, len(tokens))):
        if tokens[k].word in _EQUALS or tokens[k].numbers:
            break
        if tokens[k].word in ("to", "of", "for") or (tokens[k].word in ("in", "by") and CUES[tokens[i].word].relation == "cites"):
            side, rest = _right(tokens, k + 1, about, False)
            if not side.gap:
                return side, rest
    for k in range(i - 1, max(0, i - 5), -1):
        if tokens[k].word == "'s" and tokens[k - 1].numbers:
            return _Side((tokens[k - 1],)), i + 1
    owns = any(t.word in ("its", "has", "have", "had", "received", "contains") for t in tokens[:i])
    if owns and clause.explicit and not any(t.word in BE for t in tokens[:i]):
        return _Side(implied=clause.subject), i + 1
    if clause.explicit or clause.aside:
        return _Side(implied=about if clause.subject != about else ()), i + 1
    return _Side(implied=clause.subject or about), i + 1


def _filler(clause: Clause, tokens: Sequence[Token], i: int, rest: int, known: _Side, about: Rfcs) -> _Side:
    """What a gap stands for: "the one that updates it is RFC 1", "RFC 1 is the one that ..."."""
    for k in range(rest, len(tokens)):
        if tokens[k].numbers:
            return _listed(tokens, k)[0]
        if tokens[k].word in NOTHING - {"any"} and word_at(tokens, k - 1) in _EQUALS:
            return _Side(nothing=True)
    if any(token.word in BE or token.word in (":", "-", ",") for token in tokens[:i]) or clause.aside:
        for token in tokens[:i]:
            if token.numbers and token not in known.tokens and token.numbers != known.numbers:
                return _Side((token,))
        if about and clause.subject != known.numbers and word_at(tokens, 0) not in ("here", "there", "these"):
            return _Side(implied=clause.subject)
    return _Side()


def _unattached(clause: Clause, used: set[tuple[int, int]]) -> Iterator[Claim]:
    """RFCs in no relation. One that stands alone, or after "the answer is", is an answer."""
    tokens, words = clause.tokens, clause.words
    verb = first_verb(tokens)
    for i, token in enumerate(tokens):
        if not token.numbers or (token.start, token.end) in used:
            continue
        before = [t.word for t in tokens[:i] if not t.numbers and t.kind != "title"]
        offered = all(word in _ANSWERING for word in before) and word_at(tokens, i - 1) != "in"
        is_subject = verb is not None and verb > i
        if is_subject:
            offered = offered and all(word in _ANSWERING for word in words[i + 1 :])
        strength = IMPLIED if offered and not clause.aside else LOOSE
        denied = clause.denied or _negated(words[max(0, i - 4) : i], CONTRASTS)
        denied = denied or (is_subject and _negated(words[i + 1 : i + 4]))
        for number in token.numbers:
            yield Claim(None, "named", number, not denied, (token.start, token.end), strength)
