"""Every architecture, against stock `generate` and teacher forcing."""

import copy

import numpy as np
import pytest
import torch

from cotaudit.core.engine import Fork, Taps
from cotaudit.core.generation import Request, Sampling
from cotaudit.engine.local import LocalEngine

SHOTS = "Q: Is ice cold? A: Yes, it is. Q: Is fire cold? A: No, it is not. Q: "
PROMPTS = [SHOTS + "Is a bee big?", SHOTS + "Why?", SHOTS, "Hi", SHOTS + "Is a bee big? A: Well"]
WARM = Sampling(temperature=1.0, max_tokens=60)


def encode(engine, text):
    return engine.tokenizer(text, return_tensors="pt").input_ids


def stock_greedy(engine, prompt, count):
    tokens = encode(engine, prompt).to(engine.model.device)
    whole = engine.model.generate(tokens, do_sample=False, max_new_tokens=count)
    return engine.tokenizer.decode(whole[0, tokens.shape[1] :])


def taps_of(engine):
    return Taps(residual=(1, 2), heads=engine.shape.attention_layers[:1])


def test_only_models_that_need_the_fallback_take_it(engine):
    if engine.model.config.model_type in ("qwen3_5_text", "jamba", "bloom"):
        assert "the model's own cache" in engine.fallback
    else:
        assert engine.fallback is None


@pytest.mark.parametrize("batch_size", [None, 3])
def test_greedy_text_is_that_of_stock_generate(engine, batch_size, monkeypatch):
    monkeypatch.setattr(engine, "batch_size", batch_size)
    jobs = list(zip(PROMPTS * 2, [40, 3, 17, 9, 1, 5, 36, 2, 20, 11], strict=True))
    found = engine.generate([Request(p, Sampling(0, max_tokens=n)) for p, n in jobs])
    longest = {prompt: stock_greedy(engine, prompt, 40) for prompt in PROMPTS}
    assert [c.text for c in found] == [longest[prompt][:count] for prompt, count in jobs]
    assert [(c.tokens, c.stop_reason) for c in found] == [(n, "length") for _, n in jobs]


def test_a_soft_cap_is_applied_whatever_attention_the_model_was_loaded_with(make_talker):
    engine = make_talker("gemma2")
    expected = stock_greedy(engine, SHOTS, 12)
    engine.model.config._attn_implementation = "sdpa"  # The default of transformers 5.19
    assert engine.generate([Request(SHOTS, Sampling(0, max_tokens=12))])[0].text == expected
    assert engine.fallback is None


def test_a_sample_does_not_depend_on_its_batch_mates(engine):
    requests = [
        Request(prompt, Sampling(0.7 + seed / 4, 0.9, 4 * seed, 14, ("X",)), seed)
        for prompt in (PROMPTS[0], PROMPTS[1], PROMPTS[4])
        for seed in range(3)
    ]
    together = engine.generate(requests)
    assert together == [engine.generate([request])[0] for request in requests]
    assert len({completion.text for completion in together}) > 3


def search(engine, prompts, taps, steps=3):
    """Every step taken by a small beam search, with its prompt."""
    beams = {p: [start] for p, start in zip(prompts, start_all(engine, prompts), strict=True)}
    taken = []
    for depth in range(steps):
        jobs = [
            (prompt, Fork(beam, 100 * depth + 10 * rank + n))
            for prompt in prompts
            for rank, beam in enumerate(beams[prompt])
            for n in range(2)
        ]
        found = engine.extend([fork for _, fork in jobs], taps, max_tokens=12)
        level = [(prompt, step) for (prompt, _), step in zip(jobs, found, strict=True)]
        taken += level
        for prompt in prompts:
            own = sorted((s for p, s in level if p == prompt), key=lambda s: s.logprob)
            beams[prompt] = [step.prefix for step in own[:2]]
    return taken


def start_all(engine, prompts):
    return engine.start([Request(prompt, WARM) for prompt in prompts])


@torch.inference_mode()
def test_steps_match_teacher_forcing(engine):
    read = 0
    for prompt, step in search(engine, PROMPTS[:2], taps_of(engine)):
        tokens = encode(engine, prompt + step.prefix.text)
        plain = engine.model(tokens, output_hidden_states=True, use_cache=False)
        each = plain.logits[0, :-1].log_softmax(-1).gather(1, tokens[0, 1:, None])
        assert step.tokens == len(step.text)
        assert step.logprob == pytest.approx(each[-step.tokens :].sum().item(), abs=2e-3)
        if step.activations and step.text[-1].isalpha():
            read += 1
            for layer, values in step.activations.residual.items():
                np.testing.assert_allclose(values, plain.hidden_states[layer][0, -1], atol=2e-3)
    assert read


