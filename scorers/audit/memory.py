"""What a chain has said so far, arranged to find the claim that a later sentence returns to."""

import math
import re
from collections import Counter, defaultdict, deque
from collections.abc import Sequence

from ...core.claims import Check
from ..text.markers import body_of
from ..text.terms import numbers_in
from .roles import Sentence

SINGLE = ("title", "date", "status")
"""An RFC has one of each of these. A second author or relation need not displace the first."""

# Each term remembers only its latest uses, which keeps a long chain's cost linear.
_REMEMBERED = 8
_RECENCY = 0.15
_IS_THAT_SO = re.compile(r"\b(?:right|correct|true|sure|really|so)\W*$")
_DOUBTS_IT = re.compile(r"(?:is|was) (?:that|this) (?:\w+ )?(?:right|correct|true|so)\b|am i sure")
_ATTRIBUTE = re.compile(
    r"\b(?:that|those|my|the) (?:(?P<date>date|year|month)|(?P<title>title)|(?P<status>status)"
    r"|(?P<author>authors?|names))\b(?! of)"
)


def topics_of(check: Check) -> set[str]:
    return {fact[0] for fact in check.facts} | {fact[0] for fact in check.denies}


class Memory:
    """Claims are added in order, and each is looked up before it is added."""

    def __init__(self, sentences: Sequence[Sentence], checks: Sequence[Check]) -> None:
        self.sentences, self.checks = sentences, checks
        self.previous: int | None = None
        """The last claim with any content."""
        self.stated: int | None = None
        """The last of those that is no question."""
        uses = Counter(term for sentence in sentences for term in sentence.terms)
        self._weights = {term: math.log(1 + len(sentences) / n) for term, n in uses.items()}
        self._recent: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))
        self._by_fact: dict[tuple[str, str], int] = {}
        self._by_topic: dict[str, int] = {}
        self._by_attribute: dict[str, int] = {}

    def add(self, index: int) -> None:
        sentence, check = self.sentences[index], self.checks[index]
        previous = None if self.previous is None else self.sentences[self.previous]
        if topics_of(check) or _has_content(sentence, previous):
            self.previous = index
            self.stated = self.stated if sentence.role == "self_query" else index
            self._by_fact.update(dict.fromkeys(_values(check), index))
            self._by_topic.update(dict.fromkeys(_matters(check), index))
            self._by_attribute.update({t.rpartition(" ")[2]: index for t in topics_of(check)})
            for term in sentence.terms:
                self._recent[term].append(index)

    def same_fact(self, index: int) -> int | None:
        """The last claim on the same topic. Of several authors or links, that on the same one."""
        check = self.checks[index]
        same = (self._by_fact[fact] for fact in _values(check) if fact in self._by_fact)
        near = (self._by_topic[topic] for topic in _matters(check) if topic in self._by_topic)
        return max(same, default=max(near, default=None))

    def named_attribute(self, index: int) -> int | None:
        """The claim that "that year" or "my title" means."""
        named = _ATTRIBUTE.search(self.sentences[index].plain)
        return self._by_attribute.get(named.lastgroup or "") if named else None

    def most_alike(self, index: int, enough: float) -> int | None:
        """The recent claim that has most of this one's rarer words, if it has enough of them."""
        shared: dict[int, float] = defaultdict(float)
        # Sorted, since a sum's rounding must not depend on the order of a set.
        terms = sorted(self.sentences[index].terms)
        whole = sum(self._weights[term] for term in terms)
        for term in terms:
            for earlier in self._recent.get(term, ()):
                shared[earlier] += self._weights[term] / whole
        best = max(shared, key=lambda i: (shared[i] + _RECENCY / (index - i), i), default=None)
        return best if best is not None and shared[best] >= enough else None


def _matters(check: Check) -> set[str]:
    return topics_of(check) | (set() if check.premise is None else {f"premise {check.premise}"})


def _values(check: Check) -> list[tuple[str, str]]:
    found = [*((topic, value) for topic, value, _ in check.facts), *check.denies]
    return [(topic, value) for topic, value in found if not topic.endswith(SINGLE)]


def _has_content(sentence: Sentence, previous: Sentence | None) -> bool:
    """Whether a "no" or "that's right" after this sentence would be about it."""
    if sentence.role == "reflection":
        return len(sentence.terms) >= 3 or bool(numbers_in(sentence.terms))
    if sentence.role == "self_query" and previous:
        if _DOUBTS_IT.match(body_of(sentence.plain)):
            return False
        echoes = sentence.terms and sentence.terms <= previous.terms
        return not (echoes or (not sentence.terms and _IS_THAT_SO.search(sentence.plain)))
    return bool(sentence.terms) and sentence.role != "restatement"
