"""Keeping an lm-eval run's journals until its results are written. This imports no framework.

lm-eval tells a model nothing of how a run ends. It asks for `get_model_info` once it has scored,
and its command line then writes the results and exits.
"""

import atexit
import inspect
import logging
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from types import TracebackType
from typing import Any

from ...core.errors import DataError
from ...core.storage.journal import Journal
from ..run.resuming import note_interrupt, settle
from .errors import plain_errors
from .parallel import all_succeeded


@dataclass
class _Run:
    start: object = None
    journals: list[Journal] = field(default_factory=list)
    scored: bool = False


_run = _Run()


def evaluation() -> Mapping[str, Any] | None:
    """The variables of the `simple_evaluate` call that is running, if one is."""
    frame = inspect.currentframe()
    while frame:
        theirs = frame.f_globals.get("__name__") == "lm_eval.evaluator"
        if theirs and frame.f_code.co_name == "simple_evaluate":
            return frame.f_locals
        frame = frame.f_back
    return None


def begin() -> None:
    """Let go of an earlier run in this process, so that this one may go on from it if it failed."""
    if (running := evaluation()) and running.get("start_date") != _run.start:
        for journal in _run.journals:
            journal.finish() if _run.scored else journal.close()
        _run.start, _run.journals, _run.scored = running.get("start_date"), [], False
        _watch()


def hold(journal: Journal) -> bool:
    """Take charge of a journal, if lm-eval is running."""
    if evaluation() is None:
        return False
    begin()
    _run.journals.append(journal)
    return True


def scored() -> None:
    _run.scored = True


@cache
def _watch() -> None:
    atexit.register(_end)
    logging.getLogger("lm_eval.loggers.evaluation_tracker").addFilter(_stop_if_unwritten)
    previous = sys.excepthook

    def show(kind: type[BaseException], error: BaseException, tb: TracebackType | None) -> None:
        if isinstance(error, KeyboardInterrupt):
            note_interrupt(error)
        else:
            previous(kind, error, tb)

    sys.excepthook = show


def _end() -> None:
    # Python sets `last_value` when an exception ends the program.
    finished = _run.scored and not hasattr(sys, "last_value") and all_succeeded()
    for journal in _run.journals:
        settle(journal, finished)


def _stop_if_unwritten(record: logging.LogRecord) -> bool:
    """On a full disk lm-eval only warns, and would exit with 0 and no results."""
    error = sys.exc_info()[1]
    unwritten = record.getMessage().startswith("Could not save")
    if unwritten and _run.journals and isinstance(error, OSError) and error.errno:
        _run.scored = False
        with plain_errors():
            raise DataError(f"lm-eval could not write its results: {error.strerror}.")
    return True
