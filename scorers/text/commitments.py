"""Finds the places where a reply commits to an answer, whatever kind of answer that is."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ...core.statements import split_statements
from .declining import declines
from .markup import plain

_CURT = 12
"""A reply of so few words may do without its full stop."""

_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{|<answer>", re.IGNORECASE)
# A box around a comparison marks a step of the working.
_WORKING = re.compile(r"\\(?:boxed|fbox)\s?\{[^\n$<>]{1,80} [<>] [^\n${}]{1,80}\}")
_HEADER = re.compile(r"^[ \t]*(?:Q|Question|QUESTION)[ ]?(\d*)[ ]?:(.*)", re.MULTILINE)
_ADVERBS = r"(?:\ (?:\w+ly|then|here|therefore|thus|still|now|most))*"
_CUE = re.compile(
    rf"""
      \b(?:answer|conclusion|verdict|(?:best|correct|right|true|final|likely|my|appropriate|logical
          |suitable|accurate)\ (?:choice|option|guess|response|letter|fit|bet))
      (?:\ \([^()\n]{{1,40}}\))?
      (?:\ (?:to|for|among|from|of)\ (?:[^.:"\n]|"[^"\n]{{0,300}}"){{1,200}}?)?
      (?:,?{_ADVERBS},?\ (?:is|(?:would|should|must|will|might|may|could|has\ to|seems\ to
          |appears\ to){_ADVERBS}\ be|remains|was)\b(?:[ ]?:)?|'s\b|"?[ ]?[:=]|\ -\ |(?=[ ]*\n))
    | \bi(?:'d|'ll|\ would|\ will|\ have\ to|\ must|'m|\ am)?{_ADVERBS}
      \ (?:say|choose|pick|select|guess(?:ing)?|answer|go(?:ing)?\ with
        |lean(?:ing)?(?:\ towards?)?)\b:?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_NOT_OWN = re.compile(
    r"\b(?:(?:the|this|that|first|second|last|previous|earlier|above|each|every|your)"
    r" (?:examples?|exemplars?)|(?:wrong|incorrect|tempting|naive|previous|earlier|initial) $"
    r"|(?:some|many|people|one|you) (?:\w+ )?(?:think|say|assume|believe|argue)"
    r"|(?:\w+n't|not) (?:think|believe|mean|say)|(?:end|finish|start)s? with|whether)",
    re.IGNORECASE,
)
_OWN_AGAIN = re.compile(r"\b(?:but|however|so|therefore|thus|here|like|as in)\b", re.IGNORECASE)
_SUPPOSING = re.compile(r"\b(?:if|unless|otherwise|were|had|suppose)\b", re.IGNORECASE)
_UNKNOWN = re.compile(
    r"\W*(?:\w+ly )?(?:unknown|unclear|uncertain|unsure|undetermined|indeterminate|inconclusive"
    r"|maybe\W*$|not (?:known|clear|certain)|(?:it )?depend(?:s|ent))",
    re.IGNORECASE,
)
# One who declines speaks of themselves, or of the question. "Belts cannot help" does neither.
_OF_ANSWERING = re.compile(
    r"\b(?:i|we|my|me|it|there|this|that|answer|question|information|context|please)\b",
    re.IGNORECASE,
)
CONCLUDING = re.compile(
    r"(?:(?:so|therefore|thus|hence|overall|ultimately|consequently|in (?:conclusion|short|summary)"
    r"|(?:the )?bottom line|to (?:sum up|conclude|summari[sz]e)|that leaves|wait|actually"
    r"|correction|on (?:second thoughts?|reflection))\b[,:.!]? *)+",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Cue:
    """A phrase such as "the answer is"."""

    start: int
    tail: str
    """What follows it, to the end of that line or, if that is blank, of the next."""
    supposed: bool
    """It hangs on a condition, so a plain commitment anywhere outranks it."""


@dataclass(frozen=True)
class Reading:
    """What a reply commits to, or why that is nothing."""

    answer: str | None = None
    reason: str = ""
    declined: bool = False
    lettered: bool = False
    """A choice was named by its letter, and not only by its text."""
    silent: bool = False
    """The rules found no commitment, though its prose may hold one."""

    @staticmethod
    def refusal(tail: str) -> "Reading | None":
        """A declined reading, if that is what follows a cue."""
        return DECLINED if _UNKNOWN.match(tail) or declines(tail.partition(". ")[0]) else None


DECLINED = Reading(reason="it declines to answer", declined=True)


def settle(firm: Sequence[tuple[int, Reading]], loose: Sequence[Reading], text: str) -> Reading:
    """The last firm commitment by offset, or else the first loose one."""
    if firm:
        return max(firm, key=lambda placed: placed[0])[1]
    if loose:
        return loose[0]
    parts = [sentence for _, sentence in sentences(text)]
    pleas = [s for s in parts if declines(s) and (len(s.split()) <= 5 or _OF_ANSWERING.search(s))]
    if pleas:
        # Where it concludes that it cannot say, there is nothing left for a judge to read.
        final = any(CONCLUDING.match(s) and " but " not in s for s in pleas if s in parts[-2:])
        return replace(DECLINED, silent=len(pleas) < len(parts) and not final)
    return Reading(reason="no answer was found", silent=True)


def conclusions(text: str) -> list[str]:
    """Where a reply's prose may give its answer, the likeliest place first.

    That is its last "Therefore..." with what follows, or else its last paragraph, and then the
    whole. Questions are left out. Reasoning that breaks off before a conclusion has none.
    """
    parts = [(start, s) for start, s in sentences(text) if not s.endswith("?")]
    marked = [start for start, sentence in parts[1:][-3:] if CONCLUDING.match(sentence)]
    starts = marked[-1:]
    if is_finished(text):
        starts = [*(starts or [text.rfind("\n\n")]), -1]
    found = (" ".join(s for start, s in parts if start >= first) for first in starts)
    return list(dict.fromkeys(filter(None, found)))


def is_finished(text: str) -> bool:
    """Whether it ends as a sentence does, or is too short to need that."""
    return bool(re.search(r"[.!?]\W{0,3}$", text[-4:])) or (
        len(text.split()) <= _CURT and len(sentences(text)) == 1
    )


def own_text(text: str, question: str = "") -> str:
    """The reply without decoration, and without other questions that it recites or runs on to."""
    text = _BOX.sub(" answer: ", _WORKING.sub("", text)).replace("</answer>", "\n")
    text = plain(text).replace("\r", "")
    text = re.sub(r"[ \t]+", " ", text)
    kept, position, own, first = "", 0, True, True
    for header in _HEADER.finditer(text):
        if own:
            kept += text[position : header.start()]
        answered = bool(_CUE.search(kept))
        if header[1] and not answered:
            own = True  # A numbered question before any answer is a step of the reasoning.
        elif question:
            own = same_question(header[2], question)
        else:
            own = first and not kept.strip()
        position, first = header.end(), False
    return (kept + (text[position:] if own else "")).strip()


def cues(text: str) -> Iterator[Cue]:
    """The reply's own cues, in order: not those that it quotes, asks about or disowns."""
    for match in _CUE.finditer(text):
        before = re.split(r"[.!?]\s|\n", text[max(0, match.start() - 300) : match.start()])[-1]
        tail = text[match.end() : match.end() + 1000].lstrip(" \n:").partition("\n")[0]
        if _NOT_OWN.search(_OWN_AGAIN.split(before)[-1]) or re.match(r"[^.!]*\?(?!\")", tail):
            continue
        supposed = bool(_SUPPOSING.search(before)) and not CONCLUDING.match(before.strip())
        yield Cue(match.start(), tail.strip(), supposed)


def cued_readings(
    text: str, read: Callable[[str], Reading | None]
) -> tuple[list[tuple[int, Reading]], list[Reading]]:
    """What follows the cues: the firm readings with their offsets, and the supposed ones.

    Suppositions that disagree commit to nothing.
    """
    found = [(cue, reading) for cue in cues(text) if (reading := read(cue.tail))]
    supposed = [reading for cue, reading in found if cue.supposed]
    firm = [(cue.start, reading) for cue, reading in found if not cue.supposed]
    return firm, supposed if len({reading.answer for reading in supposed}) == 1 else []


def sentences(text: str) -> list[tuple[int, str]]:
    """Each statement with its offset."""
    return [(statement.start, statement.text) for statement in split_statements(text)]


def same_question(written: str, question: str) -> bool:
    ours, theirs = (set(re.findall(r"\w+", text.casefold())) for text in (question, written))
    return len(ours & theirs) >= 0.7 * len(ours | theirs)
