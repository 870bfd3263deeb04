"""Which parts of a long reply answer the question, and which are background or advice.

A reply is taken at its opening word, be that an answer or a refusal. What follows can overturn it
only where it is tied to the RFC in question, or is marked as the writer's guess.
"""

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from itertools import islice, takewhile

from ...text.asserting import GUESSING
from ...text.declining import declines
from ...text.markup import plain
from ..claim import FINAL, IMPLIED, LABELLED, LOOSE, NAMED, POINTED, Claim
from .answer import SHORT, Answer

_INTRODUCTION = re.compile(
    r"RFC ?\d+\b.{0,150}?\b(?:is (?:an?|about|one|part)|defines|describes|specifies|covers|deals)\b"
)
_SENTENCE = re.compile(r"(?:[^.!?\n]|[.!?](?![\s*]|$))+")
_EXAMPLE = re.compile(
    r"(?:(?<!looks )(?<!seems )(?<!sounds )\blike|\bsuch as|\bas when|\b[Ff]or (?:example|instance))\b(?:(?!\. |, but |\n).){0,300}"
)
_ITEM = re.compile(r"[ \t]*+(?:[-*+•\u2013] |\||\d+[.)] )")
_ITEMS = re.compile(rf"(?:\n++{_ITEM.pattern}.*){{0,200}}")
_BREAK = re.compile(r"(?<=\S)[ \t\r]*+\n[ \t\r]*+\n\s*+")
_TITLE = re.compile(r"#.*|\*\*[^*\n]{1,80}[^*.!\n]\*\*:?|[-*_ ]+")
_HEADING = re.compile(r"\n(?:#{1,6} |\*\*[^*\n\d]{1,80}\*\*:? *\n)")
_WRITER = re.compile(r"\b(?:I|[Mm]y|me)\b(?![-/.]\w)")
_LIMIT = re.compile(
    r"(?i)n['’]t\b|\b(?:not|no(?!,)|never|nothing|without|lacks?|unable|beyond|hazy|fuzzy|vague|blank"
    r"|too|guessing|decline)\b"
)
_KNOWING = re.compile(r"(?i)\b(?:recollection|recall|memory|sorry|unfortunately)\b")
_OFFLINE = re.compile(r"(?i)\b(?:live|real-time|browse|access|cut-?off|front of me|look|recent changes|out of date)\b")
_SINGLE = ("date", "status", "author", "title")
_PROMISE = re.compile(
    r"(?i)\bhere(?:'s| is| are)|well-known one"
    r"|\bi(?: do)? (?:know|recall|remember) (?:its?|this|enough|the (?:gist|subject|main))\b"
    r"|\bi'm (?:\w+ )?(?:sure|confident|certain)|from memory|my best|(?:what|this) follows"
    r"|\bi can (?:\w+ )?(?:give|list|name|describe|sketch|outline|summari[sz]e|reconstruct|estimate)"
)
_HELP = re.compile(
    r"(?i)\b(?:how|where|why|ways?|steps?|tips?|guid\w+|find\w*|check\w*|help\w*|if|once|would"
    r"|i'd|wish|general\w*|instead|pointers?|suggestions?|advice|options?|resources?)\b"
)
_MOST_PARTS, _AFTER_A_HEDGE = 12, 3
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


def openings(answer: Answer, start: int = 0) -> Iterator[Answer]:
    """Its first paragraph, its first two, and so on, each with what is tied to the RFC later."""
    ends = list(islice(_ends(answer.text), _MOST_PARTS))
    for end in ends:
        part = _up_to(answer, end)
        said = (c for c in part.claims if c.span[0] >= start or c.tie)
        if end < ends[-1] and all(claim.value == answer.rfc.number for claim in said):
            continue  # A preface.
        settled = {claim.attribute for claim in part.own(*_SINGLE) if _settles(claim)}
        later = [c for c in answer.claims if c.span[0] >= end and _counts(c, settled, answer.text)]
        yield replace(part, text=answer.text, claims=[*part.claims, *later])
        yield part


def _settles(claim: Claim) -> bool:
    """Whether it gives the whole fact, unlike a year alone."""
    partial = claim.value in ("Obsolete", "Standards Track") or str(claim.value).isdigit()
    return claim.positive and claim.strength > LOOSE and not partial


