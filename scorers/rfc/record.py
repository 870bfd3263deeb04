"""What is known to be true of one RFC."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..text.keywords import keywords

RELATIONS = ("obsoletes", "obsoleted_by", "updates", "updated_by")
STANDARDS = ("Proposed Standard", "Draft Standard", "Internet Standard")
MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)


@dataclass(frozen=True)
class Rfc:
    """Where indexes disagree a field holds each reading, and the gold one comes first."""

    number: int
    title: str
    authors: tuple[str, ...]
    dates: tuple[str, ...]
    """ "July 2004", or "1 April 1990"."""
    statuses: tuple[str, ...]
    relations: Mapping[str, tuple[tuple[int, ...], ...]]
    first_status: str | None = None
    """The status at publication, if it can be established."""
    series: tuple[str, ...] = ()
    """Its other names, such as "STD 53"."""
    successors: tuple[int, ...] = ()
    """What obsoleted it, what obsoleted those, and so on."""
    cites: tuple[int, ...] = ()
    sources: tuple[str, ...] = ()
    """The sorted keywords of each entry in its references, RFC or not."""
    related: tuple[int, ...] = ()
    names: tuple[str, ...] = ()
    """Its authors as its own text spells them."""
    affiliations: tuple[str, ...] = ()
    """Words from the authors' column of its header."""
    title_weights: Mapping[str, float] = field(default_factory=dict)
    """How rare each keyword of its title is among all titles."""
    keywords: tuple[str, ...] = ()
    """The stems that its text uses most, if the text was at hand."""
    topics: tuple[str, ...] = ()
    """Whole words that tell its subject, from its abstract, its listed keywords and its text."""

    def vocabulary(self) -> set[str]:
        """The stems of every word that is known to bear on its subject."""
        return {*keywords(" ".join((self.title, *self.topics))), *self.keywords}

    def ever(self, relation: str) -> frozenset[int]:
        """The RFCs in this relation under any index."""
        return frozenset(number for reading in self.relations[relation] for number in reading)
