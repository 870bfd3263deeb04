"""Reads every claim about an RFC in a text: prose, headings, lists and tables."""

import re
from dataclasses import replace

from ...text.asserting import without_disowned
from ...text.markup import blanked
from ..claim import Claim
from .discourse import LONGEST_LEAD, Discourse, Lead, relations_named
from .layout import Block, blocks
from .lists import complete, read_item, read_row
from .sentences import first_verb, sentences
from .tokens import last_word

_FENCED = re.compile(r"```[^`]*```")
_NO_TITLE = re.compile(r"(?<![a-z] to )RFC ?\d|[.:!]\W$")


def read_claims(text: str, about: int, asked: str, title: str = "") -> list[Claim]:
    """The claims of a text, in reading order. Time is linear in its length.

    `about` is the RFC that "it" means until the text says otherwise. `asked` is the attribute
    that a question asked for, which tells what a bare number or name is. `title` is the true
    title of `about`, whose words are then never read as claims.
    """
    text = _FENCED.sub(_blank_example, text)
    quoted = _quote_titles(text, without_disowned(blanked(text)), title)
    reader = Discourse(quoted, (about,) if about else (), asked, title)
    for block in blocks(text, reader.text):
        _read_block(reader, block)
    bold = bytearray(len(text))
    for match in re.finditer(r"\*\*[^*\n]{1,120}\*\*|\\boxed\{[^\n]{1,60}\}", text):
        bold[match.start() : match.end()] = b"\1" * len(match[0])
    claims = (replace(c, stressed=bool(bold[c.span[0]])) for c in reader.claims if c.attribute)
    # The quotes put around the known title took the place of two of its letters.
    whole = (replace(c, value=title) if c.value == title[1:-1].strip(" ,.") else c for c in claims)
    return list(dict.fromkeys(whole))


def _blank_example(fenced: re.Match[str]) -> str:
    """A block of code is an example, unless it quotes an RFC's header."""
    header = re.search(r"RFC|Obsolete|Update|Category|Request for Comments", fenced[0])
    whole = len(fenced[0]) > len(fenced.string) / 2
    return fenced[0] if header or whole else re.sub(r"[^\n]", " ", fenced[0])


def _quote_titles(original: str, text: str, title: str) -> str:
    """Puts titles in italics between quotes, and the known title if its words could mislead."""
    letters = list(text)
    italics = re.finditer(r"(?<![*\w])([*_])[A-Z][^*_\n\"]{8,200}(?<! )\1(?![*\w])", original)
    spans = [m.span() for m in italics if m[0].count(" ") >= 2 and not _NO_TITLE.search(m[0])]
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
        state.open_lead = False
        return
    tokens = state.tokens(block.span)
    names = tuple(dict.fromkeys(number for token in tokens for number in token.numbers))
    short = first_verb(tokens) is None or bool(
        tokens and tokens[0].numbers and state.open_lead and len(tokens) < 3
    )
    if block.kind == "item" or (
        block.kind == "text" and state.items and block.depth > state.items[-1].depth
    ):
        state.items = [item for item in state.items if item.depth < block.depth]
        lead = state.items[-1] if state.items else lead
        beneath_another = bool(state.items) and lead.names not in ((), state.about)
        state.focus.start(state.focus.rivalled or beneath_another)
        state.items.append(replace(read_item(state, tokens, lead), depth=block.depth, names=names))
        return
    if state.items:
        state.items, state.open_lead = [], False
        state.focus.start()
    heading = block.kind == "heading"
    ends_open = last_word(tokens) == ":"
    head = next((t for t in tokens if t.numbers), None)
    names_another = heading and head and head.numbers != home and first_verb(tokens) is None
    led = last_word(lead.tokens) == ":"
    valued = any(t.kind not in ("word", "mark") for t in tokens)
    completes = block.kind == "text" or (led and valued and not names_another)
    if state.open_lead and short and tokens and not ends_open and completes:
        read_item(state, tokens, lead)
        return
    # Headings that each name an RFC may stand for the items of a list.
    if names_another and state.open_lead and (led or relations_named(lead.tokens)):
        state.heading_lead = replace(lead, depth=block.depth)
    if heading and state.heading_lead and state.heading_lead.depth >= block.depth:
        if head and names_another and state.heading_lead.depth == block.depth:
            complete(state, state.heading_lead, [head])
        else:
            state.heading_lead = None
    if block.new_paragraph or not state.topic:
        state.topic = home
        state.focus.start(state.focus.rivalled)
    last = state.prose(tokens, heading=heading)
    earlier = list(sentences(tokens))[-2:-1]
    cues = frozenset(relations_named(earlier[0]) if earlier else ())
    state.lead = Lead(block.depth, last[-LONGEST_LEAD:], state.topic, cues, names)
    state.open_lead = heading or ends_open
    if heading:
        state.focus.start(bool(head and head.numbers != state.about))
        titles = (first_verb(tokens) is None and block.depth < 7) or len(tokens) < 3
        listed = names_another and state.heading_lead
        state.topic = head.numbers if head and (titles or listed) else home
        state.headings.append(Lead(block.depth, last, state.topic))
        state.lead = replace(state.lead, topic=state.topic)
