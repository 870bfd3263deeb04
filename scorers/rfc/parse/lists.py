"""Reads list items and table rows as the ends of the line that they stand under."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ..claim import IMPLIED, LABELLED, LOOSE, UNTIED, Claim
from ..lexicon import AUTHORS, CUES, INVERSE, NEGATIONS, PUBLISHING, WRITING
from ..record import RELATIONS
from .clauses import ATTRIBUTES, PRONOUNS, Rfcs, clauses
from .discourse import COMPARING, LONGEST_LEAD, Discourse, Lead, Tokens, relations_named
from .focus import supposed_from
from .layout import Block
from .sentences import first_verb, sentences
from .stance import asserted
from .tokens import Token, last_word, names_rfc, place_of, word_at

_NO = re.compile(r"\W{0,4}[Nn]o\b|[❌✗]")
"""A cell that denies its column's heading, such as "Updates RFC 1?"."""


def read_item(state: Discourse, tokens: Tokens, lead: Lead) -> Lead:
    """Reads a list item, first as the end of the line that it stands under."""
    state.topic = lead.topic
    first = next(sentences(tokens), [])
    if len(first) > 2 and first[0].kind == "date" and first[1].word in (":", "-"):
        # A timeline: "1995: RFC 1812 is published".
        stop = place_of([","], first)
        state.sentence([*first[2:stop], replace(first[1], word="in"), first[0], *first[stop:]])
        return Lead(0, (), state.topic)
    named = next((i for i, token in enumerate(first) if token.numbers), None)
    colon = next((i for i, token in enumerate(first[:7]) if token.word == ":"), 0)
    label = {token.word for token in first[:colon]}
    own_label = bool(
        label & (ATTRIBUTES | PUBLISHING | WRITING) or relations_named(first[:colon]) - {"cites"}
    )
    cited = any(token.kind == "title" for token in first[:named])
    if named is not None and not own_label and (first_verb(first[:named]) is None or cited):
        head = first[named]
        if head.numbers != state.about:
            rest = first[named + 1 : named + 4]
            differs = relations_named(rest) - relations_named(lead.tokens) or (
                relations_named(rest) and any(t.word in NEGATIONS for t in rest)
            )
            if not (differs and relations_named(lead.tokens) & {"obsoletes", "updates"}):
                more = [
                    t
                    for t in first[named + 1 :]
                    if t.numbers
                    and first_verb(first) is None
                    and word_at(first, first.index(t) - 1) in (",", "and", ";")
                ]
                for token in [head, *more]:
                    complete(state, lead, [token])
        elif state.asked == "cites" == "".join(relations_named(lead.tokens)) and len(first) > 2:
            span = head.span
            state.claims.append(
                Claim(head.numbers[0], "source", head.numbers[0], True, span, LOOSE)
            )
        state.topic = head.numbers
        _about_item(state, tokens, head)
        return Lead(
            0,
            first if relations_named(first) and last_word(first) == ":" else (),
            head.numbers,
        )
    if state.asked == "cites" and first and not own_label and last_word(first) != ":":
        _source(state, first, lead)
    if (
        first
        and first[0].kind == "status"
        and word_at(first, 1) in (":", "-")
        and "status" not in (t.word for t in lead.tokens)
    ):
        return Lead(0, (), lead.topic)  # A glossary of the statuses.
    if (
        lead.tokens
        and first
        and not own_label
        and (first_verb(first[:3]) is None or state.asked == "author")
        and last_word(first) != ":"
    ):
        stop = place_of((":", "-"), first)
        if (
            first[0].kind != "date"
            and not (
                colon
                and first[0].kind == "word"
                and AUTHORS.isdisjoint(t.word for t in lead.tokens)
            )
        ) or (first[0].kind == "date" and stop == len(first)):
            complete(state, lead, first[:stop])
            if first[0].kind == "status" or state.asked == "author":
                return Lead(0, (), lead.topic)
    last = state.prose(tokens)
    passes_on = first_verb(last) is None and not relations_named(last) and not own_label
    return Lead(0, lead.tokens if passes_on else last[-LONGEST_LEAD:], lead.topic)


