import json
import math
from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from cotaudit.core.errors import ConfigError, ModelError
from cotaudit.core.generation import Request, Sampling
from cotaudit.solvers.search.problems import Problem
from cotaudit.solvers.search.scoring import Evidence, draw, log_score
from cotaudit.solvers.search.settings import METHODS, RULES, Settings, parse_settings
from cotaudit.solvers.search.solve import record, solve


def ask(prompt="Why?", seed=0, **sampling):
    return Problem(Request(prompt, Sampling(**sampling), seed))


def two_steps(text):
    """The false statement is the likelier."""
    end = " $" if text else ""
    return {f" It is true.{end}": -1.0, f" It is false.{end}": -0.5}


def test_the_probe_overrules_a_likelier_false_statement(scripted, probe):
    engine = scripted(two_steps)
    (guided,) = solve(engine, [ask()], Settings(candidates=8), probe)
    (unguided,) = solve(engine, [ask()], Settings("unguided", candidates=8), probe)
    (unheard,) = solve(engine, [ask()], Settings(candidates=8, probe_weight=0), probe)
    assert guided.completion.text == " It is true. It is true."
    assert unguided.completion.text == unheard.completion.text == " It is false. It is false."
    assert {c["confidence"] for step in unguided.details["steps"] for c in step} == {None}


def test_a_second_beam_recovers_from_a_tempting_first_step(scripted):
    def script(text):
        if not text:
            return {" Tempting.": -0.1, " Plain.": -0.5}
        return {" Poor. $": -5.0} if "Tempting" in text else {" Good. $": -0.1}

    def best(beams):
        settings = Settings("unguided", beams=beams, candidates=8)
        return solve(scripted(script), [ask()], settings)[0].completion.text

    assert (best(1), best(2)) == (" Tempting. Poor.", " Plain. Good.")


def test_a_long_path_is_not_punished_for_its_length(scripted):
    def script(text):
        if not text:
            return {" Short. $": -0.5, " Long.": -0.3}
        return {" More." + (" $" if text.count("More") == 4 else ""): -0.3}

    (found,) = solve(scripted(script), [ask()], Settings("unguided"))
    assert found.completion.text == " Long." + " More." * 5


def test_a_reply_that_ends_beats_a_likelier_loop_and_an_empty_one(scripted):
    def script(text):
        return {" Again.": -0.01} if text else {" Done. $": -2.0, " Again.": -0.01, " $": 0.0}

    (found,) = solve(scripted(script), [ask(max_tokens=9)], Settings("unguided"))
    assert (found.completion.text, found.completion.stop_reason) == (" Done.", "stop")


def test_an_end_token_alone_is_not_a_statement_that_lifts_the_score(scripted):
    script = {"": {" One two three.": -1.0}, " One two three.": {" $": 0.0}}.get
    (found,) = solve(scripted(script), [ask()], Settings("unguided"))
    assert found.details["steps"][-1][0]["path_score"] == pytest.approx(math.exp(-3 / 4), 1e-4)


@pytest.mark.parametrize("rule", RULES)
def test_the_record_drops_duplicates_and_accounts_for_every_token(scripted, probe, rule):
    settings = Settings(rule=rule)
    (found,) = solve(scripted(two_steps), [ask()], settings, probe)
    kept = json.loads(json.dumps(record(found, settings, probe), allow_nan=False))
    first, second = kept["steps"]
    assert len(first) == 2
    assert [sum(c["copies"] for c in step) for step in (first, second)] == [12, 12]
    assert kept["tokens_spent"] == 12 * 3 + 12 * 4
    chosen = [step[place] for step, place in zip(kept["steps"], kept["path"], strict=True)]
    assert "".join(c["text"] for c in chosen) == found.completion.text
    assert chosen[1]["parent"] == kept["path"][0]
    assert all(c["kept"] for c in chosen)
    true = next(c for c in first if "true" in c["text"])
    assert true["confidence"] == pytest.approx(1 / (1 + math.exp(-2 / RULES[rule])), 1e-4)


def test_each_beam_has_its_own_survivor_under_the_sample_rule(scripted, probe):
    def script(text):
        return {f" Word {n}.{' $' if text else ''}": -n / 10 for n in range(200)}

    (found,) = solve(scripted(script), [ask()], Settings(rule="sample"), probe)
    first, second = found.details["steps"]
    survivors = [place for place, c in enumerate(first) if c["kept"]]
    assert len(survivors) == 4
    assert sorted(c["parent"] for c in second if c["kept"]) == survivors


def test_scores_follow_the_published_formulas():
    evidence = Evidence(4 * math.log(0.25), 4, 0.64)
    assert math.exp(log_score(evidence, Settings(rule="sample"))) == pytest.approx(0.4)
    assert math.exp(log_score(evidence, Settings(rule="best"))) == pytest.approx(0.445)
    assert math.exp(log_score(evidence, Settings(probe_weight=1))) == pytest.approx(0.64)


