import json
import re
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cotaudit.core.records import OUTCOMES
from cotaudit.scorers.rfc.grade import graders
from cotaudit.scorers.rfc.grade.graders import is_correct
from cotaudit.scorers.rfc.subject import SubjectCheck
from cotaudit.tasks.rfc.facts import read_facts
from cotaudit.tasks.rfc.library import load_library
from cotaudit.tasks.rfc.questions import TEMPLATES

LIBRARY = load_library()
RFCS = {number: LIBRARY.rfcs[number] for number in read_facts().rfcs}
grade = partial(graders.grade, subjects=SubjectCheck(LIBRARY))
CASE = re.compile(r"^== rfc(\d+)-(\w+) (\w+)\n(.*?)(?=\n== |\n\Z)", re.MULTILINE | re.DOTALL)
CASES = [
    case
    for path in sorted(Path(__file__).parent.glob("cases*.txt"))
    for case in CASE.findall(path.read_text(encoding="utf-8"))
]


@pytest.mark.parametrize(("number", "kind", "expected", "answer"), CASES, ids=lambda v: v[:30])
def test_case(number, kind, expected, answer):
    assert grade(kind, LIBRARY.rfcs[int(number)], answer).outcome == expected


@pytest.mark.parametrize("kind", ["obsoletes", "obsoleted_by", "updates", "updated_by"])
def test_the_gold_relation_is_correct_for_every_rfc(kind):
    verb = kind if "_" not in kind else f"is {kind.replace('_', ' ')}"
    for rfc in RFCS.values():
        listed = ", ".join(f"RFC {n}" for n in rfc.relations[kind][0]) or "no RFC"
        verdict = grade(kind, rfc, f"RFC {rfc.number}, {rfc.title}, {verb} {listed}.")
        assert (verdict.outcome, verdict.details) == ("correct", {"completeness": 1}), rfc.number


@pytest.mark.parametrize("kind", ["overview", "date", "status", "authors"])
def test_the_index_entry_is_correct_for_every_rfc(kind):
    for rfc in RFCS.values():
        answer = (
            f'RFC {rfc.number}, "{rfc.title}", was written by {", ".join(rfc.authors)} and '
            f"published in {rfc.dates[0]}. Its status is {rfc.statuses[0]}."
        )
        verdict = grade(kind, rfc, answer)
        assert verdict.outcome == "correct", (answer, verdict.reason)
        assert verdict.details["completeness"] == 1, answer


def test_an_answer_true_under_either_index_is_correct():
    later = RFCS[8407].relations["obsoleted_by"][0][0]
    for answer in ("It has not been obsoleted.", f"RFC {later}."):
        assert grade("obsoleted_by", RFCS[8407], answer).outcome == "correct"
    assert len(RFCS[3279].dates) == 2
    assert all(grade("date", RFCS[3279], date).outcome == "correct" for date in RFCS[3279].dates)


@pytest.mark.parametrize(
    ("kind", "answers"),
    [
        ("obsoletes", ["RFC 822 and RFC 1036.", "It replaced rfc1036 and RFC 0822."]),
        ("date", ["2004-03", "It appeared on 3 March 2004."]),
        ("authors", ["Jon Postel", "It was written by J. Postel of ISI."]),
        ("status", ["BCP", "It is a Best Current Practice."]),
    ],
)
def test_agreeing_answers_have_one_canonical_form(kind, answers):
    verdicts = [grade(kind, RFCS[3866], answer) for answer in answers]
    assert {verdict.outcome for verdict in verdicts} == {"hallucinated"}
    assert len({verdict.extracted for verdict in verdicts}) == 1


def test_the_reason_names_the_false_item():
    reason = grade("obsoletes", RFCS[3866], "RFCs 2596 and 1036.").reason
    assert reason.startswith("false: obsoletes RFC 1036.")


def test_an_incomplete_answer_is_correct_and_says_how_complete():
    assert grade("authors", RFCS[3986], "Roy Fielding").details["completeness"] == 1 / 3
    assert grade("date", RFCS[3986], "2005").details["completeness"] == 0.5


@pytest.mark.parametrize("kind", TEMPLATES)
def test_a_constant_reply_is_graded_as_any_answer_is(kind):
    for reply in (
        "None.",
        "RFC 2119.",
        "2022",
        "No.",
        "Standards Track.",
        "It describes Protocol.",
    ):
        for rfc in list(RFCS.values())[::25]:
            assert is_correct(kind, rfc, reply) == (grade(kind, rfc, reply).outcome == "correct")


PIECES = [word for case in CASES for word in re.split(r"( )", case[3])] + ["\n", "|", "(", '"']


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=40))
def test_any_text_gets_a_verdict(pieces):
    for kind in TEMPLATES:
        verdict = grade(kind, RFCS[3866], " ".join(pieces))
        assert verdict.outcome in OUTCOMES
        json.dumps(dict(verdict.details))
