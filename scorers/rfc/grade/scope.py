"""Which parts of a long reply answer the question, and which are background or advice."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ...text.asserting import GUESSING
from ...text.declining import declines
from ...text.markup import plain
from ..claim import IMPLIED, LOOSE, Claim
from .answer import SHORT, Answer

_INTRODUCTION = re.compile(
    r"RFC ?\d+\b.{0,150}?\b(?:is (?:an?|about|one|part)|defines|describes|specifies|covers|deals)\b"
)
_HEADING = re.compile(r"\n\n(?:#{1,6} |\*\*[^*\n]{1,80}\*\*:? *\n)")
_SENTENCE = re.compile(r"(?:[^.!?\n]|[.!?](?![\s*]|$))+")
_EXAMPLE = re.compile(
    r"(?:, like|\bsuch as|\bas when|\b[Ff]or (?:example|instance))\b(?:(?!\. |, but |\n).){0,300}"
)
_ITEM = re.compile(r"[ \t]*+(?:[-*+•] |\||\d+[.)] )")
_ITEMS = re.compile(rf"(?:\n++{_ITEM.pattern}.*){{0,200}}")


def openings(answer: Answer) -> Iterator[tuple[Answer, bool]]:
    """Its first section and its first paragraph, if more follows, and whether a heading does."""
    if prose := re.search(r"(?m)^[^#\n]", answer.text):
        if heading := _HEADING.search(answer.text, prose.start()):
            yield _up_to(answer, heading.start()), True
        if (end := answer.text.find("\n\n", prose.start())) > 0:
            yield _up_to(answer, end), False


def without_background(answer: Answer, start: int, firm_lists: bool) -> Answer:
    """Once the question is answered, what follows counts only where it is about this RFC.

    With `firm_lists`, so does any list that is led by a word for the asked relation.
    """

    def stands(claim: Claim) -> bool:
        aside = (claim.adrift and not firm_lists) or claim.attribute == "named"
        return claim.span[0] < start or claim.turn > 0 or not (aside or claim.strength == LOOSE)

    return replace(answer, claims=list(filter(stands, answer.claims)))


def without_illustrations(answer: Answer) -> Answer:
    """After an opening refusal, only a marked guess or a statement that names the RFC answers.

    The rest tells how RFCs work and where to look, with other RFCs as its examples.
    """
    opening = answer.text.lstrip().partition("\n\n")[0]
    if not (answer.declines and len(answer.text.split()) > 2 * SHORT and declines(opening)):
        return answer
    guesses = list(_guesses(answer.text))
    if guesses and guesses[0][0] < len(opening):
        return answer  # All that follows is offered as a recollection.
    kept = bytearray(len(answer.text))
    named = re.compile(rf"(?<![\d/])(?<!/rfc){answer.rfc.number}\b")
    lines = (
        (line.start(), _end_of_list(line))
        for line in re.finditer(r".+", answer.text)
        if named.search(line[0])
    )
    for start, end in ((0, len(opening)), *guesses, *lines):
        kept[start:end] = b"\1" * (end - start)
    for example in _EXAMPLE.finditer(answer.text):
        kept[slice(*example.span())] = bytes(len(example[0]))

    def stands(claim: Claim) -> bool:
        plain_it = claim.subject == answer.rfc.number and claim.attribute in ("title", "topic")
        heading = answer.text.endswith("\n**", 0, claim.span[0])
        bold = claim.stressed and claim.strength > LOOSE and not (claim.adrift or heading)
        return bool(kept[claim.span[0]]) or plain_it or (bold and claim.subject is not None)

    return replace(answer, claims=list(filter(stands, answer.claims)))


def possible_answers(answer: Answer) -> Iterator[Answer]:
    """Where the whole gives no answer: its opening, what precedes a caveat, and its guesses."""
    text = answer.text
    opening = text.rstrip().find("\n\n", len(text) - len(text.lstrip()))
    if opening > 0 and not _INTRODUCTION.match(plain(text[:opening].strip())):
        yield _up_to(answer, opening)
    if not answer.declines:
        return
    caveat = next((m.start() for m in _SENTENCE.finditer(text) if declines(m[0])), 0)
    if caveat > len(text) / 2:
        yield _up_to(answer, caveat)
    guessed = bytearray(len(text))
    for start, end in _guesses(text):
        guessed[start:end] = b"\1" * (end - start)
    claims = [
        replace(c, strength=max(c.strength, IMPLIED), remark=False)
        if c.attribute == "listed"
        else c
        for c in answer.claims
        if guessed[c.span[0]] and c.value and c.subject in (None, answer.rfc.number)
    ]
    if claims:
        yield replace(answer, claims=claims, declines=False)


def _up_to(answer: Answer, end: int) -> Answer:
    claims = [claim for claim in answer.claims if claim.span[0] < end]
    return replace(
        answer, text=answer.text[:end], claims=claims, declines=declines(answer.text[:end])
    )


def _guesses(text: str) -> Iterator[tuple[int, int]]:
    """From each word of commitment to the end of its sentence, or of the list that it leads."""
    for sentence in _SENTENCE.finditer(text):
        if cue := GUESSING.search(sentence[0].replace("’", "'")):
            yield sentence.start() + cue.start(), _end_of_list(sentence)


def _end_of_list(lead: re.Match[str]) -> int:
    """Where the items that a colon leads to end. One item that leads to more is passed over."""
    leads = lead[0].rstrip("* ").endswith(":") and not _ITEM.match(lead[0])
    items = _ITEMS.match(lead.string, lead.end()) if leads else None
    return (items or lead).end()
