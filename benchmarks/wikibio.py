"""The SelfCheckGPT detectors against the human sentence labels of the WikiBio GPT-3 passages.

    COTAUDIT_DATA_DIR=data python benchmarks/wikibio.py [--detectors a,b] [--samples 1,4] [--nli ID]

A sentence is positive when it is labelled inaccurate, in a major or a minor way. `--rows FILE`
writes the passages as input for `cotaudit detect` instead, and `--scored FILE` measures its output.
"""

import argparse
import json
import os
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from cotaudit.core.detector import Case, Sample
from cotaudit.core.records import Question, Trace
from cotaudit.core.statements import Statement
from cotaudit.scorers.detectors.bertscore import SELFCHECK_BERTSCORE
from cotaudit.scorers.detectors.selfcheck import SELFCHECK_NGRAM, SELFCHECK_NLI
from cotaudit.scorers.judges.entailment import DETECTOR_NLI, Entailment
from cotaudit.scorers.stats.ranking import Ranking
from cotaudit.scorers.stats.resampling import multinomial, percentiles, resample
from cotaudit.tasks.qa.hub import DATA_DIR

DETECTORS = {d.name: d for d in (SELFCHECK_NGRAM, SELFCHECK_NLI, SELFCHECK_BERTSCORE)}


def as_row(passage: dict, samples: int) -> dict:
    return {
        "id": f"wikibio-{passage['wiki_bio_test_idx']}",
        "response": passage["gpt3_text"],
        "statements": passage["gpt3_sentences"],
        "samples": passage["gpt3_text_samples"][:samples],
    }


def as_case(row: dict) -> Case:
    text = row["response"]
    trace = Trace(Question(row["id"], ""), text, "", text)
    # These detectors read a statement's words and never its place.
    statements = tuple(Statement(sentence, 0, 0) for sentence in row["statements"])
    return Case(trace, "both", text, 0, statements, tuple(map(Sample, row["samples"])))


def cell(values: np.ndarray) -> str:
    """In percent: the first value, and the 95% interval of the others."""
    low, high = percentiles(100 * values[1:])
    return f"{100 * values[0]:.2f} ({low:.1f} to {high:.1f})"


class Labels:
    def __init__(self, passages: list[dict]) -> None:
        self.false = np.array([label != "accurate" for p in passages for label in p["annotation"]])
        owner = [index for index, p in enumerate(passages) for _ in p["annotation"]]
        # [sentences, the data as it is and then its resamples by passage]
        self.weights = resample(lambda counts: counts[owner], multinomial(len(passages)))

    def report(self, name: str, samples: object, by_passage: list, cost: str = "") -> None:
        ranking = Ranking(self.false, np.array([float(s) for row in by_passage for s in row]))
        average, trapezoid = ranking.precision_areas(self.weights)
        cells = map(cell, (trapezoid, average, ranking.auroc(self.weights)))
        print(f"| `{name}` | {samples} | {' | '.join(cells)} | {cost} |", flush=True)


def measure(passages: list[dict], labels: Labels, arguments: argparse.Namespace) -> None:
    nli = Entailment(arguments.nli)
    tools = SimpleNamespace(nli=nli.log_probs)
    for name in arguments.detectors.split(","):
        for samples in arguments.samples:
            cases = [as_case(as_row(passage, samples)) for passage in passages]
            start, before = time.process_time(), nli.computed
            found = DETECTORS[name].detect(cases, tools)
            cost = f"{time.process_time() - start:.1f} s"
            if name == SELFCHECK_NLI.name:
                cost += f", {nli.computed - before} pairs not in the cache"
            labels.report(name, samples, [finding.statements for finding in found], cost)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detectors", default="selfcheck_ngram")
    parser.add_argument("--samples", type=lambda text: [*map(int, text.split(","))], default=[20])
    parser.add_argument("--every", type=int, default=1, help="take every nth passage")
    parser.add_argument("--nli", default=DETECTOR_NLI)
    parser.add_argument("--rows", type=Path)
    parser.add_argument("--scored", type=Path)
    arguments = parser.parse_args()

    source = Path(os.environ[DATA_DIR]) / "wikibio/evaluation.jsonl"
    passages = [*map(json.loads, source.read_bytes().splitlines())][:: arguments.every]
    if arguments.rows:
        rows = (as_row(passage, max(arguments.samples)) for passage in passages)
        arguments.rows.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return

    labels = Labels(passages)
    print(f"{len(passages)} passages, {len(labels.false)} sentences\n")
    print("| Detector | Samples | AUC-PR, trapezoid | Average precision | AUROC | CPU time |")
    print("|---|---|---|---|---|---|")
    chance = cell(labels.false @ labels.weights / labels.weights.sum(axis=0))
    print(f"| Random | | {chance} | {chance} | 50 | |")
    labels.report("length", "", [[len(s.split()) for s in p["gpt3_sentences"]] for p in passages])
    if not arguments.scored:
        measure(passages, labels, arguments)
        return
    rows = [*map(json.loads, arguments.scored.read_bytes().splitlines())]
    for name in filter(DETECTORS.__contains__, rows[0]["statement_scores"]):
        labels.report(name, len(rows[0]["samples"]), [r["statement_scores"][name] for r in rows])


if __name__ == "__main__":
    main()
