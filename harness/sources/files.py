"""Traces from any FILE that a stage accepts."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from ...core.config import Thinking
from ...core.errors import CotauditError, DataError, warn_once
from ...core.reasoning import THINK
from ...core.records import Trace
from ...core.storage.columns import Columns, Named
from ...core.storage.rows import TOTALS, Row, read_rows
from ...core.traces import split_again, trace_from_row
from ...tasks.lookup import PAPER_OPEN
from ..models.batches import is_result
from .batch_results import BatchResults
from .cells import restore
from .chats import Chat, read_chat
from .lmeval_logs import SamplesFile, is_sample, samples_files
from .numbering import Numbering
from .paper import is_paper, paper_traces
from .renaming import FIELDS, of_stored, open_columns, still_open
from .runs import run_files
from .untagged import Read, settled

_EARLIER_TURNS = (
    "in a conversation of several turns, only the last question and its reply are read."
)
_FALSE_CONTROL = (
    "'result' is false on an open, factually correct question, and is read as hallucinated. "
    "If this is the paper's Type I control subset, whose answers are all correct, replace "
    "'result' with a 'label' of 0."
)


@dataclass(frozen=True, eq=False)
class Rows:
    """Traces or rows that a program holds, in the place of a file."""

    name: str
    items: Sequence[Trace | Row]

    def __str__(self) -> str:
        return self.name


Source = Path | Rows


def source_files(paths: Sequence[Path]) -> list[Path]:
    """The files that these paths stand for. A folder is a run's or lm-eval's, or holds a log."""
    files: list[Path] = []
    for path in paths:
        if not path.exists():
            raise DataError(f"There is no file or folder {path}.")
        files += _in_folder(path) if path.is_dir() else [path]
    return files


def other_inputs(data: Path | None, *named: str | os.PathLike[str] | None) -> list[Path]:
    """The questions' files, and those of `named` that are files, as a MODEL may be."""
    paths: list[str | Path] = [str(name).removeprefix("batch:") for name in named if name]
    if data:  # The folder may hold outputs and logs too.
        paths += [data, data / "facts.json", *sorted(data.expanduser().glob("pairs/*.jsonl"))]
    return [file for path in paths if os.path.isfile(file := Path(path).expanduser())]


def read_traces(
    paths: Sequence[Source | str],
    tags: Thinking | None = None,
    find: Callable[[Trace, str], Trace] | None = None,
    regrading: bool = False,
    columns: Named = None,
) -> Iterator[tuple[Trace, str]]:
    """Stream traces in the files' order, each with its place for error messages.

    `tags` say how to split responses in which no reasoning has been found yet. `find` gives a
    trace its question. `regrading` splits our own stored traces anew, whatever their verdict.
    `columns` has the files' own names for our fields.
    """
    tags = tags or Thinking()
    numbering, batch, names = Numbering(), BatchResults(tags), open_columns(columns)
    # The run that stored a trace may not have known its tags.
    anew = regrading or bool(tags.opened) or tags.delimiters != THINK
    for path in expanded(paths):
        numbering.begin(path.resolve() if isinstance(path, Path) else path)
        reads: Iterable[Read] = chain(_read_file(path, tags, batch, names), batch.rest())
        if anew:
            reads = (_split_anew(read, tags) if read.stored else read for read in reads)
        empty = True
        for read in settled(reads, tags.delimiters, warn_once):
            empty = False
            trace = find(read.trace, read.place) if find else read.trace
            yield numbering.number(trace, read.numbered), read.place
        if empty:
            raise DataError(f"{path} holds no responses.")


def count_traces(files: Sequence[Source]) -> int | None:
    """How many traces these files hold, for the time left. None if that cannot be told."""
    total = 0
    try:
        for path in files:
            if isinstance(path, Path) and path.suffix == ".jsonl":
                with path.open("rb") as stream:
                    start = stream.readline(1 << 20)
                    if start[:2] == b'{"' and b'"resps"' not in start:
                        total += 1 + sum(not line.isspace() for line in stream)
                        continue
            total += sum(1 for _ in read_traces([path], columns="label="))
    except (OSError, CotauditError):
        return None
    return total


def expanded(given: Sequence[Source | str]) -> list[Source]:
    """With each folder's files in its place."""
    return [f for g in given for f in ([g] if isinstance(g, Rows) else source_files([Path(g)]))]


