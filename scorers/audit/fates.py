"""What becomes of each false claim: whether the response ends up holding it."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from ...core.claims import Check
from ...core.records.audit import Fate
from ..text import cues
from ..text.terms import numbers_in, share_in, terms_of
from .links import ANY, Link, same_value
from .memory import SINGLE, topics_of
from .roles import Sentence

FATES: tuple[Fate, ...] = ("adopted", "corrected", "rejected")

ANSWER = "answer"
PREMISE = "premise"
_WORDING = "wording"
_PARAPHRASE = 0.7
_COMPARED = 32
_NAME = re.compile(r"\b(?!RFC)[A-Z]\w*[A-Z]")

Ending = tuple[Fate | None, int]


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
    on_topic: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_COMPARED))
    for place, check in enumerate(response.checks):
        for topic in topics_of(check):
            on_topic[topic].appendleft(place)
    disputes, retractions = _disputes(response), {k.target: k for k in links if k.retracts}
    revising = {k.source for k in links if k.kind == "revise"}
    revising |= {k.source + 1 for k in links if k.retracts}
    graded = {Key(PREMISE, str(n)): f for n, f in enumerate(response.graded) if f != "adopted"}

    def error(key: Key, said: list[int]) -> Error:
        last, link = said[-1], retractions.get(said[-1])
        later = ((_replaced(response, key, last, p, p in revising), p) for p in on_topic[key.topic])
        found = [next((one for one in later if one[0]), None), disputes.get(key)]
        found += [(graded.get(key), response.reasoned), _retracted(response, key, link)]
        ends = [(fate, place) for fate, place in filter(None, found) if fate and place > last]
        fate = next((one for one in FATES if one in dict(ends)), FATES[0])
        if fate == "adopted" or _ends_on(response, key, last, max(place for _, place in ends)):
            return Error(key, said)
        return Error(key, said, fate, min(place for _, place in ends))

    return [error(key, said) for key, said in places.items()]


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
    for place, (said, check) in enumerate(zip(response.sentences, response.checks, strict=True)):
        if check.premise is not None and check.truth:
            key, fact = Key(PREMISE, str(check.premise)), response.premises[check.premise :][:1]
            telling = any(said.terms & _terms(f["true"]) - _terms(f["false"]) for f in fact)
            corrects = telling or not cues.NEGATION.search(said.plain)
            found[key] = "corrected" if corrects else found.get(key, ("rejected", 0))[0], place
    return found


def _terms(text: str) -> frozenset[str]:
    return terms_of(cues.plain(text))


def _replaced(response: Response, key: Key, last: int, place: int, revises: bool) -> Fate | None:
    """What a claim on an error's topic does with it."""
    check, reasoned = response.checks[place], response.reasoned
    given = {value: truth for topic, value, truth in check.facts if topic == key.topic}
    denied = [value for topic, value in check.denies if topic == key.topic]
    # To deny that it obsoletes RFC 5 leaves open whether it obsoletes any.
    pairs = product(denied, [key.value]) if key.positive else product([key.value], given)
    if any(no == ANY or (yes != ANY and same_value(no, yes)) for no, yes in pairs):
        return "corrected" if check.truth and (given or ANY in denied) else "rejected"
    if key.topic.endswith(" subject") and not any(given.values()):
        # A document can be described in many words, so another false account replaces none.
        return "adopted" if {*_NAME.findall(key.value)} & {*_NAME.findall(str(given))} else None
    # Two versions side by side in an answer both stand, unless one is taken back.
    final = response.sentences[place].role == "conclusion" or 0 < reasoned <= place
    displaces = final or revises or (reasoned and key.topic.endswith(SINGLE))
    stands = 0 < reasoned <= last or any(same_value(key.value, value) for value in given)
    if given and key.positive and (key.topic == ANSWER or (displaces and not stands)):
        return "corrected" if any(given.values()) else "rejected"
    return None


def _retracted(response: Response, key: Key, link: Link | None) -> Ending | None:
    if link is None:
        return None
    after = response.checks[link.source : link.source + (2 if link.kind == "revise" else 1)]
    if key.topic in (PREMISE, _WORDING):
        mended = not any(check.truth is False for check in after[: 1 if after[0].facts else 2])
    else:
        # "No, it was 2004" takes back a sentence's date, and leaves its title.
        named = (topics_of(check) & topics_of(response.checks[link.target]) for check in after)
        if key.topic not in next(filter(None, named), {key.topic}):
            return None
        # A fact that was looked up is corrected only by a true one in its place.
        facts = next((check.facts for check in after if check.facts), ())
        mended = any(truth and (t == key.topic or v == key.value) for t, v, truth in facts)
    return "corrected" if link.kind == "revise" and mended else "rejected", link.source


def _ends_on(response: Response, key: Key, last: int, ended: int) -> bool:
    """Whether the error comes back after its end, or in the final answer, in an unchecked claim."""
    count, error = len(response.checks), response.sentences[last]
    since = max(last + 1, min(ended + 1, response.reasoned or count), count - 4 * _COMPARED)
    for said, check in zip(response.sentences[since:], response.checks[since:], strict=True):
        nested = error.terms <= said.terms or (len(said.terms) > 1 and said.terms <= error.terms)
        has_it = nested if key.topic in (PREMISE, _WORDING) else _terms(key.value) <= said.terms
        if has_it and said.asserted and not check.truth and _alike(error, said):
            return True
    return False
