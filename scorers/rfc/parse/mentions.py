"""Reads the RFCs that a clause names outside any relation, and the works that it cites."""

from collections.abc import Iterator

from ...text.keywords import wordset
from ..claim import IMPLIED, LOOSE, Claim
from ..lexicon import AUXILIARIES, CONTRASTS, CUES, NEGATIONS
from .clauses import Clause
from .sentences import first_verb, is_negated
from .tokens import names_rfc, word_at

_ANSWERING = wordset(
    """answer guess bet no it it's that that's this they these that'd one be is are was would
    must should i i'd say think believe my best the a : , - . final short correct right maybe
    perhaps probably likely most actually wait no yes sorry mean meant oh rather instead just
    only least at so and or you you're looking for want go with going rfc document number namely
    correction hmm ok okay well then might could possibly also both in question other another
    second third remaining seems to will i'll try example good"""
)
_COUNTS = wordset("one two three four five six several")


def unattached(clause: Clause, used: set[tuple[int, int]]) -> Iterator[Claim]:
    """RFCs in no relation. One that stands alone, or after "the answer is", is an answer."""
    tokens, words = clause.tokens, clause.words
    verb = first_verb(tokens)
    for i, token in enumerate(tokens):
        if not token.numbers or token.span in used:
            continue
        before = [t.word for t in tokens[:i] if not t.numbers and t.kind != "title"]
        offered = all(word in _ANSWERING for word in before) and word_at(tokens, i - 1) != "in"
        offered |= verb is None and ":" in before and not _COUNTS.isdisjoint(before[:2])
        offered |= "answer" in before[-3:]
        is_subject = verb is not None and verb > i
        if is_subject:
            offered = offered and all(w in _ANSWERING or w in AUXILIARIES for w in words[i + 1 :])
        strength = IMPLIED if offered and not clause.aside else LOOSE
        denied = clause.denied or is_negated(words[max(0, i - 4) : i], CONTRASTS)
        denied = denied or (is_subject and is_negated(words[i + 1 : i + 5]))
        for number in token.numbers:
            yield Claim(None, "named", number, not denied, token.span, strength)


def source_claims(clause: Clause, about: tuple[int, ...]) -> Iterator[Claim]:
    """Works that prose says are cited, named by their titles alone."""
    tokens, words = clause.tokens, clause.words
    cue = next((i for i, w in enumerate(words) if w in CUES and CUES[w].relation == "cites"), None)
    if cue is None or clause.subject not in ((), about) or not NEGATIONS.isdisjoint(words):
        return
    if names_rfc(tokens[cue:]):
        return
    for token in tokens[cue:]:
        if token.kind == "title" and " " in token.value and "eferences" not in token.value:
            for subject in about:
                yield Claim(subject, "source", token.value, True, token.span)
