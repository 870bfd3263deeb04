"""Probes trained on the embedded set, measured on Azaria and Mitchell's six topics.

    python benchmarks/probe_accuracy.py DATA_DIR --model smollm2-360m --kinds all --settings

DATA_DIR holds truefalse/ and strategyqa/. Training never sees truefalse. Intervals are 95%, from
resampling statements within each topic. Activations are cached, so a second run is quick.
"""

import argparse
import os
import time
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np

from cotaudit.core.generation import Request
from cotaudit.engine.local import LocalEngine
from cotaudit.harness.models.catalog import load_config
from cotaudit.probes.activations import activations_of
from cotaudit.probes.default import DEFAULT_KIND, probe_for
from cotaudit.probes.examples import embedded, mixed, read_statements
from cotaudit.probes.metrics import calibration_error
from cotaudit.probes.probe import KINDS, sigmoid
from cotaudit.probes.training import labels_of, train
from cotaudit.scorers.stats.ranking import auroc
from cotaudit.scorers.stats.resampling import percentiles
from cotaudit.tasks.registry import get_task

TOPICS = ("animals", "capitals", "companies", "elements", "facts", "inventions")
RESAMPLES, QUESTIONS, REPLY_LENGTH = 1000, 20, 3


def topics(folder, size):
    """A seeded sample of each topic, grouped by it. A smaller sample is part of a larger one."""
    examples = []
    for topic in TOPICS:
        rows = read_statements(folder / "truefalse" / f"{topic}_true_false.csv")
        Random(0).shuffle(rows)
        examples += [replace(row, group=topic) for row in rows[:size]]
    return examples


def in_task(examples):
    """The statements as steps of replies to StrategyQA's few-shot prompt, unseen in training."""
    task = get_task("strategyqa_cot", split="train")
    prompts = [task.prompt(question) for question in task.load()[:QUESTIONS]]
    order = Random(0).sample(range(len(examples)), len(examples))
    placed = list(examples)
    for number, start in enumerate(range(0, len(order), REPLY_LENGTH)):
        turns, reply = [{"role": "user", "content": prompts[number % QUESTIONS]}], ""
        for index in order[start : start + REPLY_LENGTH]:
            placed[index] = replace(examples[index], context=Request(turns, prefill=reply))
            reply += examples[index].text + " "
    return placed


def figures(examples, logits):
    """Rows of (mean AUROC over groups, accuracy, ECE): the sample's own, then its resamples'."""
    labels, names = labels_of(examples), np.array([example.group for example in examples])
    groups = [np.flatnonzero(names == name) for name in dict.fromkeys(names)]
    random = np.random.default_rng(0)
    draws = [groups] + [[random.choice(g, len(g)) for g in groups] for _ in range(RESAMPLES)]
    return np.array(
        [
            (
                np.mean([auroc(labels[rows], logits[rows]) for rows in draw]),
                np.mean((logits[every] > 0) == labels[every]),
                calibration_error(labels[every], sigmoid(logits[every])),
            )
            for draw in draws
            for every in [np.concatenate(draw)]
        ]
    )


def show(name, rows):
    low, high = zip(*map(percentiles, rows[1:].T), strict=True)
    cells = zip(("AUROC", "accuracy", "ECE"), rows[0], low, high, strict=True)
    print(f"  {name}:", *(f"{n} {v:.3f} [{a:.3f}, {b:.3f}]" for n, v, a, b in cells), flush=True)


def logits_of(probe, engine, examples):
    return probe.logits(activations_of(engine, examples, probe.taps))


def report(probe, engine, examples):
    held = {name: round(value, 3) for name, value in probe.training["held_out"].items()}
    print(probe.kind, probe.description["layers"], probe.training["settings"], "held out:", held)
    logits, labels = logits_of(probe, engine, examples), labels_of(examples)
    show(f"truefalse, n={len(examples)}", figures(examples, logits))
    for topic in TOPICS:
        rows = np.array([example.group == topic for example in examples])
        print(f"    {topic} {auroc(labels[rows], logits[rows]):.3f}", end="")
    print(flush=True)


def settings(engine, title, training, test):
    """A probe trained on bare statements beside one trained on the mix, in both settings."""
    probes = [train(engine, given, DEFAULT_KIND) for given in training]
    print(f"{title}, n={len(test)}")
    for setting, examples in (("bare", test), ("in a task's reply", in_task(test))):
        bare, mix = (figures(examples, logits_of(probe, engine, examples)) for probe in probes)
        for name, rows in (("trained bare", bare), ("trained mixed", mix), ("paired", mix - bare)):
            show(f"read {setting}, {name}", rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="smollm2-360m")
    parser.add_argument("--per-topic", type=int, default=300)
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--kinds", choices=("default", "all", "none"), default="default")
    parser.add_argument("--settings", action="store_true", help="compare bare and mixed training")
    args = parser.parse_args()
    os.environ["COTAUDIT_DATA_DIR"] = str(args.data)
    engine = LocalEngine(load_config(args.model, dtype=args.dtype))
    examples = topics(args.data, args.per_topic)
    if args.kinds != "none":
        start = time.perf_counter()
        default = probe_for(engine)
        print(f"The default probe was ready in {time.perf_counter() - start:.0f} s.")
        report(default, engine, examples)
    for kind in KINDS if args.kinds == "all" else ():
        report(train(engine, mixed(embedded()), kind), engine, examples)
    if args.settings:
        both = (embedded(), mixed(embedded()))
        held = set(sorted({example.group for example in embedded()})[1::7])
        rest = [[example for example in given if example.group not in held] for given in both]
        test = [example for example in embedded() if example.group in held]
        settings(engine, f"Embedded topics left out ({', '.join(sorted(held))})", rest, test)
        if args.kinds != "none":
            settings(engine, "truefalse", both, topics(args.data, 100))


if __name__ == "__main__":
    main()
