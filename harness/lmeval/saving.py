"""Keeping an lm-eval run's journals until its results are written.

lm-eval tells a model nothing of how a run ends. It asks for `get_model_info` once it has scored,
and its command line then writes the results and exits.
"""

import atexit
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from types import TracebackType

from ...core.errors import DataError
from ..run.resuming import Saving, note_interrupt
from .errors import plain_errors
from .internals import evaluation
from .parallel import all_succeeded


@dataclass
class _Run:
    start: object = None
    saving: Saving = field(default_factory=Saving)
    scored: bool = False


_run = _Run()


def begin() -> None:
    """Let go of an earlier run in this process, so that this one may go on from it if it failed."""
    if (running := evaluation()) and running.get("start_date") != _run.start:
        for journal in _run.saving.opened:
            journal.finish() if _run.scored else journal.close()
        _run.start, _run.saving, _run.scored = running.get("start_date"), Saving(), False
        _watch()


@contextmanager
def journals(ours: bool = True) -> Iterator[Saving]:
    """Those of the run, if our model is there to learn how it ends. Others last for the block."""
    if not ours or evaluation() is None:
        with Saving() as own:
            yield own
    else:
        begin()  # A model that is used again must let go of its failed run's work first.
        yield _run.saving


def scored() -> None:
    _run.scored = True


def end(finished: bool) -> None:
    """For a caller that writes the results itself."""
    saving, _run.saving = _run.saving, Saving()
    saving.end(finished)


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
    _run.saving.end(finished)


def _stop_if_unwritten(record: logging.LogRecord) -> bool:
    """On a full disk lm-eval only warns, and would exit with 0 and no results."""
    error = sys.exc_info()[1]
    unwritten = record.getMessage().startswith("Could not save")
    if unwritten and _run.saving.opened and isinstance(error, OSError) and error.errno:
        _run.scored = False
        with plain_errors():
            raise DataError(f"lm-eval could not write its results: {error.strerror}.")
    return True
