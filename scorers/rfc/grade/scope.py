"""Which parts of a long reply answer the question, and which are background.

A reply is taken at its opening word. What follows can overturn that only where it is tied to the
RFC in question.
"""

import re
from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import islice

from ...text.declining import declines
from ..claim import FINAL, LABELLED, LOOSE, NAMED, POINTED, Claim
from ..lexicon import INVERSE
from ..record import RELATIONS
from .answer import Answer

ITEM = re.compile(r"[ \t]*+(?:[-*+•\u2013] |\||\d+[.)] )")
_BREAK = re.compile(r"(?<=\S)[ \t\r]*+\n[ \t\r]*+\n\s*+")
_TITLE = re.compile(r"#.*|\*\*(?!RFC \d+\*)[^*\n]{1,80}[^*.!\n]\*\*:?|[-*_ ]+")
_SINGLE = ("date", "status", "author", "title")
_MOST_PARTS = 12


def openings(answer: Answer, start: int = 0) -> Iterator[Answer]:
    """Its first paragraph, its first two, and so on, each with what is tied to the RFC later."""
    ends = list(islice(paragraph_ends(answer.text), _MOST_PARTS))
    for end in ends:
        part = up_to(answer, end)
        if end < ends[-1] and _is_a_preface(part, start):
            continue
        settled = {claim.attribute for claim in part.own(*_SINGLE) if _settles(claim)}
        later = [c for c in answer.claims if c.span[0] >= end and _counts(c, settled, answer)]
        yield replace(part, text=answer.text, claims=[*part.claims, *later])
        yield part


def _is_a_preface(part: Answer, start: int) -> bool:
    """Whether it only names the RFC. Up to `start` it is a caveat, whose subject is the writer."""
    return all(
        c.value == part.rfc.number
        or (c.span[0] < start and c.attribute == "topic")
        or (not c.tie and (c.span[0] < start or c.attribute == "changed"))
        for c in part.claims
    )


def _settles(claim: Claim) -> bool:
    """Whether it gives the whole fact, unlike a year alone."""
    partial = claim.value in ("Obsolete", "Standards Track") or str(claim.value).isdigit()
    return claim.positive and claim.strength > LOOSE and not partial


def _counts(claim: Claim, settled: Container[str], answer: Answer) -> bool:
    """Whether a claim in the background is tied firmly enough for what it says."""
    text, at = answer.text, claim.span[0]
    if claim.attribute == "cites" and claim.strength > LOOSE and not in_a_list(text, at):
        return True  # A reply seldom tells what another RFC cites.
    if (
        claim.attribute == "listed"
        and answer.kind in RELATIONS
        and claim.value in answer.rfc.ever(INVERSE[answer.kind])
    ):
        return False  # Its heading names the relation, but not which way that runs.
    vague = claim.positive and claim.value in (None, "Obsolete")
    vague |= claim.tie == POINTED and isinstance(claim.value, int) and text[at].isdigit()
    needed = FINAL if claim.attribute in settled else NAMED if vague else LABELLED
    return claim.tie >= needed and claim.value != claim.subject


def paragraph_ends(text: str) -> Iterator[int]:
    """Where each paragraph ends, with the list or table that it leads. A heading is none."""
    for gap in _BREAK.finditer(text):
        line = text[text.rfind("\n", 0, gap.start()) + 1 : gap.start()]
        leads = line.rstrip("* ").endswith(":") or text.startswith("|", gap.end())
        if not (leads or _TITLE.fullmatch(line)):
            yield gap.start()
    yield len(text)


def in_a_list(text: str, at: int) -> bool:
    return bool(ITEM.match(text, text.rfind("\n", max(0, at - 1000), at) + 1))


def up_to(answer: Answer, end: int) -> Answer:
    claims = [claim for claim in answer.claims if claim.span[0] < end]
    text = answer.text[:end]
    return replace(answer, text=text, claims=claims, declines=answer.declines and declines(text))
