"""Any of our tasks or groups, as Inspect runs it."""

from dataclasses import asdict
from typing import Any

from inspect_ai import Task, task_with
from inspect_ai.dataset import MemoryDataset, Sample

from ...core.errors import ConfigError
from ...core.records import Question
from ...tasks.custom.fields import QUESTION_KEY
from ...tasks.registry import CUSTOM, get_task, members
from ...tasks.spec import TaskSpec
from ..models.judges import open_judge
from ..options import DetectOptions, TaskOptions, in_turns, version_of
from .components import SCORERS, detect, prepare, prepare_detectors, sample, sample_all
from .errors import plain_errors
from .internals import active_model
from .solvers import task_config


def build_task(name: str, given: dict[str, Any], belief: bool = False) -> Task:
    names = list(dict.fromkeys([*members(name), *(["rfc_halluc_belief"] if belief else [])]))
    with plain_errors():
        options = TaskOptions(**given)
        given = given | {"data": options.data, "columns": options.columns}
        specs = [options.spec(task) for task in names]
        # Whatever is wrong with an option should show before any generation starts.
        _ = options.tags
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
    metadata = {"task": spec.name, "subset": question.subset, "tasks": tasks, "options": options}
    if spec.name == CUSTOM:
        metadata[QUESTION_KEY] = asdict(question)
    several = spec.name == CUSTOM and isinstance(question.gold, list)
    target = question.gold if several else str(question.gold)
    return Sample(id=question.id, input=spec.prompt(question), target=target, metadata=metadata)


def build_detect_task(
    name: str, given: dict[str, Any], detecting: dict[str, Any], repeats: int | None
) -> Task:
    first = members(name)[0]
    with plain_errors():
        repeats = get_task(first).samples if repeats is None else repeats
        if type(repeats) is not int or repeats < 1:
            raise ConfigError(f"repeats must be a whole number from 1 up, not {repeats!r}.")
        DetectOptions(**detecting)
    task = build_task(name, given)
    settings = {"detect": detecting, "repeats": repeats}
    for item in task.dataset:
        item.metadata = {**(item.metadata or {}), **settings}
    # The command line has chosen its model by now. An error here stops the run and exits
    # non-zero, which one in a sample does not.
    if model := active_model():
        from .detect import open_run

        open_run(model, task.dataset[0].metadata or {})
    setup = [prepare(first, given), prepare_detectors()]
    return task_with(task, setup=setup, solver=sample_all(repeats), scorer=detect(), epochs=1)
