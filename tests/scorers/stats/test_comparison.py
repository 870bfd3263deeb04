import math

import numpy as np
import pytest
from scipy.stats import ttest_rel

from cotaudit.core.records import Question, Trace, Verdict
from cotaudit.scorers.stats.comparison import answers_of, compare_runs, f_score_difference
from cotaudit.scorers.stats.summary import Tally

OUTCOMES = ("hallucinated", "correct", "abstained", "unscored")


def tally(outcomes, group=lambda n: "", text="Why?"):
    """`outcomes[n]` has the samples of question n, as places in `OUTCOMES`."""
    counted = Tally(lambda _: {})
    for n, samples in enumerate(outcomes):
        question = Question(f"q{n}", f"{n}. {text}", None, "odd" if n % 2 else "even", group(n))
        for outcome in samples:
            counted.add(Trace(question, "", "", "", verdict=Verdict(OUTCOMES[int(outcome)])))
    return counted


def run(*arguments, **keywords):
    return answers_of(tally(*arguments, **keywords))


def test_it_is_the_paired_t_interval_where_each_question_is_its_own_group():
    one, other = np.random.default_rng(0).random((2, 200, 5)) < 0.4
    found = compare_runs(run(one), run(other)).rates["accuracy"]
    expected = ttest_rel(other.mean(1), one.mean(1)).confidence_interval()
    assert (found.difference.low, found.difference.high) == pytest.approx(expected)
    assert (found.first.value, found.second.value) == pytest.approx((one.mean(), other.mean()))


def test_only_shared_questions_count_and_each_counts_once():
    first, second = run([[1] * 9, [0], [1], [1]]), run([[0], [1, 0]])
    found = compare_runs(first, second)
    assert (found.questions, found.rates["accuracy"].difference.value) == (2, -0.25)
    assert compare_runs(first, second, "odd").rates["accuracy"].difference.value == 0.5


def test_questions_of_one_group_are_not_independent():
    one, other = [[0]] * 200, [[n // 10 % 2] for n in range(200)]
    apart, grouped = (
        compare_runs(run(one, group), run(other, group)).rates["accuracy"].difference.stderr
        for group in (lambda n: "", lambda n: str(n // 10))
    )
    assert grouped > 3 * apart


def test_runs_that_agree_on_a_few_questions_may_still_differ():
    same = compare_runs(run([[1]] * 20), run([[1]] * 20)).rates["accuracy"].difference
    assert (same.low, same.value, same.high) == pytest.approx((-0.161, 0, 0.161), abs=1e-3)


def test_an_id_with_another_question_pairs_nothing():
    found = compare_runs(run([[1]] * 3), run([[1]] * 3, text="How?"))
    assert found.questions == 0
    assert math.isnan(found.rates["accuracy"].difference.value)


def test_without_abstentions_f_scores_differ_as_accuracies_do():
    first, second = map(tally, np.random.default_rng(0).random((2, 60, 5)) < 0.4)
    found = f_score_difference([(first, second)])
    expected = compare_runs(answers_of(first), answers_of(second)).rates["accuracy"].difference
    assert found.as_json() == pytest.approx(expected.as_json())


def test_a_difference_of_f_scores_varies_as_it_does_over_resampled_questions():
    rng = np.random.default_rng(0)
    outcomes = rng.choice(3, (2, 2, 200, 3), p=[0.2, 0.3, 0.5])  # task, run, question, sample
    outcomes[:, 1, :50] = 1

    def difference(own):
        right, wrong = (np.sum(own == outcome, axis=(2, 3)) for outcome in (1, 0))
        return np.mean(np.diff(2 * right / (600 + right + wrong)))

    found = f_score_difference([tuple(map(tally, task)) for task in outcomes])
    resampled = [difference(outcomes[:, :, rng.integers(200, size=200)]) for _ in range(2000)]
    assert found.value == pytest.approx(difference(outcomes))
    assert found.stderr == pytest.approx(np.std(resampled), rel=0.05)


@pytest.mark.parametrize(("loss", "doubt"), [(0, ""), (3, "sign in doubt")])
def test_a_lead_over_unscored_replies_is_in_doubt(loss, doubt):
    ahead, behind = tally([[1]] * 30 + [[0]] * 10), tally([[1]] * 10 + [[loss]] * 30)
    assert f_score_difference([(ahead, behind)]).doubt == doubt
    assert f_score_difference([(behind, ahead)]).doubt == doubt
