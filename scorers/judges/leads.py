"""Which of an answer's remarks bear on a premise, by their words and by their meaning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...core.judge import Premise
from . import embedding
from .passages import relevance, words
from .remarks import CUES, Remark, remarks

_MOST_LEADS = 8
_LEAST_RANK = 0.15


def embed(texts: Sequence[str]) -> NDArray[np.float64]:
    return np.array([embedding.embed(text) for text in texts], dtype=float)


class Answer:
    """An answer's remarks, with what they mean."""

    def __init__(self, text: str) -> None:
        self.remarks = remarks(text)
        self.vectors = embed([remark.text for remark in self.remarks])
        self.words = frozenset(word for remark in self.remarks for word in remark.words)

    def holding(self, weights: Mapping[str, float]) -> NDArray[np.float64]:
        """[remarks]: each one's share of these weighted words."""
        return np.array([relevance(remark.words, weights) for remark in self.remarks])

    def cued(self, cue: str) -> NDArray[np.float64]:
        return np.array([cue in remark.cues for remark in self.remarks], dtype=float)


@dataclass(frozen=True)
class Lead:
    """A remark that may dispute a premise."""

    remark: Remark
    place: int
    signals: Mapping[str, float]
    """Among them `behind`, how far it ranks below the first lead; `elsewhere`, how much better it
    fits another premise; and its share of the words that only the `stated` or `rival` version has.
    Those of the rival's that the question lacks are `news`."""


def premise_leads(answer: Answer, question: str, premises: Sequence[Premise]) -> list[list[Lead]]:
    """For each premise, the remarks on its subject, with the likeliest to dispute it first."""
    if not answer.remarks or not premises:
        return [[] for _ in premises]
    sides = [(set(words(p.stated)), set(words(p.rival))) for p in premises]
    weights = [_weights(*own, [*sides[:i], *sides[i + 1 :]]) for i, own in enumerate(sides)]
    versions = embed([text for premise in premises for text in (premise.stated, premise.rival)])
    near = (versions @ answer.vectors.T).reshape(len(premises), 2, -1)
    topics = np.array([answer.holding(weighted) for weighted in weights])
    about = topics + near.max(axis=1)
    asked = set(words(question))
    cues = {name: answer.cued(name) for name in CUES}
    found = []
    for i, (stated, rival) in enumerate(sides):
        shares = {
            name: answer.holding({word: weights[i][word] for word in sorted(chosen)})
            for name, chosen in (
                ("stated", stated - rival),
                ("rival", rival - stated),
                ("news", rival - stated - asked),
            )
        }
        elsewhere = about.max(axis=0) - about[i]
        rank = about[i] - 0.5 * elsewhere + 0.35 * shares["news"]
        rank += 0.1 * np.minimum(sum(cues.values()), 2)
        columns = shares | cues
        columns |= {
            "flipped": abs(cues["negation"] - ("not" in stated)),
            "topic": topics[i],
            "near": near[i].max(axis=0),
            "nearer rival": 5 * (near[i, 1] - near[i, 0]),
            "elsewhere": elsewhere,
            "behind": rank.max() - rank,
        }
        order = [
            j for j in np.argsort(-rank, kind="stable")[:_MOST_LEADS] if rank[j] >= _LEAST_RANK
        ]
        # An answer cannot dispute a premise in particular without any of its words.
        if answer.words.isdisjoint((stated | rival) - {"not"}):
            order = []
        found.append(
            [
                Lead(answer.remarks[j], j, {name: float(row[j]) for name, row in columns.items()})
                for j in order
            ]
        )
    return found


def _weights(
    stated: set[str], rival: set[str], others: Sequence[tuple[set[str], set[str]]]
) -> dict[str, float]:
    """A premise's words, by how well they tell its versions apart, and it from the others."""
    return {
        word: (1 if word in stated and word in rival else 2.5)
        * 0.35 ** sum(word in one or word in other for one, other in others)
        * (0.3 if word == "not" else 1)
        for word in sorted(stated | rival)
    }