def _split_anew(read: Read, tags: Thinking) -> Read:
    trace = read.trace
    trace = split_again(trace, tags.delimiters, bool(tags.opened) or trace.reasoning_cut)
    # A run may have taken a server's cut-off reasoning for an answer.
    unsure = read.unsure or (tags.opened is None and bool(trace.provenance.framework))
    return replace(read, trace=trace, unsure=unsure)


def _in_folder(folder: Path) -> list[Path]:
    if found := run_files(folder) or samples_files(folder):
        return found
    logs = sorted(p for p in folder.iterdir() if p.is_file() and _is_inspect_log(p))
    if len(logs) > 1:
        raise DataError(f"{folder} holds {len(logs)} Inspect logs. Name one, such as {logs[-1]}.")
    if not logs:
        raise DataError(
            f"{folder} holds no Inspect log and no lm-eval samples file. "
            "lm-eval writes those only with --log_samples."
        )
    return logs


def _is_inspect_log(path: Path) -> bool:
    if path.suffix != ".json":
        return path.suffix == ".eval"
    start = b""
    # Reading it as rows will say why it cannot be read.
    with suppress(OSError), path.open("rb") as stream:
        start = stream.read(200)
    return bool(re.match(rb'\s*\{\s*"version":\s*\d+,\s*"status":', start))


def _read_file(
    path: Source, tags: Thinking, batch: BatchResults, columns: Columns
) -> Iterator[Read]:
    if isinstance(path, Path) and _is_inspect_log(path):
        from .inspect_logs import read_inspect_log

        yield from (Read(trace, place) for trace, place in read_inspect_log(path, tags, columns))
        return

    def items() -> Iterable[Trace | Row]:
        return path.items if isinstance(path, Rows) else read_rows(path, columns.beside(FIELDS))

    def rows() -> Iterator[Row]:
        return (row for row in items() if isinstance(row, Row))

    _check_columns(columns, rows)
    warned: set[str] = set()
    samples = SamplesFile(Path(str(path)), rows, tags, columns)
    for number, row in enumerate(items()):
        if isinstance(row, Trace):
            yield Read(of_stored(row, columns), f"{path}[{number}]", given=True)
            continue
        if is_result(row.fields):
            yield from batch.read(row)
            continue
        if is_sample(row.fields):
            for trace in samples.traces(row):
                yield Read(trace, row.place, unsure=tags.opened is None and not trace.verdict)
            continue
        if {"results", "configs"} <= row.fields.keys():
            raise DataError(
                f"{path} is lm-eval's table of results. Give its folder or a samples file, "
                "which --log_samples writes."
            )
        stored = row.fields.get("trace_version") not in ("", None)
        row = row if stored or not columns.names else Row(columns.rename(row.fields), row.place)
        for read, warning in _row_traces(row, tags):
            if warning and warning not in warned:
                warned.add(warning)
                warn_once(f"{read.place}: {warning}")
            yield replace(read, trace=of_stored(read.trace, columns)) if stored else read


def _check_columns(columns: Columns, rows: Callable[[], Iterator[Row]]) -> None:
    first = next(rows(), None) if columns.names else None
    if first is None or is_sample(first.fields):
        return
    if "trace_version" in first.fields:
        # An earlier stage may have been given the same names, and have used them up.
        columns = still_open(columns).without(first.fields)
    columns.check(rows())


def _row_traces(row: Row, tags: Thinking) -> Iterator[tuple[Read, str]]:
    """Each trace, with any warning."""
    if is_paper(row.fields):
        for trace, place, numbered in paper_traces(row.fields, row.place, tags):
            doubtful = trace.task == PAPER_OPEN and trace.columns.get("label") == 1
            yield Read(trace, place, numbered), _FALSE_CONTROL if doubtful else ""
        return
    fields = restore(row.fields, row.place)
    chat = Chat(fields) if "trace_version" in fields else read_chat(fields, row.place)
    trace = trace_from_row(chat.fields, row.place, tags.delimiters, bool(tags.opened))
    if not trace.response and TOTALS.fullmatch(trace.question.id + trace.question.text):
        raise DataError(f"{row.place}: this looks like a row of totals. Remove it.")
    if chat.system:
        trace = replace(trace, provenance=trace.provenance.but(system=chat.system))
    numbered = isinstance(fields.get("sample"), int) and fields["sample"] == trace.sample
    unsure = tags.opened is None and "response" in chat.fields and "trace_version" not in fields
    yield Read(trace, row.place, numbered, unsure), _EARLIER_TURNS if chat.earlier_turns else ""
