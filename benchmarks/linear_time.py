"""How CPU time grows with the length of a repetitive text, for everything that parses one.

Each parser reads each loop at a length and at eight times that. Linear work takes 8 times as
long, and quadratic work 64. A ratio over the limit is measured again, and the lower one counts.
See docs/results/speed.md.
"""

import argparse
import contextlib
import csv
import gc
import io
import itertools
import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from cotaudit.core.errors import DataError
from cotaudit.core.judge import Stance, StanceCase, Support, SupportCase
from cotaudit.core.reasoning import split_response
from cotaudit.core.records import Question, Trace
from cotaudit.core.statements import split_statements
from cotaudit.core.storage.values import parse_cell
from cotaudit.harness.auditing.checking import open_checker
from cotaudit.harness.sources.files import read_traces
from cotaudit.scorers.audit.auditing import audit_traces
from cotaudit.tasks.registry import TASKS, get_task
from cotaudit.tasks.rfc.build.references import read_references
from cotaudit.tasks.rfc.build.sections import read_sections
from cotaudit.tasks.rfc.index import read_index

FACTOR, LIMIT = 8, 16
SHORTEST = 0.0005
"""Seconds. A shorter time is counted as this, being mostly noise."""
LOOPS = (
    *("a", " ", "\n", "1", ". ", "(", "*", "A. ", "\\'", "<", "<think>", "no, ", "RFC 2596, "),
    *("So the answer is A. ", "Wait, RFC 3866 obsoletes RFC 1234. ", "I don't know, but "),
    "It was written by J. Smith and ",
)
Parser = Callable[[str], object]
_fresh = itertools.count()


class Agreeing:
    """Stands in for the judge, whose work is a model's and not a parser's."""

    name = "agreeing"

    def stances(self, cases: Sequence[StanceCase]) -> list[tuple[Stance, ...] | None]:
        return [("accepts",) * len(case.premises) for case in cases]

    def support(self, cases: Sequence[SupportCase]) -> list[Support | None]:
        return ["supports"] * len(cases)


def graders() -> Iterator[tuple[str, Parser]]:
    for name in TASKS.keys() - {"rfc_halluc_type1_full", "custom_qa"}:
        task = get_task(name)
        kinds = {q.subset if name.endswith("type1") else "": q for q in task.load()}
        for kind, question in kinds.items():

            def grade(text: str, task=task, question: Question = question) -> None:
                trace = Trace(question, text, "", text, "length")
                task.tally().add(task.grade([trace], Agreeing())[0])

            yield f"grader: {name} {kind}".strip(), grade


def parsers(folder: Path) -> Iterator[tuple[str, Parser]]:
    def saved(name: str, text: str) -> Path:
        (folder / name).write_text(text, encoding="utf-8")
        return folder / name

    def table(text: str) -> str:
        csv.writer(stream := io.StringIO()).writerows([["id", "response"], ["q", text]])
        return stream.getvalue()

    def row(text: str) -> str:
        return json.dumps({"id": "q", "response": text})

    def entry(text: str) -> str:
        return f"CREATED ON: 01/01/2025\n\n1 {text}. A. Dove. May 1990. (Status: UNKNOWN)"

    checker = open_checker("none")
    question = Question("rfc3866-obsoletes", "Which RFC did RFC 3866 make obsolete?")
    yield "splitter: statements", split_statements
    yield "splitter: reasoning", split_response
    yield "file: JSON Lines", lambda t: list(read_traces([saved("a.jsonl", row(t))]))
    yield "file: JSON", lambda t: list(read_traces([saved("a.json", f"[{row(t)}]")]))
    yield "file: CSV", lambda t: list(read_traces([saved("a.csv", table(t))]))
    yield "file: raw text", lambda t: list(read_traces([saved("a.txt", t)]))
    yield "file: a list in a cell", lambda t: parse_cell(f"['{t}", "cell")
    yield "RFC: index", lambda t: read_index(saved("index", entry(t)))
    yield "RFC: sections", lambda t: read_sections(f"\n1.  {t}\n\n{t}")
    yield "RFC: references", lambda t: read_references(f"\nReferences\n\n   [1] A b {t}\n\n{t}")
    yield "audit: no judge", lambda t: audit_traces([Trace(question, t, t, t)], checker)
    yield from sorted(graders())


def seconds(parser: Parser, loop: str, length: int) -> float:
    # Never the same text twice, as some parsers remember theirs.
    text = f"Well {next(_fresh)}, {loop * (length // len(loop))} so"
    start = time.process_time()
    with contextlib.suppress(DataError):
        parser(text)
    return max(time.process_time() - start, SHORTEST)


def growth(parser: Parser, loop: str, length: int) -> tuple[float, float]:
    ratios = []
    while len(ratios) < 2 and all(ratio > LIMIT for ratio, _ in ratios):
        short, long = (seconds(parser, loop, size) for size in (length, FACTOR * length))
        ratios.append((long / short, long))
    return min(ratios)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("only", nargs="*", help="Run the parsers whose names hold one of these.")
    options.add_argument("--length", type=int, default=2000, help="The shorter text's characters.")
    arguments = options.parse_args()
    over = 0
    with tempfile.TemporaryDirectory() as folder:
        for name, parser in parsers(Path(folder)):
            if arguments.only and not any(word in name for word in arguments.only):
                continue
            seconds(parser, LOOPS[-1], 100)
            gc.freeze()  # A full collection of the loaded data would land in one timing.
            found = {loop: growth(parser, loop, arguments.length) for loop in LOOPS}
            worst, slowest = (max(column) for column in zip(*found.values(), strict=True))
            steep = [f"{loop!r} {r:.0f} ({s:.2f} s)" for loop, (r, s) in found.items() if r > LIMIT]
            over += len(steep)
            print(f"{name:40}{worst:5.1f} times {slowest:6.2f} s  {'; '.join(steep)}", flush=True)
    sys.exit(f"{over} loops grew over {LIMIT} times." if over else 0)


if __name__ == "__main__":
    main()
