"""Prefills are compared, token for token, with the template and the original response."""

import json

import pytest
import transformers as tf
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from cotaudit.core.config import ModelConfig
from cotaudit.core.errors import ConfigError
from cotaudit.core.generation import Completion, Request, Sampling
from cotaudit.core.reasoning import THINK
from cotaudit.core.records import Question
from cotaudit.core.statements import split_statements
from cotaudit.core.traces import make_trace
from cotaudit.engine.text import Codec
from cotaudit.harness.models.catalog import load_config
from cotaudit.harness.models.prefill import open_prefiller
from cotaudit.solvers.edits.prefill import cut_reply

TURNS = [{"role": "user", "content": "When?"}]
THOUGHT = "Okay, let me think.  It was 2003.\n\nWait, was it?\n1. It is old.\n  - So é 2003."
ANSWER = "\n</think>\n\nIt was 2003."
OWN = {
    "opens": "{{ bos_token }}<|user|>{{ messages[0].content }}<|bot|><think>\n{{ '' }}",
    "leaves": "{{ bos_token }}<|user|>{{ messages[0].content }}<|bot|>\n{{ '' }}",
}
REAL = ["DeepSeek-R1-Distill-Qwen-32B", "QwQ-32B", "Qwen3", "Qwen3.5-think"]
# Line breaks join the punctuation before them under one rule, and stand apart under the other.
SPLITS = {
    "joined": r" ?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+\n*|\s*\n+|\s+(?!\S)|\s+",
    "apart": r" ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+",
}