def _about_item(state: Discourse, tokens: Tokens, head: Token) -> None:
    """Reads the rest of an item as a remark on the RFC that heads it."""
    before = len(state.claims)
    state.prose(tokens[tokens.index(head) :])
    state.claims[before:] = [
        replace(claim, strength=LOOSE, remark=True) if claim.attribute == "named" else claim
        for claim in state.claims[before:]
    ]


def complete(state: Discourse, lead: Lead, value: Tokens) -> None:
    if not value:
        return
    at = value[0].start
    colon = (
        []
        if last_word(lead.tokens) == ":" or not lead.tokens
        else [Token("mark", ":", at, at, ":")]
    )
    state.topic = lead.topic
    before = len(state.claims)
    state.sentence([*lead.tokens, *colon, *value], moves_topic=False)
    state.focus.held = False
    numbers, span = value[0].numbers, (at, value[0].end)
    new = [
        claim if claim.span[0] >= at else replace(claim, span=span)
        for claim in state.claims[before:]
        if claim.span[0] >= at
        or claim.subject in numbers
        or not (numbers or claim.value or claim.positive)
    ]
    if lead.topic != state.about:  # Beneath another RFC's heading, nothing is offered as an answer.
        new = [replace(c, strength=LOOSE) if c.attribute == "named" else c for c in new]
    if not any(t.numbers or t.word == "it" for t in lead.tokens):
        # "Updates" is also a noun, and nothing updates a later RFC.
        new = [
            replace(c, attribute="updated_by")
            if c.attribute == "updates" and c.value in numbers and numbers > lead.topic
            else c
            for c in new
        ]
    # A list under a line about something else is only listed, and perhaps as an aside.
    wanted = CUES[state.asked.removesuffix("_by")].relation if state.asked in INVERSE else ""
    last = clauses(lead.tokens, lead.topic, (), state.about)[-1:]
    cued = relations_named(last[0].tokens if last else ()) or relations_named(lead.tokens)
    cued = cued or (set(lead.cues) if last_word(lead.tokens) == ":" else cued)
    if not cued and state.headings and first_verb(state.headings[-1].tokens[:1]) is None:
        cued = (
            relations_named(state.headings[-1].tokens)
            if len(state.headings[-1].tokens) < 8
            else cued
        )
    aside = bool(cued) and wanted not in cued and wanted != "related"
    aside |= any(
        claim.subject in numbers and claim.attribute in RELATIONS and claim.value not in state.about
        for claim in new
    )
    older = any(t.word in CUES and CUES[t.word].inverse for t in lead.tokens)
    aside |= older and state.asked == "obsoleted_by"
    aside |= any(not claim.positive for claim in new) or lead.topic != state.about
    aside |= bool(last) and not COMPARING.isdisjoint(set(last[0].words) - {"later"})
    strength = IMPLIED if wanted in cued and not aside else LOOSE
    tie = state.tie
    if supposed_from(lead.tokens) < at:
        tie = UNTIED
    elif numbers and wanted in cued and _offers(state, lead, wanted):
        tie = max(tie, LABELLED)
    state.claims[before:] = [replace(claim, tie=tie) for claim in new]
    if wanted == "cites" and not state.answered and first_verb(lead.tokens) is None:
        tie = LABELLED  # References are often sorted under headings such as "Cryptography".
    elif wanted not in cued or any(c.strength == LOOSE and c.attribute in RELATIONS for c in new):
        tie = UNTIED
    state.answered |= bool(numbers) and strength == IMPLIED
    state.claims += [
        Claim(None, "listed", n, True, span, strength, state.turn, remark=aside, tie=tie)
        for n in numbers
    ]


def _offers(state: Discourse, lead: Lead, wanted: str) -> bool:
    """Whether a list under a word for the asked relation is that of the RFC in question."""
    points = any(token.word in PRONOUNS for token in lead.tokens[1:])  # "Others that update it"
    return (
        wanted in ("cites", "related") or lead.names == state.about or (points and not lead.names)
    )


