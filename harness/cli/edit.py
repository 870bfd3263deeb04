"""`cotaudit edit`."""

from pathlib import Path
from typing import Annotated

import typer

from .arguments import Files, Opened, Output, RfcData, Task
from .jobs import write_job


def edit(
    files: Files,
    model: Annotated[str, typer.Option(help="The MODEL that goes on from each cut.")],
    types: Annotated[str, typer.Option(help="The edits to make.")] = "correction,false_claim",
    positions: Annotated[
        str, typer.Option(help="Where corrections go, from the first error.")
    ] = "before,at,after",
    samples: Annotated[int, typer.Option(help="Continuations of each edit and control.")] = 1,
    seed: Annotated[int, typer.Option(help="An edit and its control share their seeds.")] = 0,
    max_tokens: Annotated[
        int | None, typer.Option(help="The most tokens after a cut. Unset: the run's limit.")
    ] = None,
    temperature: Annotated[float | None, typer.Option(help="Unset: the run's.")] = None,
    correction: Annotated[
        str | None, typer.Option(help="Your own correction, for rows without that field.")
    ] = None,
    false_claim: Annotated[
        str | None, typer.Option(help="Your own false claim, for rows without that field.")
    ] = None,
    conclude: Annotated[
        bool, typer.Option(help="Cue a model without reasoning tags, if it gives no answer.")
    ] = True,
    index: Annotated[Path | None, typer.Option(help="A full RFC index, as for `audit`.")] = None,
    sources: Annotated[
        list[Path] | None, typer.Option(help="Texts to check claims against, as for `audit`.")
    ] = None,
    judge: Annotated[
        str | None,
        typer.Option(help="A chat MODEL or nli:ID in place of the default NLI judge, or none."),
    ] = None,
    tokenizer: Annotated[
        str | None, typer.Option(help="A served model's tokenizer: a hub id or a folder.")
    ] = None,
    template: Annotated[
        Path | None, typer.Option(help="A served model's chat template, as a Jinja file.")
    ] = None,
    send_bos: Annotated[
        bool, typer.Option("--send-bos", help="The server adds no BOS token of its own.")
    ] = False,
    task: Task = None,
    shots: Annotated[int | None, typer.Option(help="A QA run's shots. Unset: as recorded.")] = None,
    rfc_data: RfcData = None,
    opened: Opened = False,
    output: Output = None,
) -> None:
    """Insert a correction or a false claim in each chain, and let the model go on from there."""
    from ..editing.job import edit

    write_job(
        edit,
        files,
        output,
        model=model,
        types=types,
        positions=positions,
        samples=samples,
        seed=seed,
        max_tokens=max_tokens,
        temperature=temperature,
        correction=correction,
        false_claim=false_claim,
        conclude=conclude,
        index=index,
        sources=sources,
        judge=judge,
        tokenizer=tokenizer,
        template=template,
        send_bos=send_bos,
        task=task,
        shots=shots,
        rfc_data=rfc_data,
        opened=opened,
    )
