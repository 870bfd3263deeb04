"""What a refusal speaks of without saying that it is so.

It tells what the answer might be, how a look-up would read, and what it will not guess. Those
stand in embedded clauses, conditions and alternatives, where a guess has a main clause.
"""

import re

from ...text.asserting import GUESSING
from ...text.declining import declines, pleads
from ...text.markup import blanked
from ..claim import Claim

OFFERING = re.compile(
    rf"{GUESSING.pattern}|\b(?:i (?:think|believe)(?= the)|as far as i (?:know|recall|remember)"
    r"|to (?:the best of )?my knowledge|my understanding is)\b",
    re.IGNORECASE,
)
"""Words that mark a guess."""
_REACH = 400
_OFFERED = re.compile(rf".*(?:{OFFERING.pattern})(?: be)?(?: that)?", re.IGNORECASE)
_JOINT = re.compile(
    r"[.!?][\"')]*\s|[\n;|]|\b(?:but|however|yet|(?:al)?though)\b|, so\b", re.IGNORECASE
)
_EMBEDDING = re.compile(
    r"""\bwhether\b|\bfor\ all\ i\ know\b|\bin\ the\ form\b|\bconfus\w+\ (?:it\ )?with\b
    | (?:(?:\bnot|n't|\bcannot)\ (?!think|believe|doubt|aware)(?:(?!\ and\ )[^,:]){0,60}
        |\b(?:(?:could|might|may)\ (?:\w+\ )?be|are|or)\ )that\ (?:rfc|it|its|no|there)\b
    | (?<!i'm\ )\b(?:saying|claiming|believing|asserting|stating|(?:telling|to\ tell)\ you)
        \ (?:that|rfc|it|its|no|there)\b
    | \bmeans?\b(?<!i\ mean)(?<!which\ means)(?<!that\ means)(?<!this\ means)
    | \bi\ (?:could|might)\ (?!be\b|have\b)
    | ^\W*(?:and\ |then\ )?(?:when(?:ever)?(?!\ (?:i|it\ was)\b)|where|should|once|unless)\b
    | \bin\ (?:which|that)\ case\b""",
    re.IGNORECASE | re.VERBOSE,
)
_AN_ACT = re.compile(
    r"\W*(?:(?:so|and|simply|just) )?(?:[a-z]+(?<!th)ing|to (?!my)[a-z]+) [^,]*"
    r"\b(?:would|could|might)\b",
    re.IGNORECASE,
)
"""As in "Naming RFC 5 would be a guess"."""
_OPEN = re.compile(r"\b(?:either|or|(?-i:may)|might|could)\b", re.IGNORECASE)
_OF_NONE = re.compile(r"\b(?:aware|know|heard) of (?:any|an?|one)\b|\baware that\b")
"""To know of none is to answer "none"."""
_DENYING = re.compile(r"\b(?:not|no|never|neither)\b|n't", re.IGNORECASE)
_NO_SUBJECT = re.compile(
    r"part of the .{0,30}series|(?:one of|an?) (?:[\w-]+ ){0,3}(?:RFCs?|documents?|numbers?)\b"
    r"(?!.{0,20}\b(?:about|on|for|in|defin|describ|specif|cover|deal|relat))"
)


def only_mentioned(text: str, claim: Claim, guessed: bool) -> bool:
    """A claim is `guessed` if words that mark a guess govern it."""
    start, end = claim.span
    before = _JOINT.split(blanked(text[max(0, start - _REACH) : start]))[-1]
    if guessed:
        marked = _OFFERED.match(before)
        return bool(_EMBEDDING.search(before[marked.end() if marked else 0 :]))
    rest = _JOINT.split(blanked(text[start : end + _REACH]))[0]
    if _EMBEDDING.search(before) or _AN_ACT.match(before + rest):
        return True
    if claim.attribute in ("title", "topic"):
        return bool(_NO_SUBJECT.match(str(claim.value))) or (not before.strip() and pleads(rest))
    if claim.value is not None and claim.attribute not in ("status", "first_status"):
        return False
    # With few answers to choose from, "it may be this or that" offers none. "It is A or B" does.
    said = before + text[start:end]
    pleading = (declines(before) or "to mind" in before) and not _OF_NONE.search(before + rest)
    unmeant = pleading or before.count('"') % 2 == 1
    return (unmeant and claim.value in (None, "Obsolete")) or any(
        found[0].lower() != "or" or not (claim.value or _DENYING.search(said[: found.start()]))
        for found in _OPEN.finditer(said)
    )
