"""How often the detector evaluation's 95% intervals hold the truth, on simulated grouped scores.

python benchmarks/interval_coverage.py [--runs 400]
"""

import argparse
from collections import defaultdict

import numpy as np
from scipy.special import expit
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

from cotaudit.scorers.stats.bootstrap import Bootstrap, difference
from cotaudit.scorers.stats.intervals import wilson
from cotaudit.scorers.stats.ranking import Flags, Floats, Indices, calibration_error

SETTINGS = ((15, 1.0), (60, 0.0), (60, 1.0), (30, 3.3))
"""The number of groups, and the distance between the classes in standard deviations."""
GROUP_SIZE = 5


def draw(rng: np.random.Generator, count: int, gap: float) -> tuple[Flags, Indices, Floats, Floats]:
    """Labels, groups and two detectors' scores. A group shares half of a score's variance."""
    groups = np.repeat(np.arange(count), GROUP_SIZE)
    labels = rng.random(len(groups)) < rng.beta(0.6, 0.9, count)[groups]
    noise = (rng.normal(size=(2, count))[:, groups] + rng.normal(size=(2, len(groups)))) / 2**0.5
    return labels, groups, gap * labels + noise[0], 0.5 * labels + 0.6 * noise[0] + 0.8 * noise[1]


def coverage(count: int, gap: float, runs: int) -> dict[str, list[bool]]:
    rng = np.random.default_rng(0)
    labels, _, scores, other = draw(rng, 100_000, gap)
    truth = {
        "auroc": roc_auc_score(labels, scores),
        "difference": roc_auc_score(labels, scores) - roc_auc_score(labels, other),
        "average_precision": average_precision_score(labels, scores),
        "accuracy": np.mean((scores > gap / 2) == labels),
        "f1": f1_score(labels, scores > gap / 2),
        "ece": calibration_error(labels, expit(scores)),
    }
    held = defaultdict(list)
    for _ in range(runs):
        labels, groups, scores, other = draw(rng, count, gap)
        bootstrap = Bootstrap(labels, groups)
        ranked = bootstrap.auroc(scores)
        found = {
            "auroc": ranked.estimate,
            "difference": difference(ranked, bootstrap.auroc(other)),
            "ece": bootstrap.calibration_error(expit(scores)),
            **bootstrap.precision_areas(scores),
            **bootstrap.verdicts(scores > gap / 2),
        }
        for name, value in truth.items() if bootstrap.enough else ():
            held[name].append(found[name].low <= value <= found[name].high)
    print(f"\n{count} groups of {GROUP_SIZE}, true AUROC {truth['auroc']:.2f}")
    return held


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    runs = parser.parse_args().runs
    for count, gap in SETTINGS:
        for name, held in coverage(count, gap, runs).items():
            share = float(np.mean(held))
            low, high = wilson(share, len(held))
            print(f"  {name:18} {share:.1%} [{low:.1%}, {high:.1%}] of {len(held)}")


if __name__ == "__main__":
    main()
