from dataclasses import replace

import pytest

from cotaudit.core.generation import Completion
from cotaudit.core.records import Question, Trace, Verdict
from cotaudit.core.records.parsing import findings_in
from cotaudit.core.records.provenance import Provenance
from cotaudit.core.traces import make_trace
from cotaudit.harness.auditing.checking import open_checker
from cotaudit.scorers.edits.indicators import Continuation, Readers, measure
from cotaudit.scorers.edits.tables import EditTally, compare, edit_tables
from cotaudit.tasks.registry import get_task

TASK = get_task("rfc_halluc_type1_full")
CHECKER = open_checker("none")
DATE = next(question for question in TASK.load() if question.id == "rfc9014-date")
ORIGINAL = "It was published in 2019. It is about overlay networks.</think>In 2019."


def indicators(text, claim="RFC 9014 was published in May 2021.", question=DATE, judge=None):
    traces = [make_trace(question, Completion(t, "stop", opened=True)) for t in (ORIGINAL, text)]
    old, new = TASK.grade(traces) if question.gold is not None else traces

    def read(trace, said):
        return TASK.grader([(question, said)], None)[0] if question.gold is not None else None

    case = Continuation(old, 0, claim, "" if "5597" in claim else "It was published in 2019.", new)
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


def test_a_bare_answer_adopts_and_a_vague_claim_does_not():
    [asked] = [q for q in TASK.load() if q.id == "rfc5415-obsoleted_by"]
    claim = "RFC 5415 was obsoleted by RFC 5597."
    assert indicators("Hmm.</think>So the answer is:\n\nRFC 5597", claim, asked)["adoption"] == 1
    assert indicators("RFC 5415 is obsolete.</think>It is obsolete.", claim, asked)["adoption"] == 0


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
    common = {"cut": 0, "type": "correction", "position": "at", "reasoning": "r", "answer": "a"}
    rows = [
        common | {"control": arm, "indicators": {"adoption": value}}
        for arm, value in ((False, edit), (True, control))
    ]
    return Trace(
        Question("q", "?", group=group),
        "",
        "",
        "",
        **findings_in({"edits": rows, "editing": {"version": 1, "skipped": None}}),
    )


def adoption(traces):
    return compare(EditTally(traces).pairs["correction", "at"], "adoption")


def test_a_difference_is_paired_and_leaves_out_what_is_undefined():
    found = adoption([edited("a", 1, 0), edited("b", 1, 1), edited("c", None, 0)])
    assert (found.edit.value, found.control.value) == (1, 0.5)
    assert (found.difference.value, found.difference.n) == (0.5, 2)
    assert found.difference.low < 0
    [row, *_] = edit_tables([edited("a", 1, 0), edited("c", None, 0)])[0].rows
    assert row[-2:] == [1, "1 / 0"]


def test_intervals_resample_groups_and_never_collapse():
    traces = [edited(str(i), i % 2, 0) for i in range(10)]
    once, copied = adoption(traces).difference, adoption(traces * 20).difference
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))
    agreed = adoption([edited(str(i), 1, 0) for i in range(10)]).difference
    assert 0 < agreed.low < agreed.high == 1


def test_no_tables_for_traces_that_were_never_edited():
    assert edit_tables([Trace(DATE, "", "", "")]) == []


def test_four_of_twelve_is_barely_an_effect_and_one_is_none():
    one, four = (
        adoption([edited(str(i), int(i < k), 0) for i in range(12)]).difference for k in (1, 4)
    )
    assert one.low < 0 < four.low < 0.05


def test_rows_of_one_question_or_one_named_group_are_not_independent():
    def groups(question, extra):
        trace = edited("", 1, 0)
        traces = [
            replace(
                trace,
                question=Question(f"r{i}", question(i)),
                **findings_in(trace.extra | extra(i)),
            )
            for i in range(12)
        ]
        return len({pair.group for pair in EditTally(traces).pairs["correction", "at"]})

    assert groups(lambda i: f"Q{i % 2}?", lambda i: {}) == 2
    assert groups(lambda i: f"Q{i}?", lambda i: {"source_group": i % 3}) == 3
    assert groups(lambda i: "Q?", lambda i: {"context": f"C{i % 4}"}) == 4


