"""Showing our errors and warnings under lm-eval's command line, which catches nothing."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType

from ...core.errors import CotauditError
from ..run.terminal import error_text, escape_warnings


@contextmanager
def plain_errors() -> Iterator[None]:
    """Callers can still catch a `CotauditError`; if none does, it prints without a traceback."""
    escape_warnings()
    try:
        yield
    except CotauditError:
        previous = sys.excepthook

        def show(kind: type[BaseException], error: BaseException, tb: TracebackType | None) -> None:
            if isinstance(error, CotauditError):
                print(error_text(error), file=sys.stderr)
            else:
                previous(kind, error, tb)

        sys.excepthook = show
        raise
