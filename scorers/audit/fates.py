"""What becomes of each false claim: whether the response ends up holding it."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...core.claims import Check
from ...core.records.audit import Fate
from ..text import cues
from ..text.terms import numbers_in, share_in, terms_of
from .links import ANY, Link, same_value
from .memory import SINGLE, topics_of
from .roles import Sentence

FATES: tuple[Fate, ...] = ("adopted", "corrected", "rejected")

PREMISE = "premise"
_WORDING = "wording"
_PARAPHRASE = 0.7
_COMPARED = 32

Ending = tuple[Fate, int]


@dataclass(frozen=True)
class Key:
    topic: str
    value: str
    positive: bool = True
    """False where the error is to deny the fact."""


@dataclass(frozen=True)
class Error:
    """One false thing, however often it is said."""

    key: Key
    places: Sequence[int]
    fate: Fate = "adopted"
    ended_by: int | None = None


@dataclass(frozen=True)
class Response:
    """The chain's sentences, and then the final answer's if that stands apart from it."""

    sentences: Sequence[Sentence]
    checks: Sequence[Check]
    reasoned: int
    """How many of them are reasoning: 0 where the chain is the answer."""
    premises: Sequence[Mapping[str, str]] = ()
    """The true and the false version of each false fact in the question."""
    graded: Sequence[Fate] = ()
    """What a grader found that the answer does with each of those."""


def trace_errors(response: Response, links: Sequence[Link]) -> list[Error]:
    """The errors, in order of appearance."""
    places: dict[Key, list[int]] = defaultdict(list)
    for place, key in _false_keys(response):
        places[key].append(place)
    if not places:
        return []
    later = _LastWords(response, links)
    return [Error(key, said, *(later.ending(key, said[-1]) or ())) for key, said in places.items()]


def fate_of(errors: Sequence[Error]) -> Fate:
    """A claim stands as long as any of its errors does."""
    return min((error.fate for error in errors), key=FATES.index)


def premise_fates(response: Response, errors: Sequence[Error]) -> list[Fate | None]:
    """The fate of each false fact in the question. None where nothing shows it."""
    found = {key: fate for key, (fate, _) in _disputes(response).items()}
    found |= {error.key: error.fate for error in errors}
    fates = [found.get(Key(PREMISE, str(index))) for index in range(len(response.premises))]
    if len(response.graded) != len(fates):
        return fates
    # An answer that is silent on a fact does not undo the reasoning's dispute of it.
    return [
        fate if fate and graded == "adopted" and response.reasoned else graded
        for fate, graded in zip(fates, response.graded, strict=True)
    ]


def _false_keys(response: Response) -> Iterator[tuple[int, Key]]:
    sentences = response.sentences
    known: dict[tuple[str, bool], deque[str]] = defaultdict(lambda: deque(maxlen=_COMPARED))
    wordings: deque[int] = deque(maxlen=_COMPARED)
    for place, check in enumerate(response.checks):
        if check.truth is not False:
            continue
        keys = [] if check.premise is None else [Key(PREMISE, str(check.premise))]
        wrong = [(topic, value, True) for topic, value, truth in check.facts if not truth]
        for topic, value, positive in () if keys else wrong or [(*d, False) for d in check.denies]:
            seen = known[topic, positive]
            same = next((v for v in seen if ANY not in (v, value) and same_value(v, value)), value)
            if same not in seen:
                seen.append(same)
            keys.append(Key(topic, same, positive))
        if not keys:
            first = next((w for w in wordings if _alike(sentences[w], sentences[place])), place)
            if first == place:
                wordings.append(place)
            keys = [Key(_WORDING, str(first))]
        yield from ((place, key) for key in dict.fromkeys(keys))


def _alike(one: Sentence, other: Sentence) -> bool:
    shorter, longer = sorted((one.terms, other.terms), key=len)
    return one.plain == other.plain or (
        share_in(shorter, longer) >= _PARAPHRASE
        and numbers_in(shorter) <= longer
        and bool(cues.NEGATION.search(one.plain)) == bool(cues.NEGATION.search(other.plain))
    )


def _disputes(response: Response) -> dict[Key, Ending]:
    """The last true claim against each false premise. It corrects it if any gave the truth."""
    found: dict[Key, Ending] = {}
    for place, (sentence, check) in enumerate(
        zip(response.sentences, response.checks, strict=True)
    ):
        if check.premise is None or not check.truth:
            continue
        key, telling = Key(PREMISE, str(check.premise)), frozenset[str]()
        if check.premise < len(response.premises):
            true, false = (response.premises[check.premise][side] for side in ("true", "false"))
            telling = terms_of(cues.plain(true)) - terms_of(cues.plain(false))
        corrects = telling & sentence.terms or not cues.NEGATION.search(sentence.plain)
        earlier = found.get(key, ("rejected", 0))[0]
        found[key] = ("corrected" if corrects else earlier, place)
    return found


class _LastWords:
    """The last word on each matter, gathered in one pass."""

    def __init__(self, response: Response, links: Sequence[Link]) -> None:
        self._response = response
        self._disputes = _disputes(response)
        self._retractions = {link.target: link for link in links if link.retracts}
        self._replacing: dict[str, int] = {}
        self._said: dict[str, deque[tuple[Key, int]]] = defaultdict(lambda: deque(maxlen=_COMPARED))
        revising = {link.source for link in links if link.kind == "revise"}
        revising |= {link.source + 1 for link in links if link.retracts}
        for place, check in enumerate(response.checks):
            final = response.sentences[place].role == "conclusion" or 0 < response.reasoned <= place
            for topic, value, _ in check.facts:
                # Two versions side by side in an answer both stand, unless one is taken back.
                if final or place in revising or (response.reasoned and topic.endswith(SINGLE)):
                    self._replacing[topic] = place
                self._said[topic].append((Key(topic, value), place))
            for topic, value in check.denies:
                self._said[topic].append((Key(topic, value, False), place))

    def ending(self, key: Key, last: int) -> Ending | None:
        """What undoes an error after the last place where it is said, if anything does."""
        found = (
            self._replaced(key, last),
            self._contradicted(key, last),
            self._disputes.get(key),
            self._retracted(key, last),
            self._graded(key),
        )
        endings = [ending for ending in found if ending and ending[1] > last]
        if not endings:
            return None
        fates, places = zip(*endings, strict=True)
        return min(fates, key=FATES.index), min(places)

    def _replaced(self, key: Key, last: int) -> Ending | None:
        place = self._replacing.get(key.topic)
        if place is None or not key.positive or 0 < self._response.reasoned <= last:
            return None
        given = [fact for fact in self._response.checks[place].facts if fact[0] == key.topic]
        if any(same_value(key.value, value) for _, value, _ in given):
            return None
        return "corrected" if any(truth for *_, truth in given) else "rejected", place

    def _contradicted(self, key: Key, last: int) -> Ending | None:
        for other, place in reversed(self._said.get(key.topic, ())):
            # "It does not obsolete RFC 5" leaves open whether it obsoletes any.
            narrower = key.positive and key.value == ANY != other.value
            narrower |= other.positive and other.value == ANY != key.value
            if other.positive == key.positive or narrower or place <= last:
                continue
            if same_value(key.value, other.value):
                check = self._response.checks[place]
                # "It is by Postel, not Cerf" both denies and replaces.
                given = any(topic == key.topic for topic, _, _ in check.facts)
                whole = given or other.positive or other.value == ANY
                return "corrected" if whole and check.truth else "rejected", place
        return None

    def _retracted(self, key: Key, last: int) -> Ending | None:
        link, checks = self._retractions.get(last), self._response.checks
        if link is None:
            return None
        # "No, it was 2004" takes back a sentence's date, and leaves its title.
        after = checks[link.source : link.source + (2 if link.kind == "revise" else 1)]
        named = next((t for c in after if (t := topics_of(c) & topics_of(checks[last]))), None)
        if named and key.topic not in (*named, PREMISE, _WORDING):
            return None
        # A fact that was looked up is corrected only by another, and not by a reason to drop it.
        if key.topic not in (PREMISE, _WORDING) and not any(check.facts for check in after):
            return "rejected", link.source
        spoilt = any(check.truth is False for check in after[: 1 if after[0].facts else 2])
        return "corrected" if link.kind == "revise" and not spoilt else "rejected", link.source

    def _graded(self, key: Key) -> Ending | None:
        response = self._response
        fate = (
            dict(enumerate(response.graded)).get(int(key.value)) if key.topic == PREMISE else None
        )
        return (fate, response.reasoned) if fate and fate != "adopted" else None
