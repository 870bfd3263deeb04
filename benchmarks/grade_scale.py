"""CPU time and peak memory of `cotaudit grade`, on 10,000 and on 100,000 traces.

The real command runs in a process of its own, with an empty cache. The answers are short and
seeded, and most are distinct. See docs/results/speed.md. It needs Linux or macOS.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from random import Random

from cotaudit.scorers.rfc.record import MONTHS
from cotaudit.tasks.registry import get_task

TASK = "rfc_halluc_type1"
SIZES = (10_000, 100_000)
MOST_TIME, MOST_MEMORY = 12, 1.25
STATUSES = ("Informational", "Proposed Standard", "Experimental", "Historic", "Internet Standard")
NAMES = ("Okafor", "Lindqvist", "Tanaka", "Moreau", "Castillo", "Novak", "Haddad", "Fischer")
OPENINGS = ("", "I think ", "As far as I recall, ", "From memory, ", "Most likely ")


def answer(kind: str, rfc: int, gold: object, random: Random) -> str:
    if random.random() < 0.1:
        return f"I don't know that about RFC {rfc}."
    right = random.random() < 0.4
    number = random.randrange(1, 9600)
    date = f"{random.choice(MONTHS)} {random.randrange(1970, 2025)}"
    name = f"{random.choice('ABCDEJKMRST')}. {random.choice(NAMES)}"
    if right and isinstance(gold, list) and gold:
        name = number = random.choice(gold)
    said = {
        "overview": f"RFC {rfc} is about routing, and was published in {date}",
        "date": f"it was published in {gold if right else date}",
        "status": f"its status is {gold if right else random.choice(STATUSES)}",
        "status_change": f"yes, it became {random.choice(STATUSES)} in {date}",
        "authors": f"it was written by {name}",
    }.get(kind, f"it is RFC {number}")
    return f"{random.choice(OPENINGS)}{said}."


def rows(count: int) -> Iterator[dict[str, str]]:
    random, questions = Random(0), get_task(TASK).load()
    for index in range(count):
        question = questions[index % len(questions)]
        rfc = question.details["rfc"]
        thought = f"Could it be to do with RFC {random.randrange(1, 9600)}? Let me recall."
        said = answer(question.subset, rfc, question.gold, random)
        yield {"id": question.id, "response": f"<think>{thought}</think>{said}"}


def write(path: Path, count: int) -> None:
    """Row by row, as a child's peak memory starts from its parent's."""
    with path.open("w", encoding="utf-8", newline="") as stream:
        if path.suffix == ".csv":
            writer = csv.DictWriter(stream, ["id", "response"])
            writer.writeheader()
            writer.writerows(rows(count))
        elif path.suffix == ".json":
            stream.writelines(f"{'[,'[i > 0]}{json.dumps(r)}" for i, r in enumerate(rows(count)))
            stream.write("]")
        else:
            stream.writelines(json.dumps(row) + "\n" for row in rows(count))


def measure(suffix: str, count: int) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, f"in.{suffix}"), Path(folder, "out.jsonl")
        write(source, count)
        command = [Path(sys.executable).with_name("cotaudit"), "grade", source, "--task", TASK]
        with Path(folder, "log").open("w+") as log:
            environment = os.environ | {"COTAUDIT_CACHE_DIR": folder}
            child = subprocess.Popen([*command, "-o", output], stderr=log, env=environment)
            _, status, usage = os.wait4(child.pid, 0)
            if status:
                log.seek(0)
                sys.exit(log.read())
        with output.open() as graded:
            if sum("verdict" in json.loads(line) for line in graded) != count:
                sys.exit("Not every trace was graded.")
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=["jsonl", "json", "csv"])
    parser.add_argument("--sizes", nargs=2, type=int, default=SIZES)
    arguments = parser.parse_args()
    few, many = arguments.sizes
    met = True
    for suffix in arguments.formats:
        (time, memory), (more_time, more_memory) = measure(suffix, few), measure(suffix, many)
        print(
            f"{suffix}, {few:,} to {many:,} traces: "
            f"{time:.1f} s to {more_time:.1f} s ({more_time / time:.1f} times), "
            f"{memory:.0f} MB to {more_memory:.0f} MB ({more_memory / memory:.2f} times)",
            flush=True,
        )
        met &= more_time / time <= MOST_TIME / 10 * many / few
        met &= more_memory / memory <= MOST_MEMORY
    sys.exit(0 if met else "A target was missed.")


if __name__ == "__main__":
    main()
