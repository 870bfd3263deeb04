"""Our version of the paper's Table 3: every affordable detector on two real runs.

    python benchmarks/detector_table.py csqa [--questions 160]
    python benchmarks/detector_table.py r1 --race FOLDER

FOLDER is modeloutput/NQ/ds7b of github.com/bebr2/RACE. Results are appended in --output as they
come, and a second run takes up where the first stopped. Seconds are CPU seconds.
"""

import argparse
import gzip
import json
import sys
import time
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import torch

from cotaudit.core.generation import Request, derive_seed
from cotaudit.core.records import Trace
from cotaudit.core.traces import make_trace, trace_from_row, trace_to_row, write_row
from cotaudit.harness.detecting import Detecting
from cotaudit.harness.detecting_inputs import Siblings
from cotaudit.harness.detecting_tools import open_model
from cotaudit.harness.models.backend import provenance
from cotaudit.harness.options import DetectOptions
from cotaudit.scorers.evaluation.detectors import evaluate_traces
from cotaudit.scorers.intervals import Estimate
from cotaudit.tasks.registry import get_task

HEADER = (
    "| Detector | n, all/test | AUROC | Minus `length` | Beats it, all/test | Fitted, on test "
    "| Minus `length` | Minus `perplexity` | Seconds a trace | Calls a trace |"
)


@dataclass(frozen=True)
class Step:
    detectors: str
    part: str = "both"
    model: bool = False
    first: int | None = None
    """How many of the traces it scores. None is all."""


STEPS = {
    "csqa": [
        Step("combined,selfcheck_ngram,semantic_entropy", model=True),
        Step("selfcheck_nli"),
        Step("selfcheck_bertscore"),
        Step("ccp", model=True, first=40),
        Step("selfcheck_prompt", model=True, first=10),
        Step("semantic_entropy_claims", model=True, first=3),
    ],
    # The reader did not write these, so semantic entropy counts answers and does not weigh them.
    "r1": [
        Step("combined,selfcheck_ngram", "all", model=True),
        Step("semantic_entropy", "answer"),
        Step("selfcheck_nli", "answer"),
        Step("selfcheck_bertscore", "answer"),
    ],
}


def resumed(path: Path, count: int, rest: Callable[[int], Iterable[Trace]]) -> list[Trace]:
    """The first `count` traces: those in the file, then those that `rest(done)` adds to it."""
    lines = path.read_text().splitlines(keepends=True) if path.exists() else []
    lines = [line for line in lines if line.endswith("\n")]
    traces = [trace_from_row(json.loads(line)) for line in lines]
    if len(traces) < count:
        path.write_text("".join(lines))
        with path.open("a", buffering=1) as stream:
            for trace in islice(rest(len(traces)), count - len(traces)):
                write_row(trace_to_row(trace), stream)
                traces.append(trace)
    return traces[:count]


def csqa_traces(name: str, questions: int, folder: Path) -> list[Trace]:
    task = get_task("csqa_cot", shots=2)
    slots = [(q, sample) for q in task.load()[:questions] for sample in range(task.samples)]
    sampling = replace(task.sampling, max_tokens=112)

    def rest(done: int) -> Iterable[Trace]:
        model = open_model(name)
        source = provenance(model.config, sampling) | {"shots": task.shots}
        for start in range(done, len(slots), 200):
            batch = slots[start : start + 200]
            requests = [
                Request(
                    [{"role": "user", "content": task.prompt(q)}], sampling, derive_seed(q.id, n)
                )
                for q, n in batch
            ]
            replies = zip(batch, model.generator.generate(requests), strict=True)
            yield from task.grade(
                [make_trace(q, reply, sample=n, provenance=source) for (q, n), reply in replies]
            )

    return resumed(folder / "responses.jsonl", len(slots), rest)


def r1_traces(folder: Path) -> list[Trace]:
    def read(name: str) -> list[dict]:
        plain = folder / name
        if plain.exists():
            return json.loads(plain.read_bytes())
        return json.loads(gzip.decompress(Path(f"{plain}.gz").read_bytes()))

    files = zip(read("result.json"), read("sample_result.json"), read("judge.json"), strict=True)
    return [
        trace_from_row(
            {
                "id": f"nq-{index}",
                "question": greedy["question"],
                "response": greedy["output"],
                "samples": sampled["output"],
                "label": judged["llm"],
                "model": "deepseek-ai/DeepSeek-R1-Distill-Qwen-7B",
            },
            opened=True,
        )
        for index, (greedy, sampled, judged) in enumerate(files)
    ]


