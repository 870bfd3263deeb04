import numpy as np
import pytest
from scipy.stats import binomtest

from cotaudit.core.errors import DataError
from cotaudit.scorers.stats.thresholds import fit_threshold


def fit(confidences, wrong, target, repeats=1):
    groups = np.repeat(np.arange(len(wrong)), repeats).astype(str)
    return fit_threshold(np.repeat(confidences, repeats), np.repeat(wrong, repeats), groups, target)


def test_it_takes_the_lowest_threshold_whose_exact_bound_meets_the_target():
    confidences = [0.2] * 20 + [0.5] * 5 + [0.8] * 3 + [1.0] * 72
    wrong = [True] * 28 + [False] * 72
    found = fit(confidences, wrong, 0.1)
    # At 0.5 the rate is 8%, which is under the target but cannot be shown to be.
    assert (found.value, found.rate) == (0.8, 0.03)
    assert found.bound == pytest.approx(binomtest(3, 100, alternative="less").proportion_ci().high)
    assert fit(confidences, wrong, 0.1, repeats=5) == found
    assert fit(confidences, wrong, 0.5).value == 0


def test_the_true_rate_passes_the_target_in_at_most_one_validation_of_twenty():
    """A reply is wrong with probability 1 - confidence, so (1 - t)² / 2 are wrong above t."""
    stream, rates = np.random.default_rng(0), []
    for _ in range(400):
        confidences = stream.random(200)
        rates.append((1 - fit(confidences, stream.random(200) > confidences, 0.1).value) ** 2 / 2)
    assert 0 < np.mean(np.array(rates) > 0.1) <= 0.05
    assert np.mean(rates) > 0.05


@pytest.mark.parametrize(
    ("wrong", "repeats", "cause"),
    [
        ([False] * 28, 5, "takes 29 independent questions to show, and there are 28"),
        ([True] * 8 + [False] * 92, 1, "it is 0.080, and may be up to 0.140"),
        ([True] * 50, 1, "it is 1.000"),
    ],
)
def test_a_target_that_the_data_cannot_support_is_refused(wrong, repeats, cause):
    with pytest.raises(DataError, match=cause):
        fit([1.0] * len(wrong), wrong, 0.1, repeats)
