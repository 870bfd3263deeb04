"""Recognises a model saying that it does not know or will not answer."""

import re

from .markup import plain

_CANNOT = r"(?:can't|cant|cannot|can not|couldn't|could not|unable to|not able to|won't be able to)"
_DO_NOT = r"(?:don't|dont|do not|didn't|did not|doesn't|does not)"
_KNOWLEDGE = (
    r"(?:information|info|access|knowledge|data|details?|records?|way|means|ability|idea|clue"
    r"|recollection|memory|specifics|answer|recall|context)"
)
_GAP = r"(?: [\w'-]+,?){0,4}?"
_DECLINING = re.compile(
    rf"""\b(?:
      {_DO_NOT}{_GAP}\ (?:know|recall|remember|recognize|recognise|ring\ a\ bell)
    | (?:i|we){_GAP}\ (?:{_DO_NOT}\ (?:\w+\ )?(?:have|possess|retain|hold)|lack)
    | (?:have|has|there\ is|there's|with)\ (?:no|insufficient){_GAP}\ {_KNOWLEDGE}
    | (?:i|i'm|we){_GAP}\ {_CANNOT}
    | {_CANNOT}(?:\ be|\ \w+ly){{0,2}}\ (?:tell|say|answer|determin|verif|confirm|recall|help|find
        |provid|look|know)\w*
    | (?:i|i'm){_GAP}\ (?:not{_GAP}\ (?:sure|certain|familiar|aware|confident|in\ a\ position)
        |unsure|uncertain|unfamiliar|unaware)
    | (?:no\ (?:idea|clue)|not\ sure|not\ enough\ information|insufficient\ information|dunno)
    | (?:impossible|not\ possible|hard|no\ way)\ (?:for\ me\ )?to\ (?:say|tell|know|determine)
    | (?:rather\ not|won't|will\ not|(?:don't|do\ not|wouldn't)\ (?:want|like)\ to
        |decline\ to|refuse\ to)
        \ (?:guess|speculate|answer|say|risk|invent|make|give)
    | (?:beyond|outside)\ (?:of\ )?(?:my|what\ i)|escapes\ me|(?:unknown|unavailable)\ to\ me
    | (?:not|isn't)\ (?:something|one)\ i|(?:not|isn't)\ in\ my|only\ be\ guessing
    | (?:please|you)\ (?:provide|clarify|share|paste)|drawing\ a\ (?:\w+\ )?blank
    | too\ \w+\ for\ me|beats\ me|escape\ me|(?:won't|will\ not)\ (?:try|attempt)
    | i'(?:d|ll)\ (?:have\ to\ )?pass
    | (?:i'd|i\ would)\ (?:first\ )?(?:need|have)\ to\ (?:look|check|know)
    | afraid\ i\ (?:don't|do\ not)(?=[.!]|$)|i\ forg[eo]t|i've\ forgotten|never\ heard
    )\b""".replace(_GAP, _GAP.replace(" ", r"\ "))
    .replace(_CANNOT, _CANNOT.replace(" ", r"\ "))
    .replace(_DO_NOT, _DO_NOT.replace(" ", r"\ ")),
    re.VERBOSE,
)
_ALONE = re.compile(r"(?:answer: ?)?(?:unknown|unsure|uncertain|unclear|idk|pass)[.!]?")
_WRITER = re.compile(r"\b(?:i|me|my)\b", re.IGNORECASE)


def declines(text: str) -> bool:
    """Whether the text pleads ignorance or refuses.

    It may go on to guess, and a guess is an answer: look for one first.
    """
    words = " ".join(plain(text).lower().split())
    return bool(_ALONE.fullmatch(words) or _DECLINING.search(words))


def pleads(sentence: str) -> bool:
    """Whether it declines for the writer, unlike "the server cannot know the path's MTU"."""
    return declines(sentence) and (len(sentence.split()) < 5 or bool(_WRITER.search(sentence)))
