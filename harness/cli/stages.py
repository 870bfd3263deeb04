"""The commands that read traces. Their options are made from `harness/flags.py`."""

import inspect
import json
import pkgutil
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import MISSING, fields
from functools import partial
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from ...core.errors import ConfigError
from ...core.storage.outputs import check_outputs, open_output
from ...core.traces import trace_to_row, write_row
from .. import flags
from .arguments import Files, Output

_AS_TYPED: dict[object, object] = {
    flags.PathName | None: Path | None,
    flags.Paths: list[Path] | None,
    flags.Names: str | None,
    flags.Renames: list[str] | None,
}


def _command(kind: type[flags.Reading], work: Callable[..., None]) -> Callable[..., None]:
    """`work` takes the flags, the files and the output."""

    def command(files: list[Path], output: Path | None, **given: Any) -> None:
        work(kind(**given), files, output)

    _, files, output = inspect.signature(work).parameters.values()
    options = []
    for field in sorted(fields(kind), key=lambda field: hasattr(flags.Reading, field.name)):
        wanted, text = get_args(field.type)
        # What is off by default has no --no- form.
        names = [f"--{field.name.replace('_', '-')}"] if field.default is False else []
        typed = Annotated[_AS_TYPED.get(wanted, wanted), typer.Option(*names, help=text)]  # type: ignore[valid-type]
        default = output.empty if field.default is MISSING else field.default
        options.append(
            inspect.Parameter(field.name, output.KEYWORD_ONLY, default=default, annotation=typed)
        )
    every = [files, *options, output.replace(kind=output.KEYWORD_ONLY)]
    vars(command)["__signature__"] = inspect.Signature(every)
    command.__annotations__ = {own.name: own.annotation for own in every}
    command.__name__, command.__doc__ = kind.__name__.lower(), kind.__doc__
    return command


def _stage(job_name: str, given: flags.Reading, files: Files, output: Output = None) -> None:
    from ..run.console import console, show_tables
    from ..run.resuming import Saving
    from ..sources.files import source_files

    files, saving = source_files(files), Saving()
    # A detector or a model's own code may print, and standard output is where the traces go.
    with redirect_stdout(sys.stderr):
        job = pkgutil.resolve_name(f"cotaudit.harness.{job_name}")(given, files, saving)
    check_outputs([output, *job.outputs], [])
    inputs = [*files, *job.inputs]
    with open_output(output, inputs, saving.end) as stream, redirect_stdout(sys.stderr):
        for trace in job.traces:
            write_row(trace_to_row(trace), stream)
            job.tally.add(trace)
    show_tables(console(stderr=True), job.tally.tables())
    job.conclude()


def _report(
    given: flags.Report,
    files: Files,
    output: Annotated[Path, typer.Option("--output", "-o", help="The HTML file to write.")] = Path(
        "report.html"
    ),
) -> None:
    from ..report.writing import write_report
    from ..run.console import console

    made, say = (
        write_report(given, files, output),
        partial(console(stderr=True).print, soft_wrap=True),
    )
    say(f"Wrote {output}. Runs: {len(made.runs)}. Traces: {len(made.rows):,}.")
    if given.tables:
        say(f"Tables in {given.tables}: {len(made.tables())}.")


def _requests(given: flags.Requests, files: Files, output: Output = None) -> None:
    from ..auditing.auditor import AuditOptions, annotator_requests
    from ..grading import judge_requests
    from ..run.progress import say
    from ..sources.files import other_inputs, source_files

    if bool(given.judge) == bool(given.annotator):
        raise ConfigError("Give either --judge, for grading, or --annotator, for the audit.")
    if given.judge and (given.index or given.sources):
        raise ConfigError("--index and --sources are evidence for an --annotator.")
    files, count = source_files(files), 0
    inputs = [*files, *other_inputs(None, given.results), *AuditOptions.of(vars(given)).inputs]
    with open_output(output, inputs) as stream:
        for row in (judge_requests if given.judge else annotator_requests)(given, files):
            write_row(row, stream)
            count += 1
    say(f"Requests: {count:,}.")


requests = _command(flags.Requests, _requests)
grade = _command(flags.Grade, partial(_stage, "grading:grade"))
detect = _command(flags.Detect, partial(_stage, "detecting.job:detect"))
audit = _command(flags.Audit, partial(_stage, "auditing.auditor:audit"))
edit = _command(flags.Edit, partial(_stage, "editing.job:edit"))
select = _command(flags.Select, partial(_stage, "selecting:select"))
report = _command(flags.Report, _report)


def summary(
    files: Files,
    as_json: Annotated[
        bool, typer.Option("--json", help="Every metric and interval, as JSON.")
    ] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Every metric, overall and by kind, as tables.")
    ] = False,
    columns: Annotated[
        list[str] | None, typer.Option(help="Your names for fields, as in subset=topic.")
    ] = None,
) -> None:
    """Print the scorecard of graded traces, without grading them again."""
    from ..driving.results import results_by_run
    from ..run.console import console, show_scorecard, show_tables

    results = results_by_run(files, columns)
    if as_json:
        print(json.dumps(results.as_json(), indent=1))
    elif everything:
        show_tables(console(stderr=False), results.tables())
    else:
        show_scorecard(results.scorecard().tables())
    results.warn()
