"""Reads every claim about an RFC in a text: prose, headings, lists and tables."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..markup import blanked
from .attributes import attribute_claims, moved_claims
from .claim import IMPLIED, LOOSE, STATED, Claim
from .clauses import ATTRIBUTES, Clause, Rfcs, clauses, first_verb, sentences
from .layout import Block, Span, blocks
from .lexicon import AUTHORS, CUES, INVERSE, NEGATIONS, PUBLISHING, WRITING
from .names import author_claims
from .relations import relation_claims
from .tokens import Token, tokenize, word_at

Tokens = Sequence[Token]

_SECOND_THOUGHT = re.compile(
    r"(?:^|(?<=[,;:(-] ))(?:(?:but|oh|hmm|no|ah|well|so|or) (?:, )?)*"
    r"(?:actually|wait|correction|sorry ,|scratch that|on second thoughts?|on reflection|i mean|i meant"
    r"|let me (?:correct|reconsider|rethink|revise)|(?:my |the )?(?:final|corrected|revised) answer"
    r"|i was wrong|my mistake|that(?:'s| is| was) (?:wrong|not right|incorrect)|or rather|make that"
    r"|i misspoke|thinking (?:about it )?(?:again|more)|i take that back|i'll (?:go with|settle on))"
    r"(?! (?:, )?(?:it |there is |there's )?also)(?= |$)"
)
_LONGEST_LEAD = 40


def read_claims(text: str, about: int | None = None, asked: str = "", title: str = "") -> list[Claim]:
    """The claims of a text, in reading order. Time is linear in its length.

    `about` is the RFC that "it" means until the text says otherwise. `asked` is the attribute
    that a question asked for, which tells what a bare number or name is. `title` is the true
    title of `about`, whose words are then never read as claims.
    """
    reader = _Reader(_quote_titles(text, blanked(text), title), (about,) if about else (), asked)
    for block in blocks(text, reader.text):
        reader.read(block)
    return list(dict.fromkeys(claim for claim in reader.claims if claim.attribute))


def _quote_titles(original: str, text: str, title: str) -> str:
    """Puts titles in italics between quotes, and the known title if its words could mislead."""
    letters = list(text)
    italics = re.finditer(r"(?<![*\w])([*_])[A-Z][^*_\n\"]{8,200}(?<! )\1(?![*\w])", original)
    spans = [m.span() for m in italics if m[0].count(" ") >= 2 and not re.search(r"RFC ?\d|[.:!]\W$", m[0])]
    if len(title.split()) > 2:
        pattern = rf"(?<=[ (]){re.escape(title)}(?=[ )]|[,.]\s)"
        spans += [(m.start() - 1, m.end() + 1) for m in re.finditer(pattern, text) if text[m.start() - 1] == text[m.end()] == " "]
    for start, end in spans:
        if '"' not in text[max(0, start - 3) : end + 3]:
            letters[start] = letters[end - 1] = '"'
    return "".join(letters)


@dataclass(frozen=True)
class _Lead:
    """A line that governs those beneath it."""

    depth: int
    tokens: Tokens
    topic: Rfcs


@dataclass
class _Reader:
    text: str
    about: Rfcs
    asked: str
    claims: list[Claim] = field(default_factory=list)
    headings: list[_Lead] = field(default_factory=list)
    items: list[_Lead] = field(default_factory=list)
    lead: _Lead | None = None
    """The last heading or sentence, which a list or table beneath it completes."""
    open_lead: bool = False
    topic: Rfcs = ()
    other: Rfcs = ()
    turn: int = 0
    sentences_read: int = 0

    def tokens(self, span: Span) -> list[Token]:
        about = self.about[0] if self.about else None
        return tokenize(self.text, *span, about, self.asked in INVERSE)

    def read(self, block: Block) -> None:
        if block.kind == "heading":
            self.headings = [h for h in self.headings if h.depth < block.depth]
        home = self.headings[-1].topic if self.headings else self.about
        lead = self.lead or _Lead(0, (), home)
        if block.kind == "row":
            self._row(block, lead)
            return
        tokens = self.tokens(block.span)
        short = first_verb(tokens) is None or bool(tokens and tokens[0].numbers and self.open_lead and len(tokens) < 3)
        if block.kind == "item" or (block.kind == "text" and self.items and block.depth > self.items[-1].depth):
            self.items = [item for item in self.items if item.depth < block.depth]
            lead = self.items[-1] if self.items else lead
            self.items.append(replace(self._item(tokens, lead), depth=block.depth))
            return
        self.items = []
        if self.open_lead and short and word_at(tokens, len(tokens) - 1) != ":" and (block.kind == "text" or word_at(lead.tokens, len(lead.tokens) - 1) == ":") and tokens:
            if block.kind == "text" or any(t.kind != "word" and t.kind != "mark" for t in tokens):
                self._item(tokens, lead)
                return
        if block.new_paragraph or not self.topic:
            self.topic = home
        last = self._prose(tokens, heading=block.kind == "heading")
        self.lead = _Lead(block.depth, last[-_LONGEST_LEAD:], self.topic)
        self.open_lead = block.kind == "heading" or word_at(tokens, len(tokens) - 1) == ":"
        if block.kind == "heading":
            named = next((t.numbers for t in tokens if t.numbers), home)
            if lead.tokens and named != home and first_verb(tokens) is None and _relations(lead.tokens) and self.open_lead:
                self._complete(lead, [next(t for t in tokens if t.numbers)])
            self.topic = named if first_verb(tokens) is None and block.depth < 7 or len(tokens) < 3 else home
            self.headings.append(_Lead(block.depth, last, self.topic))
            self.lead = replace(self.lead, topic=self.topic)

    def _prose(self, tokens: Tokens, heading: bool = False) -> Tokens:
        sentence: Tokens = ()
        for sentence in sentences(tokens):
            start = 0
            words = [token.word or "_" for token in sentence]
            for match in _SECOND_THOUGHT.finditer(" ".join(words)):
                at = match.string.count(" ", 0, match.start())
                self._sentence(sentence[start:at])
                self.turn += 1
                start = at
            before = len(self.claims)
            self._sentence(sentence[start:])
            if heading:
                self.claims[before:] = [c for c in self.claims[before:] if c.attribute != "changed" or first_verb(sentence) is not None and len(sentence) > 3 or not c.positive or c.strength == STATED]
        return sentence

    def _sentence(self, tokens: Tokens, moves_topic: bool = True) -> None:
        if not tokens:
            return
        found = list(self._yes_or_no(tokens))
        self.sentences_read += 1
        topic = self.topic
        for clause in clauses(tokens, self.topic, self.other):
            found += self._clause(clause)
            if clause.explicit and not clause.aside and (not clause.verbless or clause.tokens[0].numbers) and topic == self.topic:
                topic = clause.subject
            named = (t.numbers for t in reversed(clause.tokens) if t.numbers and t.numbers != self.about)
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
        while word_at(tokens, skip) in ("so", "actually", "probably", "likely", "wait", ",", "well", "the", "answer", "is", "i", "think", "believe", "there", "are", "apparently", "in", "short"):
            skip += 1
        word, after = word_at(tokens, skip), word_at(tokens, skip + 1)
        alone = after in ("", ",", "-", ":", ";", "that", "so", "as", "at", "yet", "to", "whatsoever", "(", "officially", "formally", "listed")
        if not alone or not self.about or "wait" in words[skip:]:
            return []
        span = (tokens[0].start, tokens[min(skip, len(tokens) - 1)].end)
        none = word in ("none", "nothing", "zero", "n/a", "nobody")
        no = word in ("no", "nope") and (not self.sentences_read or not after or "answer" in words or "so" in words)
        if self.asked in INVERSE and (none or no):
            return [Claim(self.about[0], self.asked, None, False, span, IMPLIED if none or not self.sentences_read else LOOSE)]
        if self.asked == "changed" and (no or word in ("yes", "yep", "yeah")):
            return [Claim(self.about[0], "changed", None, not no, span, STATED)]
        return []

    def _item(self, tokens: Tokens, lead: _Lead) -> _Lead:
        """Reads a list item, first as the end of the line that it stands under."""
        self.topic = lead.topic
        first = next(sentences(tokens), [])
        named = next((i for i, token in enumerate(first) if token.numbers), None)
        colon = next((i for i, token in enumerate(first[:7]) if token.word == ":"), 0)
        label = {token.word for token in first[:colon]}
        own_label = bool(label & (ATTRIBUTES | PUBLISHING | WRITING) or _relations(first[:colon]) - {"cites"})
        cited = any(token.kind == "title" for token in first[:named])
        if named is not None and not own_label and (first_verb(first[:named]) is None or cited):
            head = first[named]
            if head.numbers != self.about:
                rest = first[named + 1 : named + 4]
                differs = _relations(rest) - _relations(lead.tokens) or (_relations(rest) and any(t.word in NEGATIONS for t in rest))
                if not (differs and _relations(lead.tokens) & {"obsoletes", "updates"}):
                    more = [t for t in first[named + 1 :] if t.numbers and first_verb(first) is None and word_at(first, first.index(t) - 1) in (",", "and", ";")]
                    for token in [head, *more]:
                        self._complete(lead, [token])
            self.topic = head.numbers
            self._about_item(tokens, head)
            return _Lead(0, first if _relations(first) and word_at(first, len(first) - 1) == ":" else (), head.numbers)
        if self.asked == "cites" and first and not own_label and word_at(first, len(first) - 1) != ":":
            self._source(first, lead)
        if lead.tokens and first and not own_label and (first_verb(first[:3]) is None or "author" == self.asked) and word_at(first, len(first) - 1) != ":":
            stop = next((i for i, t in enumerate(first) if t.word in (":", "-")), len(first))
            if first[0].kind != "date" and not (colon and first[0].kind == "word" and AUTHORS.isdisjoint(t.word for t in lead.tokens)) or first[0].kind == "date" and stop == len(first):
                self._complete(lead, first[:stop])
                if first[0].kind == "status" or self.asked == "author":
                    return _Lead(0, (), lead.topic)
        last = self._prose(tokens)
        passes_on = first_verb(last) is None and not _relations(last) and not own_label
        return _Lead(0, lead.tokens if passes_on else last[-_LONGEST_LEAD:], lead.topic)

    def _about_item(self, tokens: Tokens, head: Token) -> None:
        """Reads the rest of an item as a remark on the RFC that heads it."""
        before = len(self.claims)
        self._prose(tokens[tokens.index(head) :])
        self.claims[before:] = [
            replace(claim, strength=LOOSE) if claim.attribute == "named" else claim
            for claim in self.claims[before:]
        ]

    def _complete(self, lead: _Lead, value: Tokens) -> None:
        if not value:
            return
        at = value[0].start
        colon = [] if word_at(lead.tokens, len(lead.tokens) - 1) == ":" or not lead.tokens else [Token("mark", ":", at, at, ":")]
        self.topic = lead.topic
        before = len(self.claims)
        self._sentence([*lead.tokens, *colon, *value], moves_topic=False)
        new = [c for c in self.claims[before:] if c.span[0] >= at or (c.value is None and not c.positive and not value[0].numbers)]
        if value[0].numbers and not any(t.word in NEGATIONS for t in lead.tokens):
            new += [replace(c, attribute="listed") for c in new if c.attribute == "named"]
        self.claims[before:] = new

    def _source(self, tokens: Tokens, lead: _Lead) -> None:
        """A listed work that is not named by an RFC number."""
        title = next((t for t in tokens if t.kind == "title"), None)
        stop = next((i for i, t in enumerate(tokens) if i > 1 and t.word in (":", "-", "(")), len(tokens))
        span = (title.start, title.end) if title else (tokens[0].start, tokens[stop - 1].end)
        if any(t.word in NEGATIONS for t in lead.tokens) or (not title and first_verb(tokens[:stop]) is not None):
            return
        coded = any(re.search(r"\d", t.raw) for t in tokens[:stop])
        strength = IMPLIED if title or coded else LOOSE
        if "cites" in _relations(lead.tokens) or not lead.tokens:
            self.claims.append(Claim(self.about[0], "source", self.text[slice(*span)].strip('" '), True, span, strength, self.turn))

    def _row(self, block: Block, lead: _Lead) -> None:
        """Reads each cell as "label: cell", about the RFC of its row or column."""
        cells = [self.tokens(span) for span in block.cells]
        header = [self.tokens((a, min(b, a + 200))) for a, b in block.header[: len(cells)]]
        header += [[] for _ in cells[len(header) :]]
        if not cells:
            return
        label = cells[0][:_LONGEST_LEAD]
        keyed = not any(t.numbers for t in label) and (
            len(cells) == 2 and not any(t.word in AUTHORS | {"name"} for t in header[0]) or any(t.numbers for top in header[1:] for t in top) or _relations(label)
        )
        labels = {t.word for t in label}
        if keyed and len(cells) == 2 and any(t.numbers for t in cells[1]) and not (_relations(label) or labels & (ATTRIBUTES | PUBLISHING)):
            keyed = False
        if keyed:
            for top, cell in zip(header[1:], cells[1:], strict=True):
                topic = next((t.numbers for t in top if t.numbers), lead.topic)
                self._labelled(label, cell, topic)
            return
        column = next((i for i, cell in enumerate(cells) if any(t.numbers for t in cell)), None)
        topic = lead.topic
        if column is not None:
            head = next(t for t in cells[column] if t.numbers)
            topic = head.numbers
            said = [cell for i, cell in enumerate(cells) if i != column and len(cell) < 5 and _relations(cell)]
            if topic != self.about:
                above = _Lead(0, header[column], lead.topic) if _relations(header[column]) else lead
                if not said or _relations(said[0]) <= _relations(above.tokens) or not _relations(above.tokens) & {"obsoletes", "updates"}:
                    self._complete(above, [head])
        elif self.asked == "cites":
            self._source([token for cell in cells for token in cell][:60] or [Token("mark", "", 0, 0)], lead)
        for i, (top, cell) in enumerate(zip(header, cells, strict=True)):
            if i != column:
                named = [replace(top[0], word="author")] if top and top[0].word == "name" and self.asked == "author" else top
                if column is None and self.asked == "author" and not AUTHORS & {t.word for t in named}:
                    continue
                self._labelled([*(label if column is None and i else ()), *named][-12:] if self.asked != "author" else named, cell, topic)

    def _labelled(self, label: Tokens, cell: Tokens, topic: Rfcs) -> None:
        if not cell:
            return
        self.topic = topic
        before = len(self.claims)
        if all(token.word == "-" for token in cell):
            cell = [replace(cell[0], word="none")]
        colon = Token("mark", ":", cell[0].start, cell[0].start, ":")
        for n, sentence in enumerate(sentences(cell)):
            self._sentence([*label, colon, *sentence] if label and not n else sentence, False)
        self.claims[before:] = [
            replace(c, strength=LOOSE) if c.attribute == "named" else c for c in self.claims[before:]
        ]


def _relations(tokens: Tokens) -> set[str]:
    return {CUES[token.word].relation for token in tokens if token.word in CUES}
