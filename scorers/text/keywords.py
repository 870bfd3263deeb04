"""Keywords, in the one form that the builder stores and the graders compare."""

import re
import unicodedata

from . import stems


def wordset(words: str) -> frozenset[str]:
    return frozenset(words.split())


_STOP = wordset(
    """a about above after all also an and any are as at be been before being between both but
    by can could did do does each etc for from had has have how however i if in into is it its
    may more most must no not of on one only or other our over same see shall should so some
    such than that the their them then there these they this those through to two under up upon
    us use used uses using very via was we were what when where which while who will with within
    without would you your rfc rfcs doi www org ed eds"""
)
_LETTERS = str.maketrans({"ß": "ss", "ø": "o", "ł": "l", "ı": "i", "đ": "d", "æ": "ae"})


def fold(text: str) -> str:
    """Lower case, without diacritics."""
    letters = unicodedata.normalize("NFKD", text.lower().translate(_LETTERS))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def keywords(text: str) -> list[str]:
    """The stems of the content words, in order."""
    words = re.findall(r"[a-z0-9]+", fold(text))
    return [_stem(word) for word in words if len(word) > 1 and word not in _STOP]


def _stem(word: str) -> str:
    word = re.sub(r"(?<=[a-z]{2})v\d$", "", word[:40]) if not word.startswith("ipv") else word
    return stems.KEYWORDS(word)
