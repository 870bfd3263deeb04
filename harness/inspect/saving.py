"""One journal for each of Inspect's running tasks, kept until the whole run has succeeded."""

import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import islice
from threading import Event
from typing import Any, TypeVar

from inspect_ai.hooks import Hooks, RunEnd, TaskEnd, TaskStart, hooks

from ...core.records import Trace
from ...core.storage.journal import Journal
from ...core.storage.store import digest
from .. import stage as stages
from ..run.resuming import Saving, is_withheld, reuse_note, settle
from ..stage import Stage
from .batching import Batcher
from .internals import sample_active

Result = TypeVar("Result")

_SAMPLING = {"seed", "temperature", "top_p", "top_k", "max_tokens", "stop_seqs"}


@dataclass(eq=False)
class TaskRun:
    """`Journals` that are all one file. What was reused is said once, when the task ends."""

    scope: str
    asked: Counter[str] = field(default_factory=Counter)
    taken: Counter[str] = field(default_factory=Counter)

    @cached_property
    def journal(self) -> Journal:
        return Journal(self.scope)

    def open(self, *_: object) -> AbstractContextManager[Journal]:
        return nullcontext(self.journal)

    def reused(self, count: int, what: str) -> None:
        self.taken[what] += count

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
        run.reused(1, "replies")
        return load(found[key])
    journal, saved = run.journal, Event()

    def save(result: Result) -> None:
        if not (saved.is_set() or is_withheld(result)):
            journal.save({key: result})
            saved.set()

    result = await make(save)
    save(result)
    return result


class Staged:
    """Runs a stage on all the samples that are waiting for it, under their run's journal."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._batcher = cache(
            lambda own: Batcher[Sequence[Trace], list[Trace]](partial(self._work, own))
        )

    async def __call__(self, traces: Sequence[Trace]) -> list[Trace]:
        return await self._batcher(running())(traces)

    def _work(
        self, own: TaskRun | None, samples: Sequence[Sequence[Trace]], _: object
    ) -> list[list[Trace]]:
        with Saving() as alone:  # `inspect score` has no running task.
            traces = [trace for sample in samples for trace in sample]
            done = iter(list(stages.run(self._stage, traces, own or alone, quiet=True)))
        return [list(islice(done, len(sample))) for sample in samples]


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
        if taken := " and ".join(f"{count} {what}" for what, count in (+run.taken).items()):
            logging.getLogger("cotaudit").warning(reuse_note(taken))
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
