"""All that is known of RFCs: their own records, and what those say of other RFCs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..text.keywords import keywords
from .lexicon import INVERSE
from .record import RELATIONS, Rfc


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
        return tuple(keywords(text)) in self._titles

    @cached_property
    def _links(self) -> Mapping[tuple[int, str], set[int]]:
        links = defaultdict(set)
        for rfc in self.additions:
            for relation in RELATIONS:
                for other in rfc.ever(relation):
                    links[other, INVERSE[relation]].add(rfc.number)
        return links

    @cached_property
    def _titles(self) -> frozenset[tuple[str, ...]]:
        return frozenset(tuple(keywords(rfc.title)) for rfc in self.rfcs.values())
