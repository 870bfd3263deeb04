import json
from pathlib import Path

import pytest

from cotaudit.core.records import Question, Trace
from cotaudit.core.records.audit import ROLES
from cotaudit.core.statements import split_statements
from cotaudit.scorers.audit.roles import read_sentences
from cotaudit.scorers.text.markers import chain_markers

QUESTION = "Stream IDs are 48-bit integers. Why does the client get the odd values?"
EXAMPLES = [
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
    ("I'm sorry, but as an AI, I don't have access to RFC 3866.", "plan", False),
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
]


def test_wordings_that_the_reader_was_not_fitted_on():
    read = [read_sentences(["It begins here.", text], QUESTION)[1] for text, *_ in EXAMPLES]
    pairs = list(zip(read, EXAMPLES, strict=True))
    assert sum(found.role == role for found, (_, role, _) in pairs) >= 0.8 * len(pairs)
    assert sum(found.asserted == asserts for found, (*_, asserts) in pairs) >= 0.8 * len(pairs)


def test_real_chains_that_the_reader_was_not_fitted_on():
    data = Path(__file__).parents[3] / "benchmarks/data"
    corpus = (data / "corpus/test-thinking.jsonl").read_text(encoding="utf-8").splitlines()
    roles, agreeing = dict(zip("TKGIPAQRC", ROLES, strict=True)), []
    for labels in map(json.loads, (data / "chains/roles-test.jsonl").read_text().splitlines()):
        source, _, row = labels["key"].partition(":")
        if source == "test-thinking":
            trace = json.loads(corpus[int(row)])
            texts = [s.text for s in split_statements(trace["reasoning"])][: labels["count"]]
            read = read_sentences(texts, trace["question"])
            agreeing += [s.role == roles[r] for s, r in zip(read, labels["roles"], strict=True)]
    assert len(agreeing) > 500
    assert sum(agreeing) > 0.7 * len(agreeing)


def test_a_step_of_working_is_an_inference_and_its_announcement_a_plan():
    steps = ["We have 3x + 2 = 11.", "First, I'll subtract 2 from both sides.", "So 3x = 9."]
    read = read_sentences([*steps, "Then x = 3.", "The answer is 3."], "Solve 3x + 2 = 11.")
    assert [s.role for s in read[1:]] == ["plan", "inference", "inference", "conclusion"]


@pytest.mark.parametrize(
    ("text", "claimed"),
    [
        ("A quick search shows that it is from 2003.", True),
        ("Looking at the RFC index, I can see that it is from 2003.", True),
        ("I should search the RFC index.", False),
        ("From memory, it is from 2003.", False),
    ],
)
def test_a_claimed_look_up(text, claimed):
    assert read_sentences(["I need its date.", text], QUESTION)[1].look_up is claimed


def test_an_opening_no_answers_the_user():
    text = "No, wait, that's wrong."
    assert read_sentences([text], "Is RFC 3866 obsolete?")[0].role != "reflection"
    assert chain_markers(Trace(Question("q", ""), text, "", text))["reflections"] == 0


def test_counts():
    chain = (
        "Hmm, the sender must wait for an ACK. Maybe it might time out? "
        "But wait, that's not right. Hold on, let me check. It was in May 2003."
    )
    counts = chain_markers(Trace(Question("q", ""), "", chain, "Perhaps."))
    assert counts == {"hedges": 2, "hesitations": 3, "questions": 1, "reflections": 2}
