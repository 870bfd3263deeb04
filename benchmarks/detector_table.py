"""Our version of the paper's Table 3: every affordable detector on two real runs.

    python benchmarks/detector_table.py type1 --traces RUN
    python benchmarks/detector_table.py r1 --race FOLDER --model smollm2-135m

RUN is a graded run of rfc_halluc_type1: see docs/results/detectors.md.
FOLDER is modeloutput/NQ/ds7b of github.com/bebr2/RACE. Results are appended in --output as they
come, and a second run takes up where the first stopped. Seconds are CPU seconds.
"""

import argparse
import gzip
import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from cotaudit.core.estimates import Estimate
from cotaudit.core.records import Trace
from cotaudit.core.records.parsing import findings_in
from cotaudit.core.traces import trace_from_row, trace_to_row, write_row
from cotaudit.harness.detecting.detector_run import Detecting
from cotaudit.harness.detecting.inputs import Siblings
from cotaudit.harness.options import DetectOptions
from cotaudit.harness.run.resuming import Saving
from cotaudit.harness.sources.files import read_traces
from cotaudit.harness.stage import run
from cotaudit.scorers.evaluation.detectors import evaluate_traces
from cotaudit.scorers.stats.labels import group_of, label_of
from cotaudit.scorers.stats.resampling import multinomial, percentiles, resample

FEWEST_CORRECT = 3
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
    samples: int | None = None


# A step without the model counts the samples for semantic entropy, and does not weigh them.
STEPS = {
    "type1": [
        Step("combined,selfcheck_ngram", model=True),
        Step("semantic_entropy"),
        Step("selfcheck_nli", samples=2),
        Step("selfcheck_bertscore", samples=2),
        Step("ccp", model=True),
        Step("selfcheck_prompt", model=True, first=60, samples=2),
        Step("semantic_entropy_claims", model=True, first=30),
    ],
    "r1": [
        Step("perplexity,logit_entropy,attention,spectral,selfcheck_ngram", "all", model=True),
        Step("semantic_entropy", "answer"),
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
            for trace in rest(len(traces)):
                write_row(trace_to_row(trace), stream)
                traces.append(trace)
    return traces[:count]


def type1_traces(path: Path) -> list[Trace]:
    """The kinds of question that the model sometimes gets right."""
    traces = [trace for trace, _ in read_traces([path])]
    right = Counter(trace.question.subset for trace in traces if label_of(trace) == 0)
    return [trace for trace in traces if right[trace.question.subset] >= FEWEST_CORRECT]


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


def run_step(
    step: Step, traces: list[Trace], siblings: Siblings, model: str, folder: Path
) -> list[Trace]:
    chosen = traces[: step.first]

    def rest(done: int) -> Iterable[Trace]:
        print(f"{step.detectors}: from {done} of {len(chosen)}", file=sys.stderr)
        options = DetectOptions(
            step.detectors, model if step.model else None, step.part, samples=step.samples
        )
        stage = Detecting(options, clock=time.process_time).stage(siblings)
        with Saving() as saving:
            yield from run(stage, chosen[done:], saving)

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
    return replace(base, **findings_in(extra))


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


def show_kinds(traces: list[Trace]) -> None:
    """What knowing a question's kind scores, and each detector's AUROC over pairs of one kind."""
    labels = np.array([label_of(trace) for trace in traces], dtype=bool)
    kinds = np.array([trace.question.subset for trace in traces])
    _, groups = np.unique([group_of(trace) for trace in traces], return_inverse=True)
    count = groups.max() + 1
    weights = resample(lambda counts: counts[groups], multinomial(count)).T
    pairs = np.outer(labels, ~labels)

    def area(scores: np.ndarray, pairs: np.ndarray) -> str:
        pairs = pairs & np.outer(~np.isnan(scores), ~np.isnan(scores))
        wins = (np.sign(np.nan_to_num(scores[:, None] - scores)) + 1) / 2
        above, total = (((weights @ m) * weights).sum(1) for m in (wins * pairs, 1.0 * pairs))
        low, high = percentiles(100 * above[1:] / total[1:])
        return f"{100 * above[0] / total[0]:.1f} [{low:.1f}, {high:.1f}]"

    rates = np.array([labels[kinds == kind].mean() for kind in kinds])
    print(f"\nKinds: {sorted(set(kinds.tolist()))}, in {count} groups")
    print(f"The kind's hallucination rate as a score: {area(rates, pairs)}\nWithin a kind:")
    for name in traces[0].extra["scores"]:
        scores = np.array([trace.extra["scores"][name] for trace in traces], dtype=float)
        print(f"| `{name}` | {area(scores, pairs & (kinds[:, None] == kinds))} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run", choices=STEPS)
    parser.add_argument("--model", default="smollm2-360m", help="The reading model.")
    parser.add_argument("--traces", type=Path)
    parser.add_argument("--race", type=Path)
    parser.add_argument("--steps", type=int, help="Stop after this many groups of detectors.")
    parser.add_argument("--output", type=Path, default=Path("runs/detector_table"))
    args = parser.parse_args()
    if not (args.race if args.run == "r1" else args.traces):
        parser.error("r1 needs --race FOLDER, and type1 needs --traces RUN")
    torch.set_num_threads(1)
    folder = args.output / f"{args.run}-{Path(args.model).name}"
    folder.mkdir(parents=True, exist_ok=True)
    every = r1_traces(args.race) if args.run == "r1" else type1_traces(args.traces)
    siblings = Siblings()
    for trace in every:
        siblings.add(trace)
    # Only a trace with a label is worth scoring, but any may serve as a sample.
    labelled = [trace for trace in every if label_of(trace) is not None]
    first, *others = STEPS[args.run][: args.steps]
    whole = run_step(first, labelled, siblings, args.model, folder)
    for step in others:
        scored = run_step(step, labelled, siblings, args.model, folder)
        both = [merged(*pair) for pair in zip(whole, scored, strict=False)]
        if step.first:
            show(both, [step.detectors, "length"])
        else:
            whole = both
    show(whole)
    if args.run == "type1":
        show_kinds(whole)
    with (folder / "detected.jsonl").open("w") as stream:
        for trace in whole:
            write_row(trace_to_row(trace), stream)


if __name__ == "__main__":
    main()
