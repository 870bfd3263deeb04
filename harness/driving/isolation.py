"""A step in a process of its own, which frees its memory and cannot take the run down with it."""

import multiprocessing
import os
import sys
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from threading import Thread
from typing import ParamSpec, TypeVar

from ...core.errors import CotauditError
from ..run.terminal import escape_warnings

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def isolated(
    step: Callable[Arguments, Result], *args: Arguments.args, **keywords: Arguments.kwargs
) -> Result:
    """Any failure is a `CotauditError`. A fork is safe only while the caller has not used torch."""
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    try:
        with ProcessPoolExecutor(1, context, _prepare) as pool:
            return pool.submit(step, *args, **keywords).result()
    except BrokenProcessPool:
        raise CotauditError("Its process was killed, perhaps for want of memory.") from None
    except CotauditError:
        raise
    except Exception as error:  # A model's or a library's code may fail in any way.
        raise CotauditError(f"{type(error).__name__}: {error}") from None


def _prepare() -> None:
    sys.stdout = sys.stderr  # Standard output is the scorecard's.
    escape_warnings()
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
