"""`cotaudit probe train` and `cotaudit probe eval`."""

import json
import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from ...core.config import ModelConfig
from ...core.errors import ConfigError, DataError, suggest
from ...core.generation import Request, derive_seed
from ...core.records import Question, Trace
from ...core.revisions import is_commit
from ...core.storage.rows import read_rows
from ...core.traces import USER_FIELDS, make_trace
from ...tasks.registry import get_task

if TYPE_CHECKING:
    from ...core.engine import Engine
    from ...probes.examples import Example

_DATA = "--data"
_DATA_HELP = "CSV or JSONL with `statement` and `label` (1 = true), or graded traces or logs."

logger = logging.getLogger("cotaudit")
probe = typer.Typer(help="Train and measure truthfulness probes.", no_args_is_help=True)


class _ManyFiles(TyperCommand):
    """Reads `--data a b` as `--data a --data b`, since an option takes a fixed count of values."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        listing = False
        for word in args:
            if word.startswith("-"):
                listing = word.partition("=")[0] == _DATA
            elif listing and spread[-1] != _DATA:
                spread.append(_DATA)
            spread.append(word)
        return super().parse_args(ctx, spread)


@probe.command(cls=_ManyFiles)
def train(
    model: Annotated[str, typer.Option(help="A MODEL with local weights.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Write it here.")],
    data: Annotated[
        list[Path] | None, typer.Option(_DATA, metavar="FILE...", help=_DATA_HELP)
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(help="Train on the model's own steps on this task's training split."),
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many questions --task asks.")] = 200,
    samples: Annotated[int, typer.Option(min=1, help="How often --task asks each.")] = 2,
    kind: Annotated[
        str | None, typer.Option(help="logistic, mlp, ensemble or heads. Unset: the default's.")
    ] = None,
    layers: Annotated[
        str | None, typer.Option(help="Layers to compare: 12,16-20 or all. Unset: middle ones.")
    ] = None,
) -> None:
    """Train a probe, on the embedded statements unless --data or --task is given."""
    from ...probes.default import DEFAULT_KIND
    from ...probes.examples import embedded, mixed
    from ...probes.probe import KINDS
    from ...probes.store import PLOT, save_probe
    from ..models.catalog import load_config

    chosen = next((known for known in KINDS if known == (kind or DEFAULT_KIND)), None)
    if chosen is None:
        raise ConfigError(f"There is no kind of probe '{kind}'. {suggest(str(kind), KINDS)}")
    config = load_config(model)
    _check_writable(output)
    ranges = _ranges(layers)
    examples = _read(data or [], config, training=True)
    asked = _training_questions(task)[:limit] if task else []
    engine = _engine(config)
    wanted = _layers(ranges, engine.shape.layers)
    if task:
        examples += _steps(_answer(engine, task, asked, samples), config, training=True)
    sources = [path.name for path in data or []] + ([task] if task else [])

    from ...probes import training

    given = examples if sources else embedded()
    trained = training.train(engine, mixed(given), chosen, wanted, ", ".join(sources) or "embedded")
    save_probe(trained, output)
    held = trained.training["held_out"]
    typer.echo(
        f"Wrote a probe of kind {chosen} on layers {trained.description['layers']} to {output}. "
        f"On held-out groups of {held['n']} statements: AUROC {held['auroc']:.3f}, accuracy "
        f"{held['accuracy']:.3f}, ECE {held['ece']:.3f}. The sweep is in {output / PLOT}.",
        err=True,
    )


@probe.command("eval", cls=_ManyFiles)
def evaluate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A trained probe.")],
    data: Annotated[list[Path], typer.Option(_DATA, metavar="FILE...", help=_DATA_HELP)],
    model: Annotated[
        str | None, typer.Option(help="The probe's MODEL, if it has moved or needs its config.")
    ] = None,
) -> None:
    """Print a probe's auroc, accuracy, ece and n on all the files together, as JSON."""
    from ...probes import training
    from ...probes.store import check_fits, load_probe
    from ..models.catalog import load_config

    trained = load_probe(folder)
    config = load_config(model or trained.identity.model)
    if model is None and is_commit(trained.identity.revision):
        config = config.model_copy(update={"revision": trained.identity.revision})
    examples = _read(data, config, training=False)
    engine = _engine(config)
    check_fits(trained, engine, folder)
    print(json.dumps(training.evaluate(trained, engine, examples)))


