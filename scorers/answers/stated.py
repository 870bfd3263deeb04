"""Where a free reply gives its answer. The gold plays no part in finding that."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from ..text.asserting import GUESSING, without_disowned
from ..text.commitments import CONCLUDING, Reading, cues, own_text, sentences
from ..text.declining import declines, pleads
from ..text.markers import body_of
from ..text.markup import plain
from .formulas import without_latex
from .mentions import content, short_form, tokens_of
from .quantities import in_digits

_ENDS = 4000
"""So many characters are read at each end of a longer reply."""
_LONGEST = 1000

_INSIDE = r"(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})*"
_BOX = re.compile(rf"\\(?:boxed|fbox)\s*\{{({_INSIDE})\}}")
_BOXES = re.compile(rf"{_BOX.pattern}(?:(?:[\s$,]|\\[()]|\bor\b|\band\b){{1,20}}{_BOX.pattern})*")
_BOLD = re.compile(r"\*\*([^*\n]{1,120})\*\*(?!:)")
_SECOND_THOUGHT = re.compile(
    r"(?:^|(?<=[.!?,;(\n-]))\s*(?:(?:but|oh|hmm+),? )?(?:(?:no,? )?wait(?:,? no)?|actually,? no"
    r"|scratch that|make that|i meant?|or rather|correction|on second thoughts?|my mistake"
    r"|(?<=[,-] )no(?=, )|(?<=[.!?] )no(?=, (?:it|that)\b)|sorry(?=, (?!but|i\b))"
    r"|(?<=[.!?] )actually"
    r"|(?:that|this|which)(?:'s| is| was) (?:wrong|incorrect|not (?:right|correct)))[,.:!;-]",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"(?:i hope|hope (?:this|that)|let me know|feel free|please|is there any|(?:i'm |i am )?sorry"
    r"|i apologi[sz]e|(?:great|good) question|(?:sure|certainly|of course|hello|hi)\W*$"
    r"|(?:if|once) you(?:'\w+| (?:can|could|have|need|want|provide|would))\b"
    r"|you(?: \w+){0,3} (?:check|consult|search|look|find|refer|contact|try)"
    r"|(?:i|i'd|i would)(?: \w+)? (?:recommend|suggest|advise)|confidence:)",
    re.IGNORECASE,
)
_TURN = re.compile(r"(?:[,;]| -) (?:but|though|although|however|so)\b,?|; |, (?=(?:maybe|perhaps))")
_WORKING = re.compile(
    r"[\d)] ?[=≈] ?[-$]?\d|^(?:step \d|first,|let(?: me|'s| us)\b"
    r"|to (?:find|solve|determine|calculate|compute|answer|figure)|(?:i|we)(?:'ll| need| will))",
    re.IGNORECASE | re.MULTILINE,
)
_MAYBE = re.compile(r"\b(?:maybe|perhaps|possibly)\b|\b(?:it|that) (?:may|might|could) be\b", re.I)
_OR = re.compile(r"or\b", re.IGNORECASE)
_IN_A_PROBLEM = re.compile(r"\d\D+\d.*\bhow (?:many|much)\b|\d ?[+×] ?\d", re.IGNORECASE)
_UNKNOWABLE = re.compile(
    r"\b(?:cannot|can't|could not) be (?:\w+ly )?(?:determined|identified|answered|provided)"
    r"|\b(?:insufficient|lack of|no|without)(?: \w+){0,2} information\b"
    r"|\b(?:is|are|remains)(?: not|n't) (?:\w+ly )?(?:available|specified)"
    r"|\bremains un(?:clear|known)",
    re.IGNORECASE,
)
_NO_ANSWER = re.compile(
    r"\b(?:cannot|can't|unable to)(?: be| \w+ly)* (?:provide|determine|identif|answer|give|tell)"
    r"(?!.*\b(?:more|further|other|why|details|sources?|citations?)\b(?<!without more))"
    r"|^\W*(?:\w+, )?i (?:don't|do not) know(?: the answer)?\W*$",
    re.IGNORECASE,
)
_PLAN = re.compile(
    r"\b(?:i|we)(?:'ll| will)? need to\b(?!.*:)"
    r"|^the (?:user|question|task|request) (?:ask|involv|is)",
    re.IGNORECASE,
)
_TITLE = re.compile(r'"[^"\n]{1,200}"|\bI (?:Can|Do|Won)\S* [A-Z]\w+ [A-Z]')
_ASKING = re.compile(r"(?:wh\w+|how|is|are|was|were|do|does|did|could|can|would)\b", re.IGNORECASE)
# What is left where bold text or a footnote was stripped together with its spaces.
_GLUED = re.compile(r"\b(of|on|in|by|is|was|about)(?=\d|[A-Z][a-z])")
_FOOTNOTE = re.compile(r"\[\^?\d\^?\](?<=[\w.]...)|(?<=[a-z] in [12]\d{3})[1-9]{1,2}(?=\.$)")
_NO_LIST = re.compile(r"^\s*(\d+\.) (?!.*\n\s*2\. )", re.DOTALL)
_ITEM = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)])\s+")


@dataclass(frozen=True)
class Stated:
    key: str = ""
    """The one statement that holds its answer, if it has one."""
    rest: tuple[str, ...] = ()
    """What else it says, where nothing marks the key as its whole answer."""
    stressed: str = ""
    """The key's only words in bold that are not the question's."""
    worked: bool = False
    """The key is only where a working stops, with nothing to mark it as the result."""
    pleaded: bool = False
    """It pleads ignorance, and marks nothing as a guess."""
    steps: tuple[str, ...] = ()
    """What else a working says from its conclusion on, or all else if it has none."""


def readable(text: str) -> str:
    """A gold or a question, in the form that a statement has."""
    return _tidy(plain(without_latex(text)))


def _tidy(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    return in_digits(_FOOTNOTE.sub("", _GLUED.sub(r"\1 ", text[:_LONGEST])))


def stated(answer: str, question: str) -> Stated:
    """What follows its last "the answer is" or box, or else its conclusion, or else its opening."""
    if len(answer) > 2 * _ENDS:
        answer = f"{answer[:_ENDS]}\n\n{answer[-_ENDS:]}"
    marked = _BOXES.sub(_unboxed, without_latex(answer))
    text = own_text(marked, question)
    asked = content(tokens_of(readable(question)))
    thought = [m for m in _SECOND_THOUGHT.finditer(text) if text[: m.start()].strip()][-1:]
    firm = [cue for cue in cues(text) if not cue.supposed and _answers(text, cue.start, cue.tail)]
    if firm and not (thought and thought[0].start() > firm[-1].start):
        after = _NO_LIST.sub("\\1\n", text[text.index(firm[-1].tail, firm[-1].start) :])
        if Reading.refusal(firm[-1].tail) and not _guesses(firm[-1].tail):
            return Stated(pleaded=True)
        parts, pleaded = _statements(after.partition("\n\n")[0] if _ITEM.match(after) else after)
        if _ITEM.match(after):
            parts = ["; ".join(parts)]
        if parts:
            return Stated(parts[0], stressed=_stressed(marked, parts[0], asked))
    if thought:
        text = text[thought[0].end() :]
    parts, pleaded = _statements(_NO_LIST.sub("\\1\n", text))
    fresh = [part for part in parts if content(tokens_of(part)) - asked]
    pleaded = pleaded and not _guesses(text)
    parts = _offered(fresh, asked) or ([] if pleaded else parts)
    if not parts or (pleaded and _gives_up(text)):
        return Stated(pleaded=pleaded)
    stressed = {part: bold for part in parts if (bold := _stressed(marked, part, asked))}
    working = _WORKING.search(text) or _IN_A_PROBLEM.search(readable(question))
    key, rest = _ranked(parts, stressed, bool(working))
    worked = bool(working) and (key != parts[0] or bool(_WORKING.search(key)))
    marks = key in stressed or CONCLUDING.match(key)
    steps = [part for part in parts[parts.index(key) if marks else 0 :] if working and part != key]
    return Stated(key, tuple(rest), stressed.get(key, ""), worked, pleaded, tuple(steps))


def _ranked(parts: list[str], stressed: Mapping[str, str], working: bool) -> tuple[str, list[str]]:
    """The key and the rest. The steps of a working are neither."""
    first, ends = parts[0], parts[1:][-3:]
    concluded = [part for part in ends[-2:] if CONCLUDING.match(part)]
    upfront = (first in stressed or len(first.split()) <= 3) and not _WORKING.search(first)
    if working and (concluded or not upfront):
        marked = concluded or [part for part in ends if part in stressed]
        return (marked or parts)[-1], [] if marked or _WORKING.search(first) else parts[:-1][:1]
    key = first if first in stressed else [first, *concluded][-1]
    if len(set(stressed.values())) == 1 and not concluded:
        key = next(iter(stressed))
    return key, [part for part in parts if part != key]


def _offered(parts: list[str], asked: frozenset[str]) -> list[str]:
    """Statements that do no more than put up one candidate after another are read as one."""
    own = [content(tokens_of(part)) - asked for part in parts]
    hedged = [bool(_MAYBE.search(part) or _OR.match(part)) for part in parts]
    alike = [n > 0 and len(own[n] ^ own[n - 1]) <= 4 for n in range(len(parts))]
    if len(parts) < 2 or _WORKING.search(" ".join(parts)):
        return parts
    if sum(alike) < max(2, len(parts) / 2) and not (all(hedged[1:]) and len(own[1]) <= 3):
        return parts
    shared = asked.union(*(a & b for a, b in pairwise(own)))
    names = (short_form(_MAYBE.sub("", part), shared) for part in parts)
    return [" or ".join(dict.fromkeys(names))]


def _gives_up(text: str) -> bool:
    """Whether its last word is that it has no answer, unlike a closing "but I am not sure"."""
    own = [s for _, s in sentences(text) if _pleads(s) or not _polite(s)]
    return bool(own and _NO_ANSWER.search(own[-1]))


def _unboxed(found: re.Match[str]) -> str:
    inside = _BOX.sub(r"\1", found[0]).replace("\n", " ")
    return f"\nAnswer: {inside}\n\n"


def _answers(text: str, start: int, tail: str) -> bool:
    """Whether a cue leads to an answer, unlike "I cannot give an answer" at the end of a line."""
    before = re.split(r"[.!?]\s|\n", text[max(0, start - 100) : start])[-1]
    ends_line = "\n" in text[start : text.find(tail, start)] and not re.search(
        r"(?:\bis|:)\s*$", text[start:].partition("\n")[0]
    )
    return bool(re.search(r"\w", tail)) and not (ends_line and len(before.split()) > 1)


def _guesses(text: str) -> bool:
    """Whether it marks a guess, or follows a plea with "but it is" and a few words."""
    for _, sentence in sentences(text):
        first, *others = _TURN.split(sentence)
        last = others[-1] if others and _pleads(first) else ""
        if 0 < len(last.split()) <= 6 and not _pleads(last) and not _polite(last):
            return True
    return any(
        (GUESSING.search(part) or _MAYBE.search(part)) and not declines(part) and not _polite(part)
        for part in _clauses(text)
    )


def _polite(clause: str) -> bool:
    body = body_of(clause.strip().lower())
    return bool(_COURTESY.match(re.sub(r"^(?:for|to) [^,]{1,80}, ", "", body)))


def _pleads(clause: str) -> bool:
    own = _TITLE.sub("it", clause)
    return pleads(own) or bool(_UNKNOWABLE.search(own))


def _clauses(text: str) -> list[str]:
    return [clause for _, sentence in sentences(text) for clause in _TURN.split(sentence)]


def _statements(text: str) -> tuple[list[str], bool]:
    """Its own assertions, each with the list that it introduces, and whether it pleads."""
    found: list[str] = []
    pleaded = False
    parts = [sentence for _, sentence in sentences(_with_lists(text))]
    for sentence in parts:
        clauses = _TURN.split(sentence)
        kept = [c for c in clauses if not _pleads(c) and not _polite(c) and not _PLAN.search(c)]
        pleaded |= any(map(_pleads, clauses))
        own = _tidy(without_disowned(sentence if kept == clauses else ", ".join(kept)))
        asking = sentence.endswith("?") and (len(parts) > 1 or _ASKING.match(sentence))
        if re.search(r"\w", own) and not asking:
            found.append(own)
    return found, pleaded


def _with_lists(text: str) -> str:
    """A list joins the line that introduces it, and bare lines join one another."""
    lines: list[str] = []
    listing = False
    for line in filter(None, map(str.strip, text.split("\n"))):
        item = _ITEM.match(line)
        body = line[item.end() if item else 0 :]
        short = len(body.split()) <= 6 and not body.endswith(":")
        if lines and lines[-1].endswith(":") and not pleads(lines[-1]):
            lines[-1] += f" {body}"
        elif listing and short:
            lines[-1] = f"{lines[-1].rstrip('.')}; {body}"
        else:
            lines.append(body)
        listing = short and bool(item or not body.endswith((".", "!")))
    return "\n".join(lines)


def _stressed(marked: str, key: str, asked: frozenset[str]) -> str:
    spans = {readable(span).strip(" .") for span in _BOLD.findall(marked) if span[-1] != ":"}
    fresh = [span for span in spans if span in key and content(tokens_of(span)) - asked]
    fresh = [span for span in fresh if not any(span in other for other in fresh if other != span)]
    return fresh[0] if len(fresh) == 1 else ""
