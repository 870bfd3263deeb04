"""Showing our errors and warnings under Inspect's command line."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.markup import escape

from ...core.errors import CotauditError
from ..run.terminal import error_text, escape_warnings
from .internals import PrerequisiteError


@contextmanager
def plain_errors() -> Iterator[None]:
    """Inspect prints this one kind of error without a traceback, and exits non-zero."""
    escape_warnings()
    try:
        yield
    except CotauditError as error:
        raise PrerequisiteError(escape(error_text(error))) from None
