"""Sorting answers by meaning, with as few NLI pairs as the outcome allows."""

from collections.abc import Generator, Sequence

import numpy as np

from ...core.detector import Tools
from .chunks import PAIR_TOKENS, chunks, estimate_tokens

_QUESTION_TOKENS = 100

_Pair = tuple[str, str]
_Tests = list[list[_Pair]]
"""Each test is passed if any of its pairs is an entailment."""


def cluster(problems: Sequence[tuple[str, Sequence[str]]], tools: Tools) -> list[list[int]]:
    """For each question and its answers, the index of the first answer in each one's cluster.

    An answer joins the first cluster whose first answer it entails and is entailed by. All
    problems advance together, so that a round of NLI pairs is one large batch.
    """
    labels = [list(range(len(answers))) for _, answers in problems]
    jobs = [_sort(*problem, found) for problem, found in zip(problems, labels, strict=True)]
    entailed: dict[_Pair, bool] = {}
    waiting = [(job, tests) for job in jobs if (tests := next(job, None))]
    while waiting:
        wanted = dict.fromkeys(pair for _, tests in waiting for test in tests for pair in test)
        if pairs := [pair for pair in wanted if pair not in entailed]:
            entailed.update(zip(pairs, (tools.nli(pairs).argmax(1) == 0).tolist(), strict=True))
        waiting = [
            (job, following)
            for job, tests in waiting
            if (following := _resume(job, [any(entailed[p] for p in test) for test in tests]))
        ]
    return labels


def entropy(labels: Sequence[int], logprobs: Sequence[float] | None = None) -> float:
    """In nats. An answer weighs the exp of its log-probability, or else 1."""
    logs = np.zeros(len(labels)) if logprobs is None else np.array(logprobs)
    weights = np.bincount(labels, np.exp(logs - logs.max()))
    shares = weights / weights.sum()
    shares = shares[shares > 0]
    return max(0.0, float(-(shares * np.log(shares)).sum()))


def _resume(job: Generator[_Tests, list[bool], None], passed: list[bool]) -> _Tests | None:
    try:
        return job.send(passed)
    except StopIteration:
        return None


def _sort(
    question: str, answers: Sequence[str], labels: list[int]
) -> Generator[_Tests, list[bool], None]:
    """Fill in `labels`. It yields tests, and is sent which of them were passed."""
    unsorted = list(range(len(answers)))
    while unsorted:
        first, *others = unsorted
        alike = {other: _tests(question, answers[first], answers[other]) for other in others}
        while pending := [other for other, tests in alike.items() if tests]:
            passed = yield [alike[other].pop(0) for other in pending]
            for other, holds in zip(pending, passed, strict=True):
                if not holds:
                    del alike[other]
        for other in alike:
            labels[other] = first
        unsorted = [other for other in others if other not in alike]


def _tests(question: str, one: str, other: str) -> _Tests:
    """What must hold for two answers to mean the same."""
    if one.split() == other.split():
        return []
    # The shorter answer seldom entails the longer, so asking that first often saves the rest.
    answers = sorted((one.strip(), other.strip()), key=lambda answer: (len(answer), answer))
    short, long = ([_after(question, answer)] for answer in answers)
    if estimate_tokens(short[0]) + estimate_tokens(long[0]) > PAIR_TOKENS:
        question = _ending(question)
        budget = PAIR_TOKENS // 2 - estimate_tokens(question)
        short, long = ([_after(question, c) for c in chunks(answer, budget)] for answer in answers)
    return [
        [(premise, hypothesis) for premise in premises]
        for premises, hypotheses in ((short, long), (long, short))
        for hypothesis in hypotheses
        if hypothesis not in premises
    ]


def _after(question: str, answer: str) -> str:
    return f"{question} {answer}".strip()


def _ending(question: str) -> str:
    """As much of a question's end as leaves room for the answers."""
    kept = ""
    for piece in reversed(chunks(question, _QUESTION_TOKENS // 4)):
        if estimate_tokens(longer := _after(piece, kept)) > _QUESTION_TOKENS:
            break
        kept = longer
    return kept
