import gc
import weakref

import pytest
import torch
from accelerate import dispatch_model

from cotaudit.core.config import ModelConfig
from cotaudit.core.engine import Fork, Taps
from cotaudit.core.errors import ConfigError, ModelError
from cotaudit.core.generation import Request, Sampling
from cotaudit.engine import loading
from cotaudit.engine.local import LocalEngine

REQUESTS = [Request(p, Sampling(1, max_tokens=8), seed) for p in ("Hi", "Ho") for seed in range(4)]


@pytest.mark.parametrize(
    ("prompt", "script", "stop", "text"),
    [
        ("Q", "one\n\ntwo", "\n\n", "one"),
        ("Q", "<think>a\n\nb</think>\n\nc\n\nd", "\n\n", "<think>a\n\nb</think>\n\nc"),
        ("Q<think>\n", "a Q: b</think>c Q: d", "Q:", "a Q: b</think>c "),
        ("Q", "é<|im_start|>ü<|im_end|>x", "<|im_end|>", "éü"),
        ("Q", "no stop", "", "no stop"),
    ],
)
def test_stop_strings(scripted, prompt, script, stop, text):
    (found,) = scripted(script).generate([Request(prompt, Sampling(stop=(stop,)))])
    assert (found.text, found.stop_reason) == (text, "stop")
    assert found.opened == ("<think>" in prompt)


def test_every_end_token_ends_and_is_counted(scripted):
    engine = scripted("ab<|im_end|>cd")
    engine.model.generation_config.eos_token_id = [1, 3]
    told = []
    (found,) = engine.generate([Request("Q")], lambda *args: told.append(args))
    assert (found.text, found.tokens, found.prompt_tokens) == ("ab", 3, 2)
    assert told == [(0, found)]


def test_the_context_window(llama):
    (found,) = llama.generate([Request("a" * 505)])
    assert (found.prompt_tokens, found.tokens, found.stop_reason) == (506, 6, "length")
    (full,) = llama.append(llama.start([Request("a" * 505)]), ["far too much"])
    assert (full.text, full.stop_reason) == ("", "length")
    with pytest.raises(ModelError, match=r"512 tokens does not fit the 512-token"):
        llama.generate([Request("a" * 511)])


def test_a_step_is_one_statement(scripted):
    engine = scripted("\n1. See 4.2, e.g. here.\nMore")
    (step,) = engine.extend([Fork(engine.start([Request("Q<think>")])[0])], Taps((1,)))
    assert step.text == "\n1. See 4.2, e.g. here."
    assert (step.prefix.ended, step.prefix.thinking) == (False, True)
    assert step.activations.residual[1].shape == (32,)
    assert not engine.append([step.prefix], ["</think>"])[0].thinking


def test_an_ended_prefix_stays_so_until_text_is_forced(scripted):
    engine = scripted("Yes Q: no")
    (start,) = engine.start([Request("Q", Sampling(stop=(" Q:",)))])
    (step,) = engine.extend([Fork(start)])
    assert (step.text, step.prefix.stop_reason) == ("Yes", "stop")
    assert engine.extend([Fork(step.prefix)])[0].tokens == 0
    assert engine.finish([Fork(step.prefix)])[0].text == "Yes"
    (forced,) = engine.append([step.prefix], [" Q: So: "])
    assert engine.finish([Fork(forced)])[0].text == "Yes Q: So: Yes"


def test_steps_stop_at_the_request_limit(scripted):
    engine = scripted("abcdefgh")
    (start,) = engine.start([Request("Q", Sampling(max_tokens=5))])
    (first,) = engine.extend([Fork(start)], max_tokens=3)
    (second,) = engine.extend([Fork(first.prefix)], max_tokens=3)
    assert (first.prefix.ended, second.prefix.text, second.prefix.stop_reason) == (
        False,
        "abcab",
        "length",
    )


def test_a_dropped_fork_frees_its_cache_at_once(llama):
    (start,) = llama.start(REQUESTS[:1])
    steps = llama.extend([Fork(start, 0), Fork(start, 1)])
    segments = [weakref.ref(s.prefix.state.stem.state.cache.segments[-1]) for s in steps]
    gc.disable()
    try:
        del steps[0]
        assert [segment() is None for segment in segments] == [True, False]
    finally:
        gc.enable()


