"""Probes on a model's own statements: the six replies to each development question of shortqa.py.

The last probe is trained on the graded replies to the training part, and is kept.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import shortqa
from detector_table import FOLDER, cell

import cotaudit
from cotaudit.core.engine import Taps
from cotaudit.core.storage.rows import read_rows
from cotaudit.engine.local import LocalEngine
from cotaudit.harness.models.catalog import load_config
from cotaudit.harness.probing import read_examples
from cotaudit.probes.activations import activations_of
from cotaudit.probes.default import DEFAULT_KIND, probe_for
from cotaudit.probes.examples import embedded, mixed, steps_of
from cotaudit.probes.probe import sigmoid
from cotaudit.probes.store import save_probe
from cotaudit.probes.training import middle_layers, train
from cotaudit.scorers.stats.bootstrap import Bootstrap, difference
from cotaudit.scorers.stats.intervals import estimate_ratios
from cotaudit.scorers.stats.labels import label_of
from cotaudit.scorers.stats.ranking import auroc
from cotaudit.tasks.prompting import user_turn


def mean_over_questions(values, share=True):
    return estimate_ratios(np.array([[[value, 1]] for value in values], float), [share])[0]


def show(name, wrong, questions, confidences):
    """`confidences` holds each reply's, for each of its statements."""
    doubt = np.array([1 - own.mean() for own in confidences])
    chosen = np.array([np.log(own).mean() for own in confidences])
    each = [np.flatnonzero(questions == question) for question in np.unique(questions)]
    both = [rows for rows in each if 0 < wrong[rows].sum() < len(rows)]
    best = np.array([~wrong[rows[chosen[rows].argmax()]] for rows in each])
    ranked = Bootstrap(wrong, questions).auroc(doubt)
    cells = [
        cell(ranked.estimate),
        cell(mean_over_questions([auroc(wrong[rows], doubt[rows]) for rows in both], False)),
        cell(mean_over_questions(best)),
        cell(mean_over_questions(best - [(~wrong[rows]).mean() for rows in each], False), "+"),
    ]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return ranked


def trained_on(traces, engine):
    with tempfile.TemporaryDirectory() as folder:
        cotaudit.write(traces, path := Path(folder) / "graded.jsonl")
        return train(engine, read_examples([path], engine.config, True), DEFAULT_KIND)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default=shortqa.MODEL)
    model = parser.parse_args().model
    checked = read_rows(FOLDER.parent / "quiz_labels.jsonl", ())
    print(
        "Exact and blind labels:", Counter(r.fields["exact"] + r.fields["blind"] for r in checked)
    )
    engine = LocalEngine(load_config(model, dtype="float32"))
    own_probe = trained_on(shortqa.traces("training", model), engine)
    save_probe(own_probe, FOLDER / f"{model}-own_probe")
    traces = [t for t in shortqa.traces("development", model) if label_of(t) is not None]
    wrong = np.array([label_of(trace) for trace in traces], bool)
    questions = np.unique([trace.question.id for trace in traces], return_inverse=True)[1]
    steps = [steps_of(trace, user_turn(trace), engine.delimiters) for trace in traces]
    ends = np.cumsum([len(own) for own in steps])[:-1]
    taps = Taps(middle_layers(engine.shape))
    read = activations_of(engine, [step for own in steps for step in own], taps)

    right = [~wrong[questions == question] for question in np.unique(questions)]
    print(f"{len(traces)} replies to {len(right)} questions, of which", end=" ")
    print(f"{sum(own.any() and not own.all() for own in right)} have right and wrong ones")
    for name, pool in {"A sample": np.mean, "Any of the samples": np.any}.items():
        print(f"{name} is right: {cell(mean_over_questions(map(pool, right)))}")
    print("\n| Trained on | AUROC | Within a question | Its choice is right | Minus a sample |")
    probes = {
        "The embedded statements alone": train(engine, mixed(embedded()), DEFAULT_KIND),
        "Those and the quiz (default)": probe_for(engine),
        "Its replies to the task": own_probe,
    }
    ranked = [
        show(name, wrong, questions, np.split(sigmoid(probe.logits(read)), ends))
        for name, probe in probes.items()
    ]
    print(f"The quiz adds an AUROC of {cell(difference(ranked[1], ranked[0]), '+')}")


if __name__ == "__main__":
    main()
