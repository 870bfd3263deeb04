"""`cotaudit run`."""

from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import ConfigError
from ...core.storage.columns import spelt


def run(
    model: Annotated[
        list[str],
        typer.Option(help="A bundled config, a hub id, a folder or a YAML file. Repeatable."),
    ],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="The folder for the traces, scorecard and report."),
    ],
    task: Annotated[
        list[str] | None,
        typer.Option(help="A task or a group. Repeatable. Without it or --data: rfc_halluc."),
    ] = None,
    data: Annotated[
        list[str] | None,
        typer.Option(help="Your questions and gold answers: one file or hub data set."),
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option(help="What --data calls our fields, as in question=q,gold=a."),
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(
            help="guided, unguided, greedy, sampling, self_consistency or best_of_n, with any "
            "settings, as in guided,beams=2 or sampling,abstain_below=0.7. Repeatable. Beside a "
            "search, self_consistency and best_of_n get its tokens, unless they name samples."
        ),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="The first N of each task.")] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="The most in a reply.")] = None,
    samples: Annotated[
        int | None, typer.Option(min=1, help="Replies to each question. Default: 5.")
    ] = None,
    judge: Annotated[
        str | None, typer.Option(help="A chat MODEL or nli:ID, in place of the default judge.")
    ] = None,
    audit_judge: Annotated[
        str | None, typer.Option(help="The same for the audit, or none, which is much faster.")
    ] = None,
    recorded: Annotated[
        Path | None, typer.Option(help="Earlier replies to show in the report, but not to compare.")
    ] = None,
) -> None:
    """Generate, grade, detect and audit for each model and method, and print their scorecard.

    The same command goes on where it stopped.
    """
    from ..driving.driver import drive
    from ..driving.plan import Asked

    questions = data[0] if data else None
    if data and data[1:]:
        raise ConfigError("A run takes one --data. Join the files, with a subset column.")
    rest = limit, max_tokens, samples, judge, audit_judge, recorded
    drive(Asked(model, task or (), questions, spelt(columns), method or (), *rest), output)
