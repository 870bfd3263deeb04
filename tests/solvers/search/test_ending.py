"""Every method ends in an answer, and in the same way."""

import pytest

from cotaudit.core.errors import ConfigError
from cotaudit.core.generation import Request, Sampling
from cotaudit.core.records import Question
from cotaudit.core.traces import make_trace
from cotaudit.harness.solving import make_problem
from cotaudit.solvers.search.ending import _lead_in
from cotaudit.solvers.search.problems import Problem
from cotaudit.solvers.search.settings import METHODS, Settings
from cotaudit.solvers.search.solve import solve
from cotaudit.tasks.qa.prompts import ANSWER_CUE
from cotaudit.tasks.spec import _gradable

QUESTION = Question("q", "Can it?", "yes")
REQUEST = Request("Can it?", Sampling(max_tokens=40))
CUED = make_problem(REQUEST, "strategyqa_cot", QUESTION)


def endless(text):
    if text.endswith(ANSWER_CUE):
        return {" yes $": -0.1}
    return {" It can. $" if "</think>" in text else " It goes on and on.": -0.1}


@pytest.fixture(params=METHODS)
def run(request, probe):
    def run(engine, problem, **settings):
        (found,) = solve(engine, [problem], Settings(request.param, **settings), probe)
        assert found.completion.tokens <= problem.request.sampling.max_tokens
        return found, make_trace(QUESTION, found.completion)

    return run


def test_endless_thinking_is_closed_and_answered(scripted, run):
    found, trace = run(scripted(endless, opened=True), Problem(REQUEST))
    assert (trace.answer, trace.reasoning_cut, trace.truncated) == ("It can.", False, True)
    assert len(trace.reasoning.split()) == 24
    assert found.forced["reason"] == "budget"
    assert trace.response[found.forced["start"] :].startswith(found.forced["text"])


def test_a_block_that_the_model_opened_is_closed_too(scripted, run):
    engine = scripted(lambda text: endless(text) if text else {" <think> Hmm.": -0.1})
    assert run(engine, Problem(REQUEST))[1].answer == "It can."


@pytest.mark.parametrize("opened", [False, True])
def test_the_cue_is_forced_and_its_answer_is_graded_whole(scripted, run, opened):
    found, trace = run(scripted(endless, opened), CUED)
    assert _gradable(trace).endswith("So the answer is yes.")
    assert trace.truncated
    assert found.completion.tokens == 24 + 2


@pytest.mark.parametrize(
    ("text", "whole"),
    [
        ("It is far. So the", "It is far. So the answer is"),
        ("It is far.", "It is far. So the answer is"),
        ("It is in the", "It is in the. So the answer is"),
        ("It is in SoHo, not So", "It is in SoHo, not So. So the answer is"),
        ("It is far\n", "It is far\nSo the answer is"),
    ],
)
def test_the_cue_is_a_sentence_of_its_own_and_a_begun_one_is_completed(text, whole):
    assert text + _lead_in(text, ANSWER_CUE) == whole


def test_a_cue_that_the_model_reached_is_not_repeated(scripted, run):
    script = {"": {f" {'Far ' * 19}off. {ANSWER_CUE} no.": -0.1}}
    found, trace = run(scripted(lambda text: script.get(text) or endless(text)), CUED)
    assert trace.response.count(ANSWER_CUE) == 1
    assert (found.forced, trace.truncated) == (None, False)


@pytest.mark.parametrize("opened", [False, True])
def test_a_reply_that_stops_short_of_an_answer_is_asked_for_one(scripted, run, opened):
    engine = scripted(lambda text: endless(text) if text else {" Cats purr. $": -0.1}, opened)
    found, trace = run(engine, CUED)
    assert trace.answer.endswith("So the answer is yes")
    assert (found.forced["reason"], trace.truncated) == ("unanswered", False)


@pytest.mark.parametrize("reply", [" No, it cannot.", " I don't know."])
def test_an_answer_or_a_refusal_is_left_alone(scripted, run, reply):
    found, _ = run(scripted(lambda _: {f"{reply} $": -0.1}), CUED)
    assert (found.completion.text, found.forced) == (reply, None)


def test_without_thinking_or_a_cue_the_whole_budget_is_used_and_nothing_forced(scripted, run):
    found, trace = run(scripted(endless), Problem(REQUEST))
    assert (found.completion.tokens, found.forced, trace.stop_reason) == (40, None, "length")


def test_room_for_the_answer_is_kept_within_the_context_window(scripted, run):
    engine = scripted(endless, opened=True, window=42)
    _, trace = run(engine, Problem(Request("Can it?", Sampling(max_tokens=5000))))
    assert (len(trace.reasoning.split()), trace.answer) == (24, "It can.")


def test_the_reserve_can_be_chosen_but_not_take_everything(scripted, run):
    _, trace = run(scripted(endless, opened=True), Problem(REQUEST), answer_tokens=5)
    assert len(trace.reasoning.split()) == 35
    with pytest.raises(ConfigError, match="leaves nothing"):
        run(scripted(endless), CUED, answer_tokens=40)


def test_a_real_engine_thinks_past_a_stop_string_and_then_answers(talker, run):
    sampling = Sampling(temperature=1.0, max_tokens=48, stop=(" ",))
    found, trace = run(talker("llama"), Problem(Request("Why? <think>", sampling)), samples=3)
    assert " " in trace.reasoning
    assert trace.response.count("</think>") == 1
    assert trace.answer
    assert " " not in trace.answer
    assert found.forced["reason"] == "budget"
