"""Whether a description fits an RFC: by its words where they settle it, and else by meaning.

The Type I grader and the audit both ask here, so that they agree.
"""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..judges.embedding import MODEL
from ..text.keywords import keywords
from .library import Library
from .meanings import Meanings
from .record import MONTHS, Rfc
from .titles import initials, title_share

_GENERIC = frozenset(
    keywords(
        """released issued request comments document memo standard standards internet engineering
        task force ietf protocol specification technical network networking published publication
        defines describes specifies provides details information important series part guidelines
        various systems implementation community official editor website text full work working
        group related topic number technology communication interoperability procedures methods
        developers engineers proposed informational experimental historic draft status track best
        current practice authors title date sets rules general specific recommendations
        requirements organization process overview summary key points purpose role devices
        operation concepts research index page version list core base note update revision early
        late new level long line independent submission stream mechanism extension arpanet host
        evolution correction active family suite iab iana iesg irtf isoc arpa darpa dod bcp std fyi
        errata datatracker maturity category header entry record reference normative informative
        obsolete change history background context answer question source section field metadata
        format first second last next original legacy short small simple description detailed
        formal definition framework application data service"""
        + " ".join(("", *MONTHS))
    )
)
"""Words with which anyone speaks of any RFC."""
_MOST, _MOST_OF_IT = 8, 0.75
_RIVALS = 8
_NAMES = (r"\b[A-Z]{2}\w*", r"\b[A-Z]\w+")
FITS, _FOREIGN, _NAMELESS = -2.0, 1.5, 3.0
"""Log-odds. At these, about 1 true description in 100 is called foreign: see fit_subjects.py."""
_LIKE, _SURELY_FITS = 0.4, 0.6
"""Cosines."""


class Fit(NamedTuple):
    fits: bool | None
    """None if nothing is said of the subject, or too little to tell."""
    said: str = ""
    """The description that decided it."""
    model: str = ""
    """The model that was asked, if one was."""
    likeness: float = 0
    """The cosine that it found."""


class SubjectCheck:
    def __init__(self, library: Library, model: bool = True) -> None:
        """Without the `model`, `foreignness` goes by words alone, and loads nothing."""
        self.library = library
        self.meanings = Meanings(library, model)

    def foreignness(self, text: str, rfc: Rfc) -> float | None:
        """Log-odds that it describes something else. None if it could be said of any RFC."""
        if (signals := self.signals(text, rfc)) is not None:
            return self.meanings.odds(signals)
        return -math.inf if _plainly_fits(text, rfc) else None

    def bar(self, text: str, rfc: Rfc) -> float:
        """The log-odds from which it is foreign. With no name, it may be a mere remark."""
        acronyms, names = (" ".join(re.findall(pattern, text)) for pattern in _NAMES)
        named = _specific(acronyms, rfc) or self._subject_words(names, rfc)
        return _FOREIGN if named else _NAMELESS

    def prepare(self, described: Iterable[tuple[str, Rfc]]) -> None:
        """Says which descriptions are to come, so that they are embedded together."""
        self.meanings.prepare(text for text, rfc in described if self._is_open(text, rfc))

    def signals(self, text: str, rfc: Rfc) -> NDArray[np.float64] | None:
        """What `foreignness` weighs, where it weighs anything."""
        if not self._is_open(text, rfc):
            return None
        return self.meanings.signals(text, _specific(text, rfc), rfc)

    def _is_open(self, text: str, rfc: Rfc) -> bool:
        """Whether it names some subject, and its words alone do not show it to be this RFC's."""
        telling = _own(text, rfc) or self._subject_words(text, rfc)
        return bool(telling) and not _plainly_fits(text, rfc)

    def fit(self, descriptions: Sequence[str], rfc: Rfc, context: str = "") -> Fit:
        """One that fits excuses the rest, which may tell of details that the record lacks.

        So does a `context` that holds most of the title.
        """
        descriptions = [
            t for t in dict.fromkeys(descriptions) if names_subject(t, rfc) or _specific(t, rfc)
        ]
        if said := next((text for text in descriptions if _plainly_fits(text, rfc)), None):
            return Fit(True, said)
        if descriptions and names_subject(context, rfc, _MOST_OF_IT):
            return Fit(True)
        telling = (text for text in descriptions if self._is_open(text, rfc))
        found = Fit(None)
        for text in islice(telling, _MOST):
            weighed = self._by_meaning(text, rfc)
            if weighed.fits and (found.fits is None or weighed.likeness >= _SURELY_FITS):
                return weighed
            if not found.said or (found.fits is None and weighed.fits is False):
                found = weighed
        return found

    def neighbour(self, description: str, rfc: Rfc, account: str) -> Fit:
        """False for a full account that gives another's title, and not what sets this one apart.

        An account of a protocol is not one of its MIB.
        """
        words, own, likeness = set(keywords(account)), rfc.title_weights, self.meanings.likeness
        for rival in self.library.titled_like(self._subject_words(description, rfc), _RIVALS):
            apart = {w: weight for w, weight in own.items() if w not in rival.title_weights}
            letters = "".join(word[0] for word in apart)
            if (
                len(apart) > 1
                and rival.title_weights.keys() <= words & own.keys()
                and not any(len(word) > 2 and word in letters for word in words)
                and 2 * sum(apart[word] for word in words & apart.keys()) < sum(apart.values())
                and likeness(description, rival) > likeness(description, rfc)
            ):
                return Fit(False, description, MODEL)
        return Fit(None)

    def _subject_words(self, text: str, rfc: Rfc) -> set[str]:
        return {word for word in _specific(text, rfc) if self.library.is_a_subject(word)}

    def _by_meaning(self, text: str, rfc: Rfc) -> Fit:
        odds, likeness = self.foreignness(text, rfc) or 0, self.meanings.likeness(text, rfc)
        fits = False if odds >= self.bar(text, rfc) else (odds <= 0 and likeness >= _LIKE) or None
        return Fit(fits, text, MODEL, likeness)


def own_share(text: str, rfc: Rfc) -> float:
    """The share of a text's specific words that the record knows."""
    return len(_own(text, rfc)) / max(1, len(_specific(text, rfc)))


def is_foreign(text: str, rfc: Rfc) -> bool:
    """Whether it has a specific word that the record does not know."""
    return bool(_specific(text, rfc) - rfc.vocabulary())


def _plainly_fits(text: str, rfc: Rfc) -> bool:
    most = names_subject(text, rfc, _MOST_OF_IT)
    return most or (names_subject(text, rfc) and own_share(text, rfc) > 0.8)


def names_subject(text: str, rfc: Rfc, share: float = 0.5) -> bool:
    """Whether the text has this share of the title, or the title's acronym."""
    words, found = set(keywords(text)), title_share(text, rfc)
    telling = not (words - _GENERIC).isdisjoint(rfc.title_weights)
    short = initials(rfc.title)
    acronym = len(short) > 2 and re.search(rf"\b{short}(?:v?\d)?\b", text)
    return found > 0.99 or (telling and found >= share) or bool(acronym)


def _specific(text: str, rfc: Rfc) -> set[str]:
    people = {*keywords(" ".join((*rfc.authors, *rfc.names))), *rfc.affiliations}
    words = set(keywords(text)) - _GENERIC - (people - rfc.title_weights.keys())
    return {word for word in words if not word[0].isdigit()}


def _own(text: str, rfc: Rfc) -> set[str]:
    return _specific(text, rfc) & rfc.vocabulary()
