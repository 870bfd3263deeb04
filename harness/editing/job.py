"""Edits of stored traces."""

from collections.abc import Sequence
from dataclasses import replace

from ...solvers.edits.plan import POSITIONS, TYPES, parse_edit_settings
from ..auditing.auditor import AuditOptions
from ..models.catalog import load_config
from ..models.prefill import open_prefiller
from ..options import PathName, as_path, reasoning_tags
from ..run.resuming import Journals
from ..sources.files import Source, other_inputs, read_traces
from ..sources.questions import open_finder
from ..stage import Job, job_of
from .editor import Editor


def edit(
    files: Sequence[Source],
    journals: Journals,
    /,
    *,
    model: str,
    types: str | Sequence[str] = TYPES,
    positions: str | Sequence[str] = POSITIONS,
    samples: int = 1,
    seed: int = 0,
    max_tokens: int | None = None,
    temperature: float | None = None,
    correction: str | None = None,
    false_claim: str | None = None,
    conclude: bool = True,
    index: PathName | None = None,
    sources: PathName | Sequence[PathName] | None = None,
    judge: str | None = None,
    tokenizer: str | None = None,
    template: PathName | None = None,
    send_bos: bool = False,
    task: str | None = None,
    shots: int | None = None,
    rfc_data: PathName | None = None,
    opened: bool = False,
) -> Job:
    """Insert a correction or a false claim in each chain, and let the model go on from there."""
    settings = parse_edit_settings(
        {"types": types, "positions": positions, "samples": samples, "seed": seed}
        | {"max_tokens": max_tokens, "temperature": temperature, "conclude": conclude}
        | {"correction": correction, "false_claim": false_claim}
    )
    options = AuditOptions.of(judge, None, sources, index=index, rfc_data=rfc_data)
    read = read_traces(files, reasoning_tags(model, opened), open_finder(task, options.rfc_data))
    prompting = tokenizer, as_path(template), send_bos
    editor = Editor(open_prefiller(load_config(model), *prompting), settings, options, shots)
    job = job_of(editor.stage(*prompting), files, read, journals)
    named = other_inputs(None, model, judge, str(template or ""))
    return replace(job, inputs=[*job.inputs, *named])
