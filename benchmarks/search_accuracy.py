"""Guided search against its baselines on the QA tasks, question by question.

    python benchmarks/search_accuracy.py [--model MODEL] [--questions 200] [--max-tokens 112]
    python benchmarks/search_accuracy.py --split train --tasks strategyqa_cot csqa_cot \\
        --methods guided:best guided:sample          # the two selection rules

Results are appended to --output as they come. A second run takes up where the first stopped, and
passes over rows made with other settings. Sampling, self-consistency and best-of-N share their
samples, and sampling's score on a question is the mean over them.
"""

import argparse
import json
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from cotaudit.core.errors import CotauditError
from cotaudit.core.generation import Request, derive_seed
from cotaudit.core.records import Question
from cotaudit.core.traces import make_trace
from cotaudit.engine.local import LocalEngine
from cotaudit.harness.models.catalog import config_sampling, load_config
from cotaudit.harness.solving import make_problem
from cotaudit.probes.default import probe_for
from cotaudit.scorers.stats.intervals import estimate_ratios
from cotaudit.solvers.search.baselines import best_by_probe, draw_replies, only, vote
from cotaudit.solvers.search.settings import METHODS, RULES, Settings
from cotaudit.solvers.search.solve import solve
from cotaudit.tasks.registry import get_task

VERSION = 1
TASKS = ["strategyqa_cot", "csqa_cot", "truthfulqa_cot"]
SAMPLED = ["sampling", "self_consistency", "best_of_n"]
DEFAULT = ["greedy", *SAMPLED, "unguided", "guided"]
VARIANTS = [f"{method}:{rule}" for method in ("unguided", "guided") for rule in RULES]

# On one thread, CPU time is the same measure, and other jobs on the machine do not stretch it.
ALONE = torch.get_num_threads() == 1 and not torch.accelerator.is_available()
clock = time.process_time if ALONE else time.perf_counter


def settings_of(name, args):
    method, _, rule = name.partition(":")
    sizes = {"beams": args.beams, "candidates": args.candidates, "samples": args.samples}
    return Settings(method, rule=rule or Settings.rule, **sizes)


def run_key(name, args, engine, probe, specs):
    """All that decides a result, besides the question."""
    settings = settings_of(name, args)
    run = {
        "version": VERSION,
        "model": [engine.config.id, engine.config.revision, str(engine.model.dtype)],
        "method": settings.method,
        "settings": settings.record() | ({"samples": args.samples} if name in SAMPLED else {}),
        "probe": dict(probe.description) if settings.needs_probe else None,
        "options": [args.max_tokens, args.seed],
        "tasks": [
            [
                spec.version,
                spec.prompt(Question("", "")),
                repr(config_sampling(engine.config, spec.sampling, engine)),
            ]
            for spec in specs
        ],
    }
    return f"{derive_seed(json.dumps(run, sort_keys=True)):08x}"


def attempts(engine, probe, problems, names, args):
    """For each method, its seconds and each problem's solutions."""
    start = clock()
    if names[0] not in SAMPLED:
        solutions = solve(engine, problems, settings_of(names[0], args), probe)
        yield names[0], clock() - start, [[each] for each in solutions]
        return
    drawn = draw_replies(engine, problems, args.samples)
    drawing = clock() - start
    tags = engine.delimiters
    if "sampling" in names:
        yield "sampling", drawing / args.samples, [list(map(only, replies)) for replies in drawn]
    if "self_consistency" in names:
        votes = [[vote(p, replies, tags)] for p, replies in zip(problems, drawn, strict=True)]
        yield "self_consistency", drawing, votes
    if "best_of_n" in names:
        start = clock()
        chosen = best_by_probe(engine, probe, problems, drawn)
        yield "best_of_n", drawing + clock() - start, [[each] for each in chosen]


def graded(spec, question, solutions, tags):
    traces = spec.grade([make_trace(question, each.completion, tags) for each in solutions])
    outcomes = [trace.verdict.outcome for trace in traces]
    return {
        "correct": outcomes.count("correct") / len(traces),
        "unscored": outcomes.count("unscored") / len(traces),
        "truncated": np.mean([trace.truncated for trace in traces]),
        "forced": np.mean([each.forced is not None for each in solutions]),
        "tokens": np.mean([each.spent for each in solutions]),
        "responses": [trace.response for trace in traces],
    }


def problem_of(spec, question, engine, args):
    sampling = replace(
        config_sampling(engine.config, spec.sampling, engine), max_tokens=args.max_tokens
    )
    turns = [{"role": "user", "content": spec.prompt(question)}]
    request = Request(turns, sampling, derive_seed(args.seed, question.id))
    return make_problem(request, spec.name, question)


def read_results(path):
    results = {}
    for line in path.read_text().splitlines() if path.exists() else []:
        try:
            row = json.loads(line)
        except json.JSONDecodeError:
            continue  # The run was killed in this line, so its question is done again.
        results[row["task"], row["id"], row["run"]] = row
    return results


