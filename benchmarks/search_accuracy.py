"""Guided search against its baselines at equal tokens, question by question.

    python benchmarks/search_accuracy.py [STEP ...] [--probe FOLDER] [--output FOLDER]

A STEP is `unguided`, `guided`, `guided:own` with `--probe`, `samples` or `grade`. `samples`
spends on each question what `guided` did, and gives `sampling` and `self_consistency`.
Replies are appended in --output as they come, without their questions, and a later run adds those
that are missing. Then the table of all graded ones is printed.
"""

import argparse
import json
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import shortqa
from detector_table import cell

from cotaudit.core.generation import Completion
from cotaudit.core.traces import make_trace
from cotaudit.engine.local import LocalEngine
from cotaudit.harness.models.catalog import load_config
from cotaudit.harness.models.judges import open_judge
from cotaudit.probes.default import probe_for
from cotaudit.scorers.stats.intervals import estimate_ratios
from cotaudit.solvers.search.baselines import draw_replies, only, vote
from cotaudit.solvers.search.settings import Settings
from cotaudit.solvers.search.solve import record, solve
from cotaudit.tasks.registry import get_task

FOLDER = Path(__file__).parent / "data/search"
CHUNK = 30


def tasks():
    csqa, short = get_task("csqa_cot"), shortqa.questions("search")
    return {"shortqa": (shortqa.task(), short), "csqa_cot": (csqa, csqa.load()[: len(short)])}


def rows_of(folder, method):
    return shortqa.stored(folder / f"{method.replace(':', '-')}.jsonl")


def keep(folder, method, questions, solutions, settings, probe):
    with (folder / f"{method.replace(':', '-')}.jsonl").open("a") as stream:
        for question, own in zip(questions, solutions, strict=True):
            found = record(own[0], settings, probe)
            found.pop("samples", None)
            replies = [[each.completion.text, each.completion.stop_reason] for each in own]
            spent = np.mean([each.spent for each in own])
            row = {"id": question.id, "replies": replies, **found, "tokens_spent": spent}
            stream.write(json.dumps(row, separators=(",", ":")) + "\n")


def write(step, engine, args):
    method = step.partition(":")[0]
    named = args.probe if step == "guided:own" else None
    probe = probe_for(engine, named) if method == "guided" else None
    done = rows_of(args.output, "self_consistency" if step == "samples" else step)
    budgets = rows_of(args.output, "guided")
    for name, (spec, asked) in tasks().items():
        left = [q for q in asked if q.id not in done and name in args.tasks]
        for start in range(0, len(left), CHUNK):
            some, began = left[start : start + CHUNK], time.process_time()
            problems = [shortqa.problem_of(spec, question) for question in some]
            if step == "samples":
                spent = [budgets[question.id]["tokens_spent"] for question in some]
                problems = [replace(p, tokens=n) for p, n in zip(problems, spent, strict=True)]
                for each, solutions in from_samples(engine, problems).items():
                    keep(args.output, each, some, solutions, Settings(each), probe)
            else:
                settings = Settings(method)
                solutions = [[each] for each in solve(engine, problems, settings, probe)]
                keep(args.output, step, some, solutions, settings, probe)
            seconds = time.process_time() - began
            print(f"{name} {step}: {len(some)} in {seconds:.0f} s", file=sys.stderr)


def from_samples(engine, problems):
    drawn = draw_replies(engine, problems, Settings.samples)
    pairs = zip(problems, drawn, strict=True)
    return {
        "sampling": [list(map(only, replies)) for replies in drawn],
        "self_consistency": [[vote(p, replies, engine.delimiters)] for p, replies in pairs],
    }


def methods_in(folder):
    return [path.stem.replace("-", ":") for path in sorted(folder.glob("*.jsonl"))]


def grade(folder):
    judge, outcomes = open_judge(), {}
    for method in methods_in(folder):
        rows = rows_of(folder, method)
        for spec, asked in tasks().values():
            traces = [
                make_trace(question, Completion(*reply), task=spec.name)
                for question in asked
                for reply in rows.get(question.id, {}).get("replies", ())
            ]
            for trace in spec.grade(traces, judge):
                own = outcomes.setdefault(method, {}).setdefault(trace.question.id, "")
                outcomes[method][trace.question.id] = own + trace.verdict.outcome[0]
    (folder / "verdicts.json").write_text(json.dumps(outcomes, indent=0) + "\n")


def mean(values, sign=""):
    sums = np.stack([values, np.ones(len(values))], -1)[:, None]
    return cell(estimate_ratios(sums, [not sign])[0], sign)


def table(folder):
    """A verdict is its outcome's first letter. Only questions that all have answered count."""
    verdicts = json.loads((folder / "verdicts.json").read_bytes())
    ids = {name: [question.id for question in asked] for name, (_, asked) in tasks().items()}
    ids["all"] = [each for some in ids.values() for each in some]
    print("| Task | Method | Right | Minus `unguided` | Wrong | Tokens | Forced |")
    print("|---" * 7 + "|")
    for name, some in ids.items():
        own = {m: v for m, v in verdicts.items() if v.keys() >= set(some)}
        shares = {
            (method, letter): np.array([found[i].count(letter) / len(found[i]) for i in some])
            for method, found in own.items()
            for letter in "ch"
        }
        for method in own:
            rows, right = rows_of(folder, method), shares[method, "c"]
            cells = [
                mean(right),
                "" if method == "unguided" else mean(right - shares["unguided", "c"], "+"),
                mean(shares[method, "h"]),
                f"{np.mean([rows[i]['tokens_spent'] for i in some]):.0f}",
                f"{np.mean([bool(rows[i]['forced']) for i in some]):.0%}",
            ]
            print(f"| {name} ({len(some)}) | `{method}` | {' | '.join(cells)} |")
        if "sampling" in own:
            for method in (each for each in own if each.startswith("guided")):
                gain = mean(shares[method, "c"] - shares["self_consistency", "c"], "+")
                print(f"| {name} | `{method}` minus `self_consistency` | | {gain} | | | |")
            best = mean(np.array(["c" in own["sampling"][i] for i in some]))
            print(f"| {name} | Any of the samples | {best} | | | | |")
    for name, (spec, asked) in tasks().items():
        right = sum(bool(spec.constant_correct(question)) for question in asked)
        print(f"The best constant answer gets {right} of {len(asked)} on {name}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("steps", nargs="*")
    parser.add_argument("--probe", type=Path)
    parser.add_argument("--tasks", nargs="+", default=["shortqa", "csqa_cot"])
    parser.add_argument("--output", type=Path, default=FOLDER)
    args = parser.parse_args()
    if unknown := set(args.steps) - {"unguided", "guided", "guided:own", "samples", "grade"}:
        parser.error(f"there is no step {min(unknown)}")
    if ("guided:own" in args.steps) != bool(args.probe):
        parser.error("guided:own and --probe go together")
    args.output.mkdir(parents=True, exist_ok=True)
    engine = LocalEngine(load_config(shortqa.MODEL, dtype="float32"))
    for step in args.steps:
        if step == "grade":
            grade(args.output)
        else:
            write(step, engine, args)
    if (args.output / "verdicts.json").exists():
        table(args.output)


if __name__ == "__main__":
    main()
