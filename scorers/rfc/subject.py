"""Whether a description fits an RFC: by its words where they settle it, and else by meaning.

A description is foreign only if it names a subject, and fits some other RFC far better.
"""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from ..text.keywords import keywords
from .library import Library
from .record import MONTHS, RELATIONS, Rfc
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
        evolution correction active family suite iab iesg irtf isoc arpa darpa dod bcp std fyi
        errata datatracker maturity category header entry record reference normative informative
        obsolete change history background context answer question source section field metadata
        format first second last next original legacy short small simple description detailed
        formal definition framework application data service"""
        + " ".join(("", *MONTHS))
    )
)
"""Words with which anyone speaks of any RFC."""
_MOST, _MOST_OF_IT = 8, 0.75
_RIVALS = 4
# Cosines, chosen on benchmarks/data/type1/subjects.jsonl.
_UNLIKE, _FITS, _SURELY_FITS, _CLOSE_ENOUGH = 0.15, 0.4, 0.6, 0.25
_NAMES_ANOTHER, _SAME_TITLE, _FAR_BETTER, _SAME_FIELD = 0.5, 0.75, 0.35, 0.3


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
    def __init__(self, library: Library) -> None:
        self.library = library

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
        telling = (t for t in descriptions if _own(t, rfc) or self._subject_words(t, rfc))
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
        words, own = set(keywords(account)), rfc.title_weights
        for rival in self.library.titled_like(self._subject_words(description, rfc), 2 * _RIVALS):
            apart = {w: weight for w, weight in own.items() if w not in rival.title_weights}
            letters = "".join(word[0] for word in apart)
            if (
                len(apart) > 1
                and rival.title_weights.keys() <= words & own.keys()
                and not any(len(word) > 2 and word in letters for word in words)
                and 2 * sum(apart[word] for word in words & apart.keys()) < sum(apart.values())
            ):
                from ..judges.embedding import MODEL, embed

                if embed(description) @ embed(rival.title) > _likeness(description, rfc):
                    return Fit(False, description, MODEL)
        return Fit(None)

    def _subject_words(self, text: str, rfc: Rfc) -> set[str]:
        return {word for word in _specific(text, rfc) if self.library.is_a_subject(word)}

    def _by_meaning(self, text: str, rfc: Rfc) -> Fit:
        from ..judges.embedding import MODEL, embed

        words, own = self._subject_words(text, rfc), _likeness(text, rfc)
        rivals = self.library.titled_like(words, _RIVALS)
        likeness = [float(embed(text) @ embed(rival.title)) for rival in rivals]
        best, ours = max(likeness, default=0), _own(text, rfc)
        linked = {number for name in RELATIONS for number in rfc.ever(name)}
        kin = linked.union(rfc.related)
        near = filter(None, map(self.library.rfcs.get, sorted(linked)[:_MOST]))
        known = ours.union(*(other.title_weights for other in near))
        shared = 2 * len(words & known) >= max(1, len(words)) and own >= _UNLIKE
        retitled = any(
            like - own >= _CLOSE_ENOUGH
            and rival.number not in kin
            and title_share(text, rival) >= _MOST_OF_IT
            and not (words - known).isdisjoint(rival.title_weights)
            for rival, like in zip(rivals, likeness, strict=True)
        )
        # Without a name, it may give the field, which another RFC happens to have in its title.
        distinct = best >= _NAMES_ANOTHER and (own < _SAME_FIELD or not text.islower())
        far = (best - own >= _FAR_BETTER and not shared) or (retitled and best >= _SAME_TITLE)
        fits: bool | None = None
        if distinct and far:
            fits = False
        elif own >= _FITS and (best - own < _CLOSE_ENOUGH or words <= ours):
            fits = True
        return Fit(fits, text, MODEL, own)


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


def _likeness(text: str, rfc: Rfc) -> float:
    from ..judges.embedding import embed

    profiles = {rfc.title, f"{rfc.title}: {', '.join(rfc.topics)}".removesuffix(": ")}
    return max(float(embed(text) @ embed(profile)) for profile in profiles)
