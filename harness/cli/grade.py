"""`cotaudit grade` and `cotaudit summary`."""

import json
from typing import Annotated

import typer

from .arguments import Files, Judge, Opened, Output, RfcData, Task, Writer
from .jobs import write_job


def grade(
    files: Files,
    task: Task = None,
    judge: Judge = None,
    model: Writer = None,
    opened: Opened = False,
    rfc_data: RfcData = None,
    output: Output = None,
) -> None:
    """Add a verdict to each response. Traces go to standard output, tables to standard error."""
    from ..grading import grade

    write_job(
        grade, files, output, task=task, judge=judge, model=model, opened=opened, rfc_data=rfc_data
    )


def summary(
    files: Files,
    as_json: Annotated[
        bool, typer.Option("--json", help="Every metric and interval, as JSON.")
    ] = False,
) -> None:
    """Print the metrics of graded traces, overall and by kind, without grading them again."""
    from ..run.console import console, show_tables
    from ..run.results import Results
    from ..sources.files import read_traces

    results = Results(trace for trace, _ in read_traces(files))
    if as_json:
        print(json.dumps(results.as_json(), indent=1))
    else:
        show_tables(console(stderr=False), results.tables())
    results.warn()