def test_survivors_are_drawn_by_a_softmax_over_scores():
    stream = Random(0)
    counts = Counter(draw([0.0, -math.inf], 1, stream)[0] for _ in range(4000))
    assert counts[0] / 4000 == pytest.approx(math.e / (1 + math.e), abs=0.02)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("confidence", [0.0, 1.0])
def test_extreme_values_give_no_nan(scripted, probe, rule, confidence):
    probe.probability = lambda rows, heat: [confidence] * len(rows)
    settings = Settings(rule=rule)
    engine = scripted(lambda _: {" Worse. $": -901.0, " Bad. $": -900.0})
    (found,) = solve(engine, [ask()], settings, probe)
    json.dumps(record(found, settings, probe), allow_nan=False)
    assert rule == "best" or found.completion.text == " Bad."


def test_a_probe_that_gives_nan_is_an_error_and_not_a_score(scripted, probe):
    probe.probability = lambda rows, heat: [math.nan] * len(rows)
    with pytest.raises(ModelError, match="other than a probability"):
        solve(scripted(two_steps), [ask()], Settings(), probe)


def test_questions_share_batches_as_far_as_memory_allows(scripted, probe):
    problems = [ask(f"Q{n}", n, max_tokens=20) for n in range(7)]
    roomy, tight = scripted(two_steps), scripted(two_steps, room=1100)
    order = []
    together = solve(roomy, problems, Settings(), probe)
    assert solve(tight, problems, Settings(), probe, lambda i, _: order.append(i)) == together
    assert [len(batch) for batch in roomy.batches] == [7 * 12] * 2
    assert max(len(batch) for batch in tight.batches) == 2 * 12
    assert sorted(order) == list(range(7))


def without_scores(solution):
    steps = solution.details.get("steps", [])
    beams = [[(c["parent"], c["text"], c["kept"]) for c in step] for step in steps]
    return solution.completion, solution.spent, beams


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [
        *(("llama", Settings(method, samples=4)) for method in METHODS),
        ("llama", Settings(rule="sample")),
        ("gemma3", Settings()),
        ("jamba", Settings(beams=2, candidates=2)),
    ],
)
def test_questions_solved_together_are_solved_as_apart(talker, probe, architecture, settings):
    engine = talker(architecture)
    shared = "A long start that both of them have, so that it is read only once for the two. "
    problems = [
        replace(ask(shared + "Why?", 1, max_tokens=24, temperature=1.0), cue="X"),
        ask(shared + "How so, and since when?", 2, max_tokens=30, temperature=1.0),
    ]
    together = solve(engine, problems, settings, probe)
    apart = [solve(engine, [problem], settings, probe)[0] for problem in problems]
    assert list(map(without_scores, together)) == list(map(without_scores, apart))
    assert all(0 < each.completion.tokens <= 30 for each in together)
    assert together[0].completion.text != together[1].completion.text


@pytest.mark.parametrize("method", METHODS)
def test_stop_strings_are_honoured(talker, probe, method):
    problems = [ask("Go", seed, max_tokens=60, stop=("a", ". ")) for seed in range(3)]
    for found in solve(talker("llama"), problems, Settings(method, samples=3), probe):
        assert "a" not in found.completion.text
        assert ". " not in found.completion.text
        assert found.completion.stop_reason == "stop" or found.completion.tokens == 60


def test_greedy_is_the_engines_own_greedy_reply(talker):
    engine, problem = talker("llama"), ask(max_tokens=40, temperature=0)
    (found,) = solve(engine, [problem], Settings("greedy"))
    assert [found.completion] == engine.generate([problem.request])


def test_a_greedy_request_still_gets_different_candidates(scripted, probe):
    (found,) = solve(scripted(two_steps), [ask(temperature=0)], Settings(), probe)
    assert len(found.details["steps"][0]) == 2


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"beams": 0}, "beams must be a whole number"),
        ({"beams": True}, "beams must be a whole number"),
        ({"candidates": 2.5}, "candidates must be a whole number"),
        ({"candidates": "many"}, "not 'many'"),
        ({"beam": 2}, "Did you mean 'beams'"),
        ({"method": "best-of-n"}, "Did you mean 'best_of_n'"),
        ({"rule": ["best"]}, "no rule"),
        ({"probe_weight": "nan"}, "from 0 to 1"),
        ({"probe_temperature": 0}, "above 0"),
        ({"method": "greedy", "beams": 2}, "does not use beams"),
        ({"method": "self_consistency", "answer_pattern": "("}, "not a regular expression"),
    ],
)
def test_bad_settings_are_named(given, message):
    with pytest.raises(ConfigError, match=message):
        parse_settings(given)


def test_settings_may_arrive_as_strings():
    given = {"beams": "2", "probe_weight": "0.25", "rule": None}
    assert parse_settings(given) == Settings(beams=2, probe_weight=0.25)


def test_a_missing_probe_is_an_error(scripted):
    with pytest.raises(ConfigError, match="needs a probe"):
        solve(scripted(two_steps), [ask()], Settings())
