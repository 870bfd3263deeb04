"""`cotaudit grade` and `cotaudit summary`."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ...core.config import Thinking
from ...core.records import Trace
from ...core.storage.outputs import open_output
from ...core.traces import trace_to_row, write_row
from ...tasks.registry import get_task
from .arguments import Files, Judge, Opened, Output, RfcData, Task, Writer

_BATCH = 256


def grade(
    files: Files,
    task: Task = None,
    judge: Judge = None,
    model: Writer = None,
    opened: Opened = False,
    rfc_data: RfcData = None,
    output: Output = None,
) -> None:
    """Add a verdict to each response. Traces go to standard output, tables to standard error."""
    from ...tasks.lookup import QuestionFinder
    from ..run.console import console
    from ..run.results import Results
    from ..sources.files import other_inputs, read_traces, source_files
    from ..stage import count_traces

    tags = reasoning_tags(model, opened)
    files = source_files(files)
    finder = QuestionFinder(task, rfc_data)
    results = Results()
    with open_output(output, [*files, *other_inputs(rfc_data, judge, model)]) as stream:
        traces = (trace for trace, _ in read_traces(files, tags, finder.attach, regrading=True))
        for trace in grade_stream(traces, judge, rfc_data, partial(count_traces, files)):
            write_row(trace_to_row(trace), stream)
            results.add(trace)
    results.show(console(stderr=True))


def reasoning_tags(model: str | None, opened: bool) -> Thinking:
    from ..options import TaskOptions

    tags = TaskOptions(thinking=model).tags
    return tags.model_copy(update={"opened": True}) if opened else tags


def grade_stream(
    traces: Iterable[Trace],
    judge: str | None,
    data: Path | None,
    total: Callable[[], int | None] | None = None,
) -> Iterator[Trace]:
    from ..models.identity import file_identity, named_identity
    from ..models.judges import open_judge
    from ..sources.files import other_inputs
    from ..stage import run_stage

    chosen = open_judge(judge)

    def work(batch: Sequence[Trace]) -> list[Trace]:
        by_task = {
            name: iter(get_task(name, data).grade([t for t in batch if t.task == name], chosen))
            for name in dict.fromkeys(trace.task for trace in batch)
        }
        return [next(by_task[trace.task]) for trace in batch]

    facts = [file_identity(file) for file in other_inputs(data)]
    settings = {"judge": named_identity(judge), "data": facts}
    yield from run_stage(traces, work, "Grading", settings, _BATCH, total)


def summary(
    files: Files,
    as_json: Annotated[
        bool, typer.Option("--json", help="Every metric and interval, as JSON.")
    ] = False,
) -> None:
    """Print the metrics of graded traces, overall and by kind, without grading them again."""
    from ..run.console import console
    from ..run.results import Results
    from ..sources.files import read_traces

    results = Results()
    for trace, _ in read_traces(files):
        results.add(trace)
    if as_json:
        print(json.dumps(results.as_json(), indent=1))
        results.warn()
    else:
        results.show(console(stderr=False))