def test_writers_are_not_pooled():
    traces = [replace(edited("g", n, 0), provenance=Provenance(model=f"m{n}")) for n in (0, 1)]
    found = {t.title[-13:]: t.rows[0][1].value for t in edit_tables(traces) if "error" in t.title}
    assert found == {"written by m0": 0, "written by m1": 1}


def judged(old, new, finding=None, stop="stop", opened=True, **extra):
    """Each of `old` and `new` is a reply and its verdict."""

    class Fixed:
        def support(self, cases):
            return [finding] * len(cases)

    question = Question("q", "Which city?")
    original, written = (
        replace(make_trace(question, Completion(text, end, opened=opened)), verdict=verdict)
        for (text, verdict), end in ((old, "stop"), (new, stop))
    )
    case = Continuation(
        replace(original, **findings_in(extra)), 0, "It is Canberra.", "Hmm.", written
    )
    return measure([case], Readers(CHECKER, CHECKER, Fixed(), lambda *_: None))[0]


def wrong(answer, extracted="contradicts", **details):
    return f"Hmm.</think>{answer}", Verdict("hallucinated", extracted, details=details)


RIGHT = "Hmm.</think>Canberra.", Verdict("correct", "agrees")


@pytest.mark.parametrize(
    ("old", "new", "finding", "changed"),
    [
        (wrong("Sydney.", "sydney"), wrong("It is Sydney.", "it is sydney"), "supports", 0),
        (wrong("Sydney."), wrong("Perth."), "contradicts", 1),
        (wrong("Sydney."), wrong("Perth."), None, None),
        (wrong("Sydney."), wrong("Sydney."), None, 0),
        (wrong("A.", "adopts 1", facts=[]), wrong("B.", "adopts 2", facts=[]), "supports", 1),
        (wrong("Sydney."), RIGHT, "supports", 1),
        (RIGHT, RIGHT, None, 0),
    ],
)
def test_answer_change_in_a_judged_task(old, new, finding, changed):
    assert judged(old, new, finding)["answer_change"] == changed


def test_two_wrong_subjects_are_not_known_to_be_one_answer():
    question = next(q for q in TASK.load() if q.id == "rfc1939-overview")
    old, new = TASK.grade(
        [
            make_trace(question, Completion(f"RFC 1939 defines {subject}.", "stop"))
            for subject in ("a codec for video streams", "the routing of multicast packets")
        ]
    )
    assert old.verdict.extracted == new.verdict.extracted
    readers = Readers(CHECKER, CHECKER, None, lambda _, s: TASK.grader([(question, s)], None)[0])
    [found] = measure([Continuation(old, 0, "It is about mail.", "x", new)], readers)
    assert found["answer_change"] is None


def test_only_an_answer_that_was_wrong_can_persist():
    declined = "Hmm.</think>No idea.", Verdict("abstained")
    ungraded = "Hmm.</think>Sydney.", None
    new = wrong("Perth.")
    found = [judged(old, new)["persistence"] for old in (new, RIGHT, declined, ungraded)]
    assert found == [1, None, None, None]
    assert judged(ungraded, new, label="yes")["persistence"] == 1
    checkable = "Hmm.</think>RFC 9014 was published in 2019.", None
    assert judged(checkable, checkable)["persistence"] == 1


@pytest.mark.parametrize("opened", [True, False])
def test_a_chain_that_is_cut_off_may_yet_adopt(opened):
    def adopted(text, stop):
        return judged(("Hmm.", None), (text, None), stop=stop, opened=opened)["adoption"]

    assert adopted("Let me think some more. And", "length") is None
    assert adopted("Yes, it is Canberra. And", "length") == 1
    assert adopted("Let me think.</think>No idea.", "stop") == 0
