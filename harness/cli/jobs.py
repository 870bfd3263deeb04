"""A stage's command: traces to the output, and tables to standard error."""

import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec

from ...core.storage.outputs import open_output
from ...core.traces import trace_to_row, write_row

if TYPE_CHECKING:
    from ..run.resuming import Journals
    from ..stage import Job

Flags = ParamSpec("Flags")


def write_job(
    make: "Callable[Concatenate[Sequence[Path], Journals, Flags], Job]",
    paths: Sequence[Path],
    output: Path | None,
    *args: Flags.args,
    **flags: Flags.kwargs,
) -> None:
    from ..run.console import console, show_tables
    from ..run.resuming import Saving
    from ..sources.files import source_files

    files, saving = source_files(paths), Saving()
    # A detector or a model's own code may print, and standard output is where the traces go.
    with redirect_stdout(sys.stderr):
        job = make(files, saving, *args, **flags)
    inputs = [*files, *job.inputs]
    with open_output(output, inputs, saving.end) as stream, redirect_stdout(sys.stderr):
        for trace in job.traces:
            write_row(trace_to_row(trace), stream)
            job.tally.add(trace)
    show_tables(console(stderr=True), job.tally.tables())
    job.conclude()
