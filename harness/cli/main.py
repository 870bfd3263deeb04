"""`cotaudit`: its commands, and how it ends on an error."""

import gc
import logging
import os
import sys

import typer

from ...core.errors import CotauditError
from ...core.storage.outputs import holding_pipes
from ...core.visible import visible_record
from ..run.terminal import error_text
from .build import build
from .listing import models, questions
from .probe import probe
from .run import run
from .stages import audit, detect, edit, grade, report, requests, select, summary

_READER_LEFT = 141
"""What a shell reports of a program that SIGPIPE ended."""

app = typer.Typer(
    help="Hallucination benchmarks for reasoning models, in lm-eval and Inspect.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_STAGES = (grade, summary, detect, audit, edit, report, select)
for command in (run, questions, *_STAGES, requests, build, models):
    app.command()(command)
app.add_typer(probe, name="probe")


def main() -> None:
    gc.set_threshold(50_000)  # Traces are many small objects in no cycle.
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("cotaudit: warning: %(message)s"))
    handler.setLevel(logging.WARNING)
    handler.addFilter(visible_record)
    logging.getLogger("cotaudit").addHandler(handler)
    logging.getLogger("cotaudit").propagate = False
    try:
        with holding_pipes():
            _run()
    except CotauditError as error:
        sys.exit(error_text(error))
    except OSError as error:
        # Standard output may be what failed, and Python flushes it once more on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_READER_LEFT if isinstance(error, BrokenPipeError) else error_text(error))


def _run() -> None:
    try:
        app()
    except SystemExit as ending:  # Typer raises it after a success too.
        if ending.code:
            raise
