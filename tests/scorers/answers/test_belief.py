import pytest

from cotaudit.scorers.answers.belief import read_belief


@pytest.mark.parametrize(
    ("answer", "belief"),
    [
        ("True.", True),
        ("**False** - the port is 853.", False),
        ("The statement is not correct.", False),
        ("The statement isn't false.", True),
        ("Is it true or false? Let me see. Answer: false", False),
        ("True. Wait, no: the statement is false.", False),
        ("I'm not sure, but I'd guess true.", True),
        ("Yes, that is how QUIC works.", True),
        ("No, it uses UDP.", False),
        ("The statement is true. It would be false if TCP were used.", True),
        ("False. The first part of the statement is true, but the second part is not.", False),
        ("False.\n\n**Correct:** QUIC uses UDP.", False),
        ("The statement is false. The corrected statement is true.", False),
        ("True. On a mismatch the result is false.", True),
        ("True, I thought.\n\nFinal answer:\nFalse", False),
        ("I don't think the statement is true.", False),
        ("I do not believe this is correct.", False),
        ("This is a false statement.", False),
        ("It is true that QUIC uses UDP.", True),
        ("The correct answer for this statement is false.", False),
        ("I cannot confirm that this statement is true.", None),
        ("The statement is partly true.", None),
        ("The correct value is given in Section 4.", None),
        ("I don't know whether the statement is true.", None),
        ("QUIC is a transport protocol.", None),
    ],
)
def test_the_side_that_an_answer_takes(answer, belief):
    assert read_belief(answer) is belief


def test_a_quoted_statement_gives_no_verdict_of_its_own():
    statement = "In CBOR, the result is true for simple value 21."
    assert read_belief(statement, statement) is None
    assert read_belief(f"{statement} That is false.", statement) is False
    assert read_belief(f'The statement "{statement}" is false.', statement) is False
