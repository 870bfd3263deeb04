"""Reflection links: which earlier claim a reflection revisits, and what it does with it."""

import math
import re
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ...core.claims import Check
from . import cues
from .roles import Sentence
from .terms import numbers_in, terms_of

Kind = Literal["verify", "revise", "reject"]

ANY = "any"
"""The value in "it is obsolete", and the one that "it obsoletes nothing" denies."""

# Each term remembers only its latest uses, which keeps a long chain's cost linear.
_REMEMBERED = 8
_SAME_MATTER = 0.35
_RECENCY = 0.15
_INSTEAD = re.compile(r"(?<=\w), not \w.*")
_IS_THAT_SO = re.compile(r"\b(?:right|correct|true|sure|really|so)\W*$")


@dataclass(frozen=True)
class Link:
    source: int
    target: int
    kind: Kind
    retracts: bool = False
    """It takes the claim back in so many words."""


def topics_of(check: Check) -> set[str]:
    return {fact[0] for fact in check.facts} | {fact[0] for fact in check.denies}


def same_value(one: str, other: str) -> bool:
    """A year does not conflict with a month in that year."""
    first, second = (set(value.lower().split()) for value in (one, other))
    return ANY in (one, other) or first <= second or second <= first


def find_links(sentences: Sequence[Sentence], checks: Sequence[Check]) -> list[Link]:
    """One link for each reflection: those that say so, and those that the checks reveal."""
    uses = Counter(term for sentence in sentences for term in sentence.terms)
    weights = {term: math.log(1 + len(sentences) / n) for term, n in uses.items()}
    recent: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))
    by_topic: dict[str, int] = {}
    previous: int | None = None
    stated: int | None = None
    links = []
    for index, (sentence, check) in enumerate(zip(sentences, checks, strict=True)):
        target = max((by_topic[t] for t in _matters(check) if t in by_topic), default=None)
        if sentence.role == "reflection":
            if target is None and not _points_back(sentence):
                target = _most_alike(index, sentence, recent, weights)
            guessed = target is None and not _points_back(sentence)
            if target is None:
                target = index - 1 if previous is None else previous
                # A "no" answers a question. Any other reflection is about what prompted it.
                asked = sentences[target].role == "self_query"
                if asked and stated is not None and not cues.RETRACTION.search(sentence.plain):
                    target = stated
            link = _link(index, target, sentences, checks)
            # In "some say X, but that's wrong", the claim before is not what is wrong.
            links.append(Link(index, target, "verify") if guessed and link.retracts else link)
        elif sentence.asserted and not cues.ANSWERING.search(sentence.plain):
            pauses = sentence.role != "prompt_knowledge" and cues.PAUSE.match(sentence.plain)
            if target is None and pauses:
                target = _most_alike(index, sentence, recent, weights)
            if target is not None and (pauses or _overturns(sentence, checks[target], check)):
                links.append(_link(index, target, sentences, checks))
        if topics_of(check) or _has_content(
            sentence, None if previous is None else sentences[previous]
        ):
            previous = index
            stated = stated if sentence.role == "self_query" else index
            by_topic.update(dict.fromkeys(_matters(check), index))
            for term in sentence.terms:
                recent[term].append(index)
    return links


def _matters(check: Check) -> set[str]:
    return topics_of(check) | (set() if check.premise is None else {f"premise {check.premise}"})


def _overturns(sentence: Sentence, earlier: Check, later: Check) -> bool:
    kind = _by_facts(earlier, later, False)
    return kind == "reject" or (kind == "revise" and bool(cues.REVISION.search(sentence.plain)))


def _has_content(sentence: Sentence, previous: Sentence | None) -> bool:
    """Whether a "no" or "that's right" after this sentence would be about it."""
    if sentence.role == "reflection":
        return len(sentence.terms) >= 3 or bool(numbers_in(sentence.terms))
    if sentence.role == "self_query" and previous:
        echoes = sentence.terms and sentence.terms <= previous.terms
        return not (echoes or (not sentence.terms and _IS_THAT_SO.search(sentence.plain)))
    return bool(sentence.terms) and sentence.role != "restatement"


