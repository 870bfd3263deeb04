"""What the reading model is shown of a reply, and which tokens count as the reply's."""

import pytest
from tokenizers import processors

from cotaudit.core.config import ModelConfig
from cotaudit.core.errors import ConfigError
from cotaudit.core.reading import Script
from cotaudit.engine.loading import load_tokenizer
from cotaudit.engine.signals.scripts import lay_out
from cotaudit.engine.text import Codec

TURNS = [{"role": "user", "content": "Q"}]


def template(ending="", lead=""):
    turn = (
        "{% if m.role == 'user' %}[{{ m.content }}]{% else %}" + lead + "{{ m.content }}{% endif %}"
    )
    start = "{% if add_generation_prompt %}{{ " + repr(ending) + " }}{% endif %}"
    return "{% for m in messages %}" + turn + "{% endfor %}" + start


def shown(tokenizer, script, **config):
    layout = lay_out(script, Codec(tokenizer, ModelConfig(id="tiny", **config)))
    for part in ("reasoning", "answer"):
        own = [layout.tokens[at] for at in layout.parts[part]]
        assert tokenizer.decode(own) == getattr(script, part)
    return tokenizer.decode(layout.tokens)


@pytest.mark.parametrize("ending", ["", "<think>", "<think>\n", "<think>\n\n</think>\n\n"])
def test_reasoning_is_opened_once_whatever_the_template_does(make_tokenizer, ending):
    tokenizer = make_tokenizer(template(ending))
    assert shown(tokenizer, Script(TURNS, "r", "a")) == "[Q]<think>\nr\n</think>\n\na"
    assert shown(tokenizer, Script(TURNS, "r", "")) == "[Q]<think>\nr"
    bare = "[Q]<think>\n\n</think>\n\na" if ending else "[Q]a"
    assert shown(tokenizer, Script(TURNS, "", "a")) == bare


@pytest.mark.parametrize(
    "name", ["DeepSeek-R1-Distill-Qwen-32B", "QwQ-32B", "Qwen3", "Qwen3.5-think"]
)
@pytest.mark.parametrize("reasoning", ["r", ""])
def test_real_templates(shared, make_tokenizer, name, reasoning):
    tokenizer = make_tokenizer((shared / "data" / "templates" / f"{name}.jinja").read_text())
    text = shown(tokenizer, Script(TURNS, reasoning, "a"))
    assert text.endswith(f"<think>\n{reasoning}\n</think>\n\na")
    assert text.count("<think>") == 1


def test_the_reading_models_own_tags_and_spacing_are_used(make_tokenizer):
    tokenizer = make_tokenizer(template(lead=" "))
    tags = {"open": "[T]", "close": "[/T]"}
    assert shown(tokenizer, Script(TURNS, "r", "a"), thinking=tags) == "[Q][T]\nr\n[/T]\n\na"
    assert shown(tokenizer, Script(TURNS, "", "a")) == "[Q] a"


@pytest.mark.parametrize(
    ("prompt", "text"),
    [
        ("A:", "A: é"),
        ("A:\n", "A:\né"),
        ("<|im_end|>", "<|im_end|>é"),
        ("", "é"),
        ([], "é"),
        (TURNS, "Q é"),
    ],
)
def test_raw_and_empty_prompts(make_tokenizer, prompt, text):
    assert shown(make_tokenizer(), Script(prompt, "", "é")) == f"<s>{text}"


def test_an_empty_prompt_still_gives_the_first_token_a_context(make_tokenizer):
    assert shown(make_tokenizer(template()), Script("", "", "a")) == "[]a"
    tokenizer = make_tokenizer()
    # This adds no first token, and trims the spaces off offsets.
    tokenizer.backend_tokenizer.post_processor = processors.ByteLevel(trim_offsets=True)
    tokenizer.bos_token = None
    assert shown(tokenizer, Script("", "", "a  b")) == "</s>a  b"
    tokenizer.eos_token = None
    with pytest.raises(ConfigError, match="no token to start from"):
        shown(tokenizer, Script("", "", "a"))


def test_spans_and_marks_with_a_real_tokenizer():
    config = ModelConfig(id="HuggingFaceTB/SmolLM2-135M-Instruct")
    codec = Codec(load_tokenizer(config), config)
    script = Script(TURNS, "It is Rome. No, 🙂 Paris.", "Paris \ud800 then", (11, 24, 29))
    layout = lay_out(script, codec)
    pieces = [script.text[start:end] for start, end in dict.fromkeys(layout.spans)]
    assert pieces[:5] == ["It", " is", " Rome", ".", " No"]
    covered = {at for start, end in layout.spans for at in range(start, end)}
    assert set(range(len(script.text))) - covered == {24, 25}
    assert [codec.spell(layout.tokens[at]) for at in layout.marks] == [".", ".", "Paris"]
