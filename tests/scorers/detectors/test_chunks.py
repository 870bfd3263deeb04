from hypothesis import given
from hypothesis import strategies as st

from cotaudit.scorers.detectors.chunks import chunks, estimate_tokens

PIECES = ["Ada", " ", ". ", "\n", "1984", "strengths", "RFC", "渡", "。", "🙂", "\ud800", "x" * 90]


@given(st.lists(st.sampled_from(PIECES), max_size=200).map("".join), st.integers(8, 100))
def test_chunks_lose_nothing_and_keep_to_the_budget(text, budget):
    found = chunks(text, budget)
    assert "".join("".join(found).split()) == "".join(text.split())
    assert all(estimate_tokens(chunk) <= budget for chunk in found)


def test_cuts_fall_between_statements():
    assert chunks("Ada is old. Bo is tall. Cy is not.", 9) == [
        "Ada is old. Bo is tall.",
        "Cy is not.",
    ]
