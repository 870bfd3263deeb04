"""Compares a stated title with an RFC's own, by their words."""

import re

from ..text.keywords import keywords
from .library import Library
from .record import Rfc


def title_share(text: str, rfc: Rfc) -> float:
    """How much of the title, weighted by rarity, the text's words cover."""
    words = set(keywords(text))
    total = sum(rfc.title_weights.values())
    return sum(w for word, w in rfc.title_weights.items() if word in words) / total if total else 0


def initials(title: str) -> str:
    """The acronym by which its subject may go, such as POP."""
    spelt = re.sub(r"\([^()]*\)|^(?:An?|The) |Version", "", title)
    return "".join(word[0] for word in re.findall(r"\b[A-Z]\w*", spelt))


def same_title(stated: str, rfc: Rfc, library: Library, nickname: bool = False) -> bool | None:
    """True for the title or most of it, False for a foreign one, and None for a paraphrase."""
    stated = re.sub(r"(?i)^rfc[ -]?\d+\W*", "", stated)
    said, title = set(keywords(stated)), set(keywords(rfc.title))
    if not said or not title or re.fullmatch(r"(?:BCP|STD|FYI) ?\d+", stated):
        return None
    given, own = versions(stated), versions(rfc.title)
    if given and own and given.isdisjoint(own):
        return False
    anothers = said != title and library.is_a_title(stated)
    said, title = _spelt_out(said, stated, rfc.title), _spelt_out(title, rfc.title, stated)
    shared = len(said & title)
    if (said <= title and shared >= 0.6 * len(title)) or (title <= said and len(said) - shared < 2):
        return None if anothers or not given <= own else True
    if said <= title or title <= said:
        return None
    # "Also known as" may give a nickname, which need only be to the point.
    if nickname and (len(said) < 3 or shared > len(said) / 3 or said <= {*rfc.keywords}):
        return None
    if anothers and len(said) > 2:
        return False
    if shared and said <= rfc.vocabulary():
        return None
    return False if shared <= len(said) / 2 and shared <= len(title) / 2 else None


def versions(title: str) -> set[str]:
    return set(re.findall(r"\d+(?:\.\d+)?", re.sub(r"(?i)rfc ?\d+|(?<=\d)\.0\b", "", title)))


def _spelt_out(words: set[str], own: str, other: str) -> set[str]:
    """Each acronym that the other text spells out gives way to those words."""
    spelt = keywords(other)
    initials = "".join(word[0] for word in spelt)
    for word in sorted(words):
        if len(word) > 2 and word.upper() in own and (at := initials.find(word)) >= 0:
            words = words - ({word} - {*spelt}) | {*spelt[at : at + len(word)]}
    return words
