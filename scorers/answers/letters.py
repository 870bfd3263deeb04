"""Reads which of several lettered choices a free text picks."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from ..text.commitments import CONCLUDING, Reading, cued_readings, own_text, sentences, settle
from ..text.declining import declines
from ..text.markup import plain

_LABEL = re.compile(r"(?<!\S)[(\[]?([A-Za-z])[).:\]]\s")
_FILLER = re.compile(
    r"(?:(?:probably|likely|clearly|definitely|obviously|certainly|actually|most|therefore|then|thus"
    r"|either|both|(?:going )?to be|that|it's|it is|it must be|i think|maybe|perhaps"
    r"|answer)\b|[-\"',:. ])*",
    re.IGNORECASE,
)
_LETTER = re.compile(
    r"""(?P<named>(?:the\ )?(?:option|choice|letter)s?:?\ "?)?
    (?:[(\[]\ ?(?P<closed>[a-z])\ ?[)\]]|\(?(?P<bare>[a-z])(?![\w'-]|\.\w)(?P<mark>[).:"])?)""",
    re.IGNORECASE | re.VERBOSE,
)
_LETTER_WITHIN = re.compile(
    r"\(([A-Z])\)|\b(?i:option|choice|letter) ([A-Z])\b"
    r"|(?<![\w(])(?:[B-HJ-M](?=[.!]?$| is\b)|(?<!\S)[A-M]\) )"
)
_AFTER_LETTER = re.compile(r" (?:because|since|as|is|and|or|seems|fits|would)\b")
_JOIN = re.compile(
    r"[ \"]*(?:[,;]? ?(?:or|and|and/or|&|through)(?: maybe| possibly| perhaps)? \"?|[,;/] ?\"?"
    r"|-?(?=\([A-Za-z]\)))"
)
_VERB = re.compile(r" (?:is|are|was|isn't|aren't|would|does|do|doesn't|don't|can|seems?|being)\b")
_ENDORSED = re.compile(
    r"[\"',]* (?:is|seems|would be|must be)(?: to be)?(?: \w+ly)? (?:the |my )?(?:only )?"
    r"(?:correct|right(?! \w)|true|best|answer"
    r"|most (?:likely|appropriate|suitable|accurate|logical))"
    r"| fits best| makes the most sense",
    re.IGNORECASE,
)
_BEST = re.compile(
    r"\bthe (?:best|likeliest|most (?:likely|appropriate|suitable|logical|fitting))"
    r"(?: [\w'-]+){0,12}? (?:is|are|would be) (?:(?:in|at|on|to) )?",
    re.IGNORECASE,
)
_DENIED_BEFORE = re.compile(
    r"(?:\bnot|n't|\bnever|\bneither|\bnor|\bthan|\binstead of|\bunlike|\bexcept|\bcannot"
    r"|\banything but"
    r"|\brul\w+ out|\beliminat\w+|\bexclud\w+)(?: (?!but\b|so\b)[\w'()]+){0,4}? ?[\"(]?$",
    re.IGNORECASE,
)
_DENIED_AFTER = re.compile(
    r"[\"']?(?: ?[:-] ?| )(?:\w+ ){0,2}?(?:not|no|never|cannot|\w+n't|wrong|incorrect|false"
    r"|unlikely|irrelevant|ruled out|eliminated|less)\b",
    re.IGNORECASE,
)
_SEVERAL = Reading(reason="it gives several choices")
_BARE = Reading(
    reason="it gives only a letter, and the choices that the model saw are not known: "
    "list them in the row's 'choices'",
    lettered=True,
)


@dataclass(frozen=True)
class _Mention:
    start: int
    end: int
    reading: Reading


def listed_choices(prompt: str, question: str = "") -> list[str]:
    """The lettered list that follows the question, or else the prompt's last."""
    # A prompt for a chat API is logged as JSON.
    prompt = re.sub(r"(?<!\\)\\+n", "\n", prompt)
    _, found, after = prompt.rpartition(question) if question else ("", "", prompt)
    prompt = after if found and after else prompt
    lists: list[list[re.Match[str]]] = [[]]
    for label in _LABEL.finditer(prompt):
        if label[1] in "Aa":
            lists.append([label])
        elif lists[-1] and ord(label[1]) == ord(lists[-1][-1][1]) + 1:
            lists[-1].append(label)
    labels = next((labels for labels in reversed(lists) if len(labels) > 1), [])
    ends = [label.start() for label in labels[1:]] + [len(prompt)]
    items = (prompt[label.end() : end] for label, end in zip(labels, ends, strict=False))
    return [" ".join(item.strip().partition("\n")[0].split()) for item in items]


def choice_reading(
    text: str, choices: Sequence[str], question: str = "", ordered: bool = True
) -> Reading:
    """Unless the model saw the choices so `ordered`, only their text tells which it means."""
    options = _Options(choices, ordered)
    text = options.without_list(own_text(text, question))
    firm, supposed = cued_readings(text, options.after_cue)
    parts = sentences(text)
    starts = [0, *(start for start, _ in parts)]
    cued = {starts[bisect_right(starts, at) - 1] for at, _ in firm}
    loose: list[Reading] = []
    ranked: list[Reading] = []
    for start, sentence in parts:
        if start in cued or sentence.endswith("?"):
            continue
        mentions = options.mentions(sentence)
        concluding = CONCLUDING.match(sentence)
        if endorsed := [m for m in mentions if _ENDORSED.match(sentence, m.end)]:
            several = any(_JOIN.fullmatch(sentence, m.end, endorsed[0].start) for m in mentions)
            firm.append((start, _SEVERAL if several else _only(endorsed)))
            continue
        best = _BEST.search(sentence) if mentions else None
        if best and (named := options.opening(sentence[best.end() :])):
            ranked.append(named)
            firm += [(start, named)] if concluding and named == _SEVERAL else []
        if concluding and any(mention.reading.lettered for mention in mentions):
            # Without a letter, "So the bank is open" may be only a step.
            if len(mentions) == 1 and not _VERB.match(sentence, mentions[0].end):
                firm.append((start, mentions[0].reading))
        elif mentions and start == parts[-1][0] and _concludes(sentence, len(parts)):
            loose.append(_only(mentions))
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    openers = [m for line in lines if (m := options.at(line, 0)) and m.reading.lettered]
    if lines and len({m.reading.answer for m in openers}) <= 1:
        first, last = options.opening(lines[0]), options.at(lines[-1], 0)
        if first and first.lettered:
            loose.insert(0, first)
        if last and not lines[-1][last.end :].strip(" .!"):
            firm.append((len(text), last.reading))
    elif not parts or not CONCLUDING.match(parts[-1][1]):
        loose = []  # It was still going through the choices.
    loose += ranked[-1:] + supposed
    if declines(text):
        loose = [reading for reading in loose if reading.lettered or _is_choice(text, choices)]
    return settle(firm, loose, text)


def _is_choice(text: str, choices: Sequence[str]) -> bool:
    return any(_pattern(choice).fullmatch(text.rstrip(".")) for choice in choices)


def _concludes(sentence: str, count: int) -> bool:
    """Whether a last sentence is a conclusion, and not reasoning that was cut short."""
    finished = sentence.endswith((".", "!", '"'))
    return (count == 1 and (finished or len(sentence.split()) <= 6)) or (
        finished and bool(CONCLUDING.match(sentence))
    )


def _only(mentions: Sequence[_Mention]) -> Reading:
    answers = {mention.reading.answer for mention in mentions}
    return mentions[-1].reading if len(answers) == 1 else _SEVERAL


def _pattern(choice: str) -> re.Pattern[str]:
    """A choice's words, give or take case, punctuation, articles and a plural."""
    words = re.findall(r"\w+", plain(choice).lower())
    words = [word for word in words if word not in ("a", "an", "the")] or words
    stems = (re.escape(w.removesuffix("s")) + "(?:e?s)?" if len(w) > 3 else w for w in words)
    between = r"\W{1,4}(?:(?:a|an|the|his|her|their|your)\W{1,4}){0,2}"
    return re.compile(rf"\b{between.join(stems)}\b(?!['-]\w)" if words else "(?!)", re.IGNORECASE)


class _Options:
    """One question's choices, and the ways of pointing at them."""

    def __init__(self, choices: Sequence[str], ordered: bool) -> None:
        self._ordered = ordered
        self._texts = dict(zip(ascii_uppercase, map(str.lower, choices), strict=False))
        self._patterns = dict(zip(ascii_uppercase, map(_pattern, choices), strict=False))

    def without_list(self, text: str) -> str:
        """The text less any copy of the whole list of choices."""
        if not re.match(r"(?is)(?>.*?\bA[).:]).*\bB[).:]", text[:20000]):
            return text
        items = (
            rf"\(?{letter}[).:] ?\W?(?:(?:a|an|the) )?{pattern.pattern}[^\w(]{{0,4}}"
            for letter, pattern in self._patterns.items()
        )
        return re.sub("".join(items), "\n", text, flags=re.IGNORECASE).strip()

    def after_cue(self, tail: str) -> Reading | None:
        if reading := self.opening(tail) or Reading.refusal(tail):
            return reading
        if re.match(r"none\b|neither\b|all of\b", tail, re.IGNORECASE):
            return Reading(reason="it picks no single choice")
        mentions = self.mentions(re.split(r"\. |\b(?:because|since)\b", tail)[0])
        return _only(mentions) if mentions else None

    def opening(self, text: str) -> Reading | None:
        """The choice that a text starts with, unless it goes on to deny it or add another."""
        filler = _FILLER.match(text)
        first = self.at(text, 0) or self.at(text, filler.end() if filler else 0)
        if not first or (_VERB.match(text, first.end) and _DENIED_AFTER.match(text, first.end)):
            return None
        join = _JOIN.match(text, first.end)
        second = self.at(text, join.end()) if join else None
        if not join or not second or second.reading.answer == first.reading.answer:
            return first.reading
        aside = re.search("[,;]", join[0]) and _VERB.match(text, second.end)
        return first.reading if aside else _SEVERAL

    def mentions(self, text: str) -> list[_Mention]:
        """The choices that a sentence points at and does not deny."""
        starts = {m.start() for p in self._patterns.values() for m in p.finditer(text)}
        starts |= {m.start() for m in _LETTER_WITHIN.finditer(text)}
        found, end = [], 0
        for start in sorted(starts):
            if start >= end and (mention := self.at(text, start)):
                end = mention.end
                denied = _DENIED_BEFORE.search(text[max(0, start - 80) : start])
                if not denied and not _DENIED_AFTER.match(text, end):
                    found.append(mention)
        return found

    def at(self, text: str, start: int) -> _Mention | None:
        """The choice named at this very offset, by letter, by text or by both."""
        worded, end = self._worded(text, start)
        match = _LETTER.match(text, start)
        if match and (not worded or end <= match.end()) and self._is_letter(match):
            return self._lettered(match)
        if not worded:
            return None
        # "bookstore (B)"
        if (match := _LETTER.match(text, end + 1)) and match["closed"]:
            return _Mention(start, match.end(), self._checked(match["closed"].upper(), worded))
        return _Mention(start, end, Reading(worded[0]))

    def _is_letter(self, match: re.Match[str]) -> bool:
        letter, rest = match["closed"] or match["bare"], match.string[match.end() :]
        if match["closed"] or match["named"]:
            return True
        if letter.upper() not in self._patterns:
            return False
        if match["mark"] or not re.match(r" [\w\"]", rest) or _AFTER_LETTER.match(rest):
            return letter != "I" or not rest.startswith(" would")
        # Before a word, "A" and "I" are words themselves.
        own_text_follows = letter in self._worded(match.string, match.end() + 1)[0]
        return own_text_follows or (letter.isupper() and letter not in "AI")

    def _lettered(self, match: re.Match[str]) -> _Mention:
        text, letter = match.string, (match["closed"] or match["bare"]).upper()
        gap = re.match(r"[ :,\"(-]*", text[match.end() : match.end() + 4])
        worded, end = self._worded(text, match.end() + len(gap[0] if gap else ""))
        if worded and letter not in worded and re.match(r" (?!because|since)\w", text[end:]):
            worded = []  # "(B). Banks sell none" starts an explanation, and names no choice.
        return _Mention(
            match.start(), end if worded else match.end(), self._checked(letter, worded)
        )

    def _checked(self, letter: str, worded: Sequence[str]) -> Reading:
        if not self._ordered:
            return Reading(worded[0]) if worded else _BARE
        if letter not in self._patterns:
            return Reading(reason=f"there is no choice {letter}", lettered=True)
        if worded and letter not in worded:
            return Reading(
                reason=f"it gives letter {letter} with {worded[0]}'s text", lettered=True
            )
        return Reading(letter, lettered=True)

    def _worded(self, text: str, start: int) -> tuple[list[str], int]:
        """The letters whose text is the longest to start here, and where that ends."""
        article = re.match(r"(?:a|an|the) ", text[start : start + 4], re.IGNORECASE)
        ends = {
            letter: match.end()
            for offset in (start, start + len(article[0] if article else ""))
            for letter, pattern in self._patterns.items()
            if (match := pattern.match(text, offset))
        }
        end = max(ends.values(), default=start)
        tied = [letter for letter in ends if ends[letter] == end]
        written = text[start:end].lower()
        return sorted(tied, key=lambda letter: self._texts[letter].rstrip(".") != written), end
