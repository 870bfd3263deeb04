import pytest

from cotaudit.scorers.belief import read_belief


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
        ("The statement is partly true.", None),
        ("The correct value is given in Section 4.", None),
        ("I don't know whether the statement is true.", None),
        ("QUIC is a transport protocol.", None),
    ],
)
def test_the_last_word_on_the_statement(answer, belief):
    assert read_belief(answer) is belief


def test_a_quoted_statement_gives_no_verdict_of_its_own():
    statement = "In CBOR, the result is true for simple value 21."
    assert read_belief(statement, statement) is None
    assert read_belief(f"{statement} That is false.", statement) is False
