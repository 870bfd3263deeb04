import math

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from cotaudit.core.errors import DataError
from cotaudit.harness.evaluate import metric_path


@pytest.fixture(scope="module")
def metric(tmp_path_factory):
    evaluate = pytest.importorskip("evaluate")
    return evaluate.load(metric_path(), cache_dir=str(tmp_path_factory.mktemp("evaluate")))


def test_it_agrees_with_sklearn_and_groups_widen_its_interval(metric):
    rng = np.random.default_rng(0)
    labels = (rng.random(40) < 0.5).repeat(5)
    scores = rng.normal(size=40).round(1).repeat(5) + 2 * labels
    alone = metric.compute(predictions=scores, references=labels)
    grouped = metric.compute(predictions=scores, references=labels, groups=np.arange(200) // 5)
    assert alone["auroc"] == grouped["auroc"] == pytest.approx(roc_auc_score(labels, scores))
    assert alone["average_precision"] == pytest.approx(average_precision_score(labels, scores))
    assert grouped["auroc_stderr"] > 1.8 * alone["auroc_stderr"]
    assert grouped["test_accuracy_ci_low"] < 0.84 < grouped["test_accuracy_ci_high"]


def test_failures_and_missing_labels_are_counted(metric):
    for score, label in [(0.5, None), (None, "yes"), (0.9, True), (0.1, "no")]:
        metric.add(prediction=score, reference=label)
    found = metric.compute()
    assert (found["auroc"], found["n_failed"], found["n_unlabelled"]) == (1, 1, 1)
    assert math.isnan(found["auroc_ci_low"])
    assert math.isnan(metric.compute(predictions=[0.1, 0.2], references=[1, 1])["auroc"])


def test_bad_labels_and_groups_are_refused(metric):
    with pytest.raises(DataError, match=r"Row 2: the label 0\.7"):
        metric.compute(predictions=[0.1, 0.2], references=[1, 0.7])
    with pytest.raises(DataError, match="2 labels and 3 groups"):
        metric.compute(predictions=[0.1, 0.2], references=[1, 0], groups="abc")
