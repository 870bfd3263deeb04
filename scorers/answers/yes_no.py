"""Reads yes or no from free text."""

import re

from ..text.commitments import CONCLUDING, Reading, cued_readings, own_text, sentences, settle
from ..text.declining import declines

_HEDGES = (
    r"(?:(?:\w+ly|most|almost|very|a|an|that|then|therefore|thus|still|also|indeed|of course|well"
    r"|perhaps|maybe|clear|firm|definite|resounding|simple|qualified|tentative|it's|it is|either"
    r"|both|i think|i believe|answer)\b[ ,:]*|[-\"'(\[. ])*?"
)
# "No" is a determiner ("no evidence", "no one") unless its clause ends or a new one starts.
_CLAUSE_ENDS = (
    r"(?= ?$| ?[^\w\s-]| -|-(?!\w)| (?:because|since|as|but|and|or|given|for|in|if|unless|due|based"
    r"|though|although|with|to|it|they|he|she|i|you|we|the|a|an|there|that|this|not)\b)"
)
_POLAR = (
    rf"(?:(?P<yes>yes\b|(?:yeah|yep|true|affirmative){_CLAUSE_ENDS})"
    rf"|(?:no|nope|false|negative|(?<=ly )not){_CLAUSE_ENDS})"
)
_OPENING = re.compile(_HEDGES + _POLAR, re.IGNORECASE)
_BOTH = re.compile(r"[\"'),]* ?(?:or|and|/) ?[\"'(]*(?:yes|no|true|false)\b(?! \w)", re.IGNORECASE)
_CLOSING = re.compile(
    r"(?:\b(?:so|therefore|thus|hence|but|it's|it is),? |[:=>-] )(?:\w+ly |a )?\"?(yes|no)[\".!]*$",
    re.IGNORECASE,
)
_LABEL = re.compile(r"(?:A|Reasoning|Response): ?")


def yes_no_reading(text: str, question: str = "") -> Reading:
    text = own_text(text, question)
    firm, supposed = cued_readings(text, lambda tail: opening_yes_no(tail) or Reading.refusal(tail))
    parts = sentences(text)
    leading = []
    for index, (start, sentence) in enumerate(parts):
        sentence = _LABEL.sub("", sentence, count=1)
        concluding = CONCLUDING.match(sentence)
        last = index == len(parts) - 1
        # "Is it a mammal? Yes." answers a step, not the question.
        step = index > 0 and parts[index - 1][1].endswith("?") and not last
        step = step and not (index == 1 and parts[0][1].casefold() == question.casefold())
        if step or sentence.endswith("?"):
            continue
        if reading := opening_yes_no(sentence[concluding.end() if concluding else 0 :]):
            if concluding or (last and len(sentence.split()) <= 2):
                firm.append((start, reading))
            elif index == 0 or sentence.endswith((".", "!")) or "," in sentence:
                leading.append(reading)
        elif (
            (closing := _CLOSING.search(sentence))
            and (last or concluding)
            and not any(start <= at < start + len(sentence) for at, _ in firm)
        ):
            firm.append((start, Reading(closing[1].lower())))
    # "No, it can't. Yes, it has wings, but...": the first is the answer, the second a concession.
    return settle(firm, leading[:1] or supposed, declines(text))


def opening_yes_no(text: str) -> Reading | None:
    """The yes or no that a text starts with, after any hedges."""
    match = _OPENING.match(text[:200])
    if not match:
        return None
    if _BOTH.match(text, match.end()):
        return Reading(reason="it gives both yes and no")
    return Reading("yes" if match["yes"] else "no")
