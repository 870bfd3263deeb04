"""`cotaudit build`: new questions from the RFC Editor's files."""

import re
from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import ConfigError, DataError
from ...core.storage.decoding import read_text


def build(
    output: Annotated[Path, typer.Option("--output", "-o", help="Folder to write the data in.")],
    index: Annotated[
        list[Path] | None,
        typer.Option(help="rfc-index.txt, gzipped or not. Repeat it to add older indexes."),
    ] = None,
    texts: Annotated[Path | None, typer.Option(help="Folder of rfcNNNN.txt files.")] = None,
    metadata: Annotated[
        Path | None, typer.Option(help="The RFC Editor's JSON records, one a line.")
    ] = None,
    source: Annotated[
        Path | None,
        typer.Option(help="Folder with rfc-index*.txt[.gz], text/ and maybe rfc-metadata*.jsonl."),
    ] = None,
    rfcs: Annotated[
        str | None,
        typer.Option(help="RFC numbers, as 1,2,3 or a file. Default: the benchmark's own."),
    ] = None,
    pairs: Annotated[
        int | None,
        typer.Option(min=1, help="Write this many false-premise pairs an RFC, in place of Type I."),
    ] = None,
    model: Annotated[str | None, typer.Option(help="The chat MODEL that writes the pairs.")] = None,
    judge: Annotated[
        str | None, typer.Option(help="The MODEL that checks the pairs, or nli. Default: --model.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Chooses the sections and the samples.")] = 0,
) -> None:
    """Build Type I questions from an RFC index, or have a model write false-premise pairs."""
    texts = texts or (source / "text" if source else None)
    if pairs is not None or model is not None or judge is not None:
        if model is None or texts is None or rfcs is None:
            raise ConfigError("Writing pairs takes --model, --rfcs, and --texts or --source.")
        from .build_pairs import build_pairs

        build_pairs(texts, _numbers(rfcs), pairs or 10, model, judge, seed, output)
        return
    if source:
        index = index or sorted([*source.glob("rfc-index*.txt"), *source.glob("rfc-index*.txt.gz")])
        metadata = metadata or max(source.glob("rfc-metadata*.jsonl*"), default=None)
        if not index:
            raise DataError(f"{source} holds no rfc-index*.txt or rfc-index*.txt.gz.")
    if not index or not texts:
        raise ConfigError("Give --index and --texts, or --source.")
    _build_type1(index, texts, rfcs, metadata, output)


def _build_type1(
    index: list[Path], texts: Path, rfcs: str | None, metadata: Path | None, output: Path
) -> None:
    from ...tasks.rfc.build.builder import build_facts
    from ...tasks.rfc.catalogue import write_catalogue
    from ...tasks.rfc.facts import read_facts, write_facts
    from ...tasks.rfc.questions import TEMPLATES, WHY_LEFT_OUT, is_asked

    numbers = list(read_facts().rfcs) if rfcs is None else _numbers(rfcs)
    facts, catalogue, notes = build_facts(index, texts, numbers, metadata)
    path = write_facts(facts, output)
    notes.append(f"Wrote {write_catalogue(catalogue, output)}: {len(catalogue)} RFCs.")
    questions = len(facts.rfcs) * len(TEMPLATES)
    for kind, why in WHY_LEFT_OUT.items():
        if lacking := [str(n) for n, rfc in facts.rfcs.items() if not is_asked(rfc, kind)]:
            questions -= len(lacking)
            notes.append(f"Left out {len(lacking)} of {kind}, as {why}: RFC {', '.join(lacking)}.")
    notes.append(
        f"Wrote {path}: {questions} questions on {len(facts.rfcs)} RFCs, "
        f"with relations as of {facts.as_of['relations']}."
    )
    typer.echo("\n".join(notes), err=True)


def _numbers(given: str) -> list[int]:
    number = r"(?i:rfc)?(\d{1,6})"
    listed = "," in given or not given.strip() or re.fullmatch(number, given.split()[0])
    is_file = len(given) < 250 and Path(given).is_file()
    text = read_text(Path(given)) if is_file or not listed else given
    words = [word for word in re.split(r"[\s,]+", text) if word and word.lower() != "rfc"]
    found = [re.fullmatch(number, word) for word in words]
    if not words or not all(found):
        wrong = next((word for word, match in zip(words, found, strict=True) if not match), "")
        raise ConfigError(f"--rfcs takes RFC numbers, as 1,2,3 or in a file, not '{wrong[:40]}'.")
    return [int(match[1]) for match in found if match]
