"""Reads sentence after sentence, keeping track of what "it" means and of second thoughts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from .attributes import attribute_claims, moved_claims
from .claim import IMPLIED, LOOSE, STATED, Claim
from .clauses import Clause, Rfcs, clauses
from .layout import Span
from .lexicon import CONTRASTS, CUES, INVERSE, NEGATIONS
from .names import author_claims
from .relations import relation_claims
from .sentences import first_verb, sentences
from .tokens import Token, tokenize, word_at
from .words import wordset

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
_THERE_IS_NONE = re.compile(
    r"^(?!if ).{0,80}?there(?: is| are|'s)? (?:isn't|aren't|not|no|none)(?: one| any| such \w+)?"
    r"(?:$| ,| -| ;| :)"
    r"|answer (?:is|:) (?:: )?(?:none|no rfc)"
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


@dataclass
class Discourse:
    text: str
    about: Rfcs
    asked: str
    claims: list[Claim] = field(default_factory=list)
    headings: list[Lead] = field(default_factory=list)
    items: list[Lead] = field(default_factory=list)
    lead: Lead | None = None
    """The last heading or sentence, which a list or table beneath it completes."""
    open_lead: bool = False
    topic: Rfcs = ()
    other: Rfcs = ()
    turn: int = 0
    sentences_read: int = 0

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
                start = at if "answer" in match[0] else match.string.count(" ", 0, match.end()) + 1
            before = len(self.claims)
            self.sentence(sentence[start:])
            if heading:
                self.claims[before:] = [
                    c
                    for c in self.claims[before:]
                    if c.attribute != "changed"
                    or (first_verb(sentence) is not None and len(sentence) > 3)
                    or not c.positive
                    or c.strength == STATED
                ]
        return sentence

    def sentence(self, tokens: Tokens, moves_topic: bool = True) -> None:
        if not tokens:
            return
        found = list(self._yes_or_no(tokens))
        self.sentences_read += 1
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
        self.claims += [replace(claim, turn=self.turn) for claim in found]
        if moves_topic:
            self.topic = topic

    def _clause(self, clause: Clause) -> list[Claim]:
        about = self.about or self.topic
        return [
            *relation_claims(clause, about, self.other),
            *attribute_claims(clause),
            *moved_claims(clause, about),
            *author_claims(clause, self.asked == "author"),
        ]

    def _yes_or_no(self, tokens: Tokens) -> list[Claim]:
        """A bare "yes", "no" or "none", which answers whatever was asked."""
        words = [token.word for token in tokens[:8]]
        skip = words.index(":") + 1 if ":" in words[:4] and "answer" in words[:3] else 0
        while word_at(tokens, skip) in (
            "so",
            "actually",
            "probably",
            "likely",
            "wait",
            ",",
            "well",
            "the",
            "answer",
            "is",
            "i",
            "think",
            "believe",
            "there",
            "are",
            "apparently",
            "in",
            "short",
        ):
            skip += 1
        word, after = word_at(tokens, skip), word_at(tokens, skip + 1)
        alone = after in (
            "",
            ",",
            "-",
            ":",
            ";",
            "that",
            "so",
            "as",
            "at",
            "yet",
            "to",
            "whatsoever",
            "(",
            "officially",
            "formally",
            "listed",
        )
        if (
            self.about
            and self.asked in INVERSE
            and _THERE_IS_NONE.search(" ".join(t.word for t in tokens))
        ):
            return [
                Claim(self.about[0], self.asked, None, False, (tokens[0].start, tokens[-1].end))
            ]
        if not alone or not self.about or "wait" in words[skip:]:
            return []
        span = (tokens[0].start, tokens[min(skip, len(tokens) - 1)].end)
        none = word in ("none", "nothing", "zero", "n/a", "nobody")
        no = word in ("no", "nope") and (
            not self.sentences_read or not after or "answer" in words or "so" in words
        )
        if self.asked in INVERSE and (none or no):
            return [
                Claim(
                    self.about[0],
                    self.asked,
                    None,
                    False,
                    span,
                    IMPLIED if none or not self.sentences_read else LOOSE,
                )
            ]
        if self.asked == "changed" and (no or word in ("yes", "yep", "yeah")):
            return [Claim(self.about[0], "changed", None, not no, span, STATED)]
        return []


def relations_named(tokens: Tokens) -> set[str]:
    return {CUES[token.word].relation for token in tokens if token.word in CUES}
