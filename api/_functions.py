"""The commands as functions. Their keywords are the commands' flags."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Concatenate, ParamSpec

from ._results import Summaries as Summaries
from ._results import Traces as Traces
from .core.errors import CotauditError as CotauditError
from .core.records import Trace as Trace
from .core.storage.outputs import open_output
from .core.traces import trace_to_row, write_row
from .harness import grading
from .harness.auditing import auditor
from .harness.detecting import job as detecting
from .harness.editing import job as editing
from .harness.options import PathName, reasoning_tags
from .harness.run.results import Results
from .harness.run.resuming import Journals, Saving
from .harness.run.terminal import escape_warnings
from .harness.sources.files import Source, expanded, read_traces
from .harness.sources.objects import Given, sources_of
from .harness.stage import Job

Flags = ParamSpec("Flags")

escape_warnings()


def _stage(
    make: Callable[Concatenate[Sequence[Source], Journals, Flags], Job],
) -> Callable[Concatenate[Given, Flags], Traces]:
    def stage(traces: Given, /, *args: Flags.args, **flags: Flags.kwargs) -> Traces:
        with Saving() as saving:
            job = make(expanded(sources_of(traces)), saving, *args, **flags)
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
    own, theirs = ([*inspect.signature(f).parameters.values()] for f in (stage, make))
    vars(stage)["__signature__"] = inspect.Signature(
        [own[0], *theirs[2:]], return_annotation=Traces
    )
    stage.__name__, stage.__qualname__, stage.__doc__ = make.__name__, make.__name__, make.__doc__
    return stage


grade = _stage(grading.grade)
detect = _stage(detecting.detect)
audit = _stage(auditor.audit)
edit = _stage(editing.edit)


def read(source: Given, /, *, model: str | None = None, opened: bool = False) -> Traces:
    """The traces in files, folders, rows, a DataFrame or a Dataset.

    `model` wrote them, and gives their reasoning tags. `opened` says that its prompt opened those.
    """
    found = read_traces(sources_of(source), reasoning_tags(model, opened))
    return Traces(trace for trace, _ in found)


def summary(traces: Given, /) -> Summaries:
    """The metrics of graded traces, for each model and task."""
    results = Results(trace for trace, _ in read_traces(sources_of(traces)))
    results.warn()
    return Summaries(results)


def write(traces: Given, /, output: PathName) -> None:
    """Save traces as JSON Lines. The file appears only when it is whole."""
    sources = expanded(sources_of(traces))
    files = [source for source in sources if isinstance(source, Path)]
    with open_output(Path(output).expanduser(), files) as stream:
        for trace, _ in read_traces(sources):
            write_row(trace_to_row(trace), stream)


def report(traces: Given, /, output: PathName = "report.html", **flags: Any) -> None:
    """Write one HTML file. `flags` are `tables`, `title`, `task`, `model`, `opened`, `rfc_data`."""
    from .harness.report.writing import write_report

    write_report(sources_of(traces), Path(output).expanduser(), **flags)
