"""One journal for each of Inspect's running tasks, kept until the whole run has succeeded."""

import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from threading import Event
from typing import Any, TypeVar

from inspect_ai.hooks import Hooks, RunEnd, TaskEnd, TaskStart, hooks
from inspect_ai.log._samples import sample_active

from ...core.storage.journal import Journal
from ...core.storage.store import digest
from ..run.resuming import (
    GENERATING,
    Batch,
    code_version,
    is_withheld,
    reuse_note,
    settle,
    working_on,
)

Result = TypeVar("Result")

_SAMPLING = {"seed", "temperature", "top_p", "top_k", "max_tokens", "stop_seqs"}


@dataclass(eq=False)
class TaskRun:
    scope: str
    asked: Counter[str] = field(default_factory=Counter)
    reused: int = 0

    @cached_property
    def journal(self) -> Journal:
        return Journal(self.scope)

    def end(self, finished: bool) -> None:
        if "journal" not in vars(self):
            return
        if finished:
            # `eval-retry` takes samples from its log, and leaves ours unused.
            self.journal.finish(whole=True)
        else:
            settle(self.journal, False)


_runs: dict[str, TaskRun] = {}


def running() -> TaskRun | None:
    """The run of the sample that is being worked on."""
    sample = sample_active()
    return _runs.get(sample.eval_id) if sample else None


async def saved_or_made(
    decided_by: object,
    make: Callable[[Callable[[Result], None]], Awaitable[Result]],
    load: Callable[[Any], Result],
) -> Result:
    """Each call has a result of its own, even where a sample asks the same thing five times.

    `make` may save its result early, since Inspect's loop can be busy for seconds.
    """
    sample, run = sample_active(), running()
    if sample is None or run is None:
        return await make(lambda _: None)
    call = digest(decided_by, sample.sample.id, sample.epoch)
    key = f"{call} {run.asked[call]}"
    run.asked[call] += 1
    if found := run.journal.take([key]):
        run.reused += 1
        return load(found[key])
    journal, saved = run.journal, Event()

    def save(result: Result) -> None:
        if not (saved.is_set() or is_withheld(result)):
            journal.save({key: result})
            saved.set()

    result = await make(save)
    save(result)
    return result


@contextmanager
def saving_completions(run: TaskRun | None) -> Iterator[None]:
    """Save what our models write when they are called directly, and not through Inspect."""
    batch = Batch(run.journal, code_version(*GENERATING)) if run else None
    with working_on(batch):
        yield
    if run and batch:
        run.reused += batch.reused


@hooks("resume", "Keeps finished samples until their run has succeeded.")
class _Resume(Hooks):
    def __init__(self) -> None:
        self._ended: list[TaskRun] = []

    async def on_task_start(self, data: TaskStart) -> None:
        spec, plan = data.spec, data.plan
        task = [spec.task, spec.task_args, spec.model, [(s.solver, s.params) for s in plan.steps]]
        samples = spec.config.model_dump(include={"limit", "sample_id", "epochs"})
        _runs[data.eval_id] = TaskRun(
            digest(task, samples, plan.config.model_dump(include=_SAMPLING))
        )

    async def on_task_end(self, data: TaskEnd) -> None:
        if (run := _runs.pop(data.eval_id, None)) is None:
            return
        if run.reused:
            logging.getLogger("cotaudit").warning(reuse_note(f"{run.reused} replies"))
        results = data.log.results
        whole = results is None or results.completed_samples == results.total_samples
        succeeded = data.log.status == "success" and whole
        # A set never repeats a task that has succeeded. A plain run repeats them all.
        if succeeded and not data.eval_set_id:
            self._ended.append(run)
        else:
            run.end(succeeded)

    async def on_run_end(self, data: RunEnd) -> None:
        ended = bool(data.logs) and all(log.status == "success" for log in data.logs)
        finished = ended and not (data.exception or _runs)
        for run in [*self._ended, *_runs.values()]:
            run.end(finished)
        self._ended.clear()
        _runs.clear()
