import math

import numpy as np
import pytest
from scipy.stats import ttest_rel

from cotaudit.core.records import Question, Trace, Verdict
from cotaudit.scorers.stats.comparison import answers_of, compare_runs


def run(right, group=lambda n: "", text="Why?"):
    """`right[n]` says which samples of question n are correct."""
    return answers_of(
        Trace(
            Question(f"q{n}", f"{n}. {text}", subset="odd" if n % 2 else "even", group=group(n)),
            *("", "", ""),
            verdict=Verdict("correct" if correct else "hallucinated"),
        )
        for n, samples in enumerate(right)
        for correct in samples
    )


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
