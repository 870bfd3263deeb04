"""Chooses the words that say what each RFC is about, beyond its title."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

from ....scorers.text.keywords import keywords

_FROM_ABSTRACT, _FROM_TEXT = 20, 12
_COMMON = 0.05
"""A word in more than this share of the titles and abstracts tells nothing."""


def choose_topics(
    titles: Mapping[int, str], abstracts: Mapping[int, str], texts: Mapping[int, str]
) -> dict[int, tuple[str, ...]]:
    """Single words, the most telling first. `abstracts` may hold the Editor's keywords too."""
    spread = Counter(
        stem
        for n, title in titles.items()
        for stem in {*keywords(f"{title} {abstracts.get(n, '')}")}
    )
    most = max(2, _COMMON * len(titles))
    rarity = {stem: math.log(1 + len(titles) / n) for stem, n in spread.items() if n <= most}
    topics = {}
    for number, title in titles.items():
        taken = set(keywords(title))
        words = _best(abstracts.get(number, ""), rarity, taken, 1, _FROM_ABSTRACT)
        taken.update(map(_stem, words))
        words += _best(texts.get(number, ""), rarity, taken, 2, _FROM_TEXT)
        topics[number] = tuple(words)
    return topics


def _best(
    text: str, rarity: Mapping[str, float], taken: set[str], least: int, most: int
) -> list[str]:
    spellings: dict[str, Counter[str]] = {}
    for word, count in Counter(re.findall(r"\b[a-z][a-z0-9]+\b", text.lower())).items():
        if (stem := _stem(word)) in rarity and stem not in taken and not word.startswith("rfc"):
            spellings.setdefault(stem, Counter())[word] = count
    scores = {
        words.most_common(1)[0][0]: math.sqrt(words.total()) * rarity[stem]
        for stem, words in spellings.items()
        if words.total() >= least
    }
    return sorted(scores, key=lambda word: (-round(scores[word], 6), word))[:most]


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    return "".join(keywords(word))
