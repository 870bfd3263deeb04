"""Write the corpus of SmolLM3-3B's replies. See benchmarks/data/corpus/README.md.

Each reply is appended as it ends, and a later run writes those that are missing.
"""

import argparse
from pathlib import Path

from cotaudit.core.generation import Request, Sampling, derive_seed
from cotaudit.core.records import Question
from cotaudit.core.storage.rows import read_rows
from cotaudit.core.traces import make_trace, trace_to_row, write_row
from cotaudit.harness.models.backend import open_generator, provenance
from cotaudit.harness.models.catalog import load_config
from cotaudit.tasks.registry import get_task

FOLDER = Path(__file__).parent / "data/corpus"
HALVES = ("development", "test")
MODES = {"thinking": ("smollm3-3b", 15), "direct": ("smollm3-3b-nothink", 25)}
"""The config, and how many questions make a quarter of a half."""
QUARTERS = {"rfc_halluc_type1": 2, "rfc_halluc_type2": 1, "rfc_halluc_control": 1}
SEEN = 55
"""Each task's first questions are left out: replies to them had been read before the split."""
SAMPLING = Sampling(max_tokens=16384)


def half_of(question: Question) -> str:
    return HALVES[derive_seed("corpus", question.group) % 2]


def first_asked(task: str, question: Question) -> Question:
    """The corpus keeps to the pairs that it began with, though some have been replaced."""
    replaced = "pair" in question.details and question.id.endswith("b")
    return get_task(task).question(question.id[:-1]) if replaced else question


def questions(mode: str, half: str) -> list[tuple[str, Question]]:
    chosen = []
    for task, quarters in QUARTERS.items():
        pool = [first_asked(task, q) for q in get_task(task).load()[SEEN:] if half_of(q) == half]
        kinds = [[q for q in pool if q.subset == k] for k in dict.fromkeys(q.subset for q in pool)]
        in_turns = [question for turn in zip(*kinds, strict=False) for question in turn]
        chosen += [(task, question) for question in in_turns[: quarters * MODES[mode][1]]]
    return chosen


def write(mode: str, folder: Path, batch_size: int) -> None:
    left = []
    for half in HALVES:
        path = folder / f"{half}-{mode}.jsonl"
        done = {row.fields["id"] for row in read_rows(path, ())} if path.exists() else set()
        left += [(path, task, q) for task, q in questions(mode, half) if q.id not in done]
    config = load_config(MODES[mode][0], dtype="bfloat16")
    requests = [
        Request(
            [{"role": "user", "content": get_task(task).prompt(question)}],
            SAMPLING,
            derive_seed("corpus", question.id),
        )
        for _, task, question in left
    ]

    def keep(index, completion):
        path, task, question = left[index]
        source = provenance(config, SAMPLING).but(tokens=completion.tokens)
        with path.open("a") as stream:
            trace = make_trace(question, completion, task=task, provenance=source)
            write_row(trace_to_row(trace), stream)

    open_generator(config, batch_size).generate(requests, keep)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modes", nargs="*", default=list(MODES))
    parser.add_argument("--folder", type=Path, default=FOLDER)
    parser.add_argument("--batch-size", type=int, default=32)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.modes:
        write(name, arguments.folder, arguments.batch_size)