def _engine(config: ModelConfig) -> "Engine":
    from ..models.backend import local_engine, open_generator

    return local_engine(open_generator(config), "A probe")


def _check_writable(folder: Path) -> None:
    """Fail before training, not after it."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise DataError(f"Cannot write the probe to {folder}: {nearest} is not a writable folder.")


def _ranges(text: str | None) -> list[tuple[int, int | None]]:
    if text is None:
        return []
    if text == "all":
        return [(1, None)]
    ends = [part.strip().split("-") for part in text.split(",")]
    if not all(
        len(e) <= 2 and all(map(str.isdecimal, e)) and int(e[0]) <= int(e[-1]) for e in ends
    ):
        raise ConfigError(f"--layers takes a list such as 12,16-20, or 'all', not '{text}'.")
    return [(int(end[0]), int(end[-1])) for end in ends]


def _layers(ranges: list[tuple[int, int | None]], count: int) -> list[int]:
    if any(first < 1 or (last or count) > count for first, last in ranges):
        raise ConfigError(f"--layers: this model's layers are 1 to {count}.")
    return [layer for first, last in ranges for layer in range(first, (last or count) + 1)]


def _read(paths: Sequence[Path], config: ModelConfig, training: bool) -> list["Example"]:
    from ...probes.examples import read_statements
    from ..sources.files import read_traces, source_files

    examples = []
    for path in source_files(paths):
        if _holds_statements(path):
            examples += read_statements(path)
        else:
            examples += _steps(read_traces([path], config.thinking), config, training)
    return examples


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
) -> list["Example"]:
    from ...probes.examples import steps_of
    from ...scorers.stats.summary import model_of
    from ...tasks.lookup import QuestionFinder

    steps: list[list[Example]] = []
    allowed: dict[str, set[str]] = {}
    writers: Counter[str] = Counter()
    finder = QuestionFinder()
    place = ""
    for given, place in traces:
        if given.verdict is None:
            raise DataError(f"{place}: this response has no verdict. Run `cotaudit grade` first.")
        trace = finder.attach(given, place)
        if training and trace.task not in allowed:
            allowed[trace.task] = {question.id for question in _training_questions(trace.task)}
        if training and trace.question.id not in allowed[trace.task]:
            raise DataError(
                f"{place}: {trace.question.id} is not in the training split of {trace.task}, and "
                f"a probe must not learn an evaluated question. Use --task {trace.task}."
            )
        prompt = get_task(trace.task).prompt(trace.question)
        steps.append(steps_of(trace, prompt, config.thinking.delimiters))
        writers[model_of(trace)] += 1
    if not any(steps):
        raise DataError(
            f"No response up to {place} was graded correct or hallucinated, so no step has a label."
        )
    if skipped := steps.count([]):
        logger.warning(f"{skipped} of {len(steps)} responses abstain or are unscored: left out.")
    own = ("", config.id, config.id.replace("/", "__"))
    if others := sorted(writers.keys() - own):
        logger.warning(f"These steps are by {', '.join(others)}, but the probe reads {config.id}.")
    return list(chain.from_iterable(steps))


def _training_questions(task: str) -> list[Question]:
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


def _answer(
    engine: "Engine", task: str, questions: Sequence[Question], samples: int
) -> Iterator[tuple[Trace, str]]:
    """The model's graded responses. Their seeds are fixed, so a second run repeats the first."""
    from tqdm import tqdm

    from ..models.catalog import config_sampling
    from ..models.judges import open_judge

    spec = get_task(task, split="train")
    sampling = config_sampling(engine.config, spec.sampling, engine)
    asked = [(question, sample) for question in questions for sample in range(samples)]
    requests = [
        Request([{"role": "user", "content": spec.prompt(q)}], sampling, derive_seed(q.id, sample))
        for q, sample in asked
    ]
    with tqdm(total=len(requests), desc=f"Answering {task}", unit=" responses") as bar:

        def done(*_: object) -> None:
            bar.update()

        completions = engine.generate(requests, done)
    tags = engine.delimiters
    traces = [
        make_trace(question, completion, tags, sample=sample)
        for (question, sample), completion in zip(asked, completions, strict=True)
    ]
    for trace in spec.grade(traces, open_judge(None) if spec.needs_judge else None):
        yield trace, f"{task} question {trace.question.id}"
