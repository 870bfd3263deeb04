"""Our version of the paper's Table 3: the detectors on a small model's own replies.

    python benchmarks/detector_table.py shortqa [STEP ...] [--model MODEL]
    python benchmarks/detector_table.py type1 [STEP ...] --model smollm2-360m

Each STEP's scores are appended in benchmarks/data/detectors as they come, and a later run adds
those that are missing. Then the table of all stored scores is printed.
"""

import argparse
import json
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shortqa

import cotaudit
from cotaudit.core.estimates import Estimate
from cotaudit.core.generation import Request, derive_seed
from cotaudit.core.records import Trace, Verdict
from cotaudit.core.records.detection import DetectorScores, PartScores
from cotaudit.core.traces import make_trace
from cotaudit.harness.detecting.detector_run import Detecting
from cotaudit.harness.detecting.inputs import Siblings
from cotaudit.harness.models.backend import open_generator, provenance
from cotaudit.harness.models.catalog import load_config
from cotaudit.harness.options import DetectOptions
from cotaudit.scorers.evaluation.fitting import fit_part
from cotaudit.scorers.evaluation.measuring import Comparison
from cotaudit.scorers.evaluation.sheet import make_sheet
from cotaudit.scorers.judges.entailment import SMALL_NLI
from cotaudit.scorers.stats.labels import label_of
from cotaudit.tasks.registry import get_task

FOLDER = Path(__file__).parent / "data/detectors"
CHUNK = 40
TYPE1, TYPE1_QUESTIONS, FEWEST_CORRECT = "rfc_halluc_type1", 120, 3


@dataclass(frozen=True)
class Step:
    detectors: str
    model: bool = False
    samples: int | None = None
    probe: str | None = None
    """One that benchmarks/probe_own.py has trained."""
    nli: str | None = None
    only: int | None = None
    """A costly one scores so many test questions, and is left out of the combinations."""


# Without the model, semantic entropy counts its samples, and does not weigh them.
STEPS = {
    "text": Step("suspicion,answer_agreement,hedging,selfcheck_ngram"),
    "pass": Step("perplexity,logit_entropy,lowest_confidence,attention,spectral", model=True),
    "probe": Step("probe", model=True),
    "own_probe": Step("probe", model=True, probe="own_probe"),
    "p_true": Step("p_true", model=True),
    "semantic_entropy": Step("semantic_entropy"),
    "selfcheck_nli": Step("selfcheck_nli"),
    "selfcheck_bertscore": Step("selfcheck_bertscore", only=520),
    "ccp": Step("ccp", model=True, nli=SMALL_NLI, only=260),
    "selfcheck_prompt": Step("selfcheck_prompt", model=True, samples=2, only=160),
    "semantic_entropy_claims": Step("semantic_entropy_claims", model=True, nli=SMALL_NLI, only=40),
}


def type1_traces(model: str) -> list[Trace]:
    """Five replies to each question, of the kinds that the model sometimes gets right."""
    path = FOLDER / f"{model}-type1.jsonl"
    if not path.exists():
        spec, config = get_task(TYPE1), load_config(model)
        sampling = replace(spec.sampling, max_tokens=128)
        slots = [(question, n) for question in spec.load()[:TYPE1_QUESTIONS] for n in range(5)]
        requests = [
            Request([{"role": "user", "content": spec.prompt(q)}], sampling, derive_seed(q.id, n))
            for q, n in slots
        ]
        source = provenance(config, sampling)
        replies = zip(slots, open_generator(config).generate(requests), strict=True)
        made = [make_trace(q, c, provenance=source, task=TYPE1, sample=n) for (q, n), c in replies]
        cotaudit.write(cotaudit.grade(made), path)
    traces = cotaudit.read(path)
    right = Counter(trace.question.subset for trace in traces if label_of(trace) == 0)
    return [trace for trace in traces if right[trace.question.subset] >= FEWEST_CORRECT]


def key_of(trace: Trace) -> str:
    return f"{trace.question.id} {trace.sample}"


def score(step: Step, traces: list[Trace], siblings: Siblings, model: str, path: Path) -> None:
    done = shortqa.stored(path)
    if not (left := [trace for trace in traces if key_of(trace) not in done]):
        return
    probe = step.probe and str(FOLDER / f"{model}-{step.probe}")
    reader = model if step.model else None
    options = DetectOptions(step.detectors, reader, probe=probe, samples=step.samples, nli=step.nli)
    work = Detecting(options).stage(siblings).work
    for start in range(0, len(left), CHUNK):
        rows = [
            {"id": key_of(trace), **trace.detection.parts["both"].as_json()}
            for trace in work(left[start : start + CHUNK])
        ]
        text = json.dumps(rows).replace('"probe":', f'"{step.probe or "probe"}":')
        short = json.loads(text, parse_float=lambda number: float(f"{float(number):.5g}"))
        with path.open("a") as stream:
            stream.writelines(json.dumps(row, separators=(",", ":")) + "\n" for row in short)


