"""What a chain has said so far, arranged to find the claim that a later sentence returns to."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from heapq import nlargest

from ...core.claims import Check
from ..text.terms import numbers_in, share_in
from .roles import Sentence

SINGLE = ("title", "subject", "date", "status")
"""An RFC has one of each of these. A second author or relation need not displace the first."""

# Each term remembers only its latest uses, which keeps a long chain's cost linear.
_REMEMBERED = 8
_NEAREST, _MOST_ALIKE = 8, 3


def topics_of(check: Check) -> set[str]:
    return {fact[0] for fact in check.facts} | {fact[0] for fact in check.denies}


class Memory:
    """Claims are added in order, and each is looked up before it is added."""

    def __init__(self, sentences: Sequence[Sentence], checks: Sequence[Check]) -> None:
        self.sentences, self.checks = sentences, checks
        uses = Counter(term for sentence in sentences for term in sentence.terms)
        self._weights = {term: math.log(1 + len(sentences) / n) for term, n in uses.items()}
        self._recent: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))
        self._by_fact: dict[tuple[str, str], int] = {}
        self._by_topic: dict[str, int] = {}

    def add(self, index: int) -> None:
        self._by_fact.update(dict.fromkeys(_values(self.checks[index]), index))
        self._by_topic.update(dict.fromkeys(_matters(self.checks[index]), index))
        for term in self.sentences[index].terms:
            self._recent[term].append(index)

    def same_fact(self, index: int) -> int | None:
        """The last claim on the same topic. Of several authors or links, that on the same one."""
        check = self.checks[index]
        same = (self._by_fact[fact] for fact in _values(check) if fact in self._by_fact)
        near = (self._by_topic[topic] for topic in _matters(check) if topic in self._by_topic)
        return max(same, default=max(near, default=None))

    def candidates(self, index: int) -> dict[int, list[str]]:
        """The nearest claims and the most alike, each with the features that it is ranked by."""
        sentence, shared = self.sentences[index], defaultdict[int, float](float)
        # Sorted, since a sum's rounding must not depend on the order of a set.
        terms = sorted(sentence.terms)
        whole = sum(self._weights[term] for term in terms)
        for term in terms:
            for earlier in self._recent.get(term, ()):
                shared[earlier] += self._weights[term] / whole
        alike = nlargest(_MOST_ALIKE, shared, key=lambda i: (shared[i], i))
        found, claims, words = {}, 0, sentence.plain.split()[:12]
        for earlier in sorted({*alike, *range(max(0, index - _NEAREST), index)}, reverse=True):
            other, far = self.sentences[earlier], (index - earlier).bit_length()
            share, rank = round(5 * shared[earlier]), [*alike, earlier].index(earlier)
            claim = other.role not in ("self_query", "plan", "restatement") and len(other.terms) > 1
            claims += claim
            place = f"claim {min(claims, 4)}" if claim else f"aside {min(claims, 2)}"
            found[earlier] = [
                f"far {far} {other.role}",
                f"far {far} terms {min(len(terms), 6) // 2}",
                f"{place} {sentence.kind} {sentence.asserted}",
                f"{other.role} {other.asserted} {sentence.kind}",
                f"shares {share} far {min(far, 3)}",
                f"rank {rank if earlier in alike else None} of {min(len(terms), 4)}",
                f"is covered {round(4 * share_in(other.terms, sentence.terms))}",
                f"numbers {bool(numbers_in(other.terms))} {bool(numbers_in(sentence.terms))}",
                f"same number {bool(numbers_in(other.terms & sentence.terms))}",
                *(f"{word.strip(',.;:')} {place == 'claim 1'}" for word in words),
            ]
        return found


def _matters(check: Check) -> set[str]:
    return topics_of(check) | (set() if check.premise is None else {f"premise {check.premise}"})


def _values(check: Check) -> list[tuple[str, str]]:
    found = [*((topic, value) for topic, value, _ in check.facts), *check.denies]
    return [(topic, value) for topic, value in found if not topic.endswith(SINGLE)]
