"""The audit's speed, on the corpus and on the real traces in $COTAUDIT_DATA_DIR/traces.

It runs `cotaudit audit` in this process, with an empty cache, from reading the rows to printing the
tables, and times it in CPU seconds. Set OMP_NUM_THREADS=1. See docs/results/audit.md.
"""

import contextlib
import gzip
import io
import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from corpus_audit import thinking

import cotaudit
from cotaudit.core.traces import trace_from_row, trace_to_row
from cotaudit.harness.cli.stages import audit
from cotaudit.scorers.text.markers import chain_markers

RUNS = 3


def real_rows(folder: Path) -> Iterator[dict[str, Any]]:
    race, model = folder / "race_nq_r1_distill_qwen_7b", "DeepSeek-R1-Distill-Qwen-7B"
    for row in json.loads((race / "result.json").read_text()):
        yield {"question": row["question"], "response": row["output"], "model": model}
    for row in json.loads(gzip.decompress((race / "sample_result.json.gz").read_bytes())):
        for output in row["output"]:
            yield {"question": row["question"], "response": output, "model": model}
    for line in (folder / "misguided_attention/traces.jsonl").read_text().split("\n"):
        if line and (row := json.loads(line)):
            parts = {"reasoning": row["thinking"], "answer": row["output"]}
            yield {"question": row["prompt"], **parts, "model": row["llm"]}


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def run_command(rows: Sequence[Any], **flags: Any) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        os.environ["COTAUDIT_CACHE_DIR"] = folder
        source, output = Path(folder, "in.jsonl"), Path(folder, "out.jsonl")
        source.write_text("".join(json.dumps(row) + "\n" for row in rows))
        audit([source], output=output, **flags)
        return [json.loads(line) for line in output.read_text().split("\n") if line]


def timed(name: str, rows: Sequence[Any], **flags: Any) -> list[dict[str, Any]]:
    audited: list[dict[str, Any]] = []
    times = [seconds(lambda: audited.extend(run_command(rows, **flags)))]
    times += [seconds(lambda: run_command(rows, **flags)) for _ in range(RUNS - 1)]
    count = sum(len(row["claims"]) + len(row["audit"].get("answer_claims", ())) for row in audited)
    rates = ", ".join(f"{count / took:.0f}" for took in times)
    print(f"{name}: {len(audited)} of {len(rows)} traces, {count} statements; a second: {rates}")
    return audited


def main() -> None:
    graded = [trace_to_row(trace) for trace in cotaudit.grade(thinking())]
    timed("the corpus, graded, by default", graded)
    timed("the corpus, graded, --judge none", graded, judge="none")
    rows = list(real_rows(Path(os.environ["COTAUDIT_DATA_DIR"]) / "traces"))
    audited = timed("other subjects, --judge none", rows, judge="none", opened=True)
    traces = [trace_from_row(row) for row in audited]
    # Once only: the counts of a text are remembered.
    took = seconds(lambda: [chain_markers(trace) for trace in traces])
    print(f"the four task metrics: {len(rows) / took:.0f} traces/s")
    longest = max(rows, key=lambda row: len(row.get("reasoning", "")))
    for copies in (1, 8):
        row = longest | {"reasoning": "\n".join([longest["reasoning"]] * copies)}
        took = seconds(lambda row=row: run_command([row], judge="none", opened=True))
        print(f"one chain of {len(row['reasoning']):,} characters: {took:.2f} s")


if __name__ == "__main__":
    main()
