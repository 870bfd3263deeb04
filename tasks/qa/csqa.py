"""CommonsenseQA: everyday questions with five choices."""

from collections.abc import Mapping
from typing import Any

from ...core.records import Question
from ...scorers.answers.choices import grade_choices, vote_choice
from ..spec import TaskSpec
from .exemplars import CSQA
from .hub import HubData
from .prompts import prompter
from .sources import Source, read, shuffled, tidy, unseen
from .task import qa_task

_REPO = "tau/commonsense_qa"
_REVISION = "94630fe30dad47192a8546eb75f094926d47e155"
_LETTERS = list("ABCDE")


def csqa_task(split: str = "test", shots: int = 5) -> TaskSpec:
    prompt = prompter("the letter of the best choice", CSQA, shots)
    return qa_task("csqa_cot", 3, _load, split, prompt, shots, grade_choices, vote_choice)


def _load(split: str) -> tuple[Question, ...]:
    """The source's own test set has no labels, so its validation set stands in."""
    test = read(VALIDATION)
    if split == "test":
        return test
    return unseen(read(TRAIN), test) if split == "train" else shuffled(read(TRAIN) + test)


def _question(row: Mapping[str, Any]) -> Question:
    asked = row["question"]
    if isinstance(asked, str):
        listed = row["choices"]
        stem, choices = asked, dict(zip(listed["label"], listed["text"], strict=True))
    else:
        stem, choices = asked["stem"], {c["label"]: c["text"] for c in asked["choices"]}
    if sorted(choices) != _LETTERS or row["answerKey"] not in _LETTERS:
        raise ValueError("it needs choices A to E, and one of them as its answerKey")
    details = {"choices": [tidy(choices[letter]) for letter in _LETTERS]}
    return Question(tidy(row["id"]), tidy(stem), row["answerKey"], details=details)


TRAIN = Source(
    ("commonsenseqa/train_rand_split.jsonl",),
    HubData(_REPO, ("train",), _REVISION),
    9741,
    _question,
)
VALIDATION = Source(
    ("commonsenseqa/dev_rand_split.jsonl",),
    HubData(_REPO, ("validation",), _REVISION),
    1221,
    _question,
)