def run_step(step: Step, every: list[Trace], model: str, folder: Path) -> list[Trace]:
    """Each question's first response is scored, and the others are its samples."""
    chosen = [trace for trace in every if trace.sample == 0][: step.first]
    siblings = Siblings()
    for trace in every:
        siblings.add(trace)

    def rest(done: int) -> Iterable[Trace]:
        print(f"{step.detectors}: from {done} of {len(chosen)}", file=sys.stderr)
        options = DetectOptions(step.detectors, model if step.model else None, step.part)
        return Detecting(options, clock=time.process_time).run(chosen[done:], siblings)

    return resumed(folder / f"{step.detectors.replace(',', '+')}.jsonl", len(chosen), rest)


def merged(base: Trace, other: Trace) -> Trace:
    """`base` with the other's detectors too. It keeps its own `length`."""
    extra = deepcopy(dict(base.extra))
    ours, theirs = extra["detection"], other.extra["detection"]
    pairs = [(ours[key], theirs[key]) for key in ("cost", "detectors")]
    pairs += [(ours["parts"][p][k], v[k]) for p, v in theirs["parts"].items() for k in v]
    if ours["part"] == theirs["part"]:
        pairs += [(extra[key], other.extra[key]) for key in ("scores", "statement_scores")]
    for target, source in pairs:
        target |= {name: value for name, value in source.items() if name != "length"}
    return replace(base, extra=extra)


def cell(estimate: Estimate | None, sign: str = "") -> str:
    if estimate is None or estimate.value != estimate.value:
        return ""
    value, low, high = (100 * x for x in (estimate.value, estimate.low, estimate.high))
    return f"{value:{sign}.1f} [{low:.1f}, {high:.1f}]"


def show(traces: list[Trace], only: list[str] | None = None) -> None:
    evaluation = evaluate_traces(traces, against=("length", "perplexity"))
    print(f"\n{dict(evaluation.counts)}")
    for part, results in evaluation.parts.items():
        print(f"\n{part}\n{HEADER}")
        for name, result in results.items():
            if only and name not in only:
                continue
            raw, test, cost = result.raw, result.test, result.cost
            calls = (f"{n / len(traces):.1f} {kind}" for kind, n in cost.calls.items())
            row = [
                f"`{name}`",
                f"{raw.n if raw else ''}/{test.n if test else ''}",
                cell(raw and raw["auroc"]),
                cell(raw and raw.differences.get("length"), "+"),
                f"{raw and raw.beats_length}/{test and test.beats_length}",
                cell(test and test["auroc"]),
                *(cell(test and test.differences.get(n), "+") for n in ("length", "perplexity")),
                f"{cost.seconds / len(traces):.3f}",
                ", ".join(calls),
            ]
            print(f"| {' | '.join(row)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run", choices=STEPS)
    parser.add_argument("--model", default="smollm2-360m", help="Reads, and writes csqa's replies.")
    parser.add_argument("--questions", type=int, default=160, help="Of csqa_cot.")
    parser.add_argument("--race", type=Path)
    parser.add_argument("--steps", type=int, help="Stop after this many groups of detectors.")
    parser.add_argument("--output", type=Path, default=Path("runs/detector_table"))
    args = parser.parse_args()
    if args.run == "r1" and not args.race:
        parser.error("r1 needs --race FOLDER")
    torch.set_num_threads(1)
    folder = args.output / f"{args.run}-{Path(args.model).name}"
    folder.mkdir(parents=True, exist_ok=True)
    if args.run == "r1":
        every = r1_traces(args.race)
    else:
        every = csqa_traces(args.model, args.questions, folder)
    first, *others = STEPS[args.run][: args.steps]
    whole = run_step(first, every, args.model, folder)
    for step in others:
        scored = run_step(step, every, args.model, folder)
        both = [merged(*pair) for pair in zip(whole, scored, strict=False)]
        if step.first:
            show(both, [step.detectors, "length"])
        else:
            whole = both
    show(whole)
    with (folder / "detected.jsonl").open("w") as stream:
        for trace in whole:
            write_row(trace_to_row(trace), stream)


if __name__ == "__main__":
    main()
