"""Matching a trace made elsewhere to the benchmark question that it answers."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

from ..core.errors import ConfigError, CotauditError, DataError
from ..core.records import Question, Trace
from .custom.rows import as_custom, names_gold
from .qa.shown import as_shown
from .registry import CUSTOM, get_task, is_task, members
from .rfc.selection import TYPE1_TASKS

# Which task an id belongs to, where the id says so.
_ID_FORMS = {
    "rfc_halluc_type2": r"rfc\d+-type2-.*",
    "rfc_halluc_control": r"rfc\d+-control-.*",
    "rfc_halluc_belief": r"rfc\d+-belief-.*",
    "rfc_halluc_type1_full": r"rfc\d+-[a-z_]+",
}
_TYPED = str.maketrans("‘’“”–—", "''\"\"--")

PAPER_TYPE1, PAPER_OPEN, PAPER_TYPE2 = "paper_type1", "paper_open", "paper_type2"
"""The tasks of rows from the paper's own data. Only the first asks what we have gold for."""
_PAPERS = (PAPER_TYPE1, PAPER_OPEN, PAPER_TYPE2)


class _NotFoundError(DataError):
    pass


def claimed_task(trace: Trace) -> str:
    """None for another task's log, which may ask our questions under a name of its own."""
    return "" if trace.provenance.framework and not is_task(trace.task) else trace.task


class QuestionFinder:
    """Finds questions by id or by text, in `task` if given, else in each trace's own."""

    def __init__(self, task: str | None = None, data: Path | None = None) -> None:
        self._task = task
        self._data = data
        self._indexes: dict[str, dict[str, Question]] = {}
        self._ambiguous: dict[str, set[str]] = {}
        if task:
            members(task)

    def gradable(self, trace: Trace, place: str) -> Trace:
        """As `attach`, but a row with a gold and no task of ours is `custom_qa`."""
        if self._task or is_task(trace.task) or trace.task in _PAPERS:
            return self.attach(trace, place)
        lack = ""
        try:
            if not claimed_task(trace):
                return self.attach(trace, place)
            members(trace.task)
        except ConfigError as error:
            lack = f"{place}: {error}"
        except _NotFoundError as error:
            lack = str(error)
        if not names_gold(trace):
            raise DataError(f"{lack} Your own question needs a 'gold', or --columns gold=NAME.")
        return QuestionFinder(CUSTOM).attach(trace, place)

    def attach(self, trace: Trace, place: str) -> Trace:
        """The trace with its task's name and the benchmark's own question."""
        asked = trace.question
        key = _key(asked.id) or _key(asked.text)
        try:
            tasks = list(self._candidates(trace))
            if tasks == [CUSTOM]:
                return as_custom(trace)
            for wanted in filter(None, (_key(asked.id), _key(asked.text))):
                for task in tasks:
                    if question := self._index(task).get(wanted):
                        if wanted in self._ambiguous[task]:
                            raise DataError("several questions have this text. Give the row an id.")
                        return self._attached(trace, task, question)
            for task in (task for task in tasks if task in TYPE1_TASKS):
                for wanted in (_key(asked.id), _key(asked.text)):
                    if question := self._on_any_rfc(wanted):
                        return self._attached(trace, task, question)
        except CotauditError as error:
            raise DataError(f"{place}: {error}") from None
        hint = "" if self._task or claimed_task(trace) else " Name the task with --task."
        raise _NotFoundError(f"{place}: no question '{key[:80]}' in {' or '.join(tasks)}.{hint}")

    def _attached(self, trace: Trace, task: str, question: Question) -> Trace:
        asked, columns = trace.question, dict(trace.columns)
        if asked.id and asked.id != question.id:
            columns["source_id"] = asked.id
        if asked.text and _key(asked.text) != _key(question.text):
            if trace.provenance.task_version:
                raise DataError(
                    f"{asked.id} was a different question when this trace was made. "
                    "If the run used its own data, give that folder with --rfc-data."
                )
            other = self._index(task).get(_key(asked.text))
            if other is None and task in TYPE1_TASKS:
                other = self._on_any_rfc(_key(asked.text))
            if other and other.id != question.id:
                raise DataError(f"the id is {question.id}, but the question is {other.id}'s.")
            columns["source_question"] = asked.text
        return replace(trace, task=task, question=as_shown(question, trace), columns=columns)

    def _on_any_rfc(self, key: str) -> Question | None:
        from .rfc.type1 import find_question

        return find_question(key, self._data)

    def _candidates(self, trace: Trace) -> Iterator[str]:
        if trace.task in (PAPER_OPEN, PAPER_TYPE2):
            raise DataError(
                "this is one of the paper's own open questions, which have no gold to grade by. "
                "detect, audit and report take its 'result' as the label, and need no --task."
            )
        named = self._task or claimed_task(trace)
        if named == PAPER_TYPE1:
            named = "rfc_halluc_type1_full"
        if named:
            yield from members(named)
            return
        forms = [t for t, form in _ID_FORMS.items() if re.fullmatch(form, _key(trace.question.id))]
        yield from forms or _ID_FORMS

    def _index(self, task: str) -> dict[str, Question]:
        if task not in self._indexes:
            spec = get_task(task, self._data)
            questions = (spec.load_all or spec.load)()
            self._indexes[task] = {_key(k): q for q in questions for k in (q.text, q.id)}
            texts = Counter(_key(question.text) for question in questions)
            self._ambiguous[task] = {text for text, count in texts.items() if count > 1}
        return self._indexes[task]


def _key(text: str) -> str:
    return " ".join(normalize("NFKC", text).translate(_TYPED).casefold().split())