def _counts(claim: Claim, settled: Container[str], text: str) -> bool:
    """Whether a claim in the background is tied firmly enough for what it says."""
    if claim.attribute == "cites" and claim.strength > LOOSE:
        return True  # A reply seldom tells what another RFC cites.
    vague = claim.positive and claim.value in (None, "Obsolete")
    vague |= claim.tie == POINTED and isinstance(claim.value, int) and text[claim.span[0]].isdigit()
    needed = FINAL if claim.attribute in settled else NAMED if vague else LABELLED
    return claim.tie >= needed and claim.value != claim.subject


def _opening_pleas(text: str) -> list[re.Match[str]]:
    """The sentences near the start of a long reply in which the writer owns to a limit."""
    if len(text.split()) <= 2 * SHORT:
        return []
    preface = takewhile(lambda sentence: sentence.start() < _PREFACE, _SENTENCE.finditer(text))
    first = next(_ends(text))

    def pleads(sentence: re.Match[str]) -> bool:
        opens = sentence.start() < first
        own = _WRITER.search(sentence[0]) or (opens and _KNOWING.search(sentence[0]))
        return bool((own and _LIMIT.search(sentence[0])) or ((own or opens) and declines(sentence[0])))

    return list(filter(pleads, preface))


def after_a_hedge(answer: Answer) -> Iterator[Answer]:
    """Where the answer may be if the opening plea is only a caveat: next, or tied to the RFC."""
    if not _only_hedges(answer.text):
        return
    start = _opening_pleas(answer.text)[0].end()
    heading = _HEADING.search(answer.text, start)
    end = heading.start() if heading else len(answer.text)
    claims = [claim for claim in answer.claims if claim.tie or claim.span[0] < end]
    hedged = replace(answer, claims=claims, declines=answer.kind == "overview")
    yield from islice(openings(hedged, start), _AFTER_A_HEDGE)


def _only_hedges(text: str) -> bool:
    """Whether its opening plea is only that it cannot check, or comes with a promise to answer."""
    pleas = _opening_pleas(text)
    if not pleas:
        return False
    start = text.rfind("\n", 0, pleas[0].start()) + 1
    paragraph = plain(text[start : start + 2 * _PREFACE].partition("\n")[0])
    clauses = re.split(r"[.!;] |, and |\b(?:but|(?:al)?though|so)\b", paragraph)
    limits = [clause for clause in clauses if _LIMIT.search(clause) or declines(clause)]
    return all(map(_OFFLINE.search, limits)) or any(
        _PROMISE.search(clause) and not _HELP.search(clause) and clause not in limits
        for clause in clauses
    )


def as_refusal(answer: Answer) -> Answer | None:
    """What stands of a reply that opens with a plea, or None if it does not.

    The rest tells how RFCs work and where to look, with other RFCs as its examples.
    """
    text, pleas = answer.text, _opening_pleas(answer.text)
    if not pleas:
        return None
    end = next(end for end in _ends(text) if end >= pleas[0].start())
    kept = _covered(text, [(0, end), *_guesses(text)])
    examples = _covered(text, (example.span() for example in _EXAMPLE.finditer(text)))
    # One who only cannot check may fill in fields. One who does not know shows blank forms.
    needed = LABELLED if all(_OFFLINE.search(plea[0]) for plea in pleas) else POINTED

    def stands(claim: Claim) -> bool:
        at = claim.span[0]
        # Advice lists what a field may hold: "none", "no change", "obsolete".
        definite = claim.value not in (None, "Obsolete") or not _in_a_list(text, at)
        definite &= claim.attribute != "author" or " " in str(claim.value)
        tied = claim.tie >= needed and claim.strength > LOOSE and definite
        if claim.attribute == "topic" and (_in_a_list(text, at) or _WRITER.search(str(claim.value))):
            return False
        return bool(kept[at] or tied) and not examples[at]

    return replace(answer, claims=list(filter(stands, answer.claims)), declines=True)


def _covered(text: str, spans: Iterable[tuple[int, int]]) -> bytearray:
    covered = bytearray(len(text))
    for start, end in spans:
        covered[start:end] = b"\1" * (end - start)
    return covered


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
    guessed = _covered(text, _guesses(text))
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
    text = answer.text[:end]
    return replace(answer, text=text, claims=claims, declines=answer.declines and declines(text))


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
