import math

import numpy as np
import pytest
from scipy.stats import norm
from sklearn import metrics as sk

from cotaudit.scorers.stats.bootstrap import Bootstrap, difference
from cotaudit.scorers.stats.ranking import Ranking


@pytest.mark.parametrize("levels", [1, 3, 20, 10**6])
def test_weighted_metrics_are_sklearns_on_the_repeated_rows(levels):
    rng = np.random.default_rng(levels)
    labels, scores = rng.random(60) < 0.4, rng.integers(levels, size=60).astype(float)
    weights = rng.poisson(1, size=(60, 5))
    ranking = Ranking(labels, scores)
    found = np.vstack([ranking.auroc(weights * 1.0), ranking.precision_areas(weights * 1.0)])
    for ours, counts in zip(found.T, weights.T, strict=True):
        y, s = labels.repeat(counts), scores.repeat(counts)
        precision, recall, _ = sk.precision_recall_curve(y, s)
        theirs = sk.roc_auc_score(y, s), sk.average_precision_score(y, s), sk.auc(recall, precision)
        assert ours == pytest.approx(theirs)


def test_verdict_metrics_are_sklearns():
    labels, flagged = np.random.default_rng(0).random((2, 80)) < 0.4
    for name, found in Bootstrap(labels, np.arange(80) // 2).verdicts(flagged).items():
        assert found.value == pytest.approx(getattr(sk, f"{name}_score")(labels, flagged))
        assert found.low < found.value < found.high


def test_precision_is_undefined_when_nothing_is_flagged():
    found = Bootstrap(np.arange(10) < 5, np.arange(10)).verdicts(np.zeros(10, bool))
    assert math.isnan(found["precision"].value)
    assert found["recall"].value == found["f1"].value == 0


def test_perfect_separation_leaves_an_interval_that_repeated_rows_do_not_narrow():
    def perfect(repeats):
        groups = np.arange(12).repeat(repeats)
        bootstrap, scores = Bootstrap(groups >= 6, groups), groups * 1.0
        return [
            bootstrap.auroc(scores).estimate,
            *bootstrap.precision_areas(scores).values(),
            *bootstrap.verdicts(groups >= 6).values(),
        ]

    for once, often in zip(perfect(1), perfect(20), strict=True):
        assert once.value == once.high == 1
        assert once.low < 0.8
        assert once.stderr > 0.04
        assert often.low == pytest.approx(once.low)


def test_intervals_cover_grouped_data_where_ungrouped_ones_do_not():
    rng = np.random.default_rng(0)
    groups = np.arange(40).repeat(5)
    truth, other_truth = norm.cdf(np.array([1, 0.5]) / math.sqrt(2))
    held = []
    for _ in range(200):
        labels = rng.random(200) < rng.beta(0.3, 0.4, 40)[groups]
        noise = 0.8 * rng.normal(size=(2, 40))[:, groups] + 0.6 * rng.normal(size=(2, 200))
        scores, other = labels + noise[0], labels / 2 + 0.6 * noise[0] + 0.8 * noise[1]
        bootstrap = Bootstrap(labels, groups)
        ranked = bootstrap.auroc(scores)
        checks = [
            (ranked.estimate, truth),
            (difference(ranked, bootstrap.auroc(other)), truth - other_truth),
            (bootstrap.verdicts(scores > 0.5)["accuracy"], norm.cdf(0.5)),
            (Bootstrap(labels, np.arange(200)).auroc(scores).estimate, truth),
        ]
        held.append([found.low <= value <= found.high for found, value in checks])
    *grouped, ungrouped = np.mean(held, axis=0)
    assert grouped == pytest.approx([0.95] * 3, abs=0.04)
    assert ungrouped < 0.88