def test_activations_read_in_decoding_are_those_observed(engine):
    taps = taps_of(engine)
    taken = [
        (prompt, step)
        for prompt, step in search(engine, PROMPTS[:2], taps)
        if step.activations and not step.text.rstrip(" .").endswith("\n")
        if " ." not in step.text
    ]
    texts = [step.prefix.text.rstrip() for _, step in taken]
    seen = engine.observe(texts, taps, [Request(prompt) for prompt, _ in taken])
    assert len(taken) > 3
    for index, (_, step) in enumerate(taken):
        for kind in ("residual", "heads"):
            for layer in getattr(taps, kind):
                ours = getattr(step.activations, kind)[layer]
                np.testing.assert_allclose(ours, getattr(seen, kind)[layer][index], atol=2e-3)


def test_questions_searched_together_or_apart_get_the_same_beams(engine):
    together = search(engine, PROMPTS[:2], Taps())
    for prompt in PROMPTS[:2]:
        apart = [step.prefix.text for _, step in search(engine, [prompt], Taps())]
        assert [step.prefix.text for p, step in together if p == prompt] == apart


def test_forced_text_and_finishing_continue_as_one_prompt_would(engine):
    (step,) = engine.extend([Fork(start_all(engine, PROMPTS[:1])[0])], max_tokens=6)
    (forced,) = engine.append([step.prefix], [" So the answer is"])
    (whole,) = engine.finish([Fork(forced, sampling=Sampling(0, max_tokens=forced.tokens + 9))])
    assert forced.text == step.text + " So the answer is"
    assert whole.text == forced.text + stock_greedy(engine, PROMPTS[0] + forced.text, 9)
    assert whole.tokens == len(whole.text)


@torch.inference_mode()
def test_observing_matches_a_plain_pass(engine, monkeypatch):
    monkeypatch.setattr(engine, "batch_size", 2)
    texts = [*PROMPTS, "Ho", "Hi", "Hi there"]
    seen = engine.observe(texts, taps_of(engine))
    assert [a.shape[:2] for a in seen.heads.values()] == [(len(texts), 4)]
    for index, text in enumerate(texts):
        plain = engine.model(encode(engine, text), output_hidden_states=True, use_cache=False)
        for layer, values in seen.residual.items():
            np.testing.assert_allclose(values[index], plain.hidden_states[layer][0, -1], atol=2e-3)


def test_a_model_whose_cache_is_wrong_runs_without_one(llama, monkeypatch, caplog):
    monkeypatch.setattr("cotaudit.engine.runners.cache.Pool.mix", lambda *_: 0)
    expected = stock_greedy(llama, "Hi", 8)
    monkeypatch.setattr("transformers.Cache.reorder_cache", lambda *_: 1 / 0)
    for _ in range(2):
        assert llama.generate([Request("Hi", Sampling(0, max_tokens=8))])[0].text == expected
    assert "differ" in llama.fallback
    assert "No cache" in llama.fallback
    assert caplog.text.count("no fast path") == 1


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_keeps_the_fast_path(llama, dtype):
    (step,) = llama.extend(
        [Fork(start_all(llama, PROMPTS[:1])[0], sampling=Sampling(0))], Taps(), 1
    )
    half = LocalEngine.from_loaded(llama.model.to(dtype), llama.tokenizer)
    (same,) = half.extend([Fork(start_all(half, PROMPTS[:1])[0], sampling=Sampling(0))], Taps(), 1)
    assert half.fallback is None
    assert same.logprob == pytest.approx(step.logprob, abs=0.2)


@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_an_accelerator_gives_the_same_text_and_activations(engine, device):
    if not getattr(torch, device).is_available():
        pytest.skip(f"no {device} device")
    moved = LocalEngine.from_loaded(copy.deepcopy(engine.model).to(device), engine.tokenizer)
    assert (moved.fallback is None) == (engine.fallback is None)
    requests = [Request(prompt, WARM, seed) for prompt in PROMPTS for seed in range(2)]
    assert moved.generate(requests) == engine.generate(requests)
    here, there = (
        each.extend([Fork(prefix) for prefix in each.start(requests)], Taps(residual=(2,)))
        for each in (engine, moved)
    )
    for ours, theirs in zip(here, there, strict=True):
        assert theirs.text == ours.text
        assert theirs.logprob == pytest.approx(ours.logprob, abs=1e-2)
        if ours.activations:
            expected = ours.activations.residual[2]
            assert theirs.activations.residual[2] == pytest.approx(expected, abs=1e-2)
