"""Reads every claim about an RFC in a text: prose, headings, lists and tables."""

import re
from dataclasses import replace

from ..markup import blanked
from .claim import Claim
from .discourse import LONGEST_LEAD, Discourse, Lead, relations_named
from .layout import Block, blocks
from .lists import complete, read_item, read_row
from .sentences import first_verb
from .tokens import word_at


def read_claims(
    text: str, about: int | None = None, asked: str = "", title: str = ""
) -> list[Claim]:
    """The claims of a text, in reading order. Time is linear in its length.

    `about` is the RFC that "it" means until the text says otherwise. `asked` is the attribute
    that a question asked for, which tells what a bare number or name is. `title` is the true
    title of `about`, whose words are then never read as claims.
    """
    reader = Discourse(_quote_titles(text, blanked(text), title), (about,) if about else (), asked)
    for block in blocks(text, reader.text):
        _read_block(reader, block)
    bold = bytearray(len(text))
    for match in re.finditer(r"\*\*[^*\n]{1,120}\*\*|\\boxed\{[^\n]{1,60}\}", text):
        bold[match.start() : match.end()] = b"\1" * len(match[0])
    claims = (replace(c, stressed=bool(bold[c.span[0]])) for c in reader.claims if c.attribute)
    # The quotes put around the known title took the place of two of its letters.
    whole = (replace(c, value=title) if c.value == title[1:-1].strip(" ,.") else c for c in claims)
    return list(dict.fromkeys(whole))


def _quote_titles(original: str, text: str, title: str) -> str:
    """Puts titles in italics between quotes, and the known title if its words could mislead."""
    letters = list(text)
    italics = re.finditer(r"(?<![*\w])([*_])[A-Z][^*_\n\"]{8,200}(?<! )\1(?![*\w])", original)
    spans = [
        m.span()
        for m in italics
        if m[0].count(" ") >= 2 and not re.search(r"RFC ?\d|[.:!]\W$", m[0])
    ]
    if len(title.split()) > 2:
        spans += [m.span() for m in re.finditer(rf"(?<!\w){re.escape(title)}(?!\w)", text)]
    for start, end in spans:
        if '"' not in "".join(letters[max(0, start - 3) : end + 3]):
            letters[start] = letters[end - 1] = '"'
    return "".join(letters)


def _read_block(state: Discourse, block: Block) -> None:
    if block.kind == "heading":
        state.headings = [h for h in state.headings if h.depth < block.depth]
    home = state.headings[-1].topic if state.headings else state.about
    lead = state.lead or Lead(0, (), home)
    if block.kind == "row":
        read_row(state, block, lead)
        return
    tokens = state.tokens(block.span)
    short = first_verb(tokens) is None or bool(
        tokens and tokens[0].numbers and state.open_lead and len(tokens) < 3
    )
    if block.kind == "item" or (
        block.kind == "text" and state.items and block.depth > state.items[-1].depth
    ):
        state.items = [item for item in state.items if item.depth < block.depth]
        lead = state.items[-1] if state.items else lead
        state.items.append(replace(read_item(state, tokens, lead), depth=block.depth))
        return
    state.items = []
    if (
        state.open_lead
        and short
        and word_at(tokens, len(tokens) - 1) != ":"
        and (block.kind == "text" or word_at(lead.tokens, len(lead.tokens) - 1) == ":")
        and tokens
    ) and (block.kind == "text" or any(t.kind != "word" and t.kind != "mark" for t in tokens)):
        read_item(state, tokens, lead)
        return
    if block.new_paragraph or not state.topic:
        state.topic = home
    last = state.prose(tokens, heading=block.kind == "heading")
    state.lead = Lead(block.depth, last[-LONGEST_LEAD:], state.topic)
    state.open_lead = block.kind == "heading" or word_at(tokens, len(tokens) - 1) == ":"
    if block.kind == "heading":
        named = next((t.numbers for t in tokens if t.numbers), home)
        if (
            lead.tokens
            and named != home
            and first_verb(tokens) is None
            and relations_named(lead.tokens)
            and state.open_lead
        ):
            complete(state, lead, [next(t for t in tokens if t.numbers)])
        state.topic = (
            named if (first_verb(tokens) is None and block.depth < 7) or len(tokens) < 3 else home
        )
        state.headings.append(Lead(block.depth, last, state.topic))
        state.lead = replace(state.lead, topic=state.topic)
