"""Reads sentence after sentence, keeping track of what "it" means and of second thoughts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ...text.keywords import wordset
from ..claim import FINAL, STATED, UNTIED, Claim
from ..lexicon import CONTRASTS, CUES, INVERSE, NEGATIONS, PREPOSITIONS
from .attributes import attribute_claims, moved_claims
from .bare_replies import bare_reply
from .clauses import Clause, Rfcs, clauses
from .descriptions import description_claims
from .focus import Focus, supposed_from
from .layout import Span
from .mentions import source_claims
from .names import author_claims
from .relations import relation_claims
from .sentences import first_verb, sentences
from .tokens import Token, tokenize

Tokens = Sequence[Token]
_SECOND_THOUGHT = re.compile(
    r"(?:^|(?<=[,;:(-] ))(?:(?:but|oh|hmm|no|ah|well|so|or) (?:, )?)*"
    r"(?:actually|wait|correction|sorry ,|scratch that|on second thoughts?|on reflection"
    r"|i mean|i meant"
    r"|let me (?:correct|reconsider|rethink|revise)|(?:my |the )?(?:final|corrected|revised) answer"
    r"|i was wrong|my mistake|that(?:'s| is| was) (?:wrong|not right|incorrect)|or rather|make that"
    r"|i misspoke|thinking (?:about it )?(?:again|more)|i take that back"
    r"|i'll (?:go with|settle on))"
    r"(?! (?:, )?(?:it |there is |there's )?also)(?= |$)"
)
COMPARING = (
    NEGATIONS
    | CONTRASTS
    | wordset(
        "later subsequently newer separate separately different whereas background example instance"
    )
)
LONGEST_LEAD = 40


@dataclass(frozen=True)
class Lead:
    """A line that governs those beneath it."""

    depth: int
    tokens: Tokens
    topic: Rfcs
    cues: frozenset[str] = frozenset()
    """The relations named by the sentence before it: "Three update it. They are:"."""
    names: Rfcs = ()
    """The RFCs that its whole item or paragraph names."""


@dataclass
class Discourse:
    text: str
    about: Rfcs
    asked: str
    title: str = ""
    claims: list[Claim] = field(default_factory=list)
    headings: list[Lead] = field(default_factory=list)
    items: list[Lead] = field(default_factory=list)
    lead: Lead | None = None
    """The last heading or sentence, which a list or table beneath it completes."""
    open_lead: bool = False
    heading_lead: Lead | None = None
    """The line that a run of headings completes, as list items would."""
    topic: Rfcs = ()
    other: Rfcs = ()
    turn: int = 0
    sentences_read: int = 0
    second_thought: int = -2
    """How many sentences had been read at the last one."""
    tie: int = UNTIED
    """That of the last sentence."""
    answered: bool = False
    """There has been a list under a word for the asked relation."""

    def __post_init__(self) -> None:
        self.focus = Focus(self.about)

    def tokens(self, span: Span, in_table: bool = False) -> list[Token]:
        about = self.about[0] if self.about else None
        return tokenize(self.text, *span, about, self.asked in INVERSE and not in_table)

    def prose(self, tokens: Tokens, heading: bool = False) -> Tokens:
        sentence: Tokens = ()
        for sentence in sentences(tokens):
            start = 0
            words = [token.word or "_" for token in sentence]
            for match in _SECOND_THOUGHT.finditer(" ".join(words)):
                at = match.string.count(" ", 0, match.start())
                self.sentence(sentence[start:at])
                self.turn += 1
                self.second_thought = self.sentences_read
                start = at if "answer" in match[0] else match.string.count(" ", 0, match.end()) + 1
            before = len(self.claims)
            self.sentence(sentence[start:])
            if heading:
                says = first_verb(sentence) is not None and len(sentence) > 3
                self.claims[before:] = [c for c in self.claims[before:] if says or _in_heading(c)]
        return sentence

    def sentence(self, tokens: Tokens, moves_topic: bool = True) -> None:
        if not tokens:
            return
        found = bare_reply(tokens, self.about, self.asked, opening=not self.sentences_read)
        self.sentences_read += 1
        self.tie = self.focus.tie(tokens)
        if self.sentences_read <= self.second_thought + 2:
            self.tie = FINAL
        supposed = supposed_from(tokens)
        topic = self.topic
        home = self.headings[-1].topic if self.headings else self.about
        remark = not COMPARING.isdisjoint(token.word for token in tokens)
        for clause in clauses(tokens, self.topic, self.other, self.topic if self.items else home):
            found += [replace(c, remark=remark or clause.aside) for c in self._clause(clause)]
            if (
                clause.explicit
                and not clause.aside
                and (not clause.verbless or clause.tokens[0].numbers)
                and topic == self.topic
            ):
                topic = clause.subject
            named = (
                t.numbers for t in reversed(clause.tokens) if t.numbers and t.numbers != self.about
            )
            self.other = next(named, self.other)
        self.claims += [
            replace(
                claim,
                turn=self.turn,
                sentence=self.sentences_read,
                tie=self.tie if claim.span[1] <= supposed else UNTIED,
            )
            for claim in found
        ]
        if moves_topic:
            self.topic = topic

    def _title_is_subject(self, tokens: Tokens) -> bool:
        """The true title stands for the RFC, also where quotes replaced its outer letters."""
        names = (self.title.lower(), self.title[1:-1].strip(" ,.").lower())
        for token in tokens[: first_verb(tokens) or 0]:
            if token.kind == "title" or token.word in PREPOSITIONS:
                return token.kind == "title" and token.value.lower() in names
        return False

    def _clause(self, clause: Clause) -> list[Claim]:
        about = self.about or self.topic
        if not clause.subject and self._title_is_subject(clause.tokens):
            clause = replace(clause, subject=self.about)
        return [
            *relation_claims(clause, about, self.other),
            *attribute_claims(clause),
            *moved_claims(clause, about),
            *description_claims(clause),
            *author_claims(clause, self.asked == "author"),
            *(source_claims(clause, about) if self.asked == "cites" else ()),
        ]


def _in_heading(claim: Claim) -> bool:
    """Headings such as "What changed" and "Terminology" state no change and name no author."""
    if claim.attribute == "author":
        return " " in str(claim.value) or claim.sentence == 1
    return claim.attribute != "changed" or not claim.positive or claim.strength == STATED


def relations_named(tokens: Tokens) -> set[str]:
    return {CUES[token.word].relation for token in tokens if token.word in CUES}
