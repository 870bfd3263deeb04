"""The grade stage."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from ..core.judge import Judge
from ..core.records import Trace
from ..tasks.lookup import QuestionFinder
from ..tasks.registry import get_task
from ..tasks.spec import TaskSpec
from .flags import Grade, PathName, Requests
from .models.batch_judge import BatchJudge
from .models.identity import file_identity, named_identity
from .models.judges import open_judge
from .options import as_path, reasoning_tags
from .run.results import Results
from .run.resuming import Journals
from .sources.files import Source, other_inputs, read_traces
from .stage import Job, Stage, job_of

_BATCH = 256


def grade(flags: Grade, files: Sequence[Source], journals: Journals) -> Job:
    data, read = as_path(flags.rfc_data), _read(flags, files)
    job, results = job_of(open_grader(flags.judge, data), files, read, journals), Results()
    inputs = other_inputs(data, flags.judge, flags.model)
    return replace(job, tally=results, inputs=inputs, conclude=results.warn)


def judge_requests(flags: Requests, files: Sequence[Source]) -> Iterator[Mapping[str, Any]]:
    """What grading would ask a chat judge, each once."""
    data, read = as_path(flags.rfc_data), _read(flags, files)
    judge, sent = BatchJudge(as_path(flags.results), flags.judge), set[str]()
    while batch := [trace for trace, _ in islice(read, _BATCH)]:
        graded(batch, lambda trace: get_task(trace.task, data), judge)
        yield from (row for name, row in judge.requests.items() if name not in sent)
        sent |= judge.requests.keys()
        judge.requests.clear()


def _read(flags: Grade | Requests, files: Sequence[Source]) -> Iterator[tuple[Trace, str]]:
    tags = reasoning_tags(flags.model, flags.opened)
    finder = QuestionFinder(flags.task, as_path(flags.rfc_data))
    return read_traces(files, tags, finder.gradable, regrading=True, columns=flags.columns)


def open_grader(
    judge: str | None, data: PathName | None, spec_of: Callable[[str], TaskSpec] | None = None
) -> Stage:
    """It takes traces that have their task and its question. `spec_of` finds a task by name."""
    chosen, specs = open_judge(judge), spec_of or partial(get_task, data=as_path(data))

    def fingerprint() -> object:
        return [named_identity(judge), *map(file_identity, other_inputs(as_path(data)))]

    def work(traces: Sequence[Trace]) -> list[Trace]:
        return graded(traces, lambda trace: specs(trace.task), chosen)

    return Stage("Grading", _BATCH, fingerprint, work, Results)


def graded(
    traces: Sequence[Trace], spec_of: Callable[[Trace], TaskSpec | None], judge: Judge | None
) -> list[Trace]:
    """Each task's traces are graded together. One without a task stays as it is."""
    done, specs = list(traces), list(map(spec_of, traces))
    for spec in {spec.name: spec for spec in specs if spec}.values():
        places = [index for index, own in enumerate(specs) if own and own.name == spec.name]
        for index, trace in zip(places, spec.grade([done[i] for i in places], judge), strict=True):
            done[index] = trace
    return done
