"""Any of our tasks or groups, as Inspect runs it."""

from typing import Any

from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import GenerateConfig

from ...core.records import Question
from ...tasks.registry import members
from ...tasks.spec import TaskSpec
from ..models.judges import open_judge
from ..options import TaskOptions, in_turns, version_of
from .errors import plain_errors
from .registry import SCORERS, prepare, sample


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
    sampling = specs[0].sampling
    return Task(
        dataset=MemoryDataset(samples, name=name),
        setup=prepare(names[0], given),
        solver=sample(),
        scorer=[SCORERS[task]() for task in names],
        epochs=specs[0].samples,
        config=GenerateConfig(
            temperature=sampling.temperature,
            top_p=sampling.top_p,
            max_tokens=sampling.max_tokens,
            stop_seqs=list(sampling.stop) or None,
        ),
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
