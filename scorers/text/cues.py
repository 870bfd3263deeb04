"""English wordings that are counted or skipped as they stand. Patterns read `plain` text."""

import re

_PLAIN = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "*": None, "`": None, "_": " "})


def plain(text: str) -> str:
    return " ".join(text.lower().translate(_PLAIN).split())


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(patterns)})(?![\w-])")


OPENERS = re.compile(
    r"(?:(?:ok(?:ay)?|alright|all right|so|well|now|hm+|um+|uh|oh|ah|but|and|also|then|next"
    r"|first(?:ly)?|however|wait(?: a (?:minute|second|moment|sec))?|hold on|hang on|actually"
    r"|anyway|again|though|still|yet|therefore|thus|hence|or|alternatively|for example)"
    r"(?![\w'-])[ ,.:;!…—–-]*|[ \"(])*+"
)
"""Words that lead into a sentence and say nothing themselves."""

HEDGE = _any(
    r"maybe|perhaps|possibly|probably|presumably|apparently|(?:un)?likely|might",
    r"(?:may|could) (?:be|have)|seem(?:s|ed)?|appears? to",
    r"i (?:think|believe|guess|suppose|suspect)|if i (?:recall|remember)",
    r"not (?:\S+ )?(?:sure|certain)|unsure|uncertain",
)
HESITATION = _any(
    # "Wait" as an interjection, not as in "the sender must wait for an ACK".
    r"(?:^|(?<=[,;:] )|(?<=[(—–\"])|(?:but|oh|no|so|okay|hmm) )wait"
    r"(?= ?(?:$|[,.!?:;…—–])| (?:a (?:minute|second|moment|sec)|no|wait|but|actually|maybe|i)\b)",
    r"(?:hold|hang) on(?! to)|hm{2,}|um+|uh|oops|on second thoughts?|let me (?:think|see)",
)
QUESTION = re.compile(r"[?？][ !?\"')\]]*$")
NEGATION = re.compile(r"\b(?:no|not|never|none|neither|nor|cannot)\b|n't\b")
