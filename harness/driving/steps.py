"""The work on one part. Each step replaces the part's file only once it has succeeded."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ...core.errors import ModelError
from ...core.records import Trace
from ...core.storage.outputs import open_output
from ...core.traces import trace_to_row, write_row
from .. import flags, grading
from ..auditing import auditor
from ..detecting import job as detecting
from ..models.backend import local_engine
from ..models.catalog import load_config
from ..models.judges import open_judge, optional_judge
from ..run.resuming import Saving
from ..stage import Job
from .plan import Asked, Part

_FITTED = ("target_rate", "validation")


def check(asked: Asked, parts: Sequence[Part]) -> None:
    """What would refuse these parts at their start, such as a missing key or a mistyped id."""
    from ..lmeval.generating import open_model

    open_judge(asked.judge)
    optional_judge(asked.audit_judge)
    for part in parts:
        if part.follows:  # The plan has checked its validation, for a budget that is yet to come.
            search = (part.search or {}).items()
            part = replace(part, search={k: v for k, v in search if k not in _FITTED})
        if part.model and not (model := open_model(part.model, part.search)).model_config.endpoint:
            _ = local_engine(model.generator, "A tokenizer").tokenizer


def generate(asked: Asked, part: Part, file: Path) -> None:
    """And grade."""
    if part.model is None:
        _copy_recorded(asked, file)
        return
    from ..lmeval.generating import generated

    greedy = part.search and part.search["method"] == "greedy"
    samples = 1 if greedy else asked.samples
    options = asked.task_options | ({"repeats": samples} if samples else {})
    sizes = asked.limit, asked.max_tokens, asked.left_out
    with generated(part.model, part.search, asked.task_names, options, *sizes) as traces:
        if all(trace.provenance.failure for trace in traces):
            raise ModelError(f"No question got a reply: {traces[0].provenance.failure}")
        _write(traces, file)


def detect(_: Asked, part: Part, file: Path) -> None:
    """The default detectors, as far as they can run. A model with weights reads its own replies."""
    reader = part.model if part.model and not load_config(part.model).endpoint else None
    given = flags.Detect(model=reader, writer=part.model)
    with Saving() as saving:
        _finish(detecting.detect(given, [file], saving), file)


def audit(asked: Asked, _: Part, file: Path) -> None:
    with Saving() as saving:
        _finish(auditor.audit(flags.Audit(judge=asked.audit_judge), [file], saving), file)


def _copy_recorded(asked: Asked, file: Path) -> None:
    with Saving() as saving:
        job = grading.grade(flags.Grade(judge=asked.judge), [Path(asked.recorded or "")], saving)
        _write((replace(t, provenance=t.provenance.but(recorded=True)) for t in job.traces), file)


def _finish(job: Job, file: Path) -> None:
    def counted(trace: Trace) -> Trace:
        job.tally.add(trace)
        return trace

    _write(map(counted, job.traces), file)
    job.conclude()


def _write(traces: Iterable[Trace], file: Path) -> None:
    with open_output(file) as stream:
        for trace in traces:
            write_row(trace_to_row(trace), stream)
