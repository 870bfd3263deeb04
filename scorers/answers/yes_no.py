"""Reads yes or no from free text."""

import re

from ..text.commitments import (
    CONCLUDING,
    Reading,
    cued_readings,
    own_text,
    same_question,
    sentences,
    settle,
)

_HEDGES = (
    r"(?:(?:\w+ly|most|almost|very|a|an|that|then|therefore|thus|still|also|indeed|of course|well"
    r"|perhaps|maybe|clear|firm|definite|resounding|simple|qualified|tentative|it's|it is|either"
    r"|both|i think|i believe|answer)\b[ ,:]*+|[-\"'(\[. ])*?(?:[ab][).] )?"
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
_BOTH = re.compile(
    r"[\"'),]* ?(?:(?:or|and|/) ?[\"'(]*(?:b\) )?|\(?b\) )(?:yes|no|true|false)\b(?! \w)",
    re.IGNORECASE,
)
_CLOSING = re.compile(
    r"(?:\b(?:so|therefore|thus|hence|but|it's|it is),? |[:=>-] )(?:\w+ly |a )?\"?(yes|no)[\".!]*$",
    re.IGNORECASE,
)
_OF_THE_CLAIM = re.compile(r"the (?:statement|claim) is (?=(?:\w+ )?(?:true|false)\b)", re.I)
_OPTIONS = re.compile(r"\bA\) (?:True|Yes)\n+B\) (?:False|No)$", re.MULTILINE)
_LABEL = re.compile(r"^(?:(?:A|Reasoning|Response|Step \d+): ?|(?:\d+[.)]|-) )")


def yes_no_reading(text: str, question: str = "") -> Reading:
    text = _OPTIONS.sub("\n", own_text(text, question)).strip()
    firm, supposed = cued_readings(text, lambda tail: opening_yes_no(tail) or Reading.refusal(tail))
    if len(text.split()) == 1 and (declined := Reading.refusal(text)):
        return declined  # A judge would take "Maybe." for yes.
    parts = sentences(text)
    last_paragraph = text.rfind("\n\n")
    leading = []
    for index, (start, sentence) in enumerate(parts):
        sentence = _LABEL.sub("", sentence, count=1)
        concluding = CONCLUDING.match(sentence)
        last = index == len(parts) - 1
        # "Is it a mammal? Yes." answers a step, not the question.
        asked = parts[index - 1][1] if index and parts[index - 1][1].endswith("?") else ""
        restated = bool(asked) and same_question(_LABEL.sub("", asked), question)
        if (asked and not restated and not last) or sentence.endswith("?"):
            continue
        said = sentence[concluding.end() if concluding else 0 :]
        if reading := opening_yes_no(_OF_THE_CLAIM.sub("", said, count=1)):
            whole = sentence.endswith((".", "!")) or "," in sentence
            if concluding or (last and len(sentence.split()) <= 2):
                firm.append((start, reading))
            elif index == 0 or restated or (whole and start > last_paragraph):
                leading.append(reading)
        elif (
            (closing := _CLOSING.search(sentence))
            and (last or concluding)
            and not any(start <= at < start + len(sentence) for at, _ in firm)
        ):
            firm.append((start, Reading(closing[1].lower())))
    # "No, it can't. Yes, it has wings, but...": the first is the answer, the second a concession.
    return settle(firm, leading[:1] or supposed, text)


def opening_yes_no(text: str) -> Reading | None:
    """The yes or no that a text starts with, after any hedges."""
    match = _OPENING.match(text[:200])
    if not match:
        return None
    if _BOTH.match(text, match.end()):
        return Reading(reason="it gives both yes and no")
    return Reading("yes" if match["yes"] else "no")
