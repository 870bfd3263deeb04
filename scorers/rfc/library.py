"""All that is known of RFCs: their own records, and what those say of other RFCs."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from typing import NamedTuple

from ..text.keywords import keywords
from .lexicon import INVERSE
from .record import RELATIONS, Rfc


class _Titles(NamedTuple):
    whole: set[str]
    holding: dict[str, list[int]]
    """The RFCs whose titles hold each stem."""
    sizes: dict[int, float]
    in_prose: Counter[str]
    """How many RFCs have each stem among their topics."""
    surnames: set[str]


@dataclass(frozen=True)
class Library:
    rfcs: Mapping[int, Rfc]
    rough_dates: frozenset[int] = frozenset()
    """RFCs whose month comes from a source that is often a month or two out."""
    additions: Sequence[Rfc] = ()
    """Records that may state a relation which the other side's record lacks."""

    def linked(self, number: int, relation: str) -> frozenset[int]:
        """The RFCs in this relation to it, under any index, and by the record of either side."""
        own = self.rfcs[number].ever(relation) if number in self.rfcs else frozenset()
        return own.union(self._links.get((number, relation), ()))

    def descendants(self, number: int) -> frozenset[int]:
        """What obsoleted it, what obsoleted those, and so on."""
        found: set[int] = set()
        waiting = [number]
        while waiting:
            older = waiting.pop()
            later = self.rfcs[older].successors if older in self.rfcs else ()
            new = self.linked(older, "obsoleted_by").union(later) - found
            found |= new
            waiting += new
        return frozenset(found)

    def is_a_title(self, text: str) -> bool:
        return " ".join(dict.fromkeys(keywords(text))) in self._titles.whole

    def is_a_subject(self, stem: str) -> bool:
        """Whether titles use this word, and not far less often than the prose beneath them."""
        titled = len(self._titles.holding.get(stem, ()))
        return titled >= 2 and 4 * titled >= self._titles.in_prose[stem]

    def is_a_surname(self, name: str) -> bool:
        return name.lower() in self._titles.surnames

    def rarity(self, stem: str) -> float:
        """Its inverse frequency in titles and in the prose beneath them."""
        titles = self._titles
        count = len(titles.holding.get(stem, ())) + titles.in_prose[stem]
        return math.log((len(titles.sizes) + 1) / (count + 1) + 1)

    def titled_like(self, stems: Iterable[str], count: int) -> list[Rfc]:
        """The RFCs whose titles have most of these words, and least else."""
        titles, scores = self._titles, defaultdict[int, float](float)
        for holding in filter(None, map(titles.holding.get, sorted(stems))):
            rarity = math.log(1 + len(titles.sizes) / len(holding))
            for number in holding:
                scores[number] += rarity / titles.sizes[number]
        return [self.rfcs[number] for number in nlargest(count, scores, key=scores.__getitem__)]

    @cached_property
    def _links(self) -> Mapping[tuple[int, str], set[int]]:
        links = defaultdict(set)
        for rfc in self.additions:
            for relation in RELATIONS:
                for other in rfc.ever(relation):
                    links[other, INVERSE[relation]].add(rfc.number)
        return links

    @cached_property
    def _titles(self) -> _Titles:
        titles, topics = _Titles(set(), defaultdict(list), {}, Counter(), set()), Counter[str]()
        for number, rfc in self.rfcs.items():
            stems = list(rfc.title_weights or dict.fromkeys(keywords(rfc.title)))
            titles.whole.add(" ".join(stems))
            titles.sizes[number] = math.sqrt(10 + sum(rfc.title_weights.values()))
            for stem in stems:
                titles.holding[stem].append(number)
            topics.update(rfc.topics)
            titles.surnames.update(author.rpartition(" ")[2].lower() for author in rfc.authors)
        for word, count in topics.items():
            titles.in_prose["".join(keywords(word))] += count
        return titles
