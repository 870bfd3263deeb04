"""`LocalEngine.read` against full logits, eager attention maps and `slogdet`."""

import copy
import math

import numpy as np
import pytest
import torch
import transformers as tf
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from cotaudit.core.engine import Taps
from cotaudit.core.errors import ConfigError
from cotaudit.core.generation import Request, Sampling
from cotaudit.core.reading import Script, Wanted
from cotaudit.engine.local import LocalEngine
from cotaudit.engine.runners.attention import Rule
from cotaudit.engine.signals.diagonal import attend_with_diagonal
from cotaudit.engine.signals.spectra import Spectra

ALL = Wanted(10, True, ("reasoning", "answer", "both"), Taps(residual=(1, 3)))
REASONING, ANSWER = "a bad cab. X dace bed. Y ebbed, a decade ceded.", "Y faded."
LONG_PROMPT = "A prompt so long that it is read once for all of its replies:\n"
WITH_LEAD = f"{LONG_PROMPT}\nWhy?\n"
cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def spectral(states):
    states = states.double()
    tokens, width = states.shape
    centring = torch.eye(width).double() - 1 / width
    gram = states @ centring @ states.T + 1e-3 * torch.eye(tokens).double()
    return -torch.linalg.slogdet(gram)[1].item() / tokens


@torch.inference_mode()
def plain_pass(engine, text):
    """Tokens, log-probabilities, attention maps, and the states that leave each layer."""
    model = copy.deepcopy(engine.model)
    model.config._attn_implementation = "eager"
    decoder, states = model.get_decoder(), []
    for block in getattr(decoder, "layers", None) or decoder.h:
        block.register_forward_hook(lambda _, __, out: states.append(out[0].reshape(-1, 32)))
    tokens = torch.tensor(engine.tokenizer.encode(text))
    output = model(tokens[None], output_attentions=True, use_cache=False)
    maps = [m[0] for m in output.attentions if m is not None]
    return tokens, output.logits[0].double().log_softmax(-1), maps, states


def arrays(signals):
    found = [signals.logprob, signals.entropy, signals.margin, *signals.spectral.values()]
    found += signals.activations.residual.values()
    return found if signals.attention is None else [*found, signals.attention]


@pytest.mark.parametrize("prompt", ["Why?\n", LONG_PROMPT, WITH_LEAD])
def test_signals_match_a_plain_pass(engine, prompt):
    script = Script(prompt, REASONING, ANSWER, marks=(10, len(REASONING) + 2 + len(ANSWER)))
    (signals,) = engine.read([script], ALL)
    whole = f"{prompt}<think>\n{REASONING}\n</think>\n\n{ANSWER}"
    tokens, logprobs, maps, states = plain_pass(engine, whole)
    first = 1 + len(prompt) + 2
    parts = {
        "reasoning": list(range(first, first + len(REASONING))),
        "answer": list(range(len(tokens) - len(ANSWER), len(tokens))),
    }
    both = parts["both"] = parts["reasoning"] + parts["answer"]
    rows = logprobs[[at - 1 for at in both]]
    assert "".join(signals.tokens) == REASONING + ANSWER
    assert [script.text[start:end] for start, end in signals.spans] == signals.tokens
    assert signals.logprob == pytest.approx(rows[range(len(both)), tokens[both]].numpy(), abs=1e-4)
    top = rows.sort(descending=True).values
    assert signals.top == pytest.approx(top[:, 0].numpy(), abs=1e-4)
    head = top[:, :50].softmax(-1)
    assert signals.entropy == pytest.approx(-(head * head.log()).sum(-1).numpy(), abs=1e-4)
    assert signals.margin == pytest.approx((top[:, 0].exp() - top[:, 1].exp()).numpy(), abs=1e-4)
    for row, token, found in zip(rows, tokens[both], signals.alternatives, strict=True):
        others = [i for i in row.argsort(descending=True)[:11].tolist() if i != token][:10]
        assert [p for _, p in found] == pytest.approx(row[others].tolist(), abs=1e-4)
        assert found[0][0] == engine.tokenizer.decode(others[0])
    for part, places in parts.items():
        expected = [spectral(layer[places]) for layer in states]
        assert signals.spectral[part] == pytest.approx(expected, abs=1e-3)
    for layer in (1, 3):
        expected = states[layer - 1][[both[9], both[-1]]].numpy()
        assert signals.activations.residual[layer] == pytest.approx(expected, abs=1e-3)
    if engine.model.config.model_type == "bloom":
        assert signals.attention is None
        assert "attention of BloomForCausalLM cannot be read" in signals.missing["attention"]
    else:
        expected = torch.stack([m.diagonal(dim1=1, dim2=2).log().sum(0)[both] for m in maps])
        assert signals.attention == pytest.approx(expected.numpy(), abs=1e-3)
        assert signals.attention_layers == ((1, 2, 3) if len(maps) == 3 else (2,))
        assert not signals.missing


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_company_changes_no_bit(make_model, make_tokenizer, dtype):
    engine = LocalEngine.from_loaded(make_model().to(dtype), make_tokenizer())
    scripts = [
        Script(prompt, reasoning, answer, (3,))
        for prompt in (LONG_PROMPT, "Hi", "x" * 200, WITH_LEAD, WITH_LEAD + "More.")
        for reasoning, answer in ((REASONING, ANSWER), ("", ANSWER), (REASONING * 3, ""))
    ]
    for script, together in zip(scripts, engine.read(scripts, ALL), strict=True):
        (alone,) = engine.read([script], ALL)
        assert alone.alternatives == together.alternatives
        for one, other in zip(arrays(alone), arrays(together), strict=True):
            assert np.array_equal(one, other)


