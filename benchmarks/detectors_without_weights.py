"""The detectors that need no model, on reasoning models' runs. See docs/results/detectors.md."""

import argparse

from detector_table import cell
from published_runs import SETS, knowledge_traces, race_traces

import cotaudit
from cotaudit.scorers.evaluation.detectors import evaluate_traces
from cotaudit.scorers.stats.summary import by_model

NAMES = ("length", "suspicion", "answer_agreement", "hedging", "selfcheck_ngram")


def show(name, traces):
    for model, own in by_model(traces).items():
        sampled = "samples" in own[0].columns or len({t.sample for t in own}) > 1
        asked = NAMES if sampled else ("suspicion", "hedging")
        found = evaluate_traces(cotaudit.detect(own, detectors=list(asked))).parts["both"]
        best = found["suspicion"].raw
        cells = [
            f"{name} | {model} | {best.positives} of {best.n}",
            *(cell(found[each].raw["auroc"]) if each in found else "" for each in NAMES),
            cell(best.differences["length"], "+") + " *" * bool(best.beats_length),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("half", choices=["development", "test"])
    half = parser.parse_args().half
    print(f"| Data | Model | Wrong | {' | '.join(NAMES)} | suspicion minus length |")
    for name in SETS:
        show(name, knowledge_traces(name, half))
    if half == "test":
        show("nq", race_traces())
