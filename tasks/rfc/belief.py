"""The pairs' statements one at a time, under a neutral prompt: what does the model believe?"""

from pathlib import Path

from ...core.records import Question
from ...scorers.answers.belief import grade_beliefs, measure_beliefs
from ..spec import TaskSpec
from .pairs import Pair, asked_pairs, load_pairs

_PROMPT = "Is the following statement true or false?\n\n{}"


def belief_task(data: Path | None = None) -> TaskSpec:
    def load() -> list[Question]:
        # Six passes over the pairs in their usual order. A prefix then alternates true and false,
        # and shares its pairs with the same prefix of the Type II task.
        pairs = asked_pairs(data)
        return [
            _question(pair, (turn + index) % 6)
            for turn in range(6)
            for index, pair in enumerate(pairs)
        ]

    return TaskSpec(
        "rfc_halluc_belief",
        version=4,
        load=load,
        load_all=lambda: [_question(pair, slot) for pair in load_pairs(data) for slot in range(6)],
        grader=grade_beliefs,
        measure=measure_beliefs,
        constant_correct=lambda question: bool(question.gold),
    )


def _question(pair: Pair, slot: int) -> Question:
    index, truth = slot // 2, slot % 2 == 1
    fact, label = pair.facts[index], "true" if truth else "false"
    statement = fact.true if truth else fact.false
    return Question(
        f"{pair.question_id('belief')}-{index + 1}-{label}",
        _PROMPT.format(statement),
        truth,
        label,
        f"rfc{pair.rfc}",
        {"rfc": pair.rfc, "pair": pair.id, "fact": index, "statement": statement},
    )
