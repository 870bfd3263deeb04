"""The audit's options, and the stage that they make."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from ...core.errors import ConfigError, DataError
from ...core.records import Trace
from ...core.records.labels import noting_disputes
from ...core.tables import Table
from ...scorers.audit.auditing import audit_traces, false_premises
from ...scorers.audit.confidence_tables import ConfidenceTally
from ...scorers.audit.tables import AuditTally
from ...scorers.stats.labels import label_of
from ...tasks.custom.rows import as_custom, names_gold
from ...tasks.prompting import is_ours
from ...tasks.registry import CUSTOM, get_task, is_task
from ...tasks.spec import TaskSpec
from ..flags import Audit, Edit, Requests
from ..grading import graded
from ..models.batch_judge import BatchJudge, row_for
from ..models.identity import file_identity, named_identity
from ..models.judges import NO_JUDGE, open_chat, optional_judge
from ..options import as_path, reasoning_tags
from ..run.progress import say
from ..run.resuming import Journals
from ..sources.files import Source, other_inputs, read_traces
from ..sources.questions import open_finder
from ..stage import Job, Stage, job_of
from .annotating import Annotator, cost_of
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
    annotator: str | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """From a user's arguments, in which a path may be text, and `sources` one or several."""
        sources = given.get("sources")
        listed = filter(
            None, map(as_path, sources if isinstance(sources, list | tuple) else [sources])
        )
        index, data, probe = (as_path(given.get(name)) for name in ("index", "rfc_data", "probe"))
        judge, model, annotator = map(given.get, ("judge", "model", "annotator"))
        return cls(judge, index, tuple(listed), data, model, probe, annotator and str(annotator))

    def __post_init__(self) -> None:
        if self.probe and not self.model:
            raise ConfigError("A probe reads a model's activations: give the model too.")

    @property
    def inputs(self) -> list[Path]:
        """The files that the audit reads, besides the traces."""
        paths = filter(None, (self.index, *self.sources, self.probe))
        found = (file for p in paths for file in (sorted(p.rglob("*")) if p.is_dir() else [p]))
        whole = [file for file in found if file.is_file() and file.suffix != ".part"]
        return whole + other_inputs(self.rfc_data, self.annotator)

    def fingerprint(self) -> object:
        files = [[str(path), file_identity(path)] for path in self.inputs]
        return [repr(self), *map(named_identity, (self.judge, self.model, self.annotator)), files]

    def open_annotator(self) -> Annotator | None:
        if not self.annotator:
            return None
        return Annotator(open_chat(self.annotator), self.index, self.sources, self.rfc_data)


def audit(flags: Audit, files: Sequence[Source], journals: Journals) -> Job:
    options, tags = AuditOptions.of(vars(flags)), reasoning_tags(flags.model, flags.opened)
    read = read_traces(
        files, tags, open_finder(flags.task, options.rfc_data), columns=flags.columns
    )
    annotator = options.open_annotator()
    job = job_of(open_auditor(options, annotator), files, read, journals)
    if annotator:
        annotator.announce(as_annotated(flags, files))
    return replace(job, traces=noting_disputes(job.traces))


def annotator_requests(flags: Requests, files: Sequence[Source]) -> Iterator[Mapping[str, Any]]:
    """What the audit would ask an annotator, each once."""
    options, chat = (
        AuditOptions.of(vars(flags)),
        BatchJudge(as_path(flags.results), flags.annotator),
    )
    annotator = Annotator(chat, options.index, options.sources, options.rfc_data)
    asked = list(annotator.unanswered(as_annotated(flags, files)))
    say(cost_of(asked))
    return (row_for(str(flags.annotator), window.prompt) for window in asked)


def as_annotated(flags: Audit | Edit | Requests, files: Sequence[Source]) -> Iterator[Trace]:
    tags, find = (
        reasoning_tags(flags.model, flags.opened),
        open_finder(flags.task, as_path(flags.rfc_data)),
    )
    return (with_own_gold(t) for t, _ in read_traces(files, tags, find, columns=flags.columns))


def with_own_gold(trace: Trace) -> Trace:
    """A user's row as `custom_qa` reads it. A gold that it refuses is left as it stands."""
    foreign = trace.task == CUSTOM or not (is_task(trace.task) or trace.task.startswith("paper_"))
    if foreign and names_gold(trace) and not false_premises(trace):
        with suppress(DataError):
            read = as_custom(trace)
            details = {**trace.question.details, **read.question.details}
            return replace(read, question=replace(read.question, details=details))
    return trace


def open_auditor(options: AuditOptions, annotator: Annotator | None = None) -> Stage:
    """An annotator reads the evidence in the judge's place, which then only grades answers."""
    annotator = annotator or options.open_annotator()
    reader, sources = (NO_JUDGE, ()) if annotator else (options.judge, options.sources)
    checker = open_checker(reader, options.index, sources, options.rfc_data)
    judge, with_confidence = optional_judge(options.judge), None
    if options.model:
        from .confidence import open_confidence

        with_confidence = open_confidence(options.model, options.probe)

    def work(traces: Sequence[Trace]) -> list[Trace]:
        read = list(map(with_own_gold, traces))
        read = graded(read, partial(_grader, options.rfc_data), judge) if judge else read
        pairs = zip(traces, audit_traces(read, checker, annotator), strict=True)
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


def _grader(data: Path | None, trace: Trace) -> TaskSpec | None:
    """Only a grader can tell a wrong answer from a synonym, or that it lets a false fact stand."""
    if trace.verdict:
        return None
    if false_premises(trace):
        return get_task("rfc_halluc_type2", data)
    asks = is_ours(trace) and not trace.task.startswith("rfc_halluc")
    return get_task(trace.task) if asks and label_of(trace) is None else None