def scored(run: str, traces: list[Trace], model: str, steps: list[str]) -> list[Trace]:
    """The labelled ones, with all stored scores. Of shortqa, a question's first reply is taken."""
    chosen = [t for t in traces if label_of(t) is not None and (run == "type1" or not t.sample)]
    paths = {name: FOLDER / f"{model}-{run}-{name}.jsonl" for name in STEPS}
    for name in steps:
        if run != "development" or not STEPS[name].only:
            score(STEPS[name], chosen[: STEPS[name].only], Siblings(traces), model, paths[name])
    files = [shortqa.stored(path) for path in paths.values()]

    def with_scores(trace: Trace) -> Trace:
        rows = [file[key_of(trace)] for file in files if key_of(trace) in file]
        fields = ("scores", "layers", "errors")
        part = PartScores(**{f: {k: v for r in rows for k, v in r[f].items()} for f in fields})
        # The baseline is the model's own count of tokens.
        part = part.but(scores=part.scores | {"length": trace.provenance.tokens})
        return replace(trace, detection=DetectorScores(scores=part.scores, parts={"both": part}))

    return list(map(with_scores, chosen))


def cell(estimate: Estimate | None, sign: str = "") -> str:
    if estimate is None or estimate.value != estimate.value:
        return ""
    value, low, high = (100 * x for x in (estimate.value, estimate.low, estimate.high))
    return f"{value:{sign}.1f} [{low:{sign}.1f}, {high:{sign}.1f}]"


def show(test: list[Trace], development: list[Trace]) -> None:
    """Layers and combinations are fitted on `development`, if there is one."""
    sheet = make_sheet(test)
    columns = sheet.parts["both"]
    scores = {name: column.scores for name, column in columns.items()}
    one_pass = [*STEPS["pass"].detectors.split(","), "length"]
    choices = {
        "one pass, with the default probe": [*one_pass, "probe"],
        "one pass, with the trained probe": [*one_pass, "own_probe"],
        "two": ["own_probe", "lowest_confidence"],
        "four": ["own_probe", "lowest_confidence", "p_true", "answer_agreement"],
        "all, with the trained probe": [name for name in columns if name != "probe"],
    }
    for title, names in choices.items() if development else ():
        known = make_sheet(development)
        kept, columns = (
            {n.removeprefix("own_"): own for n, own in each.parts["both"].items() if n in names}
            for each in (known, sheet)
        )
        fit = fit_part(replace(known, parts={"both": kept}), "both", np.ones_like(known.labels))
        for name, rule in fit.rules.items():
            if rule.layer is not None:
                scores[f"{name}, layer {rule.layer}"] = rule.sign * fit.scores(name, columns)
        if fit.combined:
            scores[f"combined, of {title}"] = fit.combined.scores(columns)
            print(f"combined, of {title}: {', '.join(fit.combined.detectors)}")
    comparison = Comparison(sheet, scores, np.ones_like(sheet.labels))
    print(f"{sheet.labels.sum()} of {len(test)} are wrong, in {len(set(sheet.groups))} groups\n")
    print("| Detector | n | AUROC | Minus `length` | Beats it |\n|---|---|---|---|---|")
    for name in scores:
        found = comparison.figures(name, ["length"])
        cells = found.n, cell(found["auroc"]), cell(found.differences.get("length"), "+")
        print(f"| {name} | {' | '.join(map(str, cells))} | {found.beats_length} |")
    if "own_probe" in scores and "probe" in scores:
        gain = comparison.figures("own_probe", ["probe"]).differences["probe"]
        print(f"\nown_probe minus probe: {cell(gain, '+')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run", choices=["shortqa", "development", "type1"])
    parser.add_argument("steps", nargs="*", help=f"Of {', '.join(STEPS)}.")
    parser.add_argument("--model", default=shortqa.MODEL)
    args = parser.parse_args()
    FOLDER.mkdir(exist_ok=True)
    if args.run == "type1":
        show(scored("type1", type1_traces(args.model), args.model, args.steps), [])
        return
    parts = ["development"] if args.run == "development" else ["development", "test"]
    found = [scored(p, shortqa.traces(p, args.model), args.model, args.steps) for p in parts]
    show(found[-1], found[0] if found[1:] else [])
    if found[1:] and (path := shortqa.FOLDER / f"{args.model}-test.labels.json").exists():
        blind = json.loads(path.read_bytes())
        pairs = Counter((trace.verdict.outcome, blind[trace.question.id]) for trace in found[1])
        print(f"\nBy the blind labels. Verdicts against them: {dict(pairs)}")
        marked = [replace(t, verdict=Verdict(blind[t.question.id])) for t in found[1]]
        show([trace for trace in marked if label_of(trace) is not None], found[0])


if __name__ == "__main__":
    main()
