"""`cotaudit probe train` and `cotaudit probe eval`."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from ...core.config import ModelConfig
from ...core.errors import ConfigError, DataError, suggest
from ...core.revisions import is_commit

if TYPE_CHECKING:
    from ...core.engine import Engine

_DATA = "--data"
_DATA_HELP = "CSV or JSONL with `statement` and `label` (1 = true), or graded traces or logs."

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
    columns: Annotated[
        str | None, typer.Option(help="For custom_qa, whose questions are in --data: its names.")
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
    """Train a probe, as the default is trained unless --data or --task is given."""
    from ...probes.default import DEFAULT_KIND, SOURCE, default_examples
    from ...probes.examples import mixed
    from ...probes.probe import KINDS
    from ...probes.store import PLOT, save_probe
    from ...tasks.registry import CUSTOM
    from ..models.catalog import load_config
    from ..probing import own_steps, read_examples, training_questions

    chosen = next((known for known in KINDS if known == (kind or DEFAULT_KIND)), None)
    if chosen is None:
        raise ConfigError(f"There is no kind of probe '{kind}'. {suggest(str(kind), KINDS)}")
    config = load_config(model)
    _check_writable(output)
    ranges = _ranges(layers)
    examples = [] if task == CUSTOM else read_examples(data or [], config, training=True)
    asked = training_questions(task, data or [], columns)[:limit] if task else []
    engine = _engine(config)
    wanted = _layers(ranges, engine.shape.layers)
    if task:
        examples += own_steps(engine, task, asked, samples)
    sources = [path.name for path in data or []] + ([task] if task else [])

    from ...probes import training

    given = mixed(examples) if sources else default_examples(engine)
    trained = training.train(engine, given, chosen, wanted, ", ".join(sources) or SOURCE)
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
    from ..probing import read_examples

    trained = load_probe(folder)
    config = load_config(model or trained.identity.model)
    if model is None and is_commit(trained.identity.revision):
        config = config.model_copy(update={"revision": trained.identity.revision})
    examples = read_examples(data, config, training=False)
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
