"""The audit as the command line and Inspect both set it up."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..core.errors import DataError
from ..core.records import Trace
from ..scorers.audit.auditing import AUDIT_VERSION, audit_traces
from ..tasks.lookup import QuestionFinder


@dataclass(frozen=True)
class AuditOptions:
    judge: str | None = None
    index: Path | None = None
    sources: tuple[Path, ...] = ()
    rfc_data: Path | None = None
    model: str | None = None
    probe: Path | None = None

    @property
    def inputs(self) -> list[Path]:
        """The files that the audit reads, besides the traces."""
        paths = filter(None, (self.index, *self.sources, self.rfc_data, self.probe))
        found = (file for p in paths for file in (sorted(p.rglob("*")) if p.is_dir() else [p]))
        return [file for file in found if file.is_file()]

    def settings(self) -> dict[str, Any]:
        """All that decides an audit, so that a resumed run mixes in no other's results."""
        stamps = [[str(p.resolve()), p.stat().st_size, p.stat().st_mtime_ns] for p in self.inputs]
        named = {name: repr(value) for name, value in asdict(self).items()}
        return {"audit": AUDIT_VERSION, **named, "files": stamps}


def open_auditor(options: AuditOptions) -> Callable[[Sequence[Trace]], list[Trace]]:
    from .checking import open_checker

    checker = open_checker(options.judge, options.index, options.sources, options.rfc_data)
    if not options.model:
        return lambda traces: audit_traces(traces, checker)
    from .confidence import open_confidence

    add_confidence = open_confidence(options.model, options.probe)
    return lambda traces: add_confidence(audit_traces(traces, checker))


def open_finder(task: str | None, data: Path | None) -> Callable[[Trace, str], Trace]:
    """Attaches the benchmark's question to a trace that names one, and lets others pass."""
    finder = QuestionFinder(task, data)

    def find(trace: Trace, place: str) -> Trace:
        if trace.question.gold is not None:
            return trace
        try:
            return finder.attach(trace, place)
        except DataError:
            if task:
                raise
            return trace

    return find
