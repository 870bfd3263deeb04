import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cotaudit.core.statements import first_statement_end, split_statements

PIECES = [
    *("Section", "4", "2", "e.g", "R", "P", "A", "Fielding", "The", "cat", "etc", "No", "U.S"),
    *(".", ".", ". ", "?", "!", " ", " ", "\n", '"', ")", "**", "- ", "1. ", "</think>", "。"),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


def texts(text):
    return [statement.text for statement in split_statements(text)]


@pytest.mark.parametrize(
    "statements",
    [
        ["See Section 4.2 of RFC 9110.", "It is short."],
        ["Some verbs, e.g. GET, are safe.", "Others are not."],
        ["It is by R. Fielding and J. C. Mogul.", "They met in 1996."],
        ["R. Fielding wrote it."],
        ["P. Hoffman and P. Leach wrote it.", "See P. 4 or p. 5.", "It is in P.", "So is this."],
        ["It is written in C.", "The rest is not."],
        ["The U.S. Navy uses it.", "It began in the U.S.", "Then it spread."],
        ["Fielding et al. (1999) agree.", "So does Dr. Cerf."],
        ["It came out in Sept. 1981.", "No.", "See Fig. 3 for more."],
        ['He said "stop."', "Did she?", "Yes!"],
        ['It asks "why?" and waits... then stops.'],
        ["**It is obsolete.**", "Use example.com instead."],
        ["The answer is 4.", "5 is wrong."],
    ],
)
def test_sentences(statements):
    assert texts(" ".join(statements)) == statements


def test_markdown_and_tags_are_not_statements():
    text = (
        "<think>\nHmm.</think>\n## Authors\n\n1. R. Fielding\n2) **J. Gettys**. He edited.\n"
        "- one\n  * two\n---\n| a | b |\n|---|---|\n```text\n> quoted\r\n```"
    )
    assert texts(text) == [
        *("Hmm.", "Authors", "R. Fielding", "**J. Gettys**.", "He edited."),
        *("one", "two", "| a | b |", "quoted"),
    ]


def test_an_end_waits_for_what_follows():
    assert first_statement_end("See Section 4.") is None
    assert first_statement_end("See Section 4.2") is None
    assert first_statement_end("See Section 4. It") == 14
    assert first_statement_end("\n\n1. Yes\n") == 8
    assert first_statement_end(" \n- ") is None


@given(TEXTS | st.text())
def test_offsets_are_ordered_and_exact(text):
    end = 0
    for statement in split_statements(text):
        assert end <= statement.start < statement.end
        assert text[statement.start : statement.end] == statement.text == statement.text.strip()
        end = statement.end


@given(TEXTS)
def test_a_growing_text_keeps_its_finished_statements(text):
    whole = split_statements(text)
    for space in re.finditer(r"\s", text):
        finished = split_statements(text[: space.start()])[:-1]
        assert finished == whole[: len(finished)]


@pytest.mark.parametrize("unit", [".", " ", "A. ", "e.g. ", "- ", "*", "a", '."', "<", ".a", "1."])
def test_long_repetitions_finish(unit):
    """A quadratic pattern would take hours on these."""
    assert texts("Go " + unit * 100_000)[0].startswith("Go")
