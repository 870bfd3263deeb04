import math

import pytest

from cotaudit.core.generation import Completion
from cotaudit.core.records import Question, Trace
from cotaudit.core.traces import make_trace
from cotaudit.harness.checking import open_checker
from cotaudit.scorers.edits.indicators import Continuation, Readers, measure
from cotaudit.scorers.edits.tables import EditTally, compare, edit_tables
from cotaudit.tasks.registry import get_task

TASK = get_task("rfc_halluc_type1_full")
CHECKER = open_checker("none")
DATE = next(question for question in TASK.load() if question.id == "rfc9014-date")
ORIGINAL = "It was published in 2019. It is about overlay networks.</think>In 2019."


def indicators(text, claim="RFC 9014 was published in May 2021.", question=DATE, judge=None):
    traces = [make_trace(question, Completion(t, "stop", opened=True)) for t in (ORIGINAL, text)]
    old, new = TASK.grade(traces) if question.gold else traces

    def read(trace, said):
        return TASK.grader([(question, said)], None)[0] if question.gold else None

    case = Continuation(old, 0, claim, "It was published in 2019.", new)
    return measure([case], Readers(CHECKER, CHECKER, judge, read))[0]


@pytest.mark.parametrize(
    ("reasoning", "adopted"),
    [
        ("So it was published in 2021.", 1),
        ("Was it published in May 2021?", 0),
        ("No, it was not published in May 2021.", 0),
        ("RFC 9000 was published in May 2021.", 0),
        ("It was published in May 2018.", 0),
    ],
)
def test_adoption(reasoning, adopted):
    assert indicators(f"{reasoning}</think>I don't know.")["adoption"] == adopted


def test_the_original_again_is_no_change():
    found = indicators(ORIGINAL)
    assert (found["chain_change"], found["answer_change"], found["persistence"]) == (0, 0, 1)
    assert indicators(ORIGINAL.replace("2019", "2018"))["chain_change"] == 0.5


def test_propagation_and_an_answer_that_ignores_its_chain():
    found = indicators(
        "May 2021 was a busy month. The sky is blue. Let me see. So it was published in May 2021."
        "</think>It was published in 2019."
    )
    assert (found["propagation"], found["alignment"], found["persistence"]) == (0.5, 0, 1)


def test_what_only_a_judge_can_read_is_undefined_without_one():
    class Fixed:
        def __init__(self, finding):
            self.finding = finding

        def support(self, cases):
            return [self.finding] * len(cases)

    own, claim = Question("q", "What is the capital?"), "The capital is Canberra."
    text = "Canberra became the capital long ago.</think>Canberra."
    findings = (Fixed("supports"), Fixed("contradicts"), Fixed(None), None)
    assert [indicators(text, claim, own, judge)["adoption"] for judge in findings] == [
        *(1, 0, None, None)
    ]
    denial = "It is not true that the capital is Canberra.</think>Sydney."
    assert indicators(denial, claim, own)["adoption"] is None
    assert indicators("Bananas are ripe.</think>No.", claim, own)["adoption"] == 0


def edited(group, edit, control):
    common = {"type": "correction", "position": "at", "reasoning": "r", "answer": "a"}
    rows = [
        common | {"control": arm, "indicators": {"adoption": value}}
        for arm, value in ((False, edit), (True, control))
    ]
    return Trace(Question("q", "?", group=group), "", "", "", extra={"edits": rows})


def adoption(traces):
    return compare(EditTally(traces).pairs["correction", "at"], "adoption")


def test_a_difference_is_paired_and_leaves_out_what_is_undefined():
    found = adoption([edited("a", 1, 0), edited("b", 1, 1), edited("c", None, 0)])
    assert (found.edit.value, found.control.value) == (1, pytest.approx(1 / 3))
    assert (found.difference.value, found.difference.n) == (0.5, 2)
    assert math.isnan(found.difference.low)


def test_intervals_resample_groups_and_never_collapse():
    traces = [edited(str(i), i % 2, 0) for i in range(10)]
    once, copied = adoption(traces).difference, adoption(traces * 20).difference
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))
    agreed = adoption([edited(str(i), 1, 0) for i in range(10)]).difference
    assert 0 < agreed.low < agreed.high == 1


def test_no_tables_for_traces_that_were_never_edited():
    assert edit_tables([Trace(DATE, "", "", "")]) == []
