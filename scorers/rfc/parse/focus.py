"""Whether a sentence is surely about the RFC in question, or only for want of another subject."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...text.keywords import wordset
from ..lexicon import ADVERBS, CUES, DOCUMENTS, PUBLISHING, WRITING
from .clauses import ATTRIBUTES, PRONOUNS, Rfcs
from .sentences import first_verb
from .tokens import Token, place_of, word_at

_FIELDS = (ATTRIBUTES | PUBLISHING | WRITING).union(CUES, wordset("conclusion verdict tl dr"))
_IN_A_LABEL = ADVERBS | wordset(
    "by of and at the s ( ) / & rfc rfcs current original final short official key main other today"
)
_SUPPOSING = wordset("if whether may might could means unless usually typically often")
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

    def ties(self, tokens: Sequence[Token]) -> bool:
        """Whether it names the RFC, opens with a pronoun that must mean it, or fills in a field."""
        words = [token.word for token in tokens]
        named = [token.numbers for token in tokens if token.numbers and "/" not in token.raw]
        ours = [not set(numbers).isdisjoint(self.about) for numbers in named]
        field = _is_field(tokens) and not self.rivalled
        again = not self.shared or not {"also", "itself"}.isdisjoint(words[:_NEAR])
        points = self.held and again and _points(tokens)
        leads = any(ours[:1]) and words[0] not in _CONTRASTING
        self.held, self.shared = field or points or leads, not all(ours)
        self.rivalled = not self.held and (self.rivalled or self.shared)
        return (field or points or any(ours)) and _SUPPOSING.isdisjoint(words)


def _is_field(tokens: Sequence[Token]) -> bool:
    """As in "Current status: ...", unlike "Key held by: ..."."""
    colon = place_of([":"], tokens)
    label = {t.word for t in tokens[:colon] if any(map(str.isalnum, t.raw))}
    return colon < len(tokens) and bool(label & _FIELDS) and label <= _FIELDS | _IN_A_LABEL


def _points(tokens: Sequence[Token]) -> bool:
    """As in "It ...", "Today the memo ...", "Its authors ..." and "Published in 2004, ..."."""
    if word_at(tokens, 0) in PUBLISHING | WRITING:
        return True
    for i, token in enumerate(tokens[: min(_NEAR, (first_verb(tokens) or _NEAR) + 1)]):
        if token.numbers or token.word == ":":
            break
        noun = word_at(tokens, i + 1) in DOCUMENTS | ATTRIBUTES
        if token.word in PRONOUNS or (token.word in ("the", "this", "my") and noun):
            return True
    return False