def test_replies_to_one_prompt_share_its_pass(llama):
    llama.read([Script("", "", "warm")], Wanted())
    fed = []
    embeddings = llama._backend.shadow.get_input_embeddings()
    embeddings.register_forward_pre_hook(lambda _, inputs: fed.append(inputs[0].numel()))
    other = Script(LONG_PROMPT[::-1] + " ", "", "abc")
    llama.read([Script(LONG_PROMPT, "", "abc"), other] * 3, Wanted())
    assert sorted(fed) == [4] * 6 + [len(LONG_PROMPT), len(other.prompt)]
    fed.clear()
    llama.read([Script(f"{LONG_PROMPT}\n{asked}\n", "", "abc") for asked in "ab"], Wanted())
    assert fed == [len(LONG_PROMPT) + 2, 1, 4, 1, 4]


@pytest.mark.parametrize("name", ["llama", "gemma2", "gpt_oss"])
def test_no_tensor_holds_a_whole_map_or_all_logits(make_model, make_tokenizer, name, monkeypatch):
    monkeypatch.setattr("cotaudit.engine.signals.diagonal._CPU_BLOCK", (128, 2**15))
    engine = LocalEngine.from_loaded(make_model(name), make_tokenizer())
    sizes = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            sizes.extend(t.numel() for t in tree_leaves(result) if isinstance(t, torch.Tensor))
            return result

    engine.read([Script("", "", "warm")], ALL)
    with Watch():
        (signals,) = engine.read([Script("Go", "", "abcde" * 100)], ALL)
    assert len(signals.tokens) == 500
    assert max(sizes) < 500 * engine.model.config.vocab_size < 500**2


def test_a_scaled_head_is_followed(make_tokenizer):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4}
    config = tf.GraniteConfig(**sizes, vocab_size=262, num_hidden_layers=2, logits_scaling=0.05)
    engine = LocalEngine.from_loaded(tf.GraniteForCausalLM(config).eval(), make_tokenizer())
    (signals,) = engine.read([Script("", "", REASONING * 4)], Wanted())
    tokens, logprobs, _, _ = plain_pass(engine, REASONING * 4)
    expected = logprobs[range(len(tokens) - 1), tokens[1:]].numpy()
    assert signals.logprob == pytest.approx(expected, abs=1e-4)


def test_marks_are_read_where_observe_reads(engine):
    taps = Taps(residual=(2,), heads=(2,))
    scripts = [Script(LONG_PROMPT, "", REASONING, (10, 22)), Script(LONG_PROMPT, "", "...")]
    marked, unmarked = engine.read(scripts, Wanted(taps=taps))
    expected = engine.observe([REASONING[:10], REASONING[:22]], taps, [Request(LONG_PROMPT)] * 2)
    assert marked.activations.residual[2] == pytest.approx(expected.residual[2], abs=1e-3)
    assert marked.activations.heads[2] == pytest.approx(expected.heads[2], abs=1e-3)
    assert unmarked.activations.residual[2].shape == (0, 32)


def test_reading_leaves_generation_as_it_was(engine):
    requests = [Request("abc", Sampling(max_tokens=8), 1)]
    before = engine.generate(requests)
    engine.read([Script(LONG_PROMPT, REASONING, ANSWER, (3,))], ALL)
    assert engine.generate(requests) == before


def test_an_unreadable_script_spoils_no_other(llama):
    scripts = [Script("", "", "a" * n) for n in (512, 511, 0)]
    long, fitting, empty = llama.read(scripts, Wanted())
    assert "513 tokens" in long
    assert "512-token context window" in long
    assert len(fitting.tokens) == 511
    assert empty == "There is no text to read."
    with pytest.raises(ConfigError, match="no part 'all'"):
        llama.read(scripts, Wanted(spectral=("all",)))


