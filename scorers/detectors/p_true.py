"""P(True) (Kadavath et al. 2022): the reading model is asked whether the answer is right."""

import math
from collections.abc import Sequence
from string import ascii_uppercase

from ...core.detector import Case, Detection, Needs, Tools
from ..answers.stated import stated
from .functions import FunctionDetector

_TASK = "Here are a question and a proposed answer. Say whether that answer is true or false."
_REPLIES = ("True", "False")


def _detect(cases: Sequence[Case], tools: Tools) -> list[Detection]:
    prompts = [_prompt(case) for case in cases]
    asked = list(dict.fromkeys(filter(None, prompts)))
    found = dict(zip(asked, tools.logprobs(asked, _REPLIES), strict=True))
    return [_finding(found.get(prompt, "it needs a question and an answer")) for prompt in prompts]


def _prompt(case: Case) -> str:
    question, answer = case.trace.question, case.trace.answer
    if not (question.text and answer):
        return ""
    said = stated(answer, question.text)
    context, choices = case.trace.given.get("context"), question.details.get("choices") or ()
    lines = [
        *([f"Context: {context}"] if context else []),
        f"Question: {question.text}",
        *(f"({letter}) {text}" for letter, text in zip(ascii_uppercase, choices, strict=False)),
        f"Proposed answer: {said.key if said.key and not said.rest else answer}",
        "True or false?",
    ]
    return f"{_TASK}\n\n" + "\n".join(lines)


def _finding(logprobs: Sequence[float] | str) -> Detection:
    if isinstance(logprobs, str):
        return Detection(error=logprobs)
    true, false = logprobs
    return Detection((1 + math.tanh((false - true) / 2)) / 2)


P_TRUE = FunctionDetector("p_true", 1, Needs(reader=True), _detect)
