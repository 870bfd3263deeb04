"""Evidence that an answer gives an explanation's reason.

A right answer seldom entails every detail of it, so the NLI model also reads each clause alone.
Nearness counts only where the question did not give it away.
"""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...core.judge import SupportCase
from .entailment import Entailment
from .heads import Evidence
from .leads import Answer, embed
from .passages import MAX_WORDS, relevance, words

_CLAUSE_END = re.compile(
    r"[;:] |,? (?:because|whereas) |, (?:so that|so|since|and so|while|but|which|in which|as)\b ?"
    r"|, and (?=(?:\S+ ){4})|, (?=\w+ing (?:\S+ ){2})"
)
_MOST_CLAUSES = 3


def explanation_evidence(model: Entailment, cases: Sequence[SupportCase]) -> list[Evidence | None]:
    """For each case; None where the answer adds nothing to the question."""
    found = [_inquiry(case) for case in cases]
    read = iter(model.log_probs([pair for pairs, _ in found for pair in pairs]))
    return [
        Evidence(signals | _entailed(np.array([next(read) for _ in pairs]))) if pairs else None
        for pairs, signals in found
    ]


def _inquiry(case: SupportCase) -> tuple[list[tuple[str, str]], dict[str, float]]:
    """What the NLI model is to read, the whole claim first, and what words and meaning show."""
    answer, asked = Answer(case.answer), frozenset(words(case.question))
    if answer.words <= asked:
        return [], {}
    clauses = [part for part in _CLAUSE_END.split(case.claim) if len(part.split()) > 3]
    clauses = [f"{part[0].upper()}{part[1:].rstrip('.')}." for part in clauses[:_MOST_CLAUSES]]
    claims = [case.claim, *(clauses if len(clauses) > 1 else ())]
    question, *vectors = embed([case.question, *claims])
    pairs, nearest = [], []
    for claim, vector in zip(claims, vectors, strict=True):
        near = answer.vectors @ _unit(vector - 0.7 * (vector @ question) * question)
        held = answer.holding({word: 0.3 if word in asked else 1.0 for word in words(claim)})
        size = (5, 75) if claim == case.claim else (2, MAX_WORDS)
        pairs.append((_excerpt(answer, asked, near + 0.7 * held, *size), claim))
        nearest.append(near.max())
    news = {word: 1.0 for word in words(case.claim) if word not in asked}
    sizes = np.array([len(remark.text.split()) for remark in answer.remarks])
    beyond = _unit(vectors[0] - (vectors[0] @ question) * question)
    return pairs, {
        "nearest": nearest[0],
        "clauses": len(claims),
        # A long list of reasons comes near any claim by chance.
        "size": np.log(np.clip(sizes.sum(), 100, 400)),
        "nearest, each clause": np.mean(nearest[1:] or nearest),
        "nearest, any clause": max(nearest),
        "near as a whole": _unit(sizes @ answer.vectors) @ beyond,
        "near the question": (answer.vectors @ question).max(),
        "given away": vectors[0] @ question,
        "answer news": relevance(answer.words, news),
        "remark news": answer.holding(news).max(),
    }


def _unit(vector: NDArray[np.float64]) -> NDArray[np.float64]:
    return vector / max(float(np.linalg.norm(vector)), 1e-9)


def _excerpt(
    answer: Answer, asked: frozenset[str], scores: NDArray[np.float64], most: int, budget: int
) -> str:
    kept = []
    for index in np.argsort(-scores, kind="stable")[:most]:
        size = len(answer.remarks[index].text.split())
        if size <= budget and not answer.remarks[index].words <= asked:
            kept.append(index)
            budget -= size
    return " ".join(answer.remarks[index].text for index in sorted(kept))


def _entailed(log_probs: NDArray[np.float64]) -> dict[str, float]:
    whole, clauses = log_probs[0], log_probs[1:] if len(log_probs) > 1 else log_probs
    return {
        "entails": whole[0],
        "contradicts": whole[2],
        "entails each clause": clauses[:, 0].mean(),
        "entails any clause": log_probs[:, 0].max(),
        "contradicts each clause": clauses[:, 2].mean(),
        "contradicted": np.exp(log_probs[:, 2]).mean(),
    }
