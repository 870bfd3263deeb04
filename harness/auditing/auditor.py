"""The audit's options, and the stage that they make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from ...core.errors import ConfigError
from ...core.records import Trace
from ...core.records.labels import noting_disputes
from ...core.tables import Table
from ...scorers.audit.auditing import audit_traces, false_premises
from ...scorers.audit.confidence_tables import ConfidenceTally
from ...scorers.audit.tables import AuditTally
from ...tasks.registry import get_task
from ...tasks.spec import TaskSpec
from ..flags import Audit
from ..grading import graded
from ..models.identity import file_identity, named_identity
from ..models.judges import optional_judge
from ..options import as_path, reasoning_tags
from ..run.resuming import Journals
from ..sources.files import Source, other_inputs, read_traces
from ..sources.questions import open_finder
from ..stage import Job, Stage, job_of
from .checking import open_checker

_BATCH = 32


@dataclass(frozen=True)
class AuditOptions:
    judge: str | None = None
    index: Path | None = None
    sources: tuple[Path, ...] = ()
    rfc_data: Path | None = None
    model: str | None = None
    probe: Path | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """From a user's arguments, in which a path may be text, and `sources` one or several."""
        sources = given.get("sources")
        listed = filter(
            None, map(as_path, sources if isinstance(sources, list | tuple) else [sources])
        )
        index, data, probe = (as_path(given.get(name)) for name in ("index", "rfc_data", "probe"))
        return cls(given.get("judge"), index, tuple(listed), data, given.get("model"), probe)

    def __post_init__(self) -> None:
        if self.probe and not self.model:
            raise ConfigError("A probe reads a model's activations: give the model too.")

    @property
    def inputs(self) -> list[Path]:
        """The files that the audit reads, besides the traces."""
        paths = filter(None, (self.index, *self.sources, self.probe))
        found = (file for p in paths for file in (sorted(p.rglob("*")) if p.is_dir() else [p]))
        whole = [file for file in found if file.is_file() and file.suffix != ".part"]
        return whole + other_inputs(self.rfc_data)

    def fingerprint(self) -> object:
        files = [[str(path), file_identity(path)] for path in self.inputs]
        return [repr(self), named_identity(self.judge), named_identity(self.model), files]


def audit(flags: Audit, files: Sequence[Source], journals: Journals) -> Job:
    options, tags = AuditOptions.of(vars(flags)), reasoning_tags(flags.model, flags.opened)
    read = read_traces(
        files, tags, open_finder(flags.task, options.rfc_data), columns=flags.columns
    )
    job = job_of(open_auditor(options), files, read, journals)
    return replace(job, traces=noting_disputes(job.traces))


def open_auditor(options: AuditOptions) -> Stage:
    checker = open_checker(options.judge, options.index, options.sources, options.rfc_data)
    judge, with_confidence = optional_judge(options.judge), None
    if options.model:
        from .confidence import open_confidence

        with_confidence = open_confidence(options.model, options.probe)

    def work(traces: Sequence[Trace]) -> list[Trace]:
        read = graded(traces, partial(_stance_grader, options.rfc_data), judge) if judge else traces
        pairs = zip(traces, audit_traces(read, checker), strict=True)
        audited = [replace(old, audit=new.audit) for old, new in pairs]
        return with_confidence(audited) if with_confidence else audited

    inputs = [*options.inputs, *other_inputs(None, options.judge, options.model)]
    return Stage("Auditing", _BATCH, options.fingerprint, work, _Tally, inputs=inputs)


class _Tally(AuditTally):
    def __init__(self) -> None:
        super().__init__()
        self._confidence = ConfidenceTally()

    def add(self, trace: Trace) -> None:
        super().add(trace)
        self._confidence.add(trace)

    def tables(self) -> list[Table]:
        return [*super().tables(), *self._confidence.tables()]


def _stance_grader(data: Path | None, trace: Trace) -> TaskSpec | None:
    """Only the grader can tell that an answer lets a false fact stand without naming it."""
    wanted = trace.verdict is None and false_premises(trace)
    return get_task("rfc_halluc_type2", data) if wanted else None
