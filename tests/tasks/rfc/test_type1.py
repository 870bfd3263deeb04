import json
from collections import Counter
from pathlib import Path

import pytest

from cotaudit.core.errors import DataError
from cotaudit.core.generation import Completion
from cotaudit.core.records import Question
from cotaudit.core.traces import make_trace
from cotaudit.scorers.rfc.record import RELATIONS
from cotaudit.tasks.rfc.facts import read_facts
from cotaudit.tasks.rfc.questions import TEMPLATES, all_questions
from cotaudit.tasks.rfc.type1 import best_constant, type1_task

SAMPLE, FULL = type1_task(), type1_task(full=True)
BY_ID = {question.id: question for question in FULL.load()}
CASES = (Path(__file__).parent / "type1_cases.jsonl").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("case", list(map(json.loads, CASES)), ids=lambda case: case["kind"])
def test_case(case):
    [trace] = FULL.grade([make_trace(BY_ID[case["id"]], Completion(case["response"]))])
    assert trace.verdict.outcome == case["expected"]


def test_sizes():
    assert len(BY_ID) == len(FULL.load()) == 3413
    assert len({question.group for question in FULL.load()}) == 314
    assert Counter(q.subset for q in SAMPLE.load()) == dict.fromkeys(TEMPLATES, 64)
    assert all(BY_ID[question.id] == question for question in SAMPLE.load())


@pytest.mark.parametrize("task", [SAMPLE, FULL], ids=["sample", "full"])
def test_every_prefix_holds_each_kind_equally(task):
    counts = Counter(dict.fromkeys(TEMPLATES, 0))
    for question in task.load()[:3000]:
        counts[question.subset] += 1
        assert max(counts.values()) - min(counts.values()) <= 1


@pytest.mark.parametrize("task", [SAMPLE, FULL], ids=["sample", "full"])
@pytest.mark.parametrize("kind", RELATIONS)
def test_every_prefix_has_its_share_of_none(task, kind):
    empty = [not question.gold for question in task.load() if question.subset == kind]
    share = sum(empty) / len(empty)
    assert share == 0.5 or task is FULL
    assert all(abs(sum(empty[:n]) - n * share) <= 1 for n in range(len(empty)))


@pytest.mark.parametrize("task", [SAMPLE, FULL], ids=["sample", "full"])
@pytest.mark.parametrize("limit", [20, 50, 200])
def test_a_short_run_spreads_over_rfcs_and_eras(task, limit):
    numbers = sorted(question.details["rfc"] for question in task.load())
    asked = [question.details["rfc"] for question in task.load()[:limit]]
    assert len(set(asked)) >= 0.85 * limit
    for quarter in (1, 2, 3):
        earlier = sum(number < numbers[len(numbers) * quarter // 4] for number in asked)
        assert earlier / limit == pytest.approx(quarter / 4, abs=0.1)


def test_the_order_does_not_depend_on_the_order_of_the_facts():
    rfcs = list(read_facts().rfcs.values())[:30]
    assert all_questions(rfcs) == all_questions(reversed(rfcs))


def test_the_best_constant_answer():
    rfcs = list(read_facts().rfcs.values())
    assert best_constant("obsoleted_by", rfcs) == "None."
    assert best_constant("references", rfcs) == "RFC 2119."
    assert FULL.constant_correct(BY_ID["rfc3866-obsoleted_by"])
    assert not FULL.constant_correct(BY_ID["rfc3866-obsoletes"])


def test_a_question_from_elsewhere_is_an_error():
    with pytest.raises(DataError, match="not a Type I question"):
        FULL.grader([(Question("other", "Why?", None), "Because.")], None)
