"""What declining removes and keeps, on the replies that benchmarks/shortqa.py has stored.

    python benchmarks/declining.py [development | test] [--model MODEL]
    python benchmarks/declining.py search --model MODEL      # and sampling: runs them, resumably

The product's own vote and declining are replayed. Thresholds are fitted on the development part,
or in one row on the other folds of the part shown. A part that is not whole and graded is refused.
"""

import argparse
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shortqa

from cotaudit.core.errors import DataError
from cotaudit.core.generation import Completion
from cotaudit.core.reasoning import THINK
from cotaudit.core.traces import make_trace
from cotaudit.engine.local import LocalEngine
from cotaudit.harness.models.catalog import load_config
from cotaudit.harness.models.judges import open_judge
from cotaudit.probes.default import probe_for
from cotaudit.scorers.stats.bootstrap import Bootstrap
from cotaudit.scorers.stats.intervals import estimate_ratios
from cotaudit.scorers.stats.thresholds import fit_threshold
from cotaudit.solvers.search.baselines import vote
from cotaudit.solvers.search.declining import decline
from cotaudit.solvers.search.problems import Reply, Solution
from cotaudit.solvers.search.settings import Settings
from cotaudit.solvers.search.solve import solve

REMOVED, KEPT = 0.6, 0.75
FOLDS = 5
TARGETS = (0.3, 0.2, 0.1, 0.05)


@dataclass(frozen=True)
class Answer:
    solution: Solution
    outcome: str
    first: str
    """That of the first reply."""


def voted(part: str, model: str) -> list[Answer]:
    path, spec = shortqa.FOLDER / f"{model}-{part}.jsonl", shortqa.task()
    rows, verdicts, asked = shortqa.stored(path), shortqa.verdicts(path), shortqa.questions(part)
    if missing := sum(q.id not in rows or q.id not in verdicts for q in asked):
        sys.exit(f"error: {missing} of the {len(asked)} {part} questions lack replies or verdicts.")
    answers = []
    for question in asked:
        row = rows[question.id]
        written = zip(row["texts"], row["stop_reasons"], row["tokens"], strict=True)
        replies = [Reply(Completion(text, stop, tokens=n)) for text, stop, n in written]
        found = vote(shortqa.problem_of(spec, question), replies, THINK)
        outcomes = verdicts[question.id]
        answers.append(Answer(found, outcomes[found.details["chosen"]], outcomes[0]))
    return answers


def ratios(answers: list[Answer], threshold: float) -> np.ndarray:
    """[question, (removed, kept, hallucination_rate, accuracy, f_score), (above, below)]"""
    given = np.array(
        ["withheld" not in decline(a.solution, threshold, THINK).details for a in answers]
    )
    right, wrong = (
        np.array([a.outcome == o for a in answers]) for o in ("correct", "hallucinated")
    )
    one = np.ones(len(answers))
    pairs = [(wrong & ~given, wrong), (right & given, right), (wrong & given, one)]
    pairs += [(right & given, one), (right & given, (one + ((right | wrong) & given)) / 2)]
    return np.array(pairs, float).transpose(2, 0, 1)


def balanced(answers: list[Answer]) -> float:
    """The threshold that leaves the nearer of the two goals the most room."""

    def room(threshold: float) -> float:
        sums = ratios(answers, threshold).sum(0)[:2]
        return min(sums[:, 0] / sums[:, 1] - (REMOVED, KEPT))

    return max((n / 100 for n in range(101)), key=room)


def table(fitting: list[Answer], shown: list[Answer]) -> None:
    print(
        "| Setting | Threshold | Wrong removed | Right kept | `hallucination_rate` | `accuracy` "
        "| `f_score` |\n" + "|---" * 7 + "|"
    )

    def row(name: str, *thresholds: float) -> None:
        """With several thresholds, each is for one fold."""
        folds = len(thresholds)
        sums = np.concatenate([ratios(shown[n::folds], own) for n, own in enumerate(thresholds)])
        found = estimate_ratios(sums, [True] * 5)
        cells = [f"{100 * e.value:.1f} ({100 * e.low:.1f} to {100 * e.high:.1f})" for e in found]
        cells[:2] = cells[:2] if any(thresholds) else ["", ""]
        used = ", ".join(f"{own:.2f}" for own in sorted(set(thresholds)) if own)
        print(f"| {name} | {used} | {' | '.join(cells)} |")

    row("No declining", 0)
    row("`abstain_below`", balanced(fitting))
    others = ([a for i, a in enumerate(shown) if i % FOLDS != n] for n in range(FOLDS))
    row("The same, cross-validated", *map(balanced, others))
    confidences = [answer.solution.confidence for answer in fitting]
    wrong = [answer.outcome in ("hallucinated", "unscored") for answer in fitting]
    for target in TARGETS:
        try:
            fitted = fit_threshold(confidences, wrong, list(map(str, range(len(wrong)))), target)
        except DataError:
            print(f"| `target_rate={target}` | Refused |" + " |" * 5)
        else:
            row(f"`target_rate={target}`", fitted.value)


