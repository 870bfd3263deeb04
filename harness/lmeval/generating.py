"""lm-eval as `cotaudit run` calls it, in a process of its own."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from ...core.records import Trace
from ...core.traces import trace_from_row
from ..sources.earlier import Key
from ..sources.lmeval_logs import TRACES_KEY
from . import saving
from .guided import GuidedLM
from .model import CotauditLM


def open_model(model: str, search: Mapping[str, str] | None) -> CotauditLM:
    """`--model guided` with these arguments, or else `--model cotaudit`."""
    return GuidedLM(config=model, **search) if search else CotauditLM(model)


@contextmanager
def generated(
    model: str,
    search: Mapping[str, str] | None,
    tasks: Sequence[str],
    options: Mapping[str, Any],
    limit: int | None,
    max_tokens: int | None,
    left_out: Collection[Key] = (),
) -> Iterator[list[Trace]]:
    """The graded traces. The work stays saved unless the block ends well."""
    import lm_eval.api.task
    import lm_eval.evaluator
    from lm_eval.tasks import TaskManager

    from .task import CotauditTask

    # The scorecard comes with the tasks' warnings, and our models show their own progress.
    logging.getLogger("lm_eval").setLevel(logging.ERROR)
    lm_eval.api.task.tqdm = partial(lm_eval.api.task.tqdm, disable=True)
    # These serve a results file that is not written. One takes seconds, and git may complain.
    lm_eval.evaluator.add_env_info = lm_eval.evaluator.get_git_commit_hash = lambda *_: None
    finished = False
    try:
        results = lm_eval.evaluator.simple_evaluate(
            open_model(model, search),
            tasks=[CotauditTask({"task": task, "metadata": options}, left_out) for task in tasks],
            task_manager=TaskManager(include_defaults=False),
            limit=limit,
            gen_kwargs={"max_gen_toks": max_tokens} if max_tokens else None,
        )
        documents = (document for task in tasks for document in results["samples"][task])
        yield [trace_from_row(row) for document in documents for row in document[TRACES_KEY]]
        finished = True
    finally:
        saving.end(finished)
