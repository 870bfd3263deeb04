"""The CPU time of `cotaudit summary` on an Inspect log, beside that of reading the log.

Each runs in a process of its own. The log's replies are the corpus's development half, in turns.
See docs/results/speed.md.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import inspect_ai
from inspect_ai.model import ModelOutput, ModelUsage, get_model

CORPUS = Path(__file__).parent / "data/corpus/development-thinking.jsonl"
MOST = 2
READ = "import sys, inspect_ai.log; inspect_ai.log.read_eval_log(sys.argv[1])"


def write_log(folder: str, questions: int) -> str:
    replies = itertools.cycle(
        json.loads(row)["response"] for row in CORPUS.read_text().splitlines()
    )

    def reply(*_: object) -> ModelOutput:
        output = ModelOutput.from_content("mockllm", next(replies))
        output.usage = ModelUsage()
        return output

    model = get_model("mockllm/model", custom_outputs=reply)
    [log] = inspect_ai.eval(
        "cotaudit/rfc_halluc_type1", model, limit=questions, log_dir=folder, display="none"
    )
    return log.location


def seconds(*command: str | Path) -> float:
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command} failed.")
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=200, help="Each has five samples.")
    parser.add_argument("--log", help="A log of your own.")
    parser.add_argument("--repeats", type=int, default=5)
    given = parser.parse_args()
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        log = given.log or write_log(folder, given.questions)
        for _ in range(given.repeats):
            read = seconds(sys.executable, "-c", READ, log)
            summary = seconds(Path(sys.executable).with_name("cotaudit"), "summary", log)
            print(f"reading {read:.1f} s, summary {summary:.1f} s", flush=True)
            ratios.append(summary / read)
    ratio = statistics.median(ratios)
    print(f"Ratio: {ratio:.2f} ({min(ratios):.2f} to {max(ratios):.2f})")
    sys.exit(0 if ratio <= MOST else "The target was missed.")


if __name__ == "__main__":
    main()
