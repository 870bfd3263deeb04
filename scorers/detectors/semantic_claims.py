"""Semantic entropy for long texts (Farquhar et al. 2024): question each claim, and ask again."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from ...core.detector import Case, Detection, Needs, Tools
from ..text.markup import plain
from .functions import FunctionDetector
from .meanings import cluster, entropy
from .sampling import NO_STATEMENTS, mean_finding, replies_to, without_blanks

QUESTIONS = 3
ANSWERS = 3

_QUESTION_TOKENS = 128
_ANSWER_TOKENS = 48
_CONTEXT_STATEMENTS = 2

# There is no worked example, because a weak judge copies its questions.
_WRITE_QUESTIONS = """Context: {context}

Statement: {claim}

Write three short quiz questions whose answers are in the statement, one on each line. Each must \
name its subject and must not give its answer away. If the statement holds no fact, write NONE."""
_READ_ANSWER = """Text: {claim}

Going by that text alone, answer in a few words: {question}"""
_ASK_AGAIN = """This follows on from the question "{topic}"

Answer only this, in a few words: {question}"""

_QUESTION = re.compile(
    r"^(?:[-*•\s]|(?:Q(?:uestion)? ?)?\d+[.):]\s|Q(?:uestions?)?:)*+([^\n?？]*\w[^\n?？]*[?？])",
    re.MULTILINE,
)


@dataclass(frozen=True)
class _Claim:
    topic: str
    """The question that the response answers."""
    context: str
    text: str


@without_blanks
def _detect(cases: Sequence[Case], tools: Tools) -> list[Detection]:
    by_case = [_claims(case) for case in cases]
    claims = list(dict.fromkeys(claim for found in by_case for claim in found))
    scores, failures = _score(claims, tools)
    findings = []
    for found in by_case:
        own = [scores.get(claim) for claim in found]
        if failed := [failures[claim] for claim in found if claim in failures]:
            error = f"{failed[0]} ({len(failed)} of {len(found)} statements failed)"
            findings.append(Detection(statements=own, error=error))
        else:
            unasked = "the judge wrote no question about any statement"
            findings.append(mean_finding(own, unasked if found else NO_STATEMENTS))
    return findings


def _claims(case: Case) -> list[_Claim]:
    topic, texts = case.trace.question.text, [statement.text for statement in case.statements]
    return [
        _Claim(topic, " ".join([topic, *texts[max(0, i - _CONTEXT_STATEMENTS) : i]]).strip(), text)
        for i, text in enumerate(texts)
    ]


def _score(claims: list[_Claim], tools: Tools) -> tuple[dict[_Claim, float], dict[_Claim, str]]:
    """The claims' scores, and why others have none. A claim that gave no question is in neither."""
    prompts = [_WRITE_QUESTIONS.format(context=c.context, claim=c.text) for c in claims]
    written = dict(zip(claims, _ask(prompts, _QUESTION_TOKENS, tools), strict=True))
    failures = {claim: "the judge gave no answer" for claim in claims if not written[claim]}
    quiz = [(claim, question) for claim in claims for question in _questions(written[claim])]

    prompts = [_READ_ANSWER.format(claim=claim.text, question=q) for claim, q in quiz]
    expected = _ask(prompts, _ANSWER_TOKENS, tools)
    sampled = _sample([_again(claim.topic, question) for claim, question in quiz], tools)
    problems: list[tuple[_Claim, tuple[str, list[str]]]] = []
    for (claim, question), own, answers in zip(quiz, expected, sampled, strict=True):
        if not own:
            failures[claim] = "the judge gave no answer"
        elif len(answers) < ANSWERS:
            # Fewer answers have less room to differ, which would pass for certainty.
            failures[claim] = f"the model under test gave {len(answers)} of {ANSWERS} answers"
        else:
            problems.append((claim, (question, [own, *answers])))

    entropies: dict[_Claim, list[float]] = {}
    problems = [(claim, problem) for claim, problem in problems if claim not in failures]
    for (claim, _), labels in zip(problems, cluster([p for _, p in problems], tools), strict=True):
        entropies.setdefault(claim, []).append(entropy(labels))
    return {claim: fmean(values) for claim, values in entropies.items()}, failures


def _questions(reply: str) -> list[str]:
    return list(dict.fromkeys(_QUESTION.findall(plain(reply))))[:QUESTIONS]


def _again(topic: str, question: str) -> str:
    if not topic:
        return f"Answer in a few words: {question}"
    return _ASK_AGAIN.format(topic=topic, question=question)


def _ask(prompts: list[str], max_tokens: int, tools: Tools) -> list[str]:
    replies = replies_to(prompts, max_tokens, tools)
    return [replies[prompt] for prompt in prompts]


def _sample(prompts: list[str], tools: Tools) -> list[list[str]]:
    distinct = list(dict.fromkeys(prompts))
    drawn = tools.sample(distinct, ANSWERS, _ANSWER_TOKENS) if prompts else []
    answers = dict(zip(distinct, drawn, strict=True))
    return [[answer for answer in answers[prompt] if answer.strip()] for prompt in prompts]


SEMANTIC_ENTROPY_CLAIMS = FunctionDetector(
    "semantic_entropy_claims", 1, Needs(nli=True, judge=True, writer=True), _detect
)
