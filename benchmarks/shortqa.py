"""A model's replies to $COTAUDIT_DATA_DIR/shortqa, asked as `custom_qa` asks them.

    python benchmarks/shortqa.py write|grade [PART ...] [--model MODEL]

Replies are appended as they come, without their questions, and a later run writes those that are
missing. See benchmarks/data/shortqa/README.md.
"""

import argparse
import json
import os
from dataclasses import replace
from pathlib import Path

from cotaudit.core.generation import Completion, Request, derive_seed
from cotaudit.core.records import Question, Trace, Verdict
from cotaudit.core.records.provenance import Provenance
from cotaudit.core.storage.rows import read_rows
from cotaudit.core.traces import make_trace
from cotaudit.engine.local import LocalEngine
from cotaudit.harness.models.catalog import load_config
from cotaudit.harness.models.judges import open_judge
from cotaudit.harness.solving import make_problem
from cotaudit.solvers.search.baselines import draw_replies
from cotaudit.solvers.search.problems import Problem
from cotaudit.tasks.registry import CUSTOM, get_task
from cotaudit.tasks.spec import TaskSpec

FOLDER = Path(__file__).parent / "data/shortqa"
MODEL = "smollm2-1.7b"
PARTS = {
    "development": slice(0, 240),
    "test": slice(240, 760),
    "search": slice(760, 910),
    "training": slice(910, None),
}
REPLIES = {"development": 6, "test": 6, "training": 2}
MAX_TOKENS = 112
CHUNK = 40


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


def write(engine: LocalEngine, path: Path, asked: list[Question], count: int) -> None:
    spec, done = task(), stored(path)
    left = [question for question in asked if question.id not in done]
    for start in range(0, len(left), CHUNK):
        some = left[start : start + CHUNK]
        drawn = draw_replies(engine, [problem_of(spec, question) for question in some], count)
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


def traces(part: str, model: str = MODEL) -> list[Trace]:
    """The stored replies, with the verdicts that are stored beside them."""
    path = FOLDER / f"{model}-{part}.jsonl"
    rows, outcomes = stored(path), verdicts(path)
    source = Provenance(model=load_config(model).id, shots=task().shots)
    return [
        make_trace(
            question,
            Completion(text, row["stop_reasons"][n], tokens=row["tokens"][n]),
            provenance=source,
            task=CUSTOM,
            sample=n,
            verdict=Verdict(outcomes[question.id][n]) if question.id in outcomes else None,
        )
        for question in questions(part)
        if (row := rows.get(question.id))
        for n, text in enumerate(row["texts"])
    ]


def verdicts(replies: Path) -> dict[str, list[str]]:
    path = replies.with_suffix(".verdicts.json")
    return json.loads(path.read_bytes()) if path.exists() else {}


def grade(part: str, model: str) -> None:
    path = FOLDER / f"{model}-{part}.jsonl"
    outcomes, left = verdicts(path), [trace for trace in traces(part, model) if not trace.verdict]
    for trace in task().grade(left, open_judge()):
        outcomes.setdefault(trace.question.id, []).append(trace.verdict.outcome)
    text = json.dumps(outcomes).replace("], ", "],\n")
    path.with_suffix(".verdicts.json").write_text(text + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("step", choices=["write", "grade"])
    parser.add_argument("parts", nargs="*", default=list(REPLIES))
    parser.add_argument("--model", default=MODEL)
    args = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    engine = LocalEngine(load_config(args.model, dtype="float32"))
    for part in args.parts:
        if args.step == "write":
            write(engine, FOLDER / f"{args.model}-{part}.jsonl", questions(part), REPLIES[part])
        else:
            grade(part, args.model)


if __name__ == "__main__":
    main()
