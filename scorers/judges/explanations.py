"""Evidence that an answer gives an explanation's reason.

A right answer seldom entails all of an explanation, so the NLI model also reads its main points, each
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
_REMARKS = 2

_Pairs = list[tuple[str, str]]


def explanation_evidence(model: Entailment, cases: Sequence[SupportCase]) -> list[Evidence | None]:
    """For each case; None where the answer adds nothing to the question."""
    found = [_inquiry(case) for case in cases]
    read = iter(model.log_probs([p for claims, _ in found for pairs in claims for p in pairs]))
    return [
        Evidence(signals | _entailed([np.array([next(read) for _ in pairs]) for pairs in claims]))
        if claims
        else None
        for claims, signals in found
    ]


def main_points(explanation: str) -> tuple[str, ...]:
    """Its clauses, for an explanation that comes without points of its own."""
    parts = [part for part in _CLAUSE_END.split(explanation) if len(part.split()) > 3]
    clauses = (f"{part[0].upper()}{part[1:].rstrip('.')}." for part in parts[:_MOST_CLAUSES])
    return tuple(clauses) or (explanation,)


def _inquiry(case: SupportCase) -> tuple[list[_Pairs], dict[str, float]]:
    """What the NLI model is to read of the whole claim and of each point, and what words show."""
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
        best = [i for i in np.argsort(-(near + 0.7 * held), kind="stable") if news[i]][:_REMARKS]
        texts = [answer.remarks[i].text for i in sorted(best)]
        pairs.append([(text, claim) for text in (texts if pairs else [" ".join(texts)])])
        nearest.append(near[news].max())
        most_held.append(held[news].max())
    return pairs, {
        "near the claim": nearest[0],
        "near its points": float(np.mean(nearest[1:])),
        "words of the claim": most_held[0],
        "words of its points": float(np.mean(most_held[1:])),
        "given away": float(np.mean(vectors @ question)),
    }


def _unit(vector: NDArray[np.float64]) -> NDArray[np.float64]:
    return vector / max(float(np.linalg.norm(vector)), 1e-9)


def _entailed(claims: Sequence[NDArray[np.float64]]) -> dict[str, float]:
    """From each claim's [readings, 3] log-probabilities."""
    odds = [(own[:, 0] - np.logaddexp(own[:, 1], own[:, 2])).max() for own in claims]
    return {
        "entails any": max(odds),
        "entails each": float(np.mean(odds)),
        "contradicted": float(np.exp(np.concatenate(claims)[:, 2]).mean()),
    }
