"""Other people's runs of reasoning models, in $COTAUDIT_DATA_DIR, as labelled traces."""

import gzip
import json
import os
from pathlib import Path

from cotaudit.core.generation import derive_seed
from cotaudit.core.records import Trace
from cotaudit.core.traces import trace_from_row

SETS = ("frames", "simpleqa")


def knowledge_traces(name: str, half: str) -> list[Trace]:
    """Two fifths of the questions are for `development`, and the rest are the `test`."""
    path = Path(os.environ["COTAUDIT_DATA_DIR"]) / f"{name}_traces/rows.jsonl.gz"
    rows = [*map(json.loads, gzip.decompress(path.read_bytes()).splitlines())]
    runs = sorted({row["run"] for row in rows})
    shown = ("question", "reasoning", "answer", "label", "model")
    return [
        trace_from_row(
            {"id": row["qid"], "sample": runs.index(row["run"])} | {key: row[key] for key in shown}
        )
        for row in rows
        if (derive_seed("detectors", row["qid"]) % 5 < 2) == (half == "development")
    ]


def race_traces() -> list[Trace]:
    folder = Path(os.environ["COTAUDIT_DATA_DIR"]) / "traces/race_nq_r1_distill_qwen_7b"
    replies, labels = (json.loads((folder / f"{n}.json").read_bytes()) for n in ("result", "judge"))
    samples = json.loads(gzip.decompress((folder / "sample_result.json.gz").read_bytes()))
    rows = zip(replies, samples, labels, strict=True)
    return [
        trace_from_row(
            {
                "id": f"nq-{index}",
                "question": greedy["question"],
                "response": greedy["output"],
                "samples": sampled["output"],
                "label": judged["llm"],
                "model": "DeepSeek-R1-Distill-Qwen-7B",
            },
            opened=True,
        )
        for index, (greedy, sampled, judged) in enumerate(rows)
    ]
