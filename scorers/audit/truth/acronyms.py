"""Checks what an acronym is said to stand for against the RFC titles that spell it out."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from ...rfc.library import Library
from ...text.keywords import keywords
from .verifying import Finding

_SHORT = r"\b(?=\w*[A-Z]\w*[A-Z])[A-Z0-9]\w{2,7}"
_LONG = r"[A-Z][a-z][\w-]*(?: (?:(?:of|over|for|and) )?[A-Z][\w-]+){1,7}"
_SPELLED = re.compile(
    rf"(?P<short>{_SHORT})(?: \(|,? (?:which )?stands for (?:the )?)(?P<long>{_LONG})(?=[),.])"
    rf"|(?P<before>{_LONG}) \((?P<after>{_SHORT})\)"
)
_LONGEST = 1000


class Acronyms:
    def __init__(self, library: Library) -> None:
        self._library = library

    def misspelled(self, text: str, topic: str, asserted: bool) -> Iterator[Finding]:
        """Only one that `topic` uses is weighed, since elsewhere it may mean something else."""
        for match in _SPELLED.finditer(text[:_LONGEST].replace("*", "")):
            short = match["short"] or match["after"]
            if not re.search(rf"\b{short}\b", topic) or not (asserted or "(" in match[0]):
                continue
            said = _spelling(short, match["long"] or match["before"])
            words, titles = _stems(said), self._spellings.get(short, ())
            known = [_stems(long) for _, long in titles]
            # It may leave words out or add some, but not put one in another's place.
            if known and not any(words <= true or true <= words for true in known):
                number, long = titles[0]
                yield Finding(False, number, short, said, True, f"{short} stands for {long}.")

    @cached_property
    def _spellings(self) -> Mapping[str, Sequence[tuple[int, str]]]:
        """The RFCs whose titles give each acronym in brackets, and what comes before it."""
        found = defaultdict(list)
        for number, rfc in self._library.rfcs.items():
            for match in re.finditer(rf"\(({_SHORT})\)", rfc.title):
                if long := _spelling(match[1], rfc.title[: match.start()]):
                    found[match[1]].append((number, long))
        return found


def _stems(text: str) -> set[str]:
    return {stem[:5] for stem in keywords(text) if len(stem) > 2} - {"proto"}


def _spelling(short: str, text: str) -> str:
    """The end of the text whose initials are most like the acronym's capitals, if any is like."""
    words, letters = text.split(), [letter for letter in short if letter.isupper()]

    def misfit(start: int) -> int:
        initials = re.findall(r"\b[A-Z]", " ".join(words[start:]))
        return len(set(letters) ^ set(initials)) + abs(len(letters) - len(initials))

    starts = [at for at, word in enumerate(words[:-1]) if word[0] == letters[0]]
    best = min(starts, key=misfit, default=None)
    return "" if best is None or misfit(best) > len(letters) else " ".join(words[best:])
