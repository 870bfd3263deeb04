"""`cotaudit edit`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ...core.storage.outputs import open_output
from ...core.traces import trace_to_row, write_row
from .arguments import Files, Opened, Output, RfcData, Task

_BATCH = 32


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
    from ...scorers.edits.tables import EditTally
    from ...solvers.edits.plan import parse_edit_settings
    from ..auditing.auditor import AuditOptions, open_finder
    from ..editing import Editor
    from ..models.catalog import load_config
    from ..models.identity import model_identity, named_identity
    from ..models.prefill import open_prefiller
    from ..run.console import console, show_tables
    from ..sources.files import other_inputs, read_traces, source_files
    from ..stage import count_traces, run_stage
    from .grade import reasoning_tags

    settings = parse_edit_settings(
        {"types": types, "positions": positions, "samples": samples, "seed": seed}
        | {"max_tokens": max_tokens, "temperature": temperature, "conclude": conclude}
        | {"correction": correction, "false_claim": false_claim}
    )
    files = source_files(files)
    config, tags = load_config(model), reasoning_tags(model, opened)
    options = AuditOptions(judge, index, tuple(sources or ()), rfc_data)
    find = open_finder(task, rfc_data)
    editor = Editor(open_prefiller(config, tokenizer, template, send_bos), settings, options, shots)
    decided_by = {
        "settings": settings.model_dump(mode="json"),
        "model": model_identity(config),
        "prompt": [
            named_identity(tokenizer),
            template and template.expanduser().read_bytes().hex(),
            send_bos,
            shots,
        ],
        **options.settings(),
    }
    tally = EditTally()
    others = [*options.inputs, *other_inputs(None, model, judge), *filter(None, [template])]
    with open_output(output, [*files, *others]) as stream:
        traces = (trace for trace, _ in read_traces(files, tags, find))
        total = partial(count_traces, files)
        for trace in run_stage(traces, editor, "Editing", decided_by, _BATCH, total):
            write_row(trace_to_row(trace), stream)
            tally.add(trace)
    show_tables(console(stderr=True), tally.tables())
