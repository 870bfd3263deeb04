"""`LocalEngine.read` against full logits, eager attention maps and `slogdet`."""

import copy
import math

import numpy as np
import pytest
import torch

from cotaudit.core.engine import Taps
from cotaudit.core.errors import ConfigError
from cotaudit.core.generation import Request
from cotaudit.core.reading import Script, Wanted
from cotaudit.engine.attention import Rule
from cotaudit.engine.diagonal import attend_with_diagonal
from cotaudit.engine.local import LocalEngine
from cotaudit.engine.spectra import Spectra

ALL = Wanted(10, True, ("reasoning", "answer", "both"), Taps(residual=(1, 3)))
REASONING, ANSWER = "a bad cab. X dace bed. Y ebbed, a decade ceded.", "Y faded."
LONG_PROMPT = "A prompt so long that it is read once for all of its replies:\n"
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


@pytest.mark.parametrize("prompt", ["Why?\n", LONG_PROMPT])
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