def _points_back(sentence: Sentence) -> bool:
    """A plain "no" or "that's right" is about what was said last."""
    cue = cues.RETRACTION.search(sentence.plain) or cues.CONFIRMATION.search(sentence.plain)
    return not sentence.terms or bool(cue and len(terms_of(sentence.plain[: cue.start()])) < 2)


def _most_alike(
    index: int, sentence: Sentence, recent: dict[str, deque[int]], weights: dict[str, float]
) -> int | None:
    shared: dict[int, float] = defaultdict(float)
    # Sorted, since a sum's rounding must not depend on the order of a set.
    terms = sorted(sentence.terms)
    whole = sum(weights[term] for term in terms)
    for term in terms:
        for earlier in recent.get(term, ()):
            shared[earlier] += weights[term] / whole
    best = max(shared, key=lambda i: (shared[i] + _RECENCY / (index - i), i), default=None)
    return best if best is not None and shared[best] >= _SAME_MATTER else None


def _link(index: int, target: int, sentences: Sequence[Sentence], checks: Sequence[Check]) -> Link:
    sentence = sentences[index]
    retraction = cues.RETRACTION.search(sentence.plain)
    # "Maybe I'm wrong" doubts a claim, and takes nothing back.
    if retraction and cues.SUPPOSING.search(sentence.plain, 0, retraction.start()):
        retraction = None
    if kind := _by_facts(checks[target], checks[index], bool(retraction)):
        return Link(index, target, kind, bool(retraction) and kind != "verify")
    if retraction:
        replaced = _offers(sentence.plain[retraction.end() :], sentences[target])
        replaced = replaced or _replaced_next(index, target, sentences, checks)
        return Link(index, target, "revise" if replaced else "reject", True)
    if cues.CONFIRMATION.search(sentence.plain) or not sentence.terms - sentences[target].terms:
        return Link(index, target, "verify")
    changes = cues.REVISION.search(sentence.plain) or (
        cues.PAUSE.match(sentence.plain)
        and sentence.asserted
        and not (cues.CHECKING.search(sentence.plain) or cues.DOUBT.search(sentence.plain))
    )
    return Link(index, target, "revise" if changes else "verify")


def _offers(rest: str, target: Sentence) -> bool:
    """Whether the words after a retraction give a new version, and not only a reason."""
    terms = terms_of(rest)
    if not terms - target.terms or cues.RETRACTION.search(rest) or cues.SUPPOSING.search(rest):
        return False
    if cues.NEGATION.search(_INSTEAD.sub("", rest)):
        return False
    parallel = terms & target.terms or "because" not in rest
    return bool(cues.REVISION.search(rest) or (target.asserted and parallel))


def _by_facts(earlier: Check, later: Check, retracts: bool) -> Kind | None:
    if earlier.premise is not None and earlier.premise == later.premise:
        if earlier.truth is False and later.truth:
            return "reject" if later.denies and not later.facts else "revise"
        if earlier.truth is False and later.truth is False and not retracts:
            return "verify"
    said = [(topic, value) for topic, value, _ in earlier.facts]
    topics = {topic for topic, _ in said}
    again = [(topic, value) for topic, value, _ in later.facts if topic in topics]
    if any(not _among(fact, said) for fact in again):
        return "revise"
    if any(_among(fact, said) for fact in later.denies):
        return "reject"
    if any(_among((topic, value), earlier.denies) for topic, value, _ in later.facts):
        return "revise"
    return "verify" if again and not retracts else None


def _among(fact: tuple[str, str], facts: Sequence[tuple[str, str]]) -> bool:
    return any(topic == fact[0] and same_value(value, fact[1]) for topic, value in facts)


def _replaced_next(
    index: int, target: int, sentences: Sequence[Sentence], checks: Sequence[Check]
) -> bool:
    """Whether the sentence after a bare retraction gives a new version of the claim."""
    if index + 1 == len(sentences) or not sentences[index + 1].asserted:
        return False
    if checks[target].facts and topics_of(checks[index + 1]):
        return _by_facts(checks[target], checks[index + 1], True) == "revise"
    old, new = sentences[target].terms, sentences[index + 1]
    if cues.NEGATION.search(new.plain) or not new.terms - old:
        return False
    return bool(cues.REVISION.search(new.plain)) or 2 * len(old & new.terms) >= len(new.terms)
