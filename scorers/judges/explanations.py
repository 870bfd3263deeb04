"""Evidence that an answer gives an explanation's reason.

A right answer seldom entails all of an explanation, so the NLI model reads its main points, each
against the remarks that come nearest. Nearness counts only where the question did not give it away.
"""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...core.judge import SupportCase
from .entailment import Entailment
from .heads import Evidence
from .leads import Answer, embed
from .passages import words

_CLAUSE_END = re.compile(
    r"[;:] |,? (?:because|whereas) |, (?:so that|so|since|and so|while|but|which|in which|as)\b ?"
    r"|, and (?=(?:\S+ ){4})|, (?=\w+ing (?:\S+ ){2})"
)
_MOST_CLAUSES = 3
_REMARKS = 5
"""How many the NLI model reads together: a rambling answer spreads one point over several."""


def explanation_evidence(model: Entailment, cases: Sequence[SupportCase]) -> list[Evidence | None]:
    """For each case; None where the answer adds nothing to the question."""
    found = [_inquiry(case) for case in cases]
    read = iter(model.log_probs([pair for pairs, _ in found for pair in pairs]))
    return [
        Evidence(signals | _entailed(np.array([next(read) for _ in pairs]))) if pairs else None
        for pairs, signals in found
    ]


def main_points(explanation: str) -> tuple[str, ...]:
    """Its clauses, for an explanation that comes without points of its own."""
    parts = [part for part in _CLAUSE_END.split(explanation) if len(part.split()) > 3]
    clauses = (f"{part[0].upper()}{part[1:].rstrip('.')}." for part in parts[:_MOST_CLAUSES])
    return tuple(clauses) or (explanation,)


def _inquiry(case: SupportCase) -> tuple[list[tuple[str, str]], dict[str, float]]:
    """What the NLI model is to read, and what words and meaning show."""
    answer, asked = Answer(case.answer), frozenset(words(case.question))
    news = np.array([not remark.words <= asked for remark in answer.remarks])
    if not news.any():
        return [], {}
    claims = [case.claim, *case.points]
    question, *vectors = embed([case.question, *claims])
    pairs, nearest, most_held = [], [], []
    for claim, vector in zip(claims, vectors, strict=True):
        near = answer.vectors @ _unit(vector - 0.7 * (vector @ question) * question)
        held = answer.holding({word: 0.3 if word in asked else 1.0 for word in words(claim)})
        best = [i for i in np.argsort(-(near + 0.7 * held), kind="stable") if news[i]]
        pairs.append((" ".join(answer.remarks[i].text for i in sorted(best[:_REMARKS])), claim))
        nearest.append(near[news].max())
        most_held.append(held[news].max())
    return pairs[1:], {
        "near the claim": nearest[0],
        "near its points": float(np.mean(nearest[1:])),
        "words of the claim": most_held[0],
        "words of its points": float(np.mean(most_held[1:])),
        "given away": float(np.mean(vectors @ question)),
    }


def _unit(vector: NDArray[np.float64]) -> NDArray[np.float64]:
    return vector / max(float(np.linalg.norm(vector)), 1e-9)


def _entailed(log_probs: NDArray[np.float64]) -> dict[str, float]:
    odds = log_probs[:, 0] - np.logaddexp(log_probs[:, 1], log_probs[:, 2])
    return {
        "entails any point": odds.max(),
        "entails each point": odds.mean(),
        "contradicted": np.exp(log_probs[:, 2]).mean(),
    }
