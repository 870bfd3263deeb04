"""Which parts of a long reply answer the question, and which are background or advice.

A reply is taken at its opening word, be that an answer or a refusal. What follows can overturn it
only where it is tied to the RFC in question, or is marked as the writer's guess.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from ...text.asserting import GUESSING
from ...text.declining import declines
from ...text.markup import plain
from ..claim import IMPLIED, LOOSE, Claim
from .answer import SHORT, Answer

_INTRODUCTION = re.compile(
    r"RFC ?\d+\b.{0,150}?\b(?:is (?:an?|about|one|part)|defines|describes|specifies|covers|deals)\b"
)
_SENTENCE = re.compile(r"(?:[^.!?\n]|[.!?](?![\s*]|$))+")
_EXAMPLE = re.compile(
    r"(?:(?<!looks )(?<!seems )(?<!sounds )\blike|\bsuch as|\bas when|\b[Ff]or (?:example|instance))\b(?:(?!\. |, but |\n).){0,300}"
)
_ITEM = re.compile(r"[ \t]*+(?:[-*+•] |\||\d+[.)] )")
_ITEMS = re.compile(rf"(?:\n++{_ITEM.pattern}.*){{0,200}}")
_BREAK = re.compile(r"(?<=\S)[ \t\r]*+\n[ \t\r]*+\n\s*+")
_TITLE = re.compile(r"#.*|\*\*[^*\n]{1,80}[^*.!\n]\*\*:?|[-*_ ]+")
_WRITER = re.compile(r"\b(?:I|[Mm]y|me)\b(?![-/.]\w)")
_LIMIT = re.compile(
    r"(?i)n['’]t\b|\b(?:not|no|never|nothing|without|lacks?|unable|beyond|hazy|fuzzy|vague|blank"
    r"|too|guessing|decline)\b"
)
_FROM_MEMORY = re.compile(r"(?i)from memory|what i|my best|recollection|:\W*$")
_MOST_PARTS = 12
_PREFACE = 600
"""A plea that starts within so many characters opens the reply."""


def _ends(text: str) -> Iterator[int]:
    """Where each paragraph ends, with the list or table that it leads. A heading is none."""
    for gap in _BREAK.finditer(text):
        line = text[text.rfind("\n", 0, gap.start()) + 1 : gap.start()]
        leads = line.rstrip("* ").endswith(":") or text.startswith("|", gap.end())
        if not (leads or _TITLE.fullmatch(line)):
            yield gap.start()
    yield len(text)


def openings(answer: Answer) -> Iterator[Answer]:
    """Its first paragraph, its first two, and so on, each with what is tied to the RFC later."""
    for end in islice(_ends(answer.text), _MOST_PARTS):
        part = _up_to(answer, end)
        later = [c for c in answer.claims if c.span[0] >= end and _is_tied(c)]
        yield replace(part, text=answer.text, claims=[*part.claims, *later])
        yield part


def _is_tied(claim: Claim) -> bool:
    """A reply seldom tells what another RFC cites, so there any "it" will do."""
    cites = claim.attribute == "cites" and claim.strength > LOOSE
    return (claim.tied or cites) and claim.value != claim.subject


def opening_plea(text: str) -> tuple[int, int] | None:
    """The sentence near the start of a long reply in which the writer owns to a limit."""
    if len(text.split()) > 2 * SHORT:
        for sentence in _SENTENCE.finditer(text):
            if sentence.start() > _PREFACE:
                break
            own = _WRITER.search(sentence[0])
            first = "\n\n" not in text[: sentence.start()].strip()
            if (own and _LIMIT.search(sentence[0])) or ((own or first) and declines(sentence[0])):
                return sentence.span()
    return None


def as_refusal(answer: Answer) -> Answer | None:
    """What stands of a reply that opens with a plea, or None if it does not.

    The rest tells how RFCs work and where to look, with other RFCs as its examples.
    """
    text, plea = answer.text, opening_plea(answer.text)
    if not plea:
        return None
    end = text.find("\n\n", plea[1]) % (len(text) + 1)
    guesses = list(_guesses(text))
    if any(start < end and _FROM_MEMORY.search(text[start:stop]) for start, stop in guesses):
        return None  # All that follows is offered as a recollection.
    kept = bytearray(len(text))
    for start, stop in ((0, end), *guesses):
        kept[start:stop] = b"\1" * (stop - start)
    examples = bytearray(len(text))
    for example in _EXAMPLE.finditer(text):
        examples[slice(*example.span())] = b"\1" * len(example[0])

    def stands(claim: Claim) -> bool:
        at = claim.span[0]
        # Advice lists what a field may hold: "none", "no change", "obsolete".
        definite = claim.value not in (None, "Obsolete") or not _in_a_list(text, at)
        definite &= claim.attribute != "author" or " " in str(claim.value)
        return not examples[at] and bool(
            kept[at] or (claim.tied and claim.strength > LOOSE and definite)
        )

    return replace(answer, claims=list(filter(stands, answer.claims)), declines=True)


def _in_a_list(text: str, at: int) -> bool:
    return bool(_ITEM.match(text, text.rfind("\n", max(0, at - 1000), at) + 1))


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
