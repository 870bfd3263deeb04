"""Any of our tasks or groups, as Inspect runs it."""

from typing import Any

from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset, Sample

from ...core.records import Question
from ...tasks.registry import members
from ...tasks.spec import TaskSpec
from ..models.judges import open_judge
from ..options import TaskOptions, in_turns, version_of
from .errors import plain_errors
from .registry import SCORERS, prepare, sample
from .solvers import task_config


def build_task(name: str, given: dict[str, Any], belief: bool = False) -> Task:
    names = list(dict.fromkeys([*members(name), *(["rfc_halluc_belief"] if belief else [])]))
    with plain_errors():
        options = TaskOptions(**given)
        specs = [options.spec(task) for task in names]
        # Whatever is wrong with an option should show before any generation starts.
        _ = options.tags
        if any(spec.needs_judge for spec in specs):
            open_judge(options.judge)
        samples = [_sample(spec, question, names, given) for spec, question in in_turns(specs)]
    return Task(
        dataset=MemoryDataset(samples, name=name),
        setup=prepare(names[0], given),
        solver=sample(),
        scorer=[SCORERS[task]() for task in names],
        epochs=specs[0].samples,
        config=task_config(specs[0].sampling),
        version=version_of(specs),
    )


def _sample(
    spec: TaskSpec, question: Question, tasks: list[str], options: dict[str, Any]
) -> Sample:
    return Sample(
        id=question.id,
        input=spec.prompt(question),
        target=str(question.gold),
        metadata={"task": spec.name, "subset": question.subset, "tasks": tasks, "options": options},
    )
