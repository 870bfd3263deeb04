"""StrategyQA: yes-or-no questions whose steps are left unsaid."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from ...core.generation import derive_seed
from ...core.records import Question
from ...scorers.answers.choices import grade_yes_no, vote_yes_no
from ..spec import TaskSpec
from .exemplars import STRATEGYQA
from .hub import HubData
from .labels import is_commonest
from .prompts import ANSWER_CUE, SAMPLING, prompter
from .sources import Source, check_split, read, tidy, unseen

_REVISION = "705562638fe1d8ca6bb98c66fc8f94d45fda8c83"


def strategyqa_task(split: str = "test", shots: int = 4) -> TaskSpec:
    check_split(split)
    load = partial(_load, split)
    return TaskSpec(
        name="strategyqa_cot",
        version=2,
        load=load,
        load_all=partial(_load, "all"),
        grader=grade_yes_no,
        read=vote_yes_no,
        prompt=prompter("yes or no", STRATEGYQA, shots),
        constant_correct=is_commonest(load),
        cue=ANSWER_CUE,
        shots=shots,
        sampling=SAMPLING,
    )


def _load(split: str) -> tuple[Question, ...]:
    """Copies divide the labelled items differently, so they are pooled and halved by id."""
    pool = read(SOURCE)
    if split == "all":
        return pool
    test = tuple(question for question in pool if derive_seed("split", question.id) % 2 == 0)
    return test if split == "test" else unseen(pool, test)


def _question(row: Mapping[str, Any]) -> Question:
    if not isinstance(row["answer"], bool):
        raise ValueError(f"its answer is {row['answer']!r}, not true or false")
    return Question(tidy(row["qid"]), tidy(row["question"]), "yes" if row["answer"] else "no")


SOURCE = Source(
    ("strategyqa/train.json", "strategyqa/dev.json"),
    HubData("ChilleD/StrategyQA", ("train", "test"), _REVISION),
    2290,
    _question,
)
