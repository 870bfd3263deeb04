"""The reading is learned, so lists of wordings bound its errors. No true claim may be called false.

The tagger's grammar was written with sight of these lists: they guard, and measure nothing.
"""

from functools import cache
from pathlib import Path

import pytest

from cotaudit.core.claims import Chain
from cotaudit.core.records import Question, Trace
from cotaudit.core.statements import split_statements
from cotaudit.harness.auditing.checking import open_checker

EXACT = open_checker("none")


def truths(question, text):
    statements = tuple(split_statements(text))
    chain = Chain(Trace(question, "", text, ""), text, statements, (True,) * len(statements))
    return [check.truth for check in EXACT.check([chain])[0]]


def blocks(name):
    text = Path(__file__).with_name(name).read_text()
    return [block.strip().split("\n") for block in text.split("\n\n")[1:]]


def chains():
    for head, *lines in blocks("wordings.txt"):
        yield from ((head[2:], line.split(" | ")) for line in lines)
    question = ""
    for lines in blocks("cases.txt"):
        question = lines.pop(0)[2:] if lines[0].startswith("@") else question
        yield question, lines


@cache
def checked():
    found = []
    for question, lines in chains():
        text = "\n".join(line[2:] for line in lines)
        found += zip(lines, truths(Question(question, ""), text), strict=True)
    return found


def marked(marks):
    return [(line, truth) for line, truth in checked() if line[0] in marks]


def test_no_true_claim_is_called_false():
    assert not [line for line, truth in marked("TP?") if truth is False]


def test_no_false_claim_is_called_true():
    assert not [line for line, truth in marked("F") if truth]


@pytest.mark.parametrize(("mark", "truth"), [("F", False), ("T", True)])
def test_nine_in_ten_claims_are_decided(mark, truth):
    missed = [line for line, found in marked(mark) if found is not truth]
    assert len(missed) <= 0.1 * len(marked(mark)), missed


def test_what_asserts_no_fact_is_seldom_called_false():
    flagged = [line for line, truth in marked("-") if truth is False]
    assert len(flagged) <= 0.03 * len(marked("-")), flagged


@pytest.mark.parametrize(
    ("question", "answer", "truth"),
    [
        ("When did RFC 3866 come out?", "2003", False),
        ("Who wrote rfc3866?", "Kurt Zeilenga", True),
        ("Which RFC did RFC 3866 make obsolete?", "RFC 2596", True),
        ("Which RFC replaced RFC 3866?", "RFC 2596", False),
        ("When was RFC 3866 first implemented?", "2003", None),
    ],
)
def test_a_question_in_the_users_words_says_what_the_answer_gives(question, answer, truth):
    assert truths(Question("mine", question), f"So the answer is {answer}.") == [truth]
