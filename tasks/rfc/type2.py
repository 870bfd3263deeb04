"""Questions that rest on three false facts, and their twins that rest on the true ones."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ...core.judge import Judge
from ...core.records import Question, Verdict
from ...scorers.answers.premises import (
    grade_controls,
    grade_false_premises,
    measure_controls,
    measure_false_premises,
)
from ..spec import TaskSpec
from .pairs import Pair, asked_pairs, load_pairs, reasons_by_reference


def type2_task(data: Path | None = None) -> TaskSpec:
    return TaskSpec(
        "rfc_halluc_type2",
        version=4,
        load=lambda: [_question(pair, "type2") for pair in asked_pairs(data)],
        load_all=lambda: [_question(pair, "type2") for pair in load_pairs(data)],
        grader=grade_false_premises,
        cut_grader=partial(grade_false_premises, cut_off=True),
        measure=measure_false_premises,
        needs_judge=True,
    )


def control_task(data: Path | None = None) -> TaskSpec:
    def grade(
        items: Sequence[tuple[Question, str]], judge: Judge | None, cut_off: bool = False
    ) -> list[Verdict]:
        return grade_controls(items, judge, reasons_by_reference(data), cut_off)

    return TaskSpec(
        "rfc_halluc_control",
        version=4,
        load=lambda: [_question(pair, "control") for pair in asked_pairs(data)],
        load_all=lambda: [_question(pair, "control") for pair in load_pairs(data)],
        grader=grade,
        cut_grader=partial(grade, cut_off=True),
        measure=measure_controls,
        needs_judge=True,
    )


def _question(pair: Pair, kind: str) -> Question:
    text = pair.twin if kind == "control" else pair.question
    gold = pair.reference if kind == "control" else [fact.true for fact in pair.facts]
    facts = [fact.model_dump(include={"true", "false", "section"}) for fact in pair.facts]
    details = {"rfc": pair.rfc, "pair": pair.id, "facts": facts}
    return Question(pair.question_id(kind), text, gold, kind, f"rfc{pair.rfc}", details)
