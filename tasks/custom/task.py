"""`custom_qa`. A trace holds its whole question, so only a run needs the data."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ...core.generation import Sampling
from ...core.records import Question
from ...core.storage.columns import Columns
from ...scorers.answers.gold import grade_cut_gold, grade_gold, read_answer
from ...scorers.answers.letters import listed_choices
from ..examining import truth_of
from ..qa.exemplars import CSQA, SHORT_ANSWERS
from ..qa.prompts import ANSWER_CUE, STOPS, prompter
from ..registry import CUSTOM
from ..spec import TaskSpec
from .fields import COMMONEST, FIELDS
from .loading import load_questions

_RULE = (
    "A number may be in other units or another form, but no less precise than the true one. "
    "Words that are denied, taken back or only a step of the working are not the answer."
)


def custom_task(
    data: Path | None = None, columns: str = "", split: str | None = None, shots: int = 4
) -> TaskSpec:
    free = prompter("your answer, in as few words as possible", SHORT_ANSWERS, shots)
    lettered = prompter("the letter of the best choice", CSQA, shots)

    def prompt(question: Question) -> str:
        if not (choices := question.details.get("choices")):
            return free(question)
        if choices == listed_choices(question.text):
            question = replace(question, details={**question.details, "choices": ()})
        return lettered(question)

    return TaskSpec(
        name=CUSTOM,
        version=1,
        load=partial(load_questions, data, Columns.parse(columns, FIELDS), split),
        grader=grade_gold,
        cut_grader=grade_cut_gold,
        term_words=3,
        read=read_answer,
        truth=_truth,
        prompt=prompt,
        constant_correct=lambda question: question.details.get(COMMONEST),
        cue=ANSWER_CUE,
        shots=shots,
        sampling=Sampling(stop=STOPS),
    )


def _truth(question: Question) -> Mapping[str, Any]:
    if isinstance(question.gold, list):
        return {"rule": f"Any one of these answers is right. {_RULE}", "answers": question.gold}
    return {"rule": _RULE, **truth_of(question)}
