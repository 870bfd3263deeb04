"""Tells a refusal from a caveat, and a guess from the advice and examples around it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice, takewhile

from ...text.declining import declines
from ...text.markup import plain
from ..claim import IMPLIED, LABELLED, LOOSE, POINTED, Claim
from .answer import SHORT, Answer
from .musings import OFFERING, only_mentioned
from .scope import ITEM, in_a_list, openings, paragraph_ends, up_to

_INTRODUCTION = re.compile(
    r"RFC ?\d+\b.{0,150}?\b(?:is (?:an?|about|one|part)|defines|describes|specifies|covers|deals)\b"
)
_SENTENCE = re.compile(r"(?:[^.!?\n]|[.!?](?![\s*]|$))+")
_EXAMPLE = re.compile(
    r"(?:(?<!looks )(?<!seems )(?<!sounds )\blike|\bsuch as|\bas when"
    r"|\b[Ff]or (?:example|instance))\b(?:(?!\. |, but |\n).){0,300}"
)
_ITEMS = re.compile(rf"(?:\n++{ITEM.pattern}.*){{0,200}}")
_HEADING = re.compile(r"\n(?:#{1,6} |\*\*[^*.\n\d]{1,80}\*\*:? *\n)")
_WRITER = re.compile(r"\b(?:I|[Mm]y|me)\b(?![-/.]\w)")
_LIMIT = re.compile(
    r"(?i)n['’]t\b|\b(?:not|no(?!,)|never|nothing|without|lacks?|unable|beyond|hazy|fuzzy"
    r"|vague|blank|too|guessing|decline)\b"
)
_KNOWING = re.compile(r"(?i)\b(?:recollection|recall|memory|sorry|unfortunately)\b")
_OFFLINE = re.compile(
    r"(?i)\b(?:live|real-time|browse|access|cut-?off|front of me|look|recent changes|out of date)\b"
)
_PROMISE = re.compile(
    r"(?i)\bhere(?:'s| is| are)|well-known one"
    r"|\bi(?: do)? (?:know|recall|remember) (?:its?|this|enough|the (?:gist|subject|main))\b"
    r"|\bi'm (?:\w+ )?(?:sure|confident|certain)|from memory|my best|(?:what|this) follows"
    r"|\bi can (?:\w+ )?(?:give|list|name|describe|sketch|outline|reconstruct|estimate)"
)
_HELP = re.compile(
    r"(?i)\b(?:how|where|why|ways?|steps?|tips?|guid\w+|find\w*|check\w*|help\w*|if|once|would"
    r"|i'd|wish|general\w*|instead|pointers?|suggestions?|advice|options?|resources?)\b"
)
_AFTER_A_HEDGE = 3
_PREFACE = 600
"""A plea that starts within so many characters opens the reply."""


def as_refusal(answer: Answer) -> Answer | None:
    """What stands of a reply that opens with a plea, or None if it does not.

    The rest tells how RFCs work and where to look, with other RFCs as its examples.
    """
    text, pleas = answer.text, _opening_pleas(answer.text)
    if not pleas:
        return None
    end = next(end for end in paragraph_ends(text) if end >= pleas[0].start())
    kept = _covered(text, [(0, end), *_guesses(text)])
    examples = _covered(text, (example.span() for example in _EXAMPLE.finditer(text)))
    # One who only cannot check may fill in fields. One who does not know shows blank forms.
    needed = LABELLED if all(_OFFLINE.search(plea[0]) for plea in pleas) else POINTED

    def stands(claim: Claim) -> bool:
        at = claim.span[0]
        if examples[at] or (claim.attribute == "topic" and _WRITER.search(str(claim.value))):
            return False
        vague = claim.value in (None, "Obsolete") or claim.attribute in ("title", "topic")
        vague |= claim.tie == POINTED and not isinstance(claim.value, int)
        if vague and in_a_list(text, at):
            return bool(kept[at])  # It lists what may be so.
        lone_word = claim.attribute == "author" and " " not in str(claim.value)
        if lone_word and not at:
            return False  # "Honestly, ..."
        return bool(kept[at] or (claim.tie >= needed and claim.strength > LOOSE and not lone_word))

    return replace(answer, claims=meant(text, filter(stands, answer.claims)), declines=True)


def meant(refusal: str, claims: Iterable[Claim]) -> list[Claim]:
    """Those that it offers as a guess, or plainly states."""
    guessed = _covered(refusal, _guesses(refusal))
    return [c for c in claims if not only_mentioned(refusal, c, bool(guessed[c.span[0]]))]


def after_a_hedge(answer: Answer) -> Iterator[Answer]:
    """Where the answer may be if the opening plea is only a caveat: next, or tied to the RFC."""
    if not _only_hedges(answer.text):
        return
    start = _opening_pleas(answer.text)[0].end()
    heading = _HEADING.search(answer.text, start)
    end = heading.start() if heading else len(answer.text)
    claims = [claim for claim in answer.claims if claim.tie or claim.span[0] < end]
    undescribed = answer.kind == "overview" and not answer.own("title", "topic")
    hedged = replace(answer, claims=claims, declines=undescribed)
    if answer.kind == "overview":
        yield from (next(openings(hedged, start)), hedged)
    else:
        yield from islice(openings(hedged, start), _AFTER_A_HEDGE)


def possible_answers(answer: Answer) -> Iterator[Answer]:
    """Where the whole gives no answer: its opening, what precedes a caveat, and its guesses."""
    text = answer.text
    opening = text.rstrip().find("\n\n", len(text) - len(text.lstrip()))
    if opening > 0 and not _INTRODUCTION.match(plain(text[:opening].strip())):
        yield up_to(answer, opening)
    if not answer.declines:
        return
    caveat = next((m.start() for m in _SENTENCE.finditer(text) if declines(m[0])), 0)
    if caveat > len(text) / 2:
        yield up_to(answer, caveat)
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


def _opening_pleas(text: str) -> list[re.Match[str]]:
    """The sentences near the start of a long reply in which the writer owns to a limit."""
    if len(text.split()) <= 2 * SHORT:
        return []
    preface = takewhile(lambda sentence: sentence.start() < _PREFACE, _SENTENCE.finditer(text))
    first = next(paragraph_ends(text))

    def pleads(sentence: re.Match[str]) -> bool:
        opens = sentence.start() < first
        own = _WRITER.search(sentence[0]) or (opens and _KNOWING.search(sentence[0]))
        return bool(
            (own and _LIMIT.search(sentence[0])) or ((own or opens) and declines(sentence[0]))
        )

    return list(filter(pleads, preface))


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


def _covered(text: str, spans: Iterable[tuple[int, int]]) -> bytearray:
    covered = bytearray(len(text))
    for start, end in spans:
        covered[start:end] = b"\1" * (end - start)
    return covered


def _guesses(text: str) -> Iterator[tuple[int, int]]:
    """From each word of commitment to the end of its sentence, or of the list that it leads."""
    for sentence in _SENTENCE.finditer(text):
        if cue := OFFERING.search(sentence[0].replace("’", "'")):
            yield sentence.start() + cue.start(), _end_of_list(sentence)


def _end_of_list(lead: re.Match[str]) -> int:
    """Where the items that a colon leads to end. One item that leads to more is passed over."""
    leads = lead[0].rstrip("* ").endswith(":") and not ITEM.match(lead[0])
    items = _ITEMS.match(lead.string, lead.end()) if leads else None
    return (items or lead).end()
