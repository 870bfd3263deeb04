"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from .pipes import rereadable

Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...",
        callback=rereadable,
        help="Traces, a run's folder, an lm-eval samples file or output folder, an Inspect log, or "
        "your own JSONL, JSON or CSV. - is standard input.",
    ),
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write here, not to standard output.")
]
RfcData = Annotated[
    Path | None, typer.Option(help="A folder from `cotaudit build`, for the embedded questions.")
]
