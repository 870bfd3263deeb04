"""The part of `cotaudit build` that has a model write false-premise pairs."""

from collections.abc import Sequence
from pathlib import Path

import typer

from ...core.errors import DataError, ModelError
from ...core.generation import Sampling
from ...tasks.rfc.build.pair_writer import Writer, write_new_pairs
from ...tasks.rfc.index import read_text
from ...tasks.rfc.pairs import read_pairs, write_pairs
from ..models.backend import open_generator
from ..models.catalog import config_sampling, load_config
from ..models.judges import chat_judge, open_judge


def build_pairs(
    texts: Path,
    numbers: Sequence[int],
    count: int,
    model: str,
    judge: str | None,
    seed: int,
    output: Path,
) -> None:
    """Write each RFC's pairs as it finishes. Pairs already in `output` are kept and topped up."""
    sources = {number: _text_file(texts, number) for number in numbers}
    config = load_config(model)
    generator = open_generator(config)
    writer = Writer(
        generator,
        config.thinking.delimiters,
        config_sampling(config, Sampling(temperature=0.8, max_tokens=4096), generator),
        open_judge(judge) if judge else chat_judge(config, generator),
        seed,
    )
    total = 0
    for number, source in sources.items():
        path = output / "pairs" / f"rfc{number}.jsonl"
        existing = read_pairs(path) if path.exists() else []
        try:
            pairs, dropped = write_new_pairs(number, read_text(source), count, writer, existing)
        except DataError as error:
            typer.echo(f"Left out: {error}", err=True)
            continue
        if len(pairs) > len(existing):
            write_pairs(path, pairs)
        total += len(pairs)
        reasons = "".join(f"\n  dropped {n}: {why}" for why, n in dropped.most_common())
        typer.echo(f"RFC {number}: {len(pairs)} of {count} pairs.{reasons}", err=True)
    if not total:
        raise ModelError(f"No pair by {config.id} passed the checks. Try a stronger model.")
    typer.echo(f"{output / 'pairs'} holds {total} pairs, checked by {writer.judge.name}.", err=True)


def _text_file(texts: Path, number: int) -> Path:
    for name in (f"rfc{number}.txt", f"rfc{number:04}.txt"):
        if (texts / name).is_file():
            return texts / name
    raise DataError(f"There is no rfc{number}.txt in {texts}.")
