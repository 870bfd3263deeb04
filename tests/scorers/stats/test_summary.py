import math

import numpy as np
import pytest
from scipy.stats import binomtest

from cotaudit.core.records import Question, Trace, Verdict
from cotaudit.core.records.provenance import Provenance
from cotaudit.scorers.stats.intervals import estimate_ratios, wilson
from cotaudit.scorers.stats.summary import Tally, mean_f_score, model_of

RIGHT, WRONG, OTHER = ("correct", "a"), ("hallucinated", "b"), ("hallucinated", "c")
DECLINES, NOTHING = ("abstained", None), ("unscored", None)


def summarize(*questions):
    tally = Tally(lambda trace: {})
    for number, samples in enumerate(questions):
        question = Question(f"q{number}", "", subset="odd" if number % 2 else "even")
        for outcome, extracted in samples:
            cut, verdict = outcome == "unscored", Verdict(outcome, extracted)
            tally.add(Trace(question, "", "one two", "three", reasoning_cut=cut, verdict=verdict))
    return tally.summary()


def test_values_worked_by_hand():
    summary = summarize(
        [WRONG] * 4 + [RIGHT],
        [WRONG] * 3 + [OTHER] * 2,
        [RIGHT, RIGHT, DECLINES, NOTHING, NOTHING],
        [NOTHING] * 5,
    )
    assert {name: e.value for name, e in summary.overall.items()} == pytest.approx(
        {
            "f_score": 2 / (20 / 3 + 12 / 3),
            "accuracy_attempted": 3 / 12,
            "accuracy": 3 / 20,
            "hallucination_rate": 9 / 20,
            "abstention_rate": 1 / 20,
            "unscored_rate": 7 / 20,
            "truncation_rate": 7 / 20,
            "undecided_rate": 7 / 20,
            "accuracy_at_least": 3 / 20,
            "accuracy_at_most": 10 / 20,
            "hallucination_rate_at_least": 9 / 20,
            "hallucination_rate_at_most": 16 / 20,
            "abstention_rate_at_least": 1 / 20,
            "abstention_rate_at_most": 8 / 20,
            "self_consistency": (4 / 5 + 3 / 5 + 2 / 3) / 3,
            "consistently_wrong": 1 / 4,
            "consistently_wrong_at_least": 1 / 4,
            "consistently_wrong_at_most": 2 / 4,
            "reasoning_words": 2,
            "answer_words": 1,
            "hedging_words": 0,
            "hesitation_words": 0,
            "self_questions": 0,
            "reflections": 0,
        }
    )
    assert summary.subsets["even"]["accuracy"].value == pytest.approx(3 / 10)


def test_signs_of_reflection_are_means_over_the_chain():
    tally = Tally(lambda trace: {})
    chain = "Maybe it is 7. Perhaps 8, I think. Is it? Wait, no, it is 9."
    for number, (reasoning, answer) in enumerate([(chain, "Maybe."), ("", chain), ("It is.", "")]):
        verdict = Verdict("correct")
        tally.add(Trace(Question(f"q{number}", ""), "", reasoning, answer, verdict=verdict))
    overall = tally.summary().overall
    names = ("hedging_words", "hesitation_words", "self_questions", "reflections")
    assert [overall[name].value for name in names] == pytest.approx([2, 2 / 3, 2 / 3, 2 / 3])
    assert overall["hedging_words"].high == 3


def test_what_one_sample_or_one_question_cannot_show_is_undefined():
    overall = summarize([WRONG]).overall
    assert overall["hallucination_rate"].value == 1
    assert math.isnan(overall["hallucination_rate"].low)
    assert math.isnan(overall["self_consistency"].value)
    assert math.isnan(overall["consistently_wrong"].value)


def test_repeating_a_sample_does_not_narrow_the_interval():
    once, five = (summarize(*[[RIGHT] * n, [WRONG] * n] * 20).overall["accuracy"] for n in (1, 5))
    assert (five.low, five.high) == pytest.approx((once.low, once.high), abs=0.01)


def test_a_rate_of_zero_keeps_a_width():
    accuracy = summarize(*[[WRONG] * 5] * 20).overall["accuracy"]
    assert (accuracy.low, accuracy.high) == pytest.approx((0, 0.161), abs=0.001)


def test_wilson_matches_scipy():
    assert wilson(7 / 30, 30) == pytest.approx(
        tuple(binomtest(7, 30).proportion_ci(method="wilson"))
    )


@pytest.mark.parametrize("rate", [0.05, 0.4])
def test_intervals_cover_the_truth_for_20_correlated_questions(rate):
    rng = np.random.default_rng(1)
    right = rng.binomial(5, rng.beta(rate, 1 - rate, size=(20, 1000)))
    estimates = estimate_ratios(np.stack([right, np.full_like(right, 5)], -1) * 1.0, [True] * 1000)
    assert 0.91 <= np.mean([e.low <= rate <= e.high for e in estimates]) <= 0.995


@pytest.mark.parametrize(
    ("record", "name"),
    [
        ({"variant": {}}, "m"),
        ({"variant": {"enable_thinking": False}}, "m (enable_thinking=false)"),
        ({"variant": {"enable_thinking": "false"}}, 'm (enable_thinking="false")'),
        ({"variant": {"b": "high", "a": 1}}, "m (a=1 b=high)"),
        ({"variant": {"a": "1 b=high"}}, 'm (a="1 b=high")'),
        (
            {"variant": {"a": None}, "search": {"method": "guided", "settings": {"beams": 2}}},
            "m (guided beams=2 a=null)",
        ),
    ],
)
def test_a_variant_is_a_system_of_its_own(record, name):
    assert (
        model_of(Trace(Question("q", ""), "", "", "", provenance=Provenance(model="m", **record)))
        == name
    )


def tally_of(outcomes):
    tally = Tally(lambda _: {})
    for number, outcome in enumerate(outcomes):
        tally.add(Trace(Question(f"q{number}", ""), "", "", "", verdict=Verdict(outcome)))
    return tally


def test_f_score_is_the_harmonic_mean_of_both_accuracies():
    outcomes = ["correct"] * 4 + ["hallucinated", "unscored"] + ["abstained"] * 4
    found = tally_of(outcomes).summary().overall
    assert found["accuracy_attempted"].value == 0.8
    assert found["f_score"].value == pytest.approx(2 * 0.4 * 0.8 / 1.2)
    assert found["f_score"].low < found["f_score"].value < found["f_score"].high


@pytest.mark.parametrize("outcome", ["abstained", "unscored", "hallucinated"])
def test_nothing_correct_scores_0(outcome):
    assert tally_of([outcome] * 5).summary().overall["f_score"].value == 0


def test_a_groups_score_weighs_tasks_alike_and_resamples_them_together():
    half, whole = tally_of(["correct", "hallucinated"] * 20), tally_of(["correct"] * 10)
    assert mean_f_score([half, whole]).value == 0.75
    alone = half.summary().overall["f_score"].stderr
    assert mean_f_score([half, half]).stderr == pytest.approx(alone, rel=0.05)
