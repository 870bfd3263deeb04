"""The evidence that a description is not of an RFC, and the classifier that weighs it.

Each RFC has two stored vectors, of its title and of its abstract, so a description is compared
with all RFCs at once. benchmarks/embed_rfcs.py writes them, and fit_subjects.py fits the weights.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from ..judges.embedding import Array, embed_all
from ..text.keywords import keywords
from .library import Library
from .record import RELATIONS, Rfc
from .titles import title_share, versions

VECTORS = Path(__file__).with_name("meanings.safetensors")
HEADS = Path(__file__).with_name("meanings_heads.safetensors")
_NEAREST, _KIN, _KEPT = 10, 12, 4096
_NAME = re.compile(r"\b\w*[A-Z]\w*[A-Z]\w*")


class Meanings:
    def __init__(self, library: Library, model: bool) -> None:
        """Without the `model`, a text's vector is that of the titles which share its words."""
        self._library, self._model = library, model
        self._vectors: dict[str, Array] = {}
        self._field = lru_cache(maxsize=512)(self._field_of)

    def prepare(self, texts: Iterable[str]) -> None:
        """Embeds them together, which is faster than as each is needed."""
        if len(self._vectors) > _KEPT:
            self._vectors.clear()
        new = [text for text in dict.fromkeys(texts) if text not in self._vectors]
        vectors = embed_all(new) if self._model else map(self._by_words, new)
        for text, vector in zip(new, vectors, strict=True):
            self._vectors[text] = vector @ _stored()["basis"] if self._model else vector

    def odds(self, signals: NDArray[np.float64]) -> float:
        """Log-odds that it is foreign, were half of all descriptions so."""
        head = _heads()["model" if self._model else "words"]
        return float(head[:-1] @ signals + head[-1])

    def signals(self, text: str, words: set[str], rfc: Rfc) -> NDArray[np.float64]:
        kin, kindred, near = self._field(rfc.number)
        own, likeness = self._own(rfc), _likeness(self._vector(text))
        title, account = own @ self._vector(text)
        both = likeness.sum(0)
        nearest = np.argpartition(-both, _NEAREST)[:_NEAREST]
        # How like this RFC are those that the description fits best?
        theirs = _vectors_at(nearest)[1] @ own[1]
        known = rfc.vocabulary()
        rarity = {word: self._library.rarity(word) for word in words}
        total = sum(rarity.values())
        subjects = {word for word in words if self._library.is_a_subject(word)}
        names = words.intersection(keywords(" ".join(_NAME.findall(text))))
        said, titled = versions(text), versions(rfc.title)
        return np.array(
            [
                *(title, account, likeness[0].max(), likeness[1].max()),
                max(title + account, both[kin].max(initial=0)),
                math.log1p(np.count_nonzero(both > title + account)),
                *(theirs.mean(), theirs.max(), title_share(text, rfc)),
                *(sum(rarity[w] for w in words & ring) / total for ring in (known, kindred, near)),
                max((rarity[word] for word in words & known), default=0),
                max((rarity[word] for word in subjects - near), default=0),
                *(bool(names & known), bool(names - known), bool(names - near), bool(names)),
                *(
                    math.log1p(len(subjects - known)),
                    math.log(len(words)),
                    math.log(len(known) + 1),
                ),
                bool(said and titled and said.isdisjoint(titled)),
            ]
        )

    def likeness(self, text: str, rfc: Rfc) -> float:
        """To its title or to its abstract, whichever is more."""
        return float(np.max(self._own(rfc) @ self._vector(text)))

    def cosine(self, one: str, other: str) -> float:
        first, second = self._vector(one), self._vector(other)
        return float(first @ second / max(1e-6, math.sqrt(first @ first * (second @ second))))

    def _vector(self, text: str) -> Array:
        if text not in self._vectors:
            self.prepare([text])
        return self._vectors[text]

    def _by_words(self, text: str) -> Array:
        alike = self._library.titled_like(set(keywords(text)), _NEAREST)
        rows = _rows(rfc.number for rfc in alike)
        mean: Array = _vectors_at(rows)[0].sum(0) / max(1, len(rows))
        return mean

    def _own(self, rfc: Rfc) -> Array:
        """An RFC that is newer than the stored vectors has only its title."""
        rows = _rows([rfc.number])
        return _vectors_at(rows)[:, 0] if rows else np.stack([self._vector(rfc.title)] * 2)

    def _field_of(self, number: int) -> tuple[list[int], set[str], set[str]]:
        """The rows of its formal relatives; its words and theirs; and those of like RFCs too."""
        rfcs = self._library.rfcs
        rfc = rfcs[number]
        kin = [n for name in RELATIONS for n in sorted(rfc.ever(name)) if n in rfcs][:_KIN]
        alike = np.argpartition(-_likeness(self._own(rfc)[1])[1], _NEAREST)[:_NEAREST]
        others = [n for n in _stored()["numbers"][alike].tolist() if n in rfcs]
        kindred = rfc.vocabulary().union(*(keywords(rfcs[n].title) for n in kin))
        return _rows(kin), kindred, kindred.union(*(keywords(rfcs[n].title) for n in others))


def _likeness(vector: Array) -> Array:
    """Its product with every title, and with every abstract."""
    return np.asarray(_stored()["vectors"] @ vector)


def _vectors_at(rows: Sequence[int] | NDArray[np.intp]) -> Array:
    return np.asarray(_stored()["vectors"][:, rows])


def _rows(numbers: Iterable[int]) -> list[int]:
    rows = _stored()["rows"]
    return [rows[number] for number in numbers if number in rows]


@cache
def _stored() -> Mapping[str, Any]:
    stored = load_file(VECTORS)
    return {
        "numbers": stored["numbers"],
        "rows": {number: row for row, number in enumerate(stored["numbers"].tolist())},
        "basis": stored["basis"].astype(np.float32),
        "vectors": stored["vectors"] * stored["scale"],
    }


@cache
def _heads() -> Mapping[str, Array]:
    return load_file(HEADS)
