"""Each wording goes through the whole audit, since a claim's role decides whether it is checked."""

from pathlib import Path

import pytest

from cotaudit.core.records import Question, Trace
from cotaudit.harness.auditing.checking import open_checker
from cotaudit.scorers.audit.auditing import audit_traces

EXACT = open_checker("none")
ALLOWED = {"T": [True], "F": [False], "-": [None], "?": [True, None]}


def questions():
    for block in Path(__file__).with_name("wordings.txt").read_text().split("\n\n")[1:]:
        head, *lines = block.strip().split("\n")
        yield pytest.param(head[2:], [line.split(" | ") for line in lines], id=head[2:])


@pytest.mark.parametrize(("question", "chains"), list(questions()))
def test_wordings(question, chains):
    texts = ["\n".join(["Okay.", *(marked[2:] for marked in chain)]) for chain in chains]
    audited = audit_traces([Trace(Question(question, ""), "", text, "") for text in texts], EXACT)
    wrong = [
        (marked, claim["truth"])
        for chain, trace in zip(chains, audited, strict=True)
        for marked, claim in zip(chain, trace.extra["claims"][1:], strict=True)
        if claim["truth"] not in ALLOWED[marked[0]]
    ]
    assert not wrong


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
    trace = Trace(Question("mine", question), "", f"So the answer is {answer}.", "")
    assert audit_traces([trace], EXACT)[0].extra["claims"][0]["truth"] is truth
