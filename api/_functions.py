"""The commands as functions. Their keywords are the commands' flags."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from ._results import Summaries as Summaries
from ._results import Traces as Traces
from .core.errors import ConfigError
from .core.errors import CotauditError as CotauditError
from .core.records import Trace as Trace
from .core.storage.outputs import open_output
from .core.traces import trace_to_row, write_row
from .harness import flags, grading
from .harness.auditing import auditor
from .harness.detecting import job as detecting
from .harness.driving.results import results_by_run
from .harness.editing import job as editing
from .harness.flags import PathName, Renames
from .harness.options import reasoning_tags
from .harness.run.resuming import Journals, Saving
from .harness.run.terminal import escape_warnings
from .harness.sources.files import Source, expanded, read_traces
from .harness.sources.objects import Given, plain, sources_of
from .harness.stage import Job

Flags = ParamSpec("Flags")
Parsed = TypeVar("Parsed")

escape_warnings()


def _stage(
    kind: Callable[Flags, Parsed], make: Callable[[Parsed, Sequence[Source], Journals], Job]
) -> Callable[Concatenate[Given, Flags], Traces]:
    def stage(traces: Given, /, *args: Flags.args, **keywords: Flags.kwargs) -> Traces:
        if args:
            raise TypeError(f"{make.__name__}() takes the traces, and then keywords only.")
        with Saving() as saving:
            job = make(_parsed(kind, keywords), expanded(sources_of(traces)), saving)
            done = Traces(job.traces, job.tally.tables)
            for trace in done:
                job.tally.add(trace)
        try:
            job.conclude()
        except CotauditError as error:
            vars(error)["traces"] = done
            error.add_note("The work is not lost: it is this error's `traces`.")
            raise
        return done

    # So that help() and a notebook's completion show the flags.
    first = next(iter(inspect.signature(stage).parameters.values()))
    theirs = (
        own.replace(annotation=own.empty) for own in inspect.signature(kind).parameters.values()
    )
    vars(stage)["__signature__"] = inspect.Signature(
        [first.replace(annotation=first.empty), *theirs]
    )
    stage.__name__, stage.__qualname__, stage.__doc__ = make.__name__, make.__name__, kind.__doc__
    return stage


def _parsed(kind: Callable[..., Parsed], keywords: Mapping[str, Any]) -> Parsed:
    return kind(**{name: plain(value) for name, value in keywords.items()})


grade = _stage(flags.Grade, grading.grade)
detect = _stage(flags.Detect, detecting.detect)
audit = _stage(flags.Audit, auditor.audit)
edit = _stage(flags.Edit, editing.edit)


def read(
    source: Given, /, *, model: str | None = None, opened: bool = False, columns: Renames = None
) -> Traces:
    """The traces in files, folders, rows, a DataFrame or a Dataset.

    `model` wrote them, and gives their reasoning tags. `opened` says that its prompt opened those.
    """
    found = read_traces(sources_of(source), reasoning_tags(model, opened), columns=columns)
    return Traces(trace for trace, _ in found)


def summary(traces: Given, /, *, columns: Renames = None) -> Summaries:
    """The metrics of graded traces, for each model and task."""
    results = results_by_run(sources_of(traces), columns)
    results.warn()
    return Summaries(results)


def write(traces: Given, /, output: PathName) -> None:
    """Save traces as JSON Lines. The file appears only when it is whole."""
    if (suffix := Path(output).suffix.lower()) in (".csv", ".tsv", ".gz", ".parquet"):
        raise ConfigError(
            f"Traces are saved as JSON Lines. For {suffix}, use a DataFrame of rows()."
        )
    sources = expanded(sources_of(traces))
    files = [source for source in sources if isinstance(source, Path)]
    with open_output(Path(output).expanduser(), files) as stream:
        for trace, _ in read_traces(sources):
            write_row(trace_to_row(trace), stream)


def report(traces: Given, /, output: PathName = "report.html", **keywords: Any) -> None:
    """Write one HTML file. The keywords are the flags of `cotaudit report`."""
    from .harness.report.writing import write_report

    write_report(_parsed(flags.Report, keywords), sources_of(traces), Path(output).expanduser())
