"""CPU time of `cotaudit grade` with the default judge, beside another installed version's.

python benchmarks/judge_speed.py OTHER_VENV/bin/cotaudit
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

CORPUS = Path(__file__).parent / "data/corpus/development-direct.jsonl"
TASKS = ("rfc_halluc_type2", "rfc_halluc_control")


def seconds(command: str, rows: list[dict]) -> float:
    """With an empty cache, on one thread."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        env = os.environ | {"COTAUDIT_CACHE_DIR": folder, "OMP_NUM_THREADS": "1"}
        before = os.times()
        arguments = [command, "grade", "in.jsonl", "-o", "out.jsonl"]
        subprocess.run(arguments, cwd=folder, env=env, check=True, capture_output=True)
        return sum(os.times()[2:4]) - sum(before[2:4])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other")
    parser.add_argument("--tasks", nargs="+", default=TASKS)
    given = parser.parse_args()
    replies = [json.loads(line) for line in CORPUS.read_text().splitlines()]
    for task in given.tasks:
        rows = [{k: r[k] for k in ("id", "task", "response")} for r in replies if r["task"] == task]
        ours = seconds(str(Path(sys.executable).with_name("cotaudit")), rows)
        other = seconds(given.other, rows)
        print(
            f"{task}: {len(rows)} answers, {ours:.0f} s against {other:.0f} s, {ours / other:.2f}"
        )