def _source(state: Discourse, tokens: Tokens, lead: Lead) -> None:
    """A listed work that is not named by an RFC number."""
    if not asserted(tokens, state.about):
        return
    title = next((t for t in tokens if t.kind == "title"), None)
    stop = place_of((":", "-", "("), tokens, 2)
    span = title.span if title else (tokens[0].start, tokens[stop - 1].end)
    if any(t.word in NEGATIONS for t in lead.tokens) or (
        not title and first_verb(tokens[:stop]) is not None
    ):
        return
    coded = any(re.search(r"\d", t.raw) for t in tokens[:stop])
    strength = IMPLIED if title or coded else LOOSE
    if "cites" in relations_named(lead.tokens) or not lead.tokens:
        state.claims.append(
            Claim(
                state.about[0],
                "source",
                state.text[slice(*span)].strip('" '),
                True,
                span,
                strength,
                state.turn,
                tie=LABELLED,
            )
        )


def read_row(state: Discourse, block: Block, lead: Lead) -> None:
    """Reads each cell as "label: cell", about the RFC of its row or column."""
    tops = [state.text[a : min(b, a + 200)].lower() for a, b in block.header[: len(block.cells)]]
    tops += [""] * (len(block.cells) - len(tops))
    cells = [
        state.tokens(span, "rfc" not in top) for span, top in zip(block.cells, tops, strict=True)
    ]
    header = [state.tokens((a, min(b, a + 200))) for a, b in block.header[: len(cells)]]
    header += [[] for _ in cells[len(header) :]]
    if not cells:
        return
    label = cells[0][:LONGEST_LEAD]
    keyed = not names_rfc(label) and (
        (len(cells) == 2 and not any(t.word in AUTHORS | {"name"} for t in header[0]))
        or any(t.numbers for top in header[1:] for t in top)
        or relations_named(label)
    )
    labels = {t.word for t in label}
    if (
        keyed
        and len(cells) == 2
        and names_rfc(cells[1])
        and not (relations_named(label) or labels & (ATTRIBUTES | PUBLISHING))
    ):
        keyed = False
    if not names_rfc(label) and _compares(header[1:]):
        _labelled(state, label, cells[1], lead.topic)
        return
    if keyed:
        for top, cell in zip(header[1:], cells[1:], strict=True):
            topic = next((t.numbers for t in top if t.numbers), lead.topic)
            _labelled(state, label, cell, topic)
        return
    column = next((i for i, cell in enumerate(cells) if names_rfc(cell)), None)
    topic = lead.topic
    if column is not None:
        head = next(t for t in cells[column] if t.numbers)
        topic = head.numbers
        said = [
            cell
            for i, cell in enumerate(cells)
            if i != column and len(cell) < 5 and relations_named(cell)
        ]
        if topic != state.about:
            above = Lead(0, header[column], lead.topic) if relations_named(header[column]) else lead
            if (
                not said
                or relations_named(said[0]) <= relations_named(above.tokens)
                or not relations_named(above.tokens) & {"obsoletes", "updates"}
            ):
                complete(state, above, [head])
    elif state.asked == "cites":
        _source(
            state,
            [token for cell in cells for token in cell][:60] or [Token("mark", "", 0, 0)],
            lead,
        )
    for i, (top, cell) in enumerate(zip(header, cells, strict=True)):
        if i != column:
            named = (
                [replace(top[0], word="author")]
                if top and top[0].word == "name" and state.asked == "author"
                else top
            )
            if column is None and state.asked == "author" and not AUTHORS & {t.word for t in named}:
                continue
            _labelled(
                state,
                [*(label if column is None and i else ()), *named][-12:]
                if state.asked != "author"
                else named,
                cell,
                topic,
            )


def _compares(columns: Sequence[Tokens]) -> bool:
    """Columns headed by acronyms compare protocols, and the one under discussion comes first."""
    return len(columns) > 1 and all(
        top and top[0].kind == "word" and top[0].raw.isupper() and top[0].word != "rfc"
        for top in columns
    )


def _labelled(state: Discourse, label: Tokens, cell: Tokens, topic: Rfcs) -> None:
    if not cell or (names_rfc(label) and _NO.match(state.text, cell[0].start)):
        return
    state.topic = topic
    before = len(state.claims)
    if all(token.word == "-" for token in cell):
        cell = [replace(cell[0], word="none")]
    colon = Token("mark", ":", cell[0].start, cell[0].start, ":")
    for n, sentence in enumerate(sentences(cell)):
        state.sentence([*label, colon, *sentence] if label and not n else sentence, False)
    state.claims[before:] = [
        replace(c, strength=LOOSE) if c.attribute == "named" else c for c in state.claims[before:]
    ]
