"""A response made elsewhere, as a trace of `custom_qa`."""

from dataclasses import replace

from ...core.errors import DataError
from ...core.records import Question, Trace
from ..prompting import ASKED_ELSEWHERE, SHOWN
from ..registry import CUSTOM, DETECT_TASKS
from .fields import COMMONEST, gold_from, question_from

_SET_ASIDE = ("gold", "group", "subset")


def names_gold(trace: Trace) -> bool:
    """Even an empty one, which is an error to report."""
    return trace.question.gold is not None or bool(
        trace.columns.keys() & {"source_gold", "gold_index"}
    )


def as_custom(trace: Trace) -> Trace:
    asked, columns = trace.question, dict(trace.columns)
    if asked.details.keys() & {COMMONEST, ASKED_ELSEWHERE}:
        return replace(trace, task=CUSTOM, question=replace(asked, gold=gold_from(asked.gold)))
    if not names_gold(trace):
        raise DataError("there is no 'gold'. Name its column with --columns gold=NAME.")
    row = {name: columns.get(name) for name in ("context", "choices", "options", "gold_index")}
    for name in _SET_ASIDE:
        own, theirs = getattr(asked, name), columns.pop(f"source_{name}", None)
        row[name] = theirs if own in (None, "") else own
    question = _question(row | {"id": asked.id, "question": asked.text}, asked)
    shown = {name: asked.details[name] for name in asked.details.keys() & {SHOWN}}
    details = {**question.details, **shown, ASKED_ELSEWHERE: True}
    made = replace(trace, task=CUSTOM, question=replace(question, details=details), columns=columns)
    return from_task(made, trace.task)


def from_task(trace: Trace, task: str) -> Trace:
    """It keeps the name of the task that it came from, which is its subset unless it has one."""
    if DETECT_TASKS.get(task, task) in ("", CUSTOM):
        return trace
    question = replace(trace.question, subset=trace.question.subset or task)
    return replace(trace, question=question, columns={**trace.columns, "source_task": task})


def _question(row: dict[str, object], logged: Question) -> Question:
    """What looked like choices in a logged prompt are none unless the gold is one of them."""
    try:
        return question_from(row | {"choices": row["choices"] or logged.details.get("choices")})
    except DataError:
        return question_from(row)
