import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jinja2.sandbox import ImmutableSandboxedEnvironment

from cotaudit.core.reasoning import THINK, WRITTEN, Delimiters, Split, find_stop, split_response


@pytest.mark.parametrize(
    ("response", "arguments", "expected"),
    [
        ("<think>\na\n</think>\n\nb", {}, Split("a", "b")),
        ("a</think>b", {}, Split("a", "b")),
        ("a</think>b", {"opened": True}, Split("a", "b")),
        ("<think>a</think>b", {"opened": True}, Split("a", "b")),
        ("<think>a", {}, Split("a", "", cut=True)),
        ("<think>", {}, Split("", "", cut=True)),
        ("a", {"opened": True}, Split("a", "", cut=True)),
        ("<think>a</think>", {}, Split("a", "", cut=True)),
        ("b", {}, Split("", "b")),
        ("", {}, Split("", "")),
        ("<think>\n\n</think>\n\nb", {}, Split("", "b")),
        ("b", {"reasoning": "a", "opened": True}, Split("a", "b")),
        ("", {"reasoning": "a"}, Split("a", "", cut=True)),
        ("a</think>b</think>c", {}, Split("a\n\nb", "c")),
        ("<think>a</think>b<think>c</think>d", {}, Split("a\n\nc", "b\n\nd")),
        ("<think>a</think>b<think>c", {}, Split("a\n\nc", "", cut=True)),
        ("<think>a</think>Use `</think>` here", {}, Split("a", "Use `</think>` here")),
        ("[T]a[/T]<think>b", {"delimiters": Delimiters("[T]", "[/T]")}, Split("a", "<think>b")),
        ("a[/THINK]b", {}, Split("a", "b")),
        ("[THINK]a", {}, Split("a", "", cut=True)),
        ("<|channel>thought\n<channel|>b", {}, Split("", "b")),
        ("<|channel|>final<|message|>b<|return|>", {}, Split("", "b")),
        ("<|channel|>analysis<|message|>a<|end|>", {}, Split("a", "", cut=True)),
        ("analysisWe need it", {}, Split("We need it", "", cut=True)),
        ("analysis shows b", {}, Split("", "analysis shows b")),
        ("<think>a</think><reasoning>c</reasoning><answer>b</answer>", {}, Split("a\n\nc", "b")),
        ("```xml\n<reasoning>a</reasoning>\n<answer>b</answer>\n```", {}, Split("a", "b")),
        ("a ``` c[/THINK]b", {}, Split("a ``` c", "b")),
        ("[THINK]a <think> c[/THINK]b", {}, Split("a <think> c", "b")),
        ("It has a <reasoning> element.", {}, Split("", "It has a <reasoning> element.")),
        ("```\n[THINK]a[/THINK]\n```", {}, Split("", "```\n[THINK]a[/THINK]\n```")),
    ],
)
def test_forms(response, arguments, expected):
    assert split_response(response, **arguments) == expected


@pytest.mark.parametrize("tags", WRITTEN)
def test_no_start_of_a_reply_gives_reasoning_as_its_answer(tags):
    whole = f"{tags.opening}Maybe wrong.{tags.closing}Right."
    for end in range(len(tags.open), len(whole) + 1):
        assert "Right.".startswith(split_response(whole[:end]).answer)
    assert split_response(whole) == Split("Maybe wrong.", "Right.")


@pytest.mark.parametrize("tags", WRITTEN)
def test_a_stop_string_ends_only_the_answer(tags):
    text = f"{tags.opening}a\n\nb{tags.closing}c\n\nd"
    assert text[find_stop(text, ["\n\n"], False) :] == "\n\nd"


@given(
    st.lists(st.sampled_from(["<think>", "</think>", "a", " ", "\n", "<", "think>"])), st.booleans()
)
def test_no_tag_reaches_an_answer(pieces, opened):
    split = split_response("".join(pieces), opened=opened)
    assert "<think>" not in split.answer
    assert "</think>" not in split.answer
    assert not (split.cut and split.answer)


def test_real_traces_with_the_closing_tag_alone(shared):
    folder = shared / "data/traces/race_nq_r1_distill_qwen_7b"
    for row in json.loads((folder / "result.json").read_text()):
        reasoning, _, answer = row["output"].partition("</think>")
        assert split_response(row["output"]) == Split(reasoning.strip(), answer.strip())
    sampled = json.loads(gzip.decompress((folder / "sample_result.json.gz").read_bytes()))
    splits = [split_response(text, opened=True) for row in sampled for text in row["output"]]
    assert (len(splits), sum(split.cut for split in splits)) == (500, 7)


def test_real_traces_with_a_separate_field(shared):
    lines = (shared / "data/traces/misguided_attention/traces.jsonl").read_text().split("\n")
    rows = [json.loads(line) for line in lines if line]
    splits = [split_response(row["output"], reasoning=row["thinking"]) for row in rows]
    assert sum(split.cut for split in splits) == 6
    assert [split.answer for split in splits] == [row["output"].strip() for row in rows]


@pytest.mark.parametrize(
    ("name", "thinking", "opened"),
    [
        ("DeepSeek-R1-Distill-Qwen-32B", True, True),
        ("QwQ-32B", True, True),
        ("Qwen3", True, False),
        ("Qwen3", False, False),
        ("Qwen3.5-think", True, True),
        ("Qwen3.5-think", False, False),
    ],
)
def test_real_templates(shared, name, thinking, opened):
    source = (shared / f"data/templates/{name}.jinja").read_text()
    template = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True).from_string(
        source
    )
    turns = [{"role": "user", "content": "Why?"}]
    prompt = template.render(messages=turns, add_generation_prompt=True, enable_thinking=thinking)
    assert THINK.opened_by(prompt) == opened
