"""`cotaudit audit`."""

from pathlib import Path
from typing import Annotated

import typer

from .arguments import Files, Opened, Output, RfcData, Task
from .jobs import write_job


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
    from ..auditing.auditor import audit

    write_job(
        audit,
        files,
        output,
        index=index,
        sources=sources,
        judge=judge,
        task=task,
        rfc_data=rfc_data,
        model=model,
        probe=probe,
        opened=opened,
    )
