"""`cotaudit report`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import ConfigError
from ...core.storage.outputs import open_output
from .arguments import Files, Opened, RfcData, Task, Writer


def report(
    files: Files,
    output: Annotated[Path, typer.Option("--output", "-o", help="The HTML file to write.")] = Path(
        "report.html"
    ),
    tables: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also write every table here, as CSV and Markdown."),
    ] = None,
    title: Annotated[str, typer.Option(help="The page's heading.")] = "cotaudit report",
    task: Task = None,
    model: Writer = None,
    opened: Opened = False,
    rfc_data: RfcData = None,
) -> None:
    """Write one HTML file with the tables and the traces of any stage. It opens offline."""
    from ..auditing.auditor import open_finder
    from ..report.page import make_report, render
    from ..report.paths import endings
    from ..report.runs import gather_runs
    from ..run.console import console, progress
    from ..sources.files import read_traces, source_files
    from .grade import reasoning_tags

    if tables and tables.exists() and not tables.is_dir():
        raise ConfigError(f"--tables takes a folder, and {tables} is a file.")
    tags, find = reasoning_tags(model, opened), open_finder(task, rfc_data)
    sources = {path: source_files([path]) for path in files}
    inputs = [file for found in sources.values() for file in found]
    names = endings({str(path.resolve()) for path in files})
    with open_output(output, inputs) as stream:
        runs = gather_runs(
            (
                names[str(path.resolve())],
                progress(read_traces(found, tags, find), "Reading"),
            )
            for path, found in sources.items()
        )
        made = make_report(runs, title)
        stream.writelines(render(made))
    for warning in (warning for run in runs for warning in run.warnings):
        logging.getLogger("cotaudit").warning(warning)
    out = console(stderr=True)
    out.print(f"Wrote {output}. Runs: {len(runs)}. Traces: {len(made.rows):,}.", soft_wrap=True)
    if tables:
        for name, text in made.exports().items():
            with open_output(tables / name, [*inputs, output]) as stream:
                stream.write(text)
        out.print(f"Tables in {tables}: {len(made.tables())}.", soft_wrap=True)
