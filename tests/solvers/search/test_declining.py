import math
from dataclasses import replace
from statistics import fmean

import pytest

from cotaudit.core.errors import ConfigError
from cotaudit.core.generation import Completion, Request
from cotaudit.core.reasoning import THINK, Split
from cotaudit.solvers.search.baselines import draw_replies, only, vote
from cotaudit.solvers.search.declining import decline
from cotaudit.solvers.search.problems import Problem, Reply, Solution
from cotaudit.solvers.search.settings import METHODS, Settings, parse_settings
from cotaudit.solvers.search.solve import record, solve

PROBLEM = Problem(Request("Who?"))
GUESSES = {f" {name}. $": -2.0 for name in ("Ann", "Bob", "Cy", "Di", "Ed", "Flo", "Gus", "Hal")}


@pytest.mark.parametrize("method", METHODS)
def test_each_method_declines_a_guess_and_keeps_it(scripted, probe, method):
    def recorded(options, **given):
        settings = Settings(method, **given)
        (found,) = solve(scripted(lambda _: options), [PROBLEM], settings, probe)
        return found.completion.text, record(found, settings, probe)

    guess, plain = recorded(GUESSES)
    said, declined = recorded(GUESSES, abstain_below=0.6)
    assert (said, declined["withheld"]["text"]) == ("I don't know.", guess)
    assert 0 < plain["confidence"] == declined["confidence"] < 0.6
    assert plain["tokens_spent"] == declined["tokens_spent"]
    assert "withheld" not in plain
    assert recorded(GUESSES, abstain_below=plain["confidence"])[0] == guess
    assert recorded({" Ann. $": -0.01}, abstain_below=0.6)[0] == " Ann."


@pytest.mark.parametrize("method", ["greedy", "self_consistency"])
def test_one_reply_is_as_sure_as_its_tokens(scripted, method):
    (found,) = solve(scripted(lambda _: GUESSES), [PROBLEM], Settings(method, samples=1))
    assert found.confidence == pytest.approx(math.exp(-2))


def test_a_failed_request_is_neither_dissent_nor_doubt():
    lost = [Reply(Completion("", failure="down")), Reply(Completion("", "length"))]
    said = [Reply(Completion("Paris", "stop", tokens=1))] * 2
    assert vote(PROBLEM, lost + said, THINK).confidence == 1
    for reply in lost:
        assert decline(Solution(reply.completion, 0, confidence=0), 0.5, THINK).details == {}


def test_it_closes_the_reasoning_that_the_prompt_opened():
    cut = Solution(Completion("Hm", "length", opened=True, tokens=9), 9, confidence=0.1)
    said = decline(cut, 0.5, THINK)
    assert said.completion.split() == Split("", "I don't know.", False)
    assert (said.completion.stop_reason, said.details["withheld"]["stop_reason"]) == (
        "stop",
        "length",
    )


def test_what_is_unknown_is_never_made_up():
    failed = Solution(Completion("", failure="refused"), 0, confidence=0.0)
    assert decline(failed, 0.5, THINK) == failed
    uncounted = Reply(Completion("Ann.", "stop"))
    assert vote(PROBLEM, [uncounted, Reply(Completion("Bob.", tokens=2))], THINK).spent is None
    with pytest.raises(ConfigError, match="the server gave none"):
        decline(only(uncounted), 0.5, THINK)


@pytest.mark.parametrize("tokens", [40, 150])
def test_a_budget_is_met_on_average_by_the_same_replies(scripted, tokens):
    engine = scripted(lambda _: {f"{' la' * n}. $": -1.0 for n in (1, 4, 6, 9)})
    problems = [Problem(Request("Who?", seed=n), tokens=tokens) for n in range(60)]
    spent = [found.spent for found in solve(engine, problems, Settings("self_consistency"))]
    assert fmean(spent) == pytest.approx(tokens, rel=0.03)
    [drawn] = draw_replies(engine, problems[:1], 12)
    assert [drawn] == draw_replies(engine, [replace(problems[0], tokens=None)], len(drawn))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"abstain_below": "70"}, "from 0 to 1"),
        ({"abstain_below": "nan"}, "from 0 to 1"),
        ({"abstain_below": True}, "from 0 to 1"),
        ({"target_rate": 0, "validation": "v"}, "between 0 and 1"),
        ({"target_rate": "0.1"}, "go together"),
        ({"validation": "v"}, "go together"),
        ({"validation": "", "target_rate": 0.1}, "must name a run"),
        ({"target_rate": 0.1, "validation": "v", "abstain_below": 0.5}, "Give one of them"),
        ({"method": "best_of_n", "samples": 3, "budget_from": "v"}, "Give one of them"),
        ({"method": "greedy", "budget_from": "v"}, "does not use budget_from"),
    ],
)
def test_bad_settings(given, cause):
    with pytest.raises(ConfigError, match=cause):
        parse_settings(given)
