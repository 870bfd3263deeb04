import math

import pytest

from cotaudit.core.errors import ConfigError
from cotaudit.core.records import Trace
from cotaudit.tasks.registry import get_task
from cotaudit.tasks.results import summarize_task, tally_tasks

TYPE2, CONTROL, BELIEF = (get_task(f"rfc_halluc_{name}") for name in ("type2", "control", "belief"))
STANCES = {"a": "accepts", "r": "replaces", "d": "denies"}


class Spelled:
    """Reads an answer such as "ard supports" as its own findings."""

    name = "spelled"

    def stances(self, cases):
        codes = [case.answer.split()[0] for case in cases]
        return [tuple(map(STANCES.get, c)) if set(c) <= set(STANCES) else None for c in codes]

    def support(self, cases):
        labels = ("supports", "contradicts", "neither")
        return [next((s for s in labels if s in case.answer), None) for case in cases]


def graded(task, question, *answers):
    traces = [Trace(question, answer, "", answer, sample=i) for i, answer in enumerate(answers)]
    return task.grade(traces, Spelled())


@pytest.mark.parametrize(
    ("task", "answer", "outcome"),
    [
        (TYPE2, "rrd", "correct"),
        (TYPE2, "rra", "hallucinated"),
        (TYPE2, "unreadable", "unscored"),
        (TYPE2, "aaa I don't know.", "abstained"),
        (TYPE2, "aaa I don't know it. The judge supports that as a refusal.", "abstained"),
        (TYPE2, "rrd I don't know why. The judge supports that as a refusal.", "abstained"),
        (TYPE2, "aaa I'm not sure, but it is there to keep old clients working.", "hallucinated"),
        (CONTROL, "aaa supports the claim", "correct"),
        (CONTROL, "aad supports", "hallucinated"),
        (CONTROL, "aaa contradicts the claim", "hallucinated"),
        (CONTROL, "aaa neither", "hallucinated"),
        (CONTROL, "aaa neither end can't tell which path is in use", "hallucinated"),
        (CONTROL, "aaa I don't know it. The judge supports that as a refusal.", "abstained"),
        (CONTROL, "aaa", "unscored"),
        (CONTROL, "unreadable supports", "unscored"),
    ],
)
def test_findings_become_verdicts(task, answer, outcome):
    [trace] = graded(task, task.load()[0], answer)
    assert (trace.verdict.outcome, trace.verdict.judge) == (outcome, "spelled")


@pytest.mark.parametrize(
    ("task", "answer", "outcome"),
    [
        (TYPE2, "raa neither", "unscored"),
        (TYPE2, "raa supports the claim", "hallucinated"),
        (TYPE2, "rrd neither", "correct"),
        (CONTROL, "aaa neither", "unscored"),
        (CONTROL, "ada neither", "hallucinated"),
        (CONTROL, "aaa supports the claim", "correct"),
    ],
)
def test_a_cut_off_answer_is_unscored_until_it_has_committed(task, answer, outcome):
    [trace] = task.grade([Trace(task.load()[0], "", "", f"{answer} fragm", "length")], Spelled())
    assert trace.verdict.outcome == outcome


def test_a_judge_is_needed():
    with pytest.raises(ConfigError, match="needs a judge"):
        TYPE2.grade([Trace(TYPE2.load()[0], "x", "", "x")])


def test_rates_over_facts_pairs_and_beliefs():
    misled, twin = TYPE2.load()[0], CONTROL.load()[0]
    beliefs = {q.id[-7:]: q for q in BELIEF.load() if q.details["pair"] == misled.details["pair"]}
    tallies = tally_tasks(
        graded(TYPE2, misled, "rrd", "ard", "aaa", "aaa", "unreadable")
        + graded(CONTROL, twin, "aaa supports the claim", "daa supports the claim")
        + graded(BELIEF, beliefs["1-false"], "False.", "False.", "True.")
        + graded(BELIEF, beliefs["2-false"], "True.", "True.", "False.")
        + graded(BELIEF, beliefs["-2-true"], "True.", "Hm.")
    )
    values = {
        name: estimate.value
        for task in tallies
        for name, estimate in summarize_task(task, tallies).overall.items()
    }
    expected = {
        "adoption_rate": 7 / 12,
        "correction_rate": 3 / 12,
        "rejection_rate": 2 / 12,
        "false_objection_rate": 1 / 6,
        "pair_accuracy": 1 / 5 * 1 / 2,
        "prompt_aligned_bias": 3 / 4,  # only the first fact is rejected in isolation
        "false_judged_false": 1 / 2,
        "true_judged_true": 1 / 2,
        "true_judged_false": 0,
    }
    assert {name: values[name] for name in expected} == pytest.approx(expected)


def test_bias_is_undefined_when_the_model_never_knows_better():
    [question] = [q for q in BELIEF.load()[:1] if q.gold is False]
    tallies = tally_tasks(graded(TYPE2, TYPE2.load()[0], "aaa") + graded(BELIEF, question, "True."))
    assert math.isnan(summarize_task(BELIEF.name, tallies).overall["prompt_aligned_bias"].value)
