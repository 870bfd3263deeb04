"""Edits of stored traces."""

from collections.abc import Sequence
from dataclasses import replace

from ...core.records.labels import noting_disputes
from ...solvers.edits.plan import EditSettings, parse_edit_settings
from ..auditing.auditor import AuditOptions, as_annotated
from ..flags import Edit
from ..models.catalog import load_config
from ..models.prefill import open_prefiller
from ..options import as_path, reasoning_tags
from ..run.resuming import Journals
from ..sources.files import Source, other_inputs, read_traces
from ..sources.questions import open_finder
from ..stage import Job, job_of
from .editor import Editor


def edit(flags: Edit, files: Sequence[Source], journals: Journals) -> Job:
    settings = parse_edit_settings(
        {name: getattr(flags, name) for name in EditSettings.model_fields}
    )
    options = AuditOptions.of(vars(flags) | {"model": None})  # The model edits, and reads nothing.
    tags = reasoning_tags(flags.model, flags.opened)
    read = read_traces(
        files, tags, open_finder(flags.task, options.rfc_data), columns=flags.columns
    )
    prompting = flags.tokenizer, as_path(flags.template), flags.send_bos
    model = open_prefiller(load_config(flags.model), *prompting)
    editor = Editor(model, settings, options, flags.shots)
    if editor.annotator:
        editor.annotator.announce(as_annotated(flags, files))
    job = job_of(editor.stage(*prompting), files, read, journals)
    inputs = [*job.inputs, *other_inputs(None, flags.model, flags.judge, flags.template)]
    return replace(job, traces=noting_disputes(job.traces), inputs=inputs)
