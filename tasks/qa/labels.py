"""The baseline that gives every question the same label."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

from ...core.records import Question


def is_commonest(load: Callable[[], Sequence[Question]]) -> Callable[[Question], bool]:
    """A task's `constant_correct`: whether a question's gold is the commonest in its split."""

    @cache
    def commonest() -> str:
        counts = Counter(str(question.gold) for question in load())
        return max(sorted(counts), key=counts.__getitem__)

    return lambda question: question.gold == commonest()
