"""`cotaudit report`."""

from pathlib import Path
from typing import Annotated

import typer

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
    from ..report.writing import write_report
    from ..run.console import console

    made = write_report(
        files,
        output,
        tables=tables,
        title=title,
        task=task,
        model=model,
        opened=opened,
        rfc_data=rfc_data,
    )
    out = console(stderr=True)
    out.print(
        f"Wrote {output}. Runs: {len(made.runs)}. Traces: {len(made.rows):,}.", soft_wrap=True
    )
    if tables:
        out.print(f"Tables in {tables}: {len(made.tables())}.", soft_wrap=True)
