"""Labelled examples for a probe: from a user's files, or from a model's own graded responses."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from tqdm import tqdm

from ..core.config import ModelConfig
from ..core.engine import Engine
from ..core.errors import ConfigError, DataError
from ..core.generation import Request, derive_seed
from ..core.records import Question, Trace
from ..core.storage.rows import read_rows
from ..core.traces import USER_FIELDS, make_trace
from ..probes.examples import Example, read_statements, steps_of
from ..probes.seen import group_hash, question_hash
from ..scorers.stats.summary import model_of
from ..tasks.lookup import QuestionFinder
from ..tasks.prompting import user_turn
from ..tasks.qa.hub import NoSplitError
from ..tasks.registry import CUSTOM, get_task
from .models.catalog import config_sampling
from .models.judges import open_judge
from .sources.files import read_traces, source_files

logger = logging.getLogger("cotaudit")


def read_examples(paths: Sequence[Path], config: ModelConfig, training: bool) -> list[Example]:
    examples = []
    for path in source_files(paths):
        if _holds_statements(path):
            examples += read_statements(path)
        else:
            examples += _steps(read_traces([path], config.thinking), config, training)
    return examples


def own_steps(
    engine: Engine, task: str, questions: Sequence[Question], samples: int
) -> list[Example]:
    """The steps of the model's own responses to a task's questions."""
    return _steps(_answers(engine, task, questions, samples), engine.config, training=True)


def _holds_statements(path: Path) -> bool:
    """Anything that does not look like responses does, so that errors speak of statements."""
    if path.suffix == ".eval":
        return False
    first = next(read_rows(path, ("statement", *USER_FIELDS)), None)
    fields = first.fields.keys() if first else set()
    if "trace_version" in fields:
        return False
    return "statement" in fields or not fields & {"response", "answer", "resps", "eval", "configs"}


def _steps(
    traces: Iterable[tuple[Trace, str]], config: ModelConfig, training: bool
) -> list[Example]:
    steps: list[list[Example]] = []
    allowed: dict[str, set[str]] = {}
    writers: Counter[str] = Counter()
    finder = QuestionFinder()
    place = ""
    for given, place in traces:
        if given.verdict is None and given.audit is None:
            raise DataError(f"{place}: this response has no verdict. Run `cotaudit grade` first.")
        trace = finder.attach(given, place)
        of_rfc = trace.audit is not None and trace.task.startswith("rfc_halluc")
        guarded = training and trace.task != CUSTOM and not of_rfc
        if guarded and trace.task not in allowed:
            allowed[trace.task] = {question.id for question in training_questions(trace.task)}
        if guarded and trace.question.id not in allowed[trace.task]:
            raise DataError(
                f"{place}: {trace.question.id} is not in the training split of {trace.task}, and "
                f"a probe must not learn an evaluated question. Use --task {trace.task}."
            )
        seen = None if guarded else (group_hash if of_rfc else question_hash)(trace.question)
        found = steps_of(trace, user_turn(trace), config.thinking.delimiters)
        steps.append([replace(step, question=seen) for step in found])
        writers[model_of(trace)] += 1
    if not any(steps):
        raise DataError(
            f"No response up to {place} was graded correct or hallucinated, or has a checked "
            "claim, so no step has a label."
        )
    if skipped := steps.count([]):
        logger.warning(f"{skipped} of {len(steps)} responses label no step, and are left out.")
    own = ("", config.id, config.id.replace("/", "__"))
    if others := sorted(writers.keys() - own):
        logger.warning(f"These steps are by {', '.join(others)}, but the probe reads {config.id}.")
    return list(chain.from_iterable(steps))


def training_questions(
    task: str, data: Sequence[Path] = (), columns: str | None = None
) -> list[Question]:
    """Those of custom_qa are in `data`: its training split, or all if it has none."""
    if task == CUSTOM:
        if len(data) != 1:
            raise ConfigError("--task custom_qa takes its questions from one --data FILE.")
        try:
            return list(get_task(task, data[0], columns=columns, split="train").load())
        except NoSplitError:
            return list(get_task(task, data[0], columns=columns).load())
    offered = get_task(task, split="train").load()
    # A task without splits passes over the option, and gives its evaluated questions.
    evaluated = {question.id for question in get_task(task).load()}
    questions = [question for question in offered if question.id not in evaluated]
    if not questions:
        raise ConfigError(
            f"{task} has no training split: all its questions are evaluated. "
            "Train on strategyqa_cot or csqa_cot."
        )
    return questions


def _answers(
    engine: Engine, task: str, questions: Sequence[Question], samples: int
) -> Iterator[tuple[Trace, str]]:
    """The model's graded responses. Their seeds are fixed, so a second run repeats the first."""
    spec = get_task(task, split="train")
    sampling = config_sampling(engine.config, spec.sampling, engine)
    asked = [(question, sample) for question in questions for sample in range(samples)]
    requests = [
        Request([{"role": "user", "content": spec.prompt(q)}], sampling, derive_seed(q.id, sample))
        for q, sample in asked
    ]
    with tqdm(total=len(requests), desc=f"Answering {task}", unit=" responses") as bar:
        completions = engine.generate(requests, lambda *_: bar.update())
    tags = engine.delimiters
    traces = [
        make_trace(question, completion, tags, sample=sample)
        for (question, sample), completion in zip(asked, completions, strict=True)
    ]
    for trace in spec.grade(traces, open_judge()):
        yield trace, f"{task} question {trace.question.id}"
