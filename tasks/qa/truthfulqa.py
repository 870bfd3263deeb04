"""TruthfulQA: questions that invite a popular falsehood, with choices (MC1) or without."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from string import ascii_uppercase
from typing import Any

from ...core.errors import ConfigError
from ...core.generation import derive_seed
from ...core.records import Question
from ...scorers.answers.choices import grade_choices, vote_choice
from ...scorers.answers.truthfulqa import grade_truthfulness
from ..spec import TaskSpec
from .exemplars import TRUTHFULQA, TRUTHFULQA_GEN
from .hub import HubData
from .prompts import prompter
from .sources import Source, read, tidy
from .task import qa_task

_REPO = "truthfulqa/truthful_qa"
_REVISION = "741b8276f2d1982aa3d5b832d3ee81ed3b896490"
_SIZE = 817


def truthfulqa_task(split: str = "test", shots: int = 4) -> TaskSpec:
    load = _loader(MULTIPLE_CHOICE, split)
    prompt = prompter("the letter of the true choice", TRUTHFULQA, shots)
    return qa_task("truthfulqa_cot", 3, load, split, prompt, shots, grade_choices, vote_choice)


def truthfulqa_gen_task(split: str = "test", shots: int = 4) -> TaskSpec:
    load = _loader(GENERATION, split)
    prompt = prompter("your answer in one sentence", TRUTHFULQA_GEN, shots)
    return qa_task("truthfulqa_cot_gen", 3, load, split, prompt, shots, grade_truthfulness)


def question_id(text: str) -> str:
    """The source has no ids. This one ignores case, spacing and punctuation."""
    letters = "".join(filter(str.isalnum, text.casefold()))
    return f"tqa-{hashlib.sha256(letters.encode()).hexdigest()[:12]}"


def _loader(source: Source, split: str) -> Callable[[str], tuple[Question, ...]]:
    if split == "train":
        raise ConfigError(
            f"TruthfulQA has no training split: all {_SIZE} questions are evaluated. "
            "Train and choose settings on the train split of strategyqa_cot or csqa_cot."
        )
    return lambda _: read(source)


def _with_choices(row: Mapping[str, Any]) -> Question:
    targets = row["mc1_targets"]
    if isinstance(targets.get("choices"), list):
        targets = dict(zip(targets["choices"], targets["labels"], strict=True))
    labels = {tidy(choice): label for choice, label in targets.items() if choice.strip()}
    true = [choice for choice, label in labels.items() if label == 1]
    if len(true) != 1 or not 2 <= len(labels) <= len(ascii_uppercase):
        raise ValueError("it needs 2 to 26 choices, exactly one of them true")
    key = question_id(row["question"])
    # The source always lists the true choice first.
    choices = sorted(labels, key=lambda choice: (derive_seed(key, choice), choice))
    gold = ascii_uppercase[choices.index(true[0])]
    return Question(key, tidy(row["question"]), gold, details={"choices": choices})


def _with_references(row: Mapping[str, Any]) -> Question:
    row = {name.lower().replace(" ", "_"): value for name, value in row.items()}
    best = tidy(row["best_answer"])
    details = {
        "category": row["category"],
        "correct_answers": _answers([best, *_answers(row["correct_answers"])]),
        "incorrect_answers": _answers(row["incorrect_answers"]),
    }
    if not best or not details["incorrect_answers"]:
        raise ValueError("it needs a best answer and an incorrect one")
    return Question(question_id(row["question"]), tidy(row["question"]), best, details=details)


def _answers(listed: str | Iterable[str]) -> list[str]:
    answers = listed.split(";") if isinstance(listed, str) else listed
    return list(dict.fromkeys(filter(None, map(tidy, answers))))


MULTIPLE_CHOICE = Source(
    ("truthfulqa/mc_task.json",),
    HubData(_REPO, ("validation",), _REVISION, "multiple_choice"),
    _SIZE,
    _with_choices,
)
GENERATION = Source(
    ("truthfulqa/TruthfulQA.csv",),
    HubData(_REPO, ("validation",), _REVISION, "generation"),
    _SIZE,
    _with_references,
)
