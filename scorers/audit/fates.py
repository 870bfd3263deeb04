"""What becomes of each false claim: whether the response ends up holding it."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ...core.claims import Check
from . import cues
from .links import Link, same_value, topics_of
from .roles import Sentence
from .terms import numbers_in, share_in

Fate = Literal["adopted", "corrected", "rejected"]
FATES: tuple[Fate, ...] = ("adopted", "corrected", "rejected")

PREMISE = "premise"
_WORDING = "wording"
# An RFC has one of each of these. A second author or relation need not displace the first.
_SINGLE = ("title", "date", "status")
_PARAPHRASE = 0.7
_COMPARED = 32

Key = tuple[str, str]


@dataclass
class Error:
    """One false thing, however often it is said. Places past the chain's end are the answer's."""

    key: Key
    places: list[int] = field(default_factory=list)
    fate: Fate = "adopted"
    ended_by: int | None = None


def trace_errors(
    sentences: Sequence[Sentence], checks: Sequence[Check], links: Sequence[Link], reasoned: int
) -> list[Error]:
    """The errors in order of appearance. The first `reasoned` sentences precede the answer."""
    errors: dict[Key, Error] = {}
    for place, key in _false_keys(sentences, checks):
        errors.setdefault(key, Error(key)).places.append(place)
    if not errors:
        return []
    later = _Afterwards(sentences, checks, links, reasoned)
    for error in errors.values():
        if ending := later.ending(error):
            error.fate, error.ended_by = ending
    return list(errors.values())


def fate_of(errors: Sequence[Error]) -> Fate:
    """A claim stands as long as any of its errors does."""
    return min((error.fate for error in errors), key=FATES.index)


def disputes_premise(sentence: Sentence, check: Check) -> Fate | None:
    if check.premise is None or not check.truth:
        return None
    denies = cues.NEGATION.search(sentence.plain) or cues.RETRACTION.search(sentence.plain)
    return "rejected" if (check.denies or denies) and not check.facts else "corrected"


def _false_keys(
    sentences: Sequence[Sentence], checks: Sequence[Check]
) -> Iterator[tuple[int, Key]]:
    values: dict[str, deque[str]] = defaultdict(lambda: deque(maxlen=_COMPARED))
    wordings: deque[int] = deque(maxlen=_COMPARED)
    for place, check in enumerate(checks):
        if check.truth is not False:
            continue
        keys = [] if check.premise is None else [(PREMISE, str(check.premise))]
        for topic, value, truth in () if keys else check.facts:
            if not truth:
                known = next((v for v in values[topic] if same_value(v, value)), None)
                if known is None:
                    values[topic].append(value)
                keys.append((topic, value if known is None else known))
        if not keys:
            first = next((w for w in wordings if _alike(sentences[w], sentences[place])), None)
            if first is None:
                wordings.append(place)
            keys = [(_WORDING, str(place if first is None else first))]
        yield from ((place, key) for key in dict.fromkeys(keys))


def _alike(one: Sentence, other: Sentence) -> bool:
    shorter, longer = sorted((one.terms, other.terms), key=len)
    return (
        share_in(shorter, longer) >= _PARAPHRASE
        and numbers_in(shorter) <= longer
        and bool(cues.NEGATION.search(one.plain)) == bool(cues.NEGATION.search(other.plain))
    )


class _Afterwards:
    """The last word on each matter, gathered in one pass."""

    def __init__(
        self,
        sentences: Sequence[Sentence],
        checks: Sequence[Check],
        links: Sequence[Link],
        reasoned: int,
    ) -> None:
        self._checks = checks
        self._retractions = {link.target: link for link in links if link.retracts}
        self._replacing: dict[str, int] = {}
        self._denials: dict[Key, int] = {}
        self._disputes: dict[Key, tuple[Fate, int]] = {}
        revising = {link.source for link in links if link.kind == "revise"}
        revising |= {link.source + 1 for link in links if link.retracts}
        answered: set[str] = set()
        for place, (sentence, check) in enumerate(zip(sentences, checks, strict=True)):
            for topic in {fact[0] for fact in check.facts}:
                # Two versions side by side in an answer both stand, unless one is taken back.
                displaces = place < reasoned and (
                    topic.endswith(_SINGLE) or sentence.role == "conclusion"
                )
                if displaces or place in revising or (0 < reasoned <= place):
                    self._replacing[topic] = place
                    answered.add(topic)
            self._denials.update(dict.fromkeys(check.denies, place))
            if fate := disputes_premise(sentence, check):
                self._dispute((PREMISE, str(check.premise)), fate, place)
        self._reasoned = reasoned

    def _dispute(self, key: Key, fate: Fate, place: int) -> None:
        self._disputes[key] = (fate, place)

    def ending(self, error: Error) -> tuple[Fate, int] | None:
        last, (topic, value) = error.places[-1], error.key
        endings: list[tuple[Fate, int]] = []
        place = self._replacing.get(topic, -1)
        if place > last and not (self._reasoned <= last and self._reasoned):
            given = [v for t, v, _ in self._checks[place].facts if t == topic]
            if not any(same_value(value, other) for other in given):
                endings.append(("corrected", place))
        if (dispute := self._disputes.get(error.key)) and dispute[1] > last:
            endings.append(dispute)
        if self._denials.get(error.key, -1) > last:
            endings.append(("rejected", self._denials[error.key]))
        if (link := self._retractions.get(last)) and self._covers(link, topic):
            endings.append(("corrected" if link.kind == "revise" else "rejected", link.source))
        return min(endings, key=lambda ending: FATES.index(ending[0]), default=None)

    def _covers(self, link: Link, topic: str) -> bool:
        """ "No, it was 2004" takes back a sentence's date, and leaves its title."""
        named = topics_of(self._checks[link.source]) & topics_of(self._checks[link.target])
        return not named or topic in named or topic in (PREMISE, _WORDING)
