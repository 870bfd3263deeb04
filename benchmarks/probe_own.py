"""Probes on a model's own statements: the default, and one trained on the model's graded replies.

Both are measured on the six replies to each development question of benchmarks/shortqa.py. The
trained one is measured on folds that it has not seen, and then trained on all and kept.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import shortqa
from detector_table import FOLDER, cell, key_of

import cotaudit
from cotaudit.engine.local import LocalEngine
from cotaudit.harness.models.catalog import load_config
from cotaudit.harness.probing import read_examples
from cotaudit.probes.activations import activations_of
from cotaudit.probes.default import DEFAULT_KIND, probe_for
from cotaudit.probes.examples import steps_of
from cotaudit.probes.probe import sigmoid
from cotaudit.probes.store import save_probe
from cotaudit.probes.training import train
from cotaudit.scorers.stats.bootstrap import Bootstrap
from cotaudit.scorers.stats.intervals import estimate_ratios
from cotaudit.scorers.stats.labels import label_of
from cotaudit.scorers.stats.ranking import auroc
from cotaudit.tasks.prompting import user_turn

FOLDS = 3


def mean_over_questions(values, share=True):
    return estimate_ratios(np.array([[[value, 1]] for value in values], float), [share])[0]


def show(name, wrong, questions, confidences):
    """`confidences` holds each reply's, for each of its statements."""
    doubt = np.array([1 - own.mean() for own in confidences])
    chosen = np.array([np.log(own).mean() for own in confidences])
    each = [np.flatnonzero(questions == question) for question in np.unique(questions)]
    mixed = [rows for rows in each if 0 < wrong[rows].sum() < len(rows)]
    best = np.array([~wrong[rows[chosen[rows].argmax()]] for rows in each])
    cells = [
        cell(Bootstrap(wrong, questions).auroc(doubt).estimate),
        cell(mean_over_questions([auroc(wrong[rows], doubt[rows]) for rows in mixed], False)),
        cell(mean_over_questions(best)),
        cell(mean_over_questions(best - [(~wrong[rows]).mean() for rows in each], False), "+"),
    ]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default=shortqa.MODEL)
    model = parser.parse_args().model
    engine = LocalEngine(load_config(model, dtype="float32"))
    traces = [t for t in shortqa.traces("development", model) if label_of(t) is not None]
    wrong = np.array([label_of(trace) for trace in traces], bool)
    questions = np.unique([trace.question.id for trace in traces], return_inverse=True)[1]
    steps = [steps_of(trace, user_turn(trace), engine.delimiters) for trace in traces]
    ends = np.cumsum([len(own) for own in steps])[:-1]

    def confidences(probe):
        read = activations_of(engine, [step for own in steps for step in own], probe.taps)
        return np.split(sigmoid(probe.logits(read)), ends)

    def trained(rows):
        with tempfile.TemporaryDirectory() as folder:
            cotaudit.write([traces[row] for row in rows], path := Path(folder) / "graded.jsonl")
            return train(engine, read_examples([path], engine.config, True), DEFAULT_KIND)

    right = [~wrong[questions == question] for question in np.unique(questions)]
    print(f"{len(traces)} replies to {len(right)} questions, of which", end=" ")
    print(f"{sum(own.any() and not own.all() for own in right)} have right and wrong ones")
    for name, pool in {"A sample": np.mean, "Any of the samples": np.any}.items():
        print(f"{name} is right: {cell(mean_over_questions(map(pool, right)))}")
    print("\n| Probe | AUROC | Within a question | Its choice is right | Minus a sample |")
    show("Default", wrong, questions, confidences(probe_for(engine)))
    folds = questions % FOLDS
    each = [confidences(trained(np.flatnonzero(folds != fold))) for fold in range(FOLDS)]
    held_out = [each[fold][row] for row, fold in enumerate(folds)]
    show("Trained on its own replies", wrong, questions, held_out)
    save_probe(trained(range(len(traces))), FOLDER / f"{model}-own_probe")
    rows = (
        {"id": key_of(trace), "scores": {"own_probe": round(1 - own.mean(), 5)}}
        for trace, own in zip(traces, held_out, strict=True)
        if not trace.sample
    )
    lines = (json.dumps(row | {"layers": {}, "errors": {}}) + "\n" for row in rows)
    (FOLDER / f"{model}-development-own_probe.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
