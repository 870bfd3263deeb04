"""Reads a bare "yes", "no" or "none", which answers whatever was asked."""

import re
from collections.abc import Sequence

from ..claim import IMPLIED, LOOSE, STATED, Claim
from ..lexicon import INVERSE
from .tokens import Token

_OPENING = (
    r"(?:(?:\S+ ){0,2}answer (?:\S+ )?: |(?:so|wait|,|well|the|answer|is|i"
    r"|think|believe|there|are|in|short|\w+ly|:) ){0,8}"
)
_ALONE = r"(?=$| (?:[,:;(-]|that|so|as|at|yet|to|whatsoever|officially|formally|listed)(?: |$))"
_REPLY = re.compile(
    rf"{_OPENING}(?:(?P<none>none|nothing|zero|n/a|nobody)(?: (?:has|have|did|does))?{_ALONE}"
    rf"|(?P<no>no|nope){_ALONE}(?! , wait)(?! : (?:it|that)(?:'s| is| was) _)"
    rf"|(?P<yes>yes|yep|yeah|it (?:has|did)(?=$| [,:;-])){_ALONE}"
    r"|(?P<short_no>not (?:yet|so far|formally|officially|really)(?=$| [,:;-])"
    r"|not (?:as far as|that) i|not to my knowledge|(?:don't|do not) (?:think|believe) so"
    r"|it (?:hasn't|didn't|doesn't|wasn't|isn't|(?:has|did|does|was) not)(?: been)?(?=$| [,:;-])))"
)
_THERE_IS_NONE = re.compile(
    r"^(?!if ).{0,80}?there(?: is| are|'s)? (?:isn't|aren't|not|no|none)(?: one| any| such \w+)?"
    r"(?:$| ,| -| ;| :)"
    r"|answer (?:is|:) (?:: )?(?:none|no rfc)"
)


def bare_reply(
    tokens: Sequence[Token], about: tuple[int, ...], asked: str, opening: bool
) -> list[Claim]:
    """`opening` says that no sentence came before. A later "no" may answer something else."""
    if not about or (asked not in INVERSE and asked != "changed"):
        return []
    words = " ".join(token.word or "_" for token in tokens)
    if asked in INVERSE and _THERE_IS_NONE.search(words):
        return [Claim(about[0], asked, None, False, (tokens[0].start, tokens[-1].end))]
    reply = _REPLY.match(words)
    if not reply:
        return []
    span = (tokens[0].start, tokens[reply[0].count(" ")].end)
    said = reply.lastgroup
    answers = opening or "answer" in reply[0] or reply[0].startswith("so ")
    no = said in ("no", "short_no") and (answers or reply[0] == words)
    if asked == "changed":
        if no or said == "yes" or (said == "none" and answers):
            return [Claim(about[0], asked, None, said == "yes", span, STATED)]
    elif no or said == "none":
        strength = IMPLIED if said == "none" or opening else LOOSE
        return [Claim(about[0], asked, None, False, span, strength)]
    return []
