"""Giving a row the benchmark's question, for the stages that also take rows without one."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from ...core.errors import CotauditError, DataError
from ...core.records import Question, Trace
from ...tasks.lookup import QuestionFinder, claimed_task
from ...tasks.registry import CUSTOM, GROUPS, TASKS, get_task, is_task, members

log = logging.getLogger("cotaudit")


def open_finder(task: str | None, data: Path | None) -> Callable[[Trace, str], Trace]:
    """Attaches the benchmark's question to a trace that names one, and lets others pass."""
    finder = QuestionFinder(task, data)

    @cache
    def loads(name: str) -> bool:
        if name not in TASKS and name not in GROUPS:
            return False
        try:
            for member in set(members(name)) - {CUSTOM}:
                get_task(member, data).load()
        except CotauditError as error:
            log.warning(f"Reading {name} without its questions' facts. {error}")
            return False
        return True

    def attached(trace: Trace, place: str) -> Trace | None:
        try:
            return finder.attach(trace, place)
        except DataError:
            return None

    def find(trace: Trace, place: str) -> Trace:
        if task:
            return finder.attach(trace, place)
        if claimed_task(trace) and (trace.question.gold is not None or not loads(trace.task)):
            return trace
        if found := attached(trace, place):
            return found
        if trace.task == CUSTOM:
            return trace
        # Where the id is known, the fault is a text that conflicts with it, and that must show.
        known = attached(replace(trace, question=Question(trace.question.id, "")), place)
        return finder.attach(trace, place) if known else trace

    return find


class Questions:
    """Gives a user's row the benchmark's question, where it is of one of our tasks."""

    def __init__(self, task: str | None = None, data: Path | None = None) -> None:
        self._task = task
        self._warned = False
        self._finder = QuestionFinder(task, data)

    def attach(self, trace: Trace, place: str) -> Trace:
        if trace.provenance.task_version:
            return trace
        if self._task or is_task(trace.task):
            try:
                return self._finder.attach(trace, place)
            except DataError as error:
                if self._task or not trace.question.text:
                    raise
                if not self._warned:
                    message = f"{error} Such rows are read with their own question as the prompt."
                    log.warning(message)
                self._warned = True
        asked = trace.question
        if not claimed_task(trace) and not asked.text and asked.id[:3].lower() == "rfc":
            with suppress(DataError):
                return self._finder.attach(trace, place)
        return trace
