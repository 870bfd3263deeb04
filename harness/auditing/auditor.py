"""The audit as the command line and Inspect both set it up."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from ...core.errors import ConfigError, CotauditError, DataError
from ...core.judge import Judge
from ...core.records import Question, Trace
from ...scorers.audit.auditing import audit_traces, false_premises
from ...tasks.lookup import QuestionFinder
from ...tasks.registry import GROUPS, TASKS, get_task, members
from ..models.identity import file_identity, named_identity
from ..models.judges import open_judge
from ..sources.files import other_inputs
from .checking import NO_JUDGE, open_checker

log = logging.getLogger("cotaudit")


@dataclass(frozen=True)
class AuditOptions:
    judge: str | None = None
    index: Path | None = None
    sources: tuple[Path, ...] = ()
    rfc_data: Path | None = None
    model: str | None = None
    probe: Path | None = None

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

    def settings(self) -> dict[str, Any]:
        """All that decides an audit, so that a resumed run mixes in no other's results."""
        return {
            "options": repr(self),
            "models": [named_identity(self.judge), named_identity(self.model)],
            "files": [[str(path), file_identity(path)] for path in self.inputs],
        }


def open_auditor(options: AuditOptions) -> Callable[[Sequence[Trace]], list[Trace]]:
    checker = open_checker(options.judge, options.index, options.sources, options.rfc_data)
    judge = None if (options.judge or "").lower() == NO_JUDGE else open_judge(options.judge)

    def audit(traces: Sequence[Trace]) -> list[Trace]:
        read = _with_stances(traces, judge, options.rfc_data) if judge else traces
        audited = audit_traces(read, checker)
        return [replace(old, audit=new.audit) for old, new in zip(traces, audited, strict=True)]

    if not options.model:
        return audit
    from .confidence import open_confidence

    add_confidence = open_confidence(options.model, options.probe)
    return lambda traces: add_confidence(audit(traces))


def _with_stances(traces: Sequence[Trace], judge: Judge, data: Path | None) -> list[Trace]:
    """Only the grader can tell that an answer lets a false fact stand without naming it."""
    ungraded = {i: t for i, t in enumerate(traces) if t.verdict is None and false_premises(t)}
    if not ungraded:
        return list(traces)
    graded = get_task("rfc_halluc_type2", data).grade(list(ungraded.values()), judge)
    found = dict(zip(ungraded, graded, strict=True))
    return [found.get(index, trace) for index, trace in enumerate(traces)]


def open_finder(task: str | None, data: Path | None) -> Callable[[Trace, str], Trace]:
    """Attaches the benchmark's question to a trace that names one, and lets others pass."""
    finder = QuestionFinder(task, data)

    @cache
    def loads(name: str) -> bool:
        if name not in TASKS and name not in GROUPS:
            return False
        try:
            for member in members(name):
                get_task(member, data).load()
        except CotauditError as error:
            log.warning(f"Auditing {name} without its questions' facts. {error}")
            return False
        return True

    def attached(trace: Trace, place: str) -> Trace | None:
        try:
            return finder.attach(trace, place)
        except DataError:
            return None

    def find(trace: Trace, place: str) -> Trace:
        if task:
            return finder.attach(trace, place)
        if trace.question.gold is not None or (trace.task and not loads(trace.task)):
            return trace
        if found := attached(trace, place):
            return found
        # Where the id is known, the fault is a text that conflicts with it, and that must show.
        known = attached(replace(trace, question=Question(trace.question.id, "")), place)
        return finder.attach(trace, place) if known else trace

    return find
