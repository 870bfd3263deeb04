import math

import pytest

from cotaudit.core.generation import Completion, Request, Sampling
from cotaudit.core.reasoning import THINK
from cotaudit.core.records import Question
from cotaudit.harness.solving import make_problem
from cotaudit.solvers.search.baselines import best_by_probe, draw_replies, vote
from cotaudit.solvers.search.problems import Problem, Reply
from cotaudit.solvers.search.settings import Settings
from cotaudit.solvers.search.solve import solve

REQUEST = Request("Which?", Sampling(max_tokens=40))


def replies(*texts):
    return [Reply(Completion(text, "stop", tokens=5)) for text in texts]


@pytest.mark.parametrize("gold", ["yes", "no"])
def test_the_vote_is_on_the_extracted_answer_whatever_the_gold(gold):
    problem = make_problem(REQUEST, "strategyqa_cot", Question("q", "Can it?", gold))
    drawn = replies(
        *("Yes.", "Cats purr.", "Cats purr.", "Cats purr."),
        *("<think>Yes.</think>So the answer is no.", "No, never."),
    )
    found = vote(problem, drawn, THINK)
    assert [s["vote"] for s in found.details["samples"]] == ["yes", None, None, None, "no", "no"]
    assert (found.completion, found.spent) == (drawn[4].completion, 30)
    entropy = -(4 / 6 * math.log(1 / 6) + 2 / 6 * math.log(2 / 6))
    assert found.confidence == pytest.approx(math.exp(-entropy), abs=1e-6)
    assert vote(problem, drawn[1:4], THINK).confidence == 0


def test_a_choice_counts_the_same_by_letter_or_text_and_a_tie_goes_to_the_first():
    question = Question("q", "Where?", "A", details={"choices": ["sofa", "garden", "freezer"]})
    problem = make_problem(REQUEST, "csqa_cot", question)
    drawn = replies("The answer is (C).", "The answer is garden.", "So the answer is (B).")
    assert vote(problem, drawn, THINK).details["chosen"] == 1
    assert vote(problem, drawn[:2], THINK).details["chosen"] == 0


def free_vote(*answers):
    problem = make_problem(REQUEST, "custom_qa", Question("q", "What is it?", "unknown"))
    return vote(problem, replies(*(f"So the answer is {own}." for own in answers)), THINK)


@pytest.mark.parametrize(
    "same",
    [
        ("Friedrich A. Hayek", "Friedrich Hayek", "Hayek"),
        ("carbon and oxygen", "Oxygen and carbon", "oxygen, carbon"),
        ("the Tectonic plates", "tectonic plate", "a tectonic plate"),
        ("4 July 1776", "July 4, 1776", "July 1776"),
    ],
)
def test_free_answers_that_mean_the_same_outvote_a_repeated_one(same):
    assert free_vote("Mises", "Mises", *same).details["chosen"] > 1


@pytest.mark.parametrize(
    "pair",
    [
        ("John Adams", "John Smith"),
        ("4.24 light years", "4.37 light years"),
        ("12 May 1999", "3 May 1999"),
        ("renewable", "non-renewable"),
        ("3 to 4", "4 to 3"),
    ],
)
def test_free_answers_that_differ_lend_each_other_nothing(pair):
    assert free_vote(*pair).confidence == 0.5


def test_other_tasks_vote_on_a_pattern_or_on_shared_words():
    drawn = replies("3 and 4 make 8", "It is 7", "3 and 4 make 7", "")
    assert vote(Problem(REQUEST), drawn, THINK, r"(\d+)").details["chosen"] == 1
    assert vote(Problem(REQUEST), drawn, THINK).details["chosen"] == 2


def test_best_of_n_takes_the_mean_over_statements(scripted, probe):
    drawn = replies("It is false. It is true.", "", "So true. So true. Quite so.", "Quite so.")
    cut = Reply(Completion("It is true.", "length"))
    (found,) = best_by_probe(scripted(None), probe, [Problem(REQUEST)], [[*drawn, cut]])
    assert found.details["chosen"] == 2
    assert [len(s["confidences"]) for s in found.details["samples"]] == [2, 0, 3, 1, 1]


def test_samples_differ_and_the_first_is_the_sampling_baseline(talker):
    engine, problem = talker("llama"), Problem(REQUEST)
    (drawn,) = draw_replies(engine, [problem], 4)
    assert len({reply.completion.text for reply in drawn}) == 4
    assert solve(engine, [problem], Settings("sampling"))[0].completion == drawn[0].completion
    assert engine.generate([REQUEST])[0].text[:24] == drawn[0].completion.text[:24]