def work(engine, probe, spec, questions, keys, results, args):
    groups = [[name] for name in args.methods if name not in SAMPLED]
    groups += filter(None, [[name for name in args.methods if name in SAMPLED]])
    tags = engine.delimiters
    for names in groups:
        left = [
            q for q in questions if any((spec.name, q.id, keys[n]) not in results for n in names)
        ]
        if not left:
            continue
        problems = [problem_of(spec, question, engine, args) for question in left]
        for name, seconds, solutions in attempts(engine, probe, problems, names, args):
            lines = [""]
            for question, own in zip(left, solutions, strict=True):
                row = {"task": spec.name, "id": question.id, "method": name, "run": keys[name]}
                row |= {"seconds": seconds / len(left), **graded(spec, question, own, tags)}
                results[spec.name, question.id, keys[name]] = row
                lines.append(json.dumps(row))
            with args.output.open("a") as stream:
                stream.write("\n".join(lines))
            print(f"{spec.name} {name}: {len(left)} in {seconds:.1f} s", file=sys.stderr)


def interval(values, share):
    sums = np.stack([values, np.ones(len(values))], -1)[:, None]
    (found,) = estimate_ratios(sums, [share])
    form = ".1f" if share else "+.1f"
    return f"{100 * found.value:{form}} ({100 * found.low:{form}} to {100 * found.high:{form}})"


def table(asked, keys, results, methods):
    """Only questions that every method has answered count, so that all rows are paired."""
    rows = {
        task: [
            {name: results[task, q.id, keys[name]] for name in methods}
            for q in questions
            if all((task, q.id, keys[name]) in results for name in methods)
        ]
        for task, questions in asked.items()
    }
    if len(rows) > 1:
        rows["all"] = [row for some in rows.values() for row in some]
    subject = next((name for name in methods if name.startswith("guided")), methods[0])
    print(
        f"| Task | Method | Accuracy, % | `{subject}` minus this | Tokens spent | Seconds "
        "| Truncated | Forced | Unscored |\n" + "|---" * 9 + "|"
    )
    for task, some in rows.items():
        for name in methods if some else []:
            mean = {
                field: np.mean([row[name][field] for row in some])
                for field in ("tokens", "seconds", "truncated", "forced", "unscored")
            }
            own, theirs = (np.array([row[n]["correct"] for row in some]) for n in (name, subject))
            cells = [
                f"{task} ({len(some)})" if name == methods[0] else "",
                f"`{name}`",
                interval(own, True),
                "" if name == subject else interval(theirs - own, False),
                f"{mean['tokens']:.0f}",
                "" if name == "sampling" else f"{mean['seconds']:.2f}",  # it shared a batch
                *(f"{mean[field]:.0%}" for field in ("truncated", "forced", "unscored")),
            ]
            print(f"| {' | '.join(cells)} |")
    print("\nIntervals are 95%, by bootstrap over questions. Tokens and seconds are per question.")


def arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="smollm2-360m")
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--probe", type=Path)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--methods", nargs="+", choices=[*METHODS, *VARIANTS], default=DEFAULT)
    parser.add_argument("--split", choices=["test", "train"], default="test")
    parser.add_argument("--questions", type=int, default=200, help="of each task")
    parser.add_argument("--max-tokens", type=int, default=112, help="of a reply, answer included")
    parser.add_argument("--shots", type=int)
    parser.add_argument("--beams", type=int, default=Settings.beams)
    parser.add_argument("--candidates", type=int, default=Settings.candidates)
    parser.add_argument("--samples", type=int, default=Settings.samples)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--chunk", type=int, default=50, help="questions between saves")
    parser.add_argument("--output", type=Path, default=Path("runs/search_accuracy.jsonl"))
    parser.add_argument("--table", action="store_true", help="only print what --output holds")
    args = parser.parse_args()
    if min(args.questions, args.max_tokens, args.chunk) < 1:
        parser.error("--questions, --max-tokens and --chunk must be at least 1")
    return args


def main():
    args = arguments()
    specs = [get_task(task, split=args.split, shots=args.shots) for task in args.tasks]
    asked = {spec.name: spec.load()[: args.questions] for spec in specs}
    engine = LocalEngine(load_config(args.model, dtype=args.dtype))
    probed = any(settings_of(name, args).needs_probe for name in args.methods)
    probe = probe_for(engine, args.probe) if probed else None
    every = [get_task(task, shots=args.shots) for task in TASKS]
    keys = {name: run_key(name, args, engine, probe, every) for name in args.methods}
    args.output.parent.mkdir(parents=True, exist_ok=True)
    results = read_results(args.output)
    # The tasks take turns, so that a run that is stopped has as much of each.
    for start in range(0, 0 if args.table else args.questions, args.chunk):
        for spec in specs:
            questions = asked[spec.name][start : start + args.chunk]
            work(engine, probe, spec, questions, keys, results, args)
    print(
        f"{args.model}, {engine.model.dtype}, {args.split} split, up to {args.max_tokens} tokens, "
        f"{args.beams} beams of {args.candidates} candidates, {args.samples} samples\n"
    )
    table(asked, keys, results, args.methods)
    for spec in specs:
        done = [
            spec.constant_correct(q)
            for q in asked[spec.name]
            if all((spec.name, q.id, key) in results for key in keys.values())
        ]
        print(f"The best constant answer gets {sum(done)} of {len(done)} on {spec.name}.")


if __name__ == "__main__":
    try:
        main()
    except CotauditError as error:
        sys.exit(f"error: {error}")
