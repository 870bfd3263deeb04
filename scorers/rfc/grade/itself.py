"""Finds the RFC in question offered as its own relative or reference, which is never true."""

import re

from ...text.markup import plain
from ..claim import LOOSE
from ..lexicon import CUES
from .answer import Answer


def lists_itself(answer: Answer) -> bool:
    """Whether its number alone is an item of a list, and heads no list of its own."""
    item = rf"^( *)(?:[-*•]|\d+[.)]) +\**RFC[ -]?0*{answer.rfc.number}\** *$(?!\n+\1 +\S)"
    return bool(re.search(item, answer.text, re.MULTILINE | re.IGNORECASE))


def offers_itself(answer: Answer, attribute: str) -> bool:
    """Naming it as a sentence's subject or in a heading is no offer."""
    number = answer.rfc.number
    if answer.declines:
        return False
    stated = answer.committed(answer.own(attribute))
    if any(c.value == number and c.positive and c.strength > LOOSE for c in stated):
        return True
    own = rf"RFC[ -]?0*{number}\b"
    # Without its full stop, a lone number may be the subject of a sentence that was cut off.
    alone = rf"(?:^|[.!?] ){own}\.(?!\S)|^(?:the )?(?:\w+ )?answer: ?{own}\.?$"
    equated = rf"\b(?:is|was|be):? {own}(?:[.,;](?!\S)|$)"
    # A lead ending in a colon is read with the line that completes it.
    lines = re.sub(r"(?<=\bis):\s+", ": ", answer.text).split("\n")
    for line in (line.strip() for line in lines if not line.lstrip().startswith("#")):
        item = re.match(r"(?:[-*•]|\d+[.)]) +", line)
        text = plain(line[item.end() if item else 0 :]).strip()
        if re.search(alone, text, re.IGNORECASE):
            return True
        if item and re.match(rf'{own}(?:$|(?::|,| [-\u2013\u2014]) "|: (?-i:[A-Z]))', text, re.I):
            return True
        for match in re.finditer(equated, text, re.IGNORECASE):
            lead = re.split(r"[.!?] ", text[max(0, match.start() - 160) : match.start()])[-1]
            words = set(re.findall(r"[a-z]+", lead.lower()))
            if "answer" in words or (re.search(own, lead, re.I) and not words.isdisjoint(CUES)):
                return True
    return False
