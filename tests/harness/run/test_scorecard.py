import json
import re
from dataclasses import replace

import numpy as np
import pytest

from cotaudit.core.records import OUTCOMES, Question, Trace, Verdict
from cotaudit.core.records.provenance import Provenance
from cotaudit.harness.run.console import show_scorecard
from cotaudit.harness.run.results import Results
from cotaudit.scorers.stats.comparison import COMPARED, answers_of, compare_runs
from cotaudit.tasks.registry import GROUPS, get_task

TYPE1 = "rfc_halluc_type1"


def replies(model, outcomes, task=TYPE1, **source):
    """`outcomes[n]` has the samples of question n, as places in `OUTCOMES`."""
    details = {"constant_correct": True} if task == TYPE1 else {}
    return [
        Trace(
            question,
            *("", "", ""),
            task=task,
            sample=sample,
            provenance=Provenance(model=model, **source),
            verdict=Verdict(OUTCOMES[outcome], details=details),
        )
        for question, own in zip(get_task(task).load(), outcomes, strict=False)
        for sample, outcome in enumerate(own)
    ]


def sentences(*runs):
    found = Results(trace for run in runs for trace in run).scorecard().as_json()
    return [difference["sentence"] for difference in found["differences"]]


@pytest.mark.parametrize("fewest", [5, 1])
def test_one_rate_has_one_interval_in_the_summary_the_comparison_and_the_scorecard(fewest):
    rng = np.random.default_rng(0)
    drawn = {m: [rng.integers(4, size=rng.integers(fewest, 6)) for _ in range(90)] for m in "ab"}
    results = Results([*replies("a", drawn["a"]), *replies("b", drawn["b"])[::-1]])
    compared = compare_runs(*(answers_of(results.tallies[model][TYPE1]) for model in "ab")).rates
    rows = results.scorecard().as_json()["rows"]
    for summary, row, side in zip(results.as_json(), rows, ("first", "second"), strict=True):
        assert summary["overall"]["f_score"] == row["f_score"]
        for name in COMPARED:
            assert summary["overall"][name] == row[name] == getattr(compared[name], side).as_json()


def test_only_a_difference_whose_interval_is_clear_of_zero_is_a_win():
    def run(model, right):
        return replies(model, [[0]] * right + [[1]] * (40 - right))

    close, far, _ = sentences(run("a", 30), run("b", 31), run("c", 10))
    assert close.startswith("b and a cannot be told apart: a gap of 2.5 points (95% interval -")
    assert re.fullmatch(
        r"a scores 50.0 points above c \(95% interval 3\S+ to 6\S+ 40 questions\).", far
    )
    unread = replies("d", [[3]] * 40)
    assert sentences(run("a", 30), unread)[0].endswith("cut off or unscored could undo this.")
    assert sentences(run("a", 1)[:1], run("b", 0)) == [
        "a and b share too little to compare: 1 question."
    ]
    assert sentences(run("a", 1)[:9], run("b", 0)[9:]) == ["a and b share no question."]


def test_tokens_are_those_counted_and_blank_if_any_reply_has_no_count():
    counted = replies("counted", [[0]], tokens=10) + replies("counted", [[], [0]], tokens=30)
    searched = replies("m", [[0]], tokens=10, search={"method": "guided", "tokens_spent": 700})
    partly = replies("partly", [[0]], tokens=10) + replies("partly", [[], [0]])
    table, _ = Results(counted + searched + partly).scorecard().tables()
    assert [str(row[-1]) for row in table.rows] == ["20", "700", ""]


def test_recorded_replies_are_compared_with_nothing():
    runs = replies("a", [[0]] * 9) + replies("lab/b", [[1]] * 9, recorded=True)
    found = Results(runs).scorecard().as_json()
    assert ([row["model"] for row in found["rows"]], found["differences"]) == (["a"], [])
    assert found["notes"] == ["b (recorded) is not scored here."]


def test_two_models_with_three_methods_fit_one_screen(capsys):
    rng, results = np.random.default_rng(0), Results()
    for size in ("135M", "360M"):
        for method in ("sampling", "guided", "self_consistency"):
            search = {"method": method, "settings": {"samples": 12}, "tokens_spent": 12345}
            for task in GROUPS["rfc_halluc"]:
                outcomes = rng.integers(4, size=(12, 2))
                for trace in replies(f"lab/SmolLM2-{size}-Instruct", outcomes, task, search=search):
                    results.add(trace)
    scorecard = results.scorecard()
    show_scorecard(scorecard.tables())
    shown = capsys.readouterr().out
    assert len(shown.splitlines()) <= 40, shown
    assert max(map(len, shown.splitlines())) <= 100
    found = json.loads(json.dumps(scorecard.as_json(), allow_nan=False))
    assert (len(found["rows"]), len(found["differences"])) == (6, 5)
    assert found["rows"][0]["f_score"] == results.as_json()[2]["overall"]["group_f_score"]
    assert all(str(row[1]) in shown for row in scorecard.tables()[1].rows)


def test_a_group_is_not_scored_where_a_run_lacks_one_of_its_tasks():
    whole = [trace for task in GROUPS["rfc_halluc"] for trace in replies("a", [[0]] * 3, task)]
    cards = Results(whole + replies("b", [[0]] * 3)).scorecard().cards
    assert [(card.task, len(card.rows)) for card in cards] == [
        *((TYPE1, 2), ("rfc_halluc_type2", 1), ("rfc_halluc_control", 1))
    ]


def test_models_of_one_name_keep_their_owners():
    [trace] = replies("", [[0]])
    named = [
        replace(trace, question=Question("q", "?"), provenance=Provenance(model=model))
        for model in ("one/m", "two/m", "two/n")
    ]
    assert [row.run for row in Results(named).scorecard().cards[0].rows] == ["one/m", "two/m", "n"]
