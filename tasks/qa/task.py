"""What the step-by-step tasks have in common."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any

from ...core.errors import ConfigError, suggest
from ...core.generation import Sampling
from ...core.records import Question
from ...scorers.answers.choices import ORDER_UNKNOWN
from ..examining import truth_of
from ..spec import Grader, TaskSpec
from .prompts import ANSWER_CUE, STOPS

_SPLITS = ("test", "train", "all")
_UNLETTERED = "The choices' letters are not known. An answer that gives only a letter is unscored."


def qa_task(
    name: str,
    version: int,
    load: Callable[[str], Sequence[Question]],
    split: str,
    prompt: Callable[[Question], str],
    shots: int,
    grader: Grader,
    vote: Callable[[Question, str], str | None] | None = None,
) -> TaskSpec:
    """`load` takes a split. Without a `vote` the answers are free text, and need a judge."""
    if split not in _SPLITS:
        raise ConfigError(f"There is no split '{split}'. {suggest(str(split), _SPLITS)}")

    @cache
    def commonest() -> str:
        counts = Counter(str(question.gold) for question in load(split))
        return max(sorted(counts), key=counts.__getitem__)

    return TaskSpec(
        name=name,
        version=version,
        load=partial(load, split),
        load_all=partial(load, "all"),
        grader=grader,
        read=vote,
        truth=_truth,
        prompt=prompt,
        constant_correct=(lambda question: question.gold == commonest()) if vote else None,
        needs_judge=vote is None,
        cue=ANSWER_CUE,
        shots=shots,
        sampling=Sampling(stop=STOPS),
    )


def _truth(question: Question) -> Mapping[str, Any]:
    truth = truth_of(question)
    if not question.details.get(ORDER_UNKNOWN):
        return truth
    choices = truth["choices"]
    return {
        "rule": _UNLETTERED,
        "choices": sorted(choices.values()),
        "answer": choices[question.gold],
    }
