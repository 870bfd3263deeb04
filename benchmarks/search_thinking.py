"""A probe from the audit's checked claims in SmolLM3's chains, and search inside its thinking.

    python benchmarks/search_thinking.py [probe] [search] [--output FOLDER]

The probe is trained on the corpus's development half and measured on its test half. To fit a CPU,
it reads only the start of each chain. The search's questions are about RFCs of the test half.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from corpus import FOLDER
from detector_table import cell

import cotaudit
from cotaudit.core.generation import Request, Sampling
from cotaudit.core.traces import make_trace
from cotaudit.engine.local import LocalEngine
from cotaudit.harness.models.catalog import load_config
from cotaudit.harness.probing import read_examples
from cotaudit.harness.solving import Solving
from cotaudit.probes.activations import activations_of
from cotaudit.probes.default import DEFAULT_KIND
from cotaudit.probes.store import save_probe
from cotaudit.probes.training import labels_of, train
from cotaudit.scorers.stats.bootstrap import Bootstrap
from cotaudit.solvers.search.settings import Settings
from cotaudit.tasks.registry import get_task

TASK = "rfc_halluc_type1"
CHARACTERS, QUESTIONS, TOKENS = 2400, 4, 320


def claims(half, config):
    audited = cotaudit.audit(cotaudit.read(FOLDER / f"{half}-thinking.jsonl"), judge="none")
    with tempfile.TemporaryDirectory() as folder:
        cotaudit.write(audited, path := Path(folder) / "audited.jsonl")
        found = read_examples([path], config, training=half == "development")
    return [claim for claim in found if len(claim.context.prefill) < CHARACTERS]


def probe(engine, output):
    learnt, test = (claims(half, engine.config) for half in ("development", "test"))
    for some in (learnt, test):
        groups = {claim.group for claim in some}
        print(f"{labels_of(some).sum()} of {len(some)} claims are true, on {len(groups)} RFCs")
    save_probe(trained := train(engine, learnt, DEFAULT_KIND), output / "probe")
    groups = np.unique([claim.group for claim in test], return_inverse=True)[1]
    resampled = Bootstrap(labels_of(test), groups)
    scores = {
        "The probe": trained.logits(activations_of(engine, test, trained.taps)),
        "Earliness": -np.array([len(claim.context.prefill) for claim in test], float),
        "Shortness": -np.array([len(claim.text) for claim in test], float),
    }
    for name, own in scores.items():
        print(f"| {name} | {cell(resampled.auroc(own).estimate)} |")


def search(engine, output):
    spec, solving = get_task(TASK), Solving(engine.config, engine, Settings(), output / "probe")
    ids = {trace.question.id for trace in cotaudit.read(FOLDER / "test-thinking.jsonl")}
    asked = [question for question in spec.load() if question.id in ids][:QUESTIONS]
    sampling = Sampling(max_tokens=TOKENS)
    requests = [Request([{"role": "user", "content": spec.prompt(q)}], sampling) for q in asked]
    solutions = solving([solving.problem(r, TASK, q) for r, q in zip(requests, asked, strict=True)])
    traces = [
        make_trace(
            q, s.completion, engine.delimiters, provenance=solving.provenance(r, s), task=TASK
        )
        for q, r, s in zip(asked, requests, solutions, strict=True)
    ]
    cotaudit.write(graded := cotaudit.grade(traces), output / "traces.jsonl")
    for trace in graded:
        found = trace.provenance.search
        forced = found.forced and found.forced["reason"]
        cells = (
            trace.question.id,
            len(found.path),
            found.tokens_spent,
            forced,
            trace.verdict.outcome,
        )
        print(f"| {' | '.join(map(str, cells))} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("steps", nargs="+", choices=["probe", "search"])
    parser.add_argument("--output", type=Path, default=Path("runs/thinking"))
    args = parser.parse_args()
    engine = LocalEngine(load_config("smollm3-3b", dtype="float32"))
    for step in args.steps:
        {"probe": probe, "search": search}[step](engine, args.output)


if __name__ == "__main__":
    main()
