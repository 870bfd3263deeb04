"""SelfCheckGPT (Manakul et al. 2023): do other samples bear out each statement?"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from ...core.detector import Case, Detection, Needs, Tools
from .chunks import PAIR_TOKENS, chunks, estimate_tokens
from .functions import FunctionDetector, case_by_case
from .sampling import NO_SAMPLES, mean_finding, replies_to, sample_texts, without_blanks

# Thai, kana and Han put no space between words, so each of their characters is a token.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[^\W{_UNSPACED}]+|\S")

_ROOM_STEP = 64
_PASSAGE_TOKENS = 1500
_REPLY_TOKENS = 8
_PROMPT = """Passage:
{passage}

Statement:
{statement}

Does the passage support the statement? Reply with one word, yes or no."""
_VERDICT = re.compile(
    r"[\W_]*(?:answer[\W_]+)?(yes|no)(?![^\W_]| idea| ?(?:or|and|/) ?(?:yes|no)\b)"
)

_Pair = tuple[str, str]


@without_blanks
@case_by_case
def _by_unigrams(case: Case) -> Detection:
    samples = sample_texts(case)
    if not samples:
        return Detection(error=NO_SAMPLES)
    counts = Counter(token for text in (case.text, *samples) for token in _tokens(text))
    total = counts.total()
    # A statement that the user supplied may word things differently from the response.
    seen = ([counts[token] or 1 for token in _tokens(s.text)] for s in case.statements)
    return mean_finding([math.log(total / min(row)) if row else None for row in seen])


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.lower())


@without_blanks
def _by_nli(cases: Sequence[Case], tools: Tools) -> list[Detection]:
    cut = lru_cache(maxsize=1024)(chunks)
    size = lru_cache(maxsize=1024)(estimate_tokens)

    def premises(sample: str, room: int) -> list[str]:
        # Rounding the room down lets most statements share one cutting of a long sample.
        return [sample] if size(sample) <= room else cut(sample, room - room % _ROOM_STEP)

    def grid(statement: str, sample: str) -> list[list[_Pair]]:
        """[the statement's pieces, the sample's chunks]. Nearly always that is one pair."""
        return [
            [(chunk, piece) for chunk in premises(sample, PAIR_TOKENS - estimate_tokens(piece))]
            for piece in cut(statement, PAIR_TOKENS // 2)
        ]

    plans = [
        [[grid(s.text, sample) for sample in sample_texts(case)] for s in case.statements]
        for case in cases
    ]
    grids = (grid for plan in plans for statement in plan for grid in statement)
    pairs = list(dict.fromkeys(pair for grid in grids for row in grid for pair in row))
    read = dict(zip(pairs, tools.nli(pairs), strict=True)) if pairs else {}

    def against(grid: list[list[_Pair]]) -> float:
        return max(_contradiction(np.array([read[pair] for pair in row])) for row in grid)

    return [
        mean_finding([fmean(map(against, statement)) for statement in plan])
        if sample_texts(case)
        else Detection(error=NO_SAMPLES)
        for case, plan in zip(cases, plans, strict=True)
    ]


def _contradiction(log_probs: NDArray[np.float64]) -> float:
    """The strongest contradiction in any chunk, against the strongest entailment in any.

    A mean would let the chunks on other matters drown the one that speaks of the statement.
    """
    entail, _, contradict = log_probs.max(axis=0)
    return float(np.exp(contradict - np.logaddexp(entail, contradict)))


@without_blanks
def _by_judge(cases: Sequence[Case], tools: Tools) -> list[Detection]:
    plans = [_prompts(case) for case in cases]
    prompts = [p for plan in plans for row in plan for ps in row for p in ps]
    doubts = {p: _doubt(reply) for p, reply in replies_to(prompts, _REPLY_TOKENS, tools).items()}
    findings = []
    for case, plan in zip(cases, plans, strict=True):
        scores = [_mean_doubt([[doubts[p] for p in sample] for sample in row]) for row in plan]
        if not sample_texts(case):
            findings.append(Detection(error=NO_SAMPLES))
        elif failed := scores.count(None):
            error = f"the judge gave no answer on {failed} of {len(scores)} statements"
            findings.append(Detection(statements=scores, error=error))
        else:
            findings.append(mean_finding(scores))
    return findings


def _prompts(case: Case) -> list[list[list[str]]]:
    """[statements, samples, chunks]"""
    samples = [chunks(sample, _PASSAGE_TOKENS) for sample in sample_texts(case)]
    return [
        [[_PROMPT.format(passage=chunk, statement=s.text) for chunk in cut] for cut in samples]
        for s in case.statements
    ]


def _doubt(reply: str) -> float | None:
    if not reply:
        return None
    match = _VERDICT.match(reply.lower())
    return float(match[1] == "no") if match else 0.5


def _mean_doubt(samples: list[list[float | None]]) -> float | None:
    """A sample supports a statement if any of its chunks does."""
    if not samples or any(None in sample for sample in samples):
        return None
    return fmean(min(doubt for doubt in sample if doubt is not None) for sample in samples)


SELFCHECK_NGRAM = FunctionDetector("selfcheck_ngram", 1, Needs(samples=True), _by_unigrams)
SELFCHECK_NLI = FunctionDetector("selfcheck_nli", 1, Needs(samples=True, nli=True), _by_nli)
SELFCHECK_PROMPT = FunctionDetector(
    "selfcheck_prompt", 1, Needs(samples=True, judge=True), _by_judge
)
