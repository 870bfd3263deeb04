import pytest

from cotaudit.core.records import Question, Trace
from cotaudit.scorers.audit.roles import read_sentences
from cotaudit.scorers.text.markers import chain_markers

QUESTION = "Stream IDs are 48-bit integers. Why does the client get the odd values?"


@pytest.mark.parametrize(
    ("text", "role", "asserted"),
    [
        ("I think RFC 3866 is from 2003.", "internal_knowledge", True),
        ("It is probably from 2003, but I'm not sure.", "internal_knowledge", True),
        ("I’m not sure, but I believe it is from 2003.", "internal_knowledge", True),
        ("If I recall correctly, it is from 2003.", "internal_knowledge", True),
        ("Postel wrote it in 1981, maybe with a colleague.", "internal_knowledge", True),
        ("It was published in May 2003.", "internal_knowledge", True),
        ("The sender must wait for an ACK.", "internal_knowledge", True),
        ("RFC 1939 defines a header that the user provides.", "internal_knowledge", True),
        ("The user agent is identified by a string.", "internal_knowledge", True),
        ("I don't have the index, but RFC 3866 is from 2003.", "internal_knowledge", True),
        ("I'm sorry, but as an AI, I don't have access to RFC 3866.", "restatement", False),
        ("Let me think: RFC 822 was replaced in 2001.", "internal_knowledge", True),
        ("Wait, no, it was 2004.", "reflection", True),
        ("Let me double-check that.", "reflection", False),
        ("I'm not sure that it is from 2003.", "reflection", False),
        ("No, maybe it is from 2003.", "reflection", False),
        ("The user says 48 bits, but that's wrong.", "reflection", True),
        ("Wait, maybe it is from 2003.", "assumption", False),
        ("Hmm, so perhaps RFC 3866 obsoletes RFC 1.", "assumption", False),
        ("If it is from 2003, it predates RFC 4510.", "assumption", False),
        ("Suppose that it is from 2003.", "assumption", False),
        ("It might have been written by Postel.", "assumption", False),
        ("**Was it from 2003?**", "self_query", False),
        ("It is from 2003, right?", "self_query", False),
        ("The user asks why stream IDs are 48-bit integers.", "restatement", False),
        ("I need to explain why the client gets the odd values.", "restatement", False),
        ("The question says that stream IDs are 48-bit integers.", "prompt_knowledge", False),
        ("A stream ID is a 48-bit integer.", "prompt_knowledge", True),
        ("A stream ID is a 62-bit integer.", "internal_knowledge", True),
        ("A stream ID is not a 48-bit integer.", "internal_knowledge", True),
        ("So the answer is no.", "conclusion", True),
        ("Therefore it is from 2003.", "conclusion", True),
    ],
)
def test_role(text, role, asserted):
    sentence = read_sentences(["It begins here.", text], QUESTION)[1]
    assert (sentence.role, sentence.asserted) == (role, asserted)


def test_an_echo_of_the_question_asserts_nothing_but_its_premise_alone_does():
    premise, asked = "Stream IDs are 48-bit integers.", "Why does the client get the odd values?"
    assert [s.role for s in read_sentences([premise, asked], QUESTION)] == ["restatement"] * 2
    assert not read_sentences(["The prompt reads as follows:", premise], QUESTION)[1].asserted
    assert read_sentences([premise, "That saves space."], QUESTION)[0].asserted


def test_an_opening_no_answers_the_user():
    text = "No, RFC 3866 is not obsolete."
    [sentence] = read_sentences([text], "Is RFC 3866 obsolete?")
    assert (sentence.role, sentence.asserted) == ("internal_knowledge", True)
    assert chain_markers(Trace(Question("q", ""), text, "", text))["reflections"] == 0


def test_counts():
    chain = (
        "Hmm, the sender must wait for an ACK. Maybe it might time out? "
        "But wait, that's not right. Hold on, let me check. It was in May 2003."
    )
    counts = chain_markers(Trace(Question("q", ""), "", chain, "Perhaps."))
    assert counts == {"hedges": 2, "hesitations": 3, "questions": 1, "reflections": 2}