def test_overflow_and_lack_of_memory_are_errors_of_one_script(llama):
    llama.read([Script("", "", "warm")], Wanted())

    def fail(module, inputs, output):
        if output.shape[1] == 4:
            raise torch.OutOfMemoryError
        return output * math.inf if output.shape[1] == 3 else output

    llama._backend.shadow.get_input_embeddings().register_forward_hook(fail)
    large, infinite, fine = llama.read([Script("", "", t, (1,)) for t in ("abc", "ab", "a")], ALL)
    assert "Memory ran out" in large
    assert "not finite" in infinite
    assert fine.activations.residual[1].shape == (1, 32)


@pytest.mark.parametrize("window", [None, 2])
def test_uniform_attention_gives_the_reference_value(window):
    zeros = torch.zeros(4, 1, 8)
    _, diagonal = attend_with_diagonal(zeros, zeros, zeros, Rule(1.0, window, None, None))
    assert diagonal.sum().item() == pytest.approx(-math.log(8 if window else 24))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=cuda)])
@pytest.mark.parametrize("new", [1, 70, 601])
@pytest.mark.parametrize(("window", "softcap"), [(None, None), (50, None), (None, 3.0)])
def test_the_diagonal_is_that_of_the_whole_map(device, new, window, softcap):
    torch.manual_seed(0)
    query, key, value = (3 * torch.randn(601, 2, 8, dtype=torch.float64) for _ in range(3))
    sinks = torch.tensor([9.0, -1.0])
    scores = torch.einsum("qhd,khd->hqk", query, key)
    scores = softcap * (scores / softcap).tanh() if softcap else scores
    seen = torch.ones(601, 601).tril().triu(1 - (window or 601)).bool()
    column = sinks.view(2, 1, 1).expand(2, 601, 1)
    logs = torch.cat([scores.masked_fill(~seen, -math.inf), column], 2).log_softmax(2)[..., :-1]
    inputs = (t.to(device, torch.float32) for t in (query[-new:], key, value))
    output, diagonal = attend_with_diagonal(*inputs, Rule(1.0, window, softcap, sinks))
    assert torch.allclose(diagonal.cpu().double(), logs.diagonal(0, 1, 2).T[-new:], atol=1e-3)
    expected = torch.einsum("hqk,khd->qhd", logs.exp(), value)[-new:]
    assert torch.allclose(output.cpu().double(), expected, atol=1e-3)


@pytest.mark.parametrize("shape", [(1, 8), (5, 8), (8, 8), (20, 8), (200, 300), (450, 400)])
def test_the_spectral_score_is_the_log_determinant(shape):
    torch.manual_seed(0)
    states = torch.randn(shape)
    states[0, 3] = 1e4
    spectra = Spectra()
    for layer in (states, states / 10):
        spectra.add(layer)
    expected = [spectral(states), spectral(states / 10)]
    assert spectra.scores().tolist() == pytest.approx(expected, abs=1e-5)


@cuda
@pytest.mark.parametrize("shared_from", [32, 1024])
def test_cuda_gives_the_same_signals(engine, monkeypatch, shared_from):
    monkeypatch.setattr("cotaudit.engine.signals.reader._GPU_PROMPT", shared_from)
    moved = LocalEngine.from_loaded(copy.deepcopy(engine.model).cuda(), engine.tokenizer)
    scripts = [Script(prompt, REASONING, ANSWER, (10,)) for prompt in ("", LONG_PROMPT)]
    for here, there in zip(engine.read(scripts, ALL), moved.read(scripts, ALL), strict=True):
        assert there.missing.keys() == here.missing.keys()
        for expected, found in zip(arrays(here), arrays(there), strict=True):
            assert found == pytest.approx(expected, abs=1e-2)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=cuda)])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_stays_near_float32(llama, device, dtype):
    half = LocalEngine.from_loaded(copy.deepcopy(llama.model).to(device, dtype), llama.tokenizer)
    scripts = [Script(LONG_PROMPT, REASONING, ANSWER)]
    (exact,), (found,) = llama.read(scripts, ALL), half.read(scripts, ALL)
    assert found.logprob.mean() == pytest.approx(exact.logprob.mean(), rel=0.02)
    assert found.attention.mean(1) == pytest.approx(exact.attention.mean(1), rel=0.02)


def test_cudnn_attention_is_off_in_our_passes_and_on_after_them(make_model, make_tokenizer):
    model, allowed = make_model(), []
    model.model.layers[0].register_forward_pre_hook(
        lambda *_: allowed.append(torch.backends.cuda.cudnn_sdp_enabled())
    )
    engine = LocalEngine.from_loaded(model, make_tokenizer())
    engine.generate([Request("Hi", Sampling(max_tokens=3))])
    engine.observe(["Hi"], Taps(residual=(1,)))
    engine.read([Script("Hi", REASONING, ANSWER)], ALL)
    assert set(allowed) == {False}
    assert torch.backends.cuda.cudnn_sdp_enabled()
