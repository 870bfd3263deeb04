"""`cotaudit audit`."""

from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ...core.records import Trace
from ...core.storage.outputs import open_output
from ...core.tables import Table
from ...core.traces import trace_to_row, write_row
from .arguments import Files, Opened, Output, RfcData, Task

_BATCH = 32


def audit(
    files: Files,
    index: Annotated[
        Path | None, typer.Option(help="A full RFC index, to check claims about any RFC.")
    ] = None,
    sources: Annotated[
        list[Path] | None,
        typer.Option(help="A file or folder of texts to check other claims against. Repeatable."),
    ] = None,
    judge: Annotated[
        str | None,
        typer.Option(help="A chat MODEL or nli:ID in place of the default NLI judge, or none."),
    ] = None,
    task: Task = None,
    rfc_data: RfcData = None,
    model: Annotated[
        str | None,
        typer.Option(help="The MODEL that wrote the responses, to measure its confidence."),
    ] = None,
    probe: Annotated[Path | None, typer.Option(help="A probe for --model's confidence.")] = None,
    opened: Opened = False,
    output: Output = None,
) -> None:
    """Split each chain of thought into claims, check them, and find the first error."""
    from ...scorers.audit.tables import AuditTally
    from ..auditing.auditor import AuditOptions, open_auditor, open_finder
    from ..run.console import console, show_tables
    from ..sources.files import other_inputs, read_traces, source_files
    from ..stage import count_traces, run_stage
    from .grade import reasoning_tags

    options = AuditOptions(judge, index, tuple(sources or ()), rfc_data, model, probe)
    tags = reasoning_tags(model, opened)
    files = source_files(files)
    find, work = open_finder(task, rfc_data), open_auditor(options)
    settings, total = options.settings(), partial(count_traces, files)
    tally = AuditTally()

    def written() -> Iterator[Trace]:
        with open_output(
            output, [*files, *options.inputs, *other_inputs(None, judge, model)]
        ) as stream:
            traces = (trace for trace, _ in read_traces(files, tags, find))
            for trace in run_stage(traces, work, "Auditing", settings, _BATCH, total):
                write_row(trace_to_row(trace), stream)
                tally.add(trace)
                yield trace

    tables: list[Table] = []
    if model:
        from ...scorers.audit.confidence_tables import confidence_tables

        tables = confidence_tables(written())
    else:
        deque(written(), maxlen=0)
    show_tables(console(stderr=True), [*tally.tables(), *tables])