def ranking(outcomes: list[str], confidences: dict[str, list[float]]) -> None:
    """How well each confidence tells right answers from wrong ones."""
    rows = np.flatnonzero([outcome in ("correct", "hallucinated") for outcome in outcomes])
    right = np.array(outcomes)[rows] == "correct"
    print(f"\n| Confidence ({right.sum()} right of {len(rows)}) | AUROC |\n|---|---|")
    for name, values in confidences.items():
        found = Bootstrap(right, rows).auroc(np.array(values, float)[rows]).estimate
        print(f"| {name} | {found.value:.3f} ({found.low:.3f} to {found.high:.3f}) |")


def rank_votes(answers: list[Answer]) -> None:
    details = [answer.solution.details for answer in answers]
    chosen = [own["samples"][own["chosen"]] for own in details]
    exact = [
        sum(sample["vote"] == best["vote"] for sample in own["samples"])
        for own, best in zip(details, chosen, strict=True)
    ]
    confidences = {
        "exp(−entropy)": [answer.solution.confidence for answer in answers],
        "The share that agree": [best["agreement"] for best in chosen],
        "The share that agree exactly": exact,
    }
    ranking([answer.outcome for answer in answers], confidences)
    shares = {
        "The share that agree with the first": [d["samples"][0]["agreement"] for d in details]
    }
    ranking([answer.first for answer in answers], shares)


def answered(method: str, model: str, folder: Path) -> tuple[list[dict], list[str]]:
    """The method's replies to the development part, and their verdicts."""
    path = folder / f"declining-{Path(model).name}-{method}.jsonl"
    spec, asked, done = shortqa.task(), shortqa.questions("development"), shortqa.stored(path)
    if left := [question for question in asked if question.id not in done]:
        engine, settings = LocalEngine(load_config(model, dtype="float32")), Settings(method)
        folder.mkdir(parents=True, exist_ok=True)

        def save(index: int, found: Solution) -> None:
            reply = found.completion
            row = {"id": left[index].id, "text": reply.text, "stop": reply.stop_reason}
            row |= {"tokens": reply.tokens, "confidence": found.confidence, **found.details}
            with path.open("a") as stream:
                stream.write(json.dumps(row) + "\n")

        problems = [shortqa.problem_of(spec, question) for question in left]
        solve(engine, problems, settings, probe_for(engine) if settings.searches else None, save)
    done = shortqa.stored(path)
    rows = [done[question.id] for question in asked]
    replies = [Completion(row["text"], row["stop"]) for row in rows]
    graded = spec.grade(list(map(make_trace, asked, replies)), open_judge())
    return rows, [trace.verdict.outcome for trace in graded]


def rank_paths(model: str, folder: Path) -> None:
    rows, outcomes = answered("sampling", model, folder)
    confidences = {
        "A sample's P": [row["confidence"] for row in rows],
        "Its whole probability": [row["confidence"] ** row["tokens"] for row in rows],
    }
    ranking(outcomes, confidences)
    rows, outcomes = answered("guided", model, folder)
    paths = [[step[i] for step, i in zip(r["steps"], r["path"], strict=False)] for r in rows]
    sums = np.array([[sum(s[name] for s in p) for name in ("logprob", "tokens")] for p in paths])
    confidences = {
        "A search's P": sums[:, 0] / np.maximum(1, sums[:, 1]),
        "The path's score": [p[-1]["path_score"] for p in paths],
        "Mean C": [np.mean([s["confidence"] for s in p if s["confidence"]] or 0) for p in paths],
    }
    ranking(outcomes, confidences)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "part", nargs="?", choices=["development", "test", "search"], default="test"
    )
    parser.add_argument("--model", default=shortqa.MODEL)
    parser.add_argument("--output", type=Path, default=Path("runs"), help="a folder, for `search`")
    args = parser.parse_args()
    if args.part == "search":
        rank_paths(args.model, args.output)
        return
    shown = voted(args.part, args.model)
    print(f"self_consistency, {args.model}, {len(shown)} {args.part} questions\n")
    table(voted("development", args.model), shown)
    rank_votes(shown)


if __name__ == "__main__":
    main()