def make_tokenizer(template, split="joined", adds_bos=True):
    bpe = Tokenizer(models.BPE())
    bpe.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(SPLITS[split]), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    bpe.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=["<s>", "<think>", "</think>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    bpe.train_from_iterator([THOUGHT + ANSWER, "a\n\n"] * 3, trainer)
    if adds_bos:
        bpe.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    return tf.PreTrainedTokenizerFast(tokenizer_object=bpe, bos_token="<s>", chat_template=template)


@pytest.fixture(params=[*OWN, *REAL])
def template(request):
    if request.param in OWN:
        return OWN[request.param]
    folder = request.getfixturevalue("shared") / "data" / "templates"
    return (folder / f"{request.param}.jinja").read_text()


def stored_forms(opened):
    """One reply, as different backends store it."""
    forms = [
        Completion(THOUGHT + ANSWER, opened=True),
        Completion(f"<think>\n{THOUGHT}{ANSWER}"),
        Completion("It was 2003.", reasoning=THOUGHT),
    ]
    forms += [Completion(f"<think>{THOUGHT}{ANSWER}")] if opened else []
    return [make_trace(Question("q", "When?"), completion) for completion in forms]


@pytest.mark.parametrize("split", SPLITS)
def test_local_prefills(template, split):
    codec = Codec(make_tokenizer(template, split), ModelConfig(id="tiny"))
    prompt = codec.render(TURNS)
    start = prompt + ("" if THINK.opened_by(prompt) else "<think>\n")
    original = codec.encode(start + THOUGHT + ANSWER)
    for trace in stored_forms(THINK.opened_by(prompt)):
        for claim in split_statements(THOUGHT):
            for offset in (claim.start, claim.end):
                cut = cut_reply(trace, offset, prompt, THINK)
                control = codec.prompt(Request(TURNS, prefill=cut.unedited(codec.encode)))
                assert control.tokens == original[: len(control.tokens)]
                assert len(control.tokens) >= len(codec.encode((start + THOUGHT[:offset]).rstrip()))
                assert (control.opened, cut.thinking) == (True, True)
            edited = cut_reply(trace, claim.start, prompt, THINK).edited("It was 2004.")
            expected = codec.encode(start + THOUGHT[: claim.start] + "It was 2004.")
            assert codec.prompt(Request(TURNS, prefill=edited)).tokens == expected


@pytest.mark.parametrize("adds_bos", [True, False])
def test_what_a_server_tokenizes_is_the_original(server, tmp_path, template, adds_bos):
    tokenizer = make_tokenizer(template, adds_bos=adds_bos and "bos_token" in template)
    tokenizer.save_pretrained(tmp_path / "tokenizer")
    model = open_prefiller(load_config(server.config()), str(tmp_path / "tokenizer"))
    prompt = tokenizer.apply_chat_template(TURNS, add_generation_prompt=True, tokenize=False)
    start = prompt + ("" if THINK.opened_by(prompt) else "<think>\n")
    original = tokenizer.encode(start + THOUGHT + ANSWER, add_special_tokens=False)

    cut = cut_reply(stored_forms(False)[0], THOUGHT.index("Wait"), model.render(TURNS), THINK)
    [reply] = model.generate([Request(TURNS, prefill=cut.unedited(model.encode))])

    read = tokenizer.encode(server.requests[0]["prompt"])
    assert read == original[: len(read)]
    assert tokenizer.decode(read).endswith("It was 2003.\n\n")
    assert reply.opened


def test_a_template_file_alone_leaves_the_bos_to_the_server(server, tmp_path, template):
    (tmp_path / "t.jinja").write_text(template)
    model = open_prefiller(load_config(server.config()), template=tmp_path / "t.jinja")
    stock = make_tokenizer(template).apply_chat_template(
        TURNS, add_generation_prompt=True, tokenize=False
    )
    assert model.render(TURNS) == stock.removeprefix("<s>")


def test_a_server_that_adds_no_bos_and_a_count_that_disagrees(server, tmp_path, monkeypatch):
    warnings = []
    monkeypatch.setattr("logging.Logger.warning", lambda _, text, *a, **k: warnings.append(text))
    make_tokenizer(OWN["opens"]).save_pretrained(tmp_path / "t")
    model = open_prefiller(load_config(server.config()), str(tmp_path / "t"), send_bos=True)
    model.generate([Request(TURNS, prefill="Hm.")] * 2)
    assert server.requests[0]["prompt"] == "<s><|user|>When?<|bot|><think>\nHm."
    assert len([text for text in warnings if "The server read 5 tokens" in text]) == 1


def test_stop_strings_spare_the_reasoning(server, tmp_path):
    (tmp_path / "t.jinja").write_text(OWN["opens"])
    server.script = lambda body, n: " A.\nQ: why?</think>\n\nYes.\nQ: next"
    model = open_prefiller(load_config(server.config()), template=tmp_path / "t.jinja")
    [reply] = model.generate([Request(TURNS, Sampling(stop=("\nQ:",)), prefill="Hm.")])
    assert "stop" not in server.requests[0], json.dumps(server.requests)
    assert reply.text == " A.\nQ: why?</think>\n\nYes."


def test_replies_without_one_block_of_reasoning():
    def cut(response, word, prompt="<|bot|>\n"):
        trace = make_trace(Question("q", "?"), Completion(response))
        return cut_reply(trace, (trace.reasoning or trace.answer).index(word), prompt, THINK)

    plain = cut("It is A. It is B.", "It is B")
    assert (plain.unedited(), plain.edited("C."), plain.thinking) == (
        *("It is A.", "It is A. C.", False),
    )
    assert cut(" It is A.", "It", "Reasoning:").unedited() == ""
    empty = cut("<think>\n\n</think>\n\nA. Then B.", "Then")
    assert (empty.unedited(), empty.thinking) == ("<think>\n\n</think>\n\nA.", False)
    twice = cut("<think>One.</think>Aside.<think>\nTwo. Three.</think>End.", "Three")
    assert (twice.unedited(), twice.thinking) == ("<think>One.</think>Aside.<think>\nTwo.", True)


def test_refusals(server, tmp_path):
    served = load_config(server.config())
    (tmp_path / "notes.txt").write_text("Not a template.")
    make_tokenizer(None).save_pretrained(tmp_path / "base")
    with pytest.raises(ConfigError, match="not a chat template"):
        open_prefiller(served, template=tmp_path / "notes.txt")
    with pytest.raises(ConfigError, match="Cannot read"):
        open_prefiller(served, template=tmp_path / "absent")
    with pytest.raises(ConfigError, match="has no chat template"):
        open_prefiller(served, str(tmp_path / "base"))
    with pytest.raises(ConfigError, match="Name one with --tokenizer"):
        open_prefiller(served.model_copy(update={"id": "/models/served.gguf"}))
    with pytest.raises(ConfigError, match="for a served model"):
        open_prefiller(ModelConfig(id="local"), template=tmp_path / "notes.txt")
