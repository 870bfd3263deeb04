import re
from collections import Counter

import pytest

from cotaudit.core.errors import DataError
from cotaudit.core.generation import Completion
from cotaudit.core.reasoning import THINK
from cotaudit.core.records import Question, Verdict
from cotaudit.core.statements import split_statements
from cotaudit.core.traces import make_trace
from cotaudit.probes.examples import MAX_STEPS, embedded, mixed, plain, read_statements, steps_of


def test_the_embedded_set_is_large_balanced_and_without_repeats():
    examples = embedded()
    assert len({example.text for example in examples}) == len(examples) >= 4000
    assert [example.true for example in examples] == [True, False] * (len(examples) // 2)
    negated = Counter(e.true for e in examples if re.search(r"\b(not|cannot|never|no)\b", e.text))
    assert min(negated.values()) > 250
    assert negated[True] == pytest.approx(negated[False], rel=0.1)


def test_the_embedded_set_repeats_no_evaluated_statement(shared):
    files = sorted((shared / "data/truefalse").glob("*.csv"))
    theirs = [example for path in files for example in read_statements(path)]
    assert (len(theirs), sum(example.true for example in theirs)) == (6329, 3187)
    assert not {plain(e.text) for e in theirs} & {plain(e.text) for e in embedded()}


def test_mixing_keeps_the_statements_and_the_setting_tells_nothing():
    before = embedded()
    after = mixed(before)
    assert after == mixed(before)
    assert [(e.text, e.true, e.group) for e in after] == [(e.text, e.true, e.group) for e in before]
    placed = [example for example in after if example.context]
    assert len(placed) == pytest.approx(len(after) / 2, rel=0.1)
    assert sum(example.true for example in placed) * 2 == len(placed)
    assert any(other.text in e.context.prefill for e in placed[:20] for other in placed[:200])


def test_a_users_rows(tmp_path):
    (tmp_path / "a.csv").write_text("Statement,Label\n Snow is white. ,TRUE\nsnow is white,0\n")
    first, second = read_statements(tmp_path / "a.csv")
    assert (first.text, first.true, second.true) == ("Snow is white.", True, False)
    assert first.group == second.group
    (tmp_path / "a.jsonl").write_text('{"statement": "A.", "label": false, "group": 0}')
    assert [(e.true, e.group) for e in read_statements(tmp_path / "a.jsonl")] == [(False, "0")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("statement,label\nA.,1\nB.,2\n", "line 3: 'label' must be"),
        ("statement\nA.\n", "Found none"),
        ("statement,label\n ,1\n", "needs a 'statement'"),
        ("statement,label\n", "no statements"),
    ],
)
def test_bad_rows(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(DataError, match=message):
        read_statements(tmp_path / "a.csv")


def steps(completion, outcome):
    trace = make_trace(Question("q1", "Why?"), completion, verdict=Verdict(outcome))
    return steps_of(trace, "The prompt", THINK)


def test_steps_follow_their_prompt_and_take_the_outcome():
    found = steps(Completion("1. Cats purr.\n2. So yes."), "hallucinated")
    assert [(e.context.prefill, e.text, e.true, e.group) for e in found] == [
        ("1. ", "Cats purr.", False, "q1"),
        ("1. Cats purr.\n2. ", "So yes.", False, "q1"),
    ]
    assert found[0].context.prompt == [{"role": "user", "content": "The prompt"}]
    apart = steps(Completion("Yes.", reasoning="Hmm."), "correct")
    assert [e.context.prefill + e.text for e in apart] == ["<think>Hmm.", "<think>Hmm.</think>Yes."]
    assert steps(Completion("No idea."), "abstained") == []


def test_a_long_trace_gives_steps_from_its_first_to_its_last():
    text = " ".join(f"Step number {n} holds." for n in range(100))
    found, whole = steps(Completion(text), "correct"), split_statements(text)
    assert len({example.text for example in found}) == MAX_STEPS
    assert (found[0].text, found[-1].text) == (whole[0].text, whole[-1].text)