def test_a_shared_start_is_read_once(llama):
    assert llama.fallback is None
    read = []
    embedding = llama._backend.runner._model.get_input_embeddings()
    embedding.register_forward_pre_hook(lambda _, inputs: read.append(inputs[0].numel()))
    llama.batch_size = 2
    llama.generate([Request("x" * 99 + q, Sampling(max_tokens=1), n) for q in "ab" for n in (0, 1)])
    assert sum(read) == 100 + 2


def test_offloaded_weights(llama, tmp_path):
    expected = llama.generate(REQUESTS)
    places = dict.fromkeys(["lm_head", "model.embed_tokens", "model.norm"], "cpu")
    places |= {"model.rotary_emb": "cpu", "model.layers": "disk"}
    model = dispatch_model(llama.model, places, offload_dir=tmp_path)
    offloaded = LocalEngine.from_loaded(model, llama.tokenizer)
    assert offloaded.generate(REQUESTS) == expected
    assert offloaded.fallback is None


def test_bad_arguments(llama, scripted):
    with pytest.raises(ConfigError, match="top_p"):
        llama.generate([Request("Q", Sampling(top_p=0))])
    with pytest.raises(ConfigError, match="no layer 4"):
        llama.observe(["Q"], Taps((4,)))
    with pytest.raises(ConfigError, match="empty text"):
        llama.observe([""], Taps((1,)))
    with pytest.raises(ConfigError, match="engine that started it"):
        scripted("").finish([Fork(llama.start(REQUESTS[:1])[0])])
    assert llama.generate([]) == llama.extend([]) == []


def test_loading_from_a_folder(make_model, make_tokenizer, tmp_path):
    config = ModelConfig(id=str(tmp_path), dtype="float32", device="cpu")
    model, tokenizer = make_model(), make_tokenizer("[{{ messages[0].content }}]")
    tokenizer.save_pretrained(tmp_path)
    model.config.save_pretrained(tmp_path)
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    engine = LocalEngine(config)
    assert engine.render([{"role": "user", "content": "Q"}]) == "[Q]"
    with pytest.raises(ModelError, match="safetensors"):
        engine.generate(REQUESTS)
    model.model.save_pretrained(tmp_path)
    with pytest.raises(ModelError, match=r"lm_head\.weight"):
        engine.generate(REQUESTS)
    model.save_pretrained(tmp_path)
    assert engine.generate(REQUESTS) == LocalEngine.from_loaded(model, tokenizer).generate(REQUESTS)


def test_what_cannot_be_loaded(tmp_path):
    with pytest.raises(ModelError, match="no model folder"):
        LocalEngine(ModelConfig(id=str(tmp_path / "absent"))).generate(REQUESTS)
    with pytest.raises(ConfigError, match="no device 'cuda:99'"):
        loading.load_model(ModelConfig(id=str(tmp_path), device="cuda:99"))


@pytest.mark.parametrize(("native", "dtype"), [(True, "bfloat16"), (False, "float32")])
def test_the_automatic_dtype(monkeypatch, native, dtype):
    monkeypatch.setattr(loading, "native_bfloat16", lambda: native)
    assert loading.choose_dtype("auto", torch.device("cpu")) == dtype
    assert loading.choose_dtype("auto", torch.device("cuda")) == "auto"


def test_forks_that_write_alike_are_computed_once(llama):
    (prefix,) = llama.start([Request("Q", Sampling(temperature=1.0, max_tokens=12))])
    forks = [Fork(prefix, seed) for seed in (1, 2, 1, 1, 2)]
    apart = [llama.finish([fork])[0] for fork in forks]
    rows = []
    embedding = llama._backend.runner._model.get_input_embeddings()
    embedding.register_forward_pre_hook(lambda _, inputs: rows.append(inputs[0].numel()))
    assert llama.finish(forks) == apart
    assert max(rows) == 2


def test_a_written_reply_goes_on_as_if_it_had_never_stopped(engine):
    short, long = (Sampling(temperature=0, max_tokens=count) for count in (7, 15))
    (written,) = engine.write([Fork(*engine.start([Request("Q", short)]))])
    assert (written.tokens, written.stop_reason) == (7, "length")
    (reopened,) = engine.append([written], [""])
    assert engine.finish([Fork(reopened, 0, long)]) == engine.generate([Request("Q", long)])
