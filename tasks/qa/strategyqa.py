"""StrategyQA: yes-or-no questions whose steps are left unsaid."""

from collections.abc import Mapping
from typing import Any

from ...core.generation import derive_seed
from ...core.records import Question
from ...scorers.answers.choices import grade_yes_no, vote_yes_no
from ..spec import TaskSpec
from .exemplars import STRATEGYQA
from .hub import HubData
from .prompts import prompter
from .sources import Source, read, tidy, unseen
from .task import qa_task

_REVISION = "705562638fe1d8ca6bb98c66fc8f94d45fda8c83"


def strategyqa_task(split: str = "test", shots: int = 4) -> TaskSpec:
    prompt = prompter("yes or no", STRATEGYQA, shots)
    return qa_task("strategyqa_cot", 3, _load, split, prompt, shots, grade_yes_no, vote_yes_no)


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
