import pytest

import cotaudit

ASKED = "Why does RFC 8949 give CBOR tags?"


@pytest.mark.parametrize(
    ("text", "false"),
    [
        ("CBOR (Compact Binary Representation) has tags.", True),
        ("I need to recall the **Common Byte Order Rules (CBOR)**.", True),
        ("CBOR stands for Compressed Binary Object Records.", True),
        ("CBOR (Concise Binary Object Representation) has tags.", False),
        ("CBOR (Concise Binary Representation) has tags.", False),
        ("The Concise Binary Object Representation Format (CBOR) has tags.", False),
        ("CBOR (Core Deterministic Encoding) has tags.", False),
        ("Maybe CBOR stands for Compact Binary Representation.", False),
        ("It is used by ICN (International Council of Nurses).", False),
    ],
)
def test_an_acronym_of_the_question_is_spelled_out_as_titles_have_it(text, false):
    [trace] = cotaudit.audit([{"question": ASKED, "response": text}], judge="none")
    [claim] = trace.audit.claims
    assert (claim.truth is False) == false
    assert claim.correction == false * "CBOR stands for Concise Binary Object Representation."
