"""Whether a sentence is surely about the RFC in question, or only for want of another subject."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from ...text.keywords import wordset
from ..claim import FINAL, LABELLED, NAMED, POINTED, UNTIED
from ..lexicon import ADVERBS, CUES, DOCUMENTS, PUBLISHING, WRITING
from .clauses import ATTRIBUTES, PRONOUNS, Rfcs
from .sentences import first_verb
from .stance import HEDGING_IF
from .tokens import Token, place_of, word_at

_ANSWERS = wordset("answer conclusion verdict tl dr")
_FIELDS = (ATTRIBUTES | PUBLISHING | WRITING | _ANSWERS).union(CUES, wordset("from to then now"))
_IN_A_LABEL = ADVERBS | wordset(
    "by of and at the s ( ) / & rfc rfcs current original final short official key main other today"
)
_SUPPOSING = wordset(
    "if whether may might could would will means unless possibly usually typically often"
)
_CONTRASTING = wordset("where whereas while unlike")
_NEAR = 4
"""A pronoun is a sentence's subject if it is among so many opening words."""


@dataclass
class Focus:
    about: Rfcs
    held: bool = True
    """The last sentence was about the RFC, so that "it" can be trusted."""
    shared: bool = False
    """That sentence also named another RFC, which "it" may mean."""
    rivalled: bool = False
    """This paragraph or list has turned to another RFC, whose fields may follow."""

    def start(self, rivalled: bool = False) -> None:
        """At a paragraph, an item or a cell."""
        self.held, self.shared, self.rivalled = not rivalled, False, rivalled

    def tie(self, tokens: Sequence[Token]) -> int:
        """That of the next sentence."""
        words = [token.word for token in tokens]
        named = [token.numbers for token in tokens if token.numbers and "/" not in token.raw]
        ours = [not set(numbers).isdisjoint(self.about) for numbers in named]
        field = _is_field(tokens) and not self.rivalled
        again = not self.shared or not {"also", "itself"}.isdisjoint(words[:_NEAR])
        points = self.held and again and _points(tokens)
        leads = any(ours[:1]) and words[0] not in _CONTRASTING
        self.held, self.shared = field or points or leads, not all(ours)
        self.rivalled = not self.held and (self.rivalled or self.shared)
        if (field or points) and not _ANSWERS.isdisjoint(words[:_NEAR]):
            return FINAL
        if any(ours):
            return NAMED
        return POINTED if points and not field else LABELLED if field else UNTIED


def supposed_from(tokens: Sequence[Token]) -> float:
    """The offset from which a sentence only tells what may be, which is tied to nothing."""
    for i, token in enumerate(tokens):
        if token.word in _SUPPOSING and (
            token.word != "if" or word_at(tokens, i + 1) not in HEDGING_IF
        ):
            return token.start
    return inf


def _is_field(tokens: Sequence[Token]) -> bool:
    """As in "Current status: ...", unlike "Key held by: ..." and "Status: A, B or C"."""
    colon = place_of([":"], tokens)
    label = {t.word for t in tokens[:colon] if any(map(str.isalnum, t.raw))}
    filled = colon < len(tokens) and place_of(("or", "etc", "etc."), tokens) == len(tokens)
    return filled and bool(label & _FIELDS) and label <= _FIELDS | _IN_A_LABEL


def _points(tokens: Sequence[Token]) -> bool:
    """As in "It ...", "Today the memo ...", "Its authors ..." and "Published in 2004, ..."."""
    if word_at(tokens, 0) in PUBLISHING | WRITING:
        return True
    if word_at(tokens, 0) in ("in", "for") and word_at(tokens, 1) and tokens[1].raw[0].isupper():
        return False  # "In IPv6 it is replaced" holds only there.
    for i, token in enumerate(tokens[: min(_NEAR, (first_verb(tokens) or _NEAR) + 1)]):
        if token.numbers or token.word == ":":
            break
        noun = word_at(tokens, i + 1) in DOCUMENTS | ATTRIBUTES
        if token.word in PRONOUNS or (token.word in ("the", "this", "my") and noun):
            return True
    return False
