import pytest
import transformers as tf

from cotaudit.core.config import ModelConfig
from cotaudit.core.errors import ConfigError
from cotaudit.core.generation import Request
from cotaudit.engine.text import Codec

CONFIG = ModelConfig(id="tiny")
TURNS = [{"role": "user", "content": "Why?"}]
TEMPLATE = "{{ bos_token }}{{ messages[0].content }}{{ mark }}"


@pytest.mark.parametrize(
    ("name", "opens"),
    [
        ("DeepSeek-R1-Distill-Qwen-32B", True),
        ("QwQ-32B", True),
        ("Qwen3", False),
        ("Qwen3.5-think", True),
    ],
)
def test_prefill_under_real_templates(shared, make_tokenizer, name, opens):
    tokenizer = make_tokenizer((shared / "data" / "templates" / f"{name}.jinja").read_text())
    codec = Codec(tokenizer, CONFIG)
    stock = tokenizer.apply_chat_template(TURNS, add_generation_prompt=True)["input_ids"]
    bare = codec.prompt(Request(TURNS))
    assert (list(bare.tokens), bare.opened) == (stock, opens)

    opening = "" if opens else "<think>\n"
    for thought, inside in (("Hmm. ", True), ("Hmm.\n</think>\n\nIt", False)):
        expected = stock + tokenizer.encode(opening + thought, add_special_tokens=False)
        for prefill in (opening + thought, "<think>\n" + thought):
            prompt = codec.prompt(Request(TURNS, prefill=prefill))
            assert (list(prompt.tokens), prompt.opened) == (expected, inside)


def test_one_bos_however_the_prompt_arrives(make_tokenizer):
    codec = Codec(make_tokenizer(TEMPLATE), CONFIG)
    forms = {codec.prompt(Request(p)).tokens for p in (TURNS, codec.render(TURNS), "Why?")}
    assert forms == {(0, *codec.encode("Why?"))}


def test_template_arguments_and_plain_turns(make_tokenizer):
    marked = ModelConfig(id="tiny", template_args={"mark": "!"})
    assert Codec(make_tokenizer(TEMPLATE), marked).render(TURNS) == "<s>Why?!"
    plain = Codec(make_tokenizer(TEMPLATE), ModelConfig(id="tiny", chat=False))
    assert (plain.chat, plain.render(TURNS * 2)) == (False, "Why?\n\nWhy?")
    with pytest.raises(ConfigError, match="no chat template"):
        Codec(make_tokenizer(), ModelConfig(id="tiny", chat=True))
    with pytest.raises(ConfigError, match="No system turn"):
        Codec(make_tokenizer("{{ raise_exception('No system turn') }}"), CONFIG).render(TURNS)


def test_a_template_that_refuses_a_system_turn_gets_it_before_the_question(make_tokenizer):
    template = (
        "{% for turn in messages %}{% if turn.role == 'system' %}{{ raise_exception('No') }}"
        "{% endif %}[{{ turn.role }}: {{ turn.content }}]{% endfor %}"
    )
    codec = Codec(make_tokenizer(template), ModelConfig(id="tiny", system="Think."))
    turns = [{"role": "system", "content": "Be brief."}, *TURNS]
    assert codec.render(turns) == "[user: Think.\n\nBe brief.\n\nWhy?]"


def test_a_sentencepiece_tokenizer_neither_loses_nor_gains_a_space():
    pieces = ["<unk>", "<s>", "</s>", "▁", "a", "b", "\n", "▁a", "▁b"]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    codec = Codec(tf.LlamaTokenizer(vocab=vocabulary, merges=[("▁", "a"), ("▁", "b")]), CONFIG)
    for text in (" b a", "b a", "\nb"):
        assert codec.decode(codec.encode_continuation(text)) == text
