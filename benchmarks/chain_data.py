"""The labelled chains that the audit is fitted and measured on. See data/chains/README.md."""

import gzip
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from cotaudit.core.errors import DataError
from cotaudit.core.generation import derive_seed
from cotaudit.core.records import Question, Trace
from cotaudit.core.statements import split_statements
from cotaudit.tasks.registry import get_task

FOLDER = Path(__file__).parent / "data/chains"
PUBLIC = {
    "frames": "frames_traces/rows.jsonl.gz",
    "simpleqa": "simpleqa_traces/rows.jsonl.gz",
    "mr_ben": "mr_ben/rows.jsonl.gz",
    "misguided": "traces/misguided_attention/traces.jsonl",
    "reasoningflow": "reasoningflow/rows.jsonl.gz",
    "schoenfeld": "schoenfeld/rows.jsonl.gz",
}
"""Under $COTAUDIT_DATA_DIR. None of their text is stored here."""


@dataclass(frozen=True)
class Labelled:
    key: str
    """`SOURCE:ROW`, the row counted from 0."""
    trace: Trace
    statements: list[str]
    """The reasoning's and then the answer's, or those of the first that were labelled."""
    labels: dict[str, Any]


def labelled(name: str) -> Iterator[Labelled]:
    """The chains of a file of labels, each checked to be what its labeller saw."""
    for row in read(FOLDER / f"{name}.jsonl"):
        trace = trace_of(row["key"])
        statements = statements_of(trace)[: row["count"]]
        if seal(statements) != row["seal"]:
            raise DataError(f"{row['key']}: these are not the statements that were labelled.")
        yield Labelled(row["key"], trace, statements, row)


def statements_of(trace: Trace) -> list[str]:
    return [s.text for text in (trace.reasoning, trace.answer) for s in split_statements(text)]


def seal(statements: list[str]) -> str:
    return sha256("\n".join(statements).encode()).hexdigest()[:12]


def held_out(row: dict[str, Any]) -> bool:
    """A quarter of a public set's questions shape nothing."""
    return derive_seed("chains", row.get("question") or row["prompt"]) % 4 == 0


def rows_of(source: str) -> list[dict[str, Any]]:
    if source in PUBLIC:
        if not (data := os.environ.get("COTAUDIT_DATA_DIR")):
            raise DataError(f"Set COTAUDIT_DATA_DIR to the folder that holds {PUBLIC[source]}.")
        return read(Path(data) / PUBLIC[source])
    corpus = FOLDER.with_name("corpus") / f"{source}.jsonl"
    return read(corpus if corpus.exists() else FOLDER / f"{source}.jsonl")


def trace_of(key: str) -> Trace:
    source, _, index = key.partition(":")
    row = rows_of(source)[int(index)]
    if "task" in row:
        question = get_task(row["task"]).question(row["id"])
        if "about" in row:  # As it was asked.
            question = replace(
                question, text=row["question"], gold=row["gold"], details=row["about"]
            )
    else:
        question = Question(key, row.get("question") or row["prompt"], row.get("gold"))
    reasoning = row.get("reasoning") or row.get("thinking") or ""
    answer = row.get("answer") or row.get("output") or "\n".join(row.get("steps", ()))
    stop = row.get("stop_reason") or row.get("finish_reason") or "stop"
    response = f"<think>\n{reasoning}\n</think>\n\n{answer}" if reasoning else answer
    return Trace(question, response, reasoning, answer, stop, task=row.get("task", ""))


@cache
def read(path: Path) -> list[dict[str, Any]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as stream:
        return list(map(json.loads, stream))
