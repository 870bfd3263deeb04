"""A model's replies to $COTAUDIT_DATA_DIR/shortqa, asked as `custom_qa` asks them.

    python benchmarks/shortqa.py [PART ...] [--model MODEL]

Replies are appended as they come, without their questions, and a later run writes those that are
missing. See benchmarks/data/shortqa/README.md.
"""

import argparse
import json
import os
from dataclasses import replace
from pathlib import Path

from cotaudit.core.generation import Request, derive_seed
from cotaudit.core.records import Question
from cotaudit.core.storage.rows import read_rows
from cotaudit.engine.local import LocalEngine
from cotaudit.harness.models.catalog import load_config
from cotaudit.harness.solving import make_problem
from cotaudit.solvers.search.baselines import draw_replies
from cotaudit.solvers.search.problems import Problem
from cotaudit.tasks.registry import CUSTOM, get_task
from cotaudit.tasks.spec import TaskSpec

FOLDER = Path(__file__).parent / "data/shortqa"
MODEL = "smollm2-1.7b"
PARTS = {"development": slice(0, 240), "test": slice(240, 760), "search": slice(760, 910)}
REPLIES = 6
MAX_TOKENS = 112
CHUNK = 20


def task() -> TaskSpec:
    return get_task(CUSTOM, data=Path(os.environ["COTAUDIT_DATA_DIR"]) / "shortqa/rows.jsonl.gz")


def questions(part: str) -> list[Question]:
    return sorted(task().load(), key=lambda q: derive_seed("shortqa", q.id))[PARTS[part]]


def problem_of(spec: TaskSpec, question: Question) -> Problem:
    turns = [{"role": "user", "content": spec.prompt(question)}]
    sampling = replace(spec.sampling, max_tokens=MAX_TOKENS)
    return make_problem(Request(turns, sampling, derive_seed(0, question.id)), spec.name, question)


def stored(path: Path) -> dict[str, dict]:
    return {row.fields["id"]: row.fields for row in read_rows(path, ())} if path.exists() else {}


def write(engine: LocalEngine, path: Path, asked: list[Question]) -> None:
    spec, done = task(), stored(path)
    left = [question for question in asked if question.id not in done]
    for start in range(0, len(left), CHUNK):
        some = left[start : start + CHUNK]
        drawn = draw_replies(engine, [problem_of(spec, question) for question in some], REPLIES)
        with path.open("a") as stream:
            for question, replies in zip(some, drawn, strict=True):
                written = [reply.completion for reply in replies]
                row = {
                    "id": question.id,
                    "texts": [each.text for each in written],
                    "tokens": [each.tokens for each in written],
                    "stop_reasons": [each.stop_reason for each in written],
                    "forced": [reply.forced for reply in replies],
                }
                stream.write(json.dumps(row) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=["development", "test"])
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--folder", type=Path, default=FOLDER)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    engine = LocalEngine(load_config(args.model, dtype="float32"))
    for part in args.parts:
        write(engine, args.folder / f"{args.model}-{part}.jsonl", questions(part))


if __name__ == "__main__":
    main()
