"""Quantised checkpoints, and what they need."""

import json

import pytest
import torch
import transformers as tf
from safetensors.torch import load_file, save_file

from cotaudit.core.config import ModelConfig
from cotaudit.core.engine import Fork, Taps
from cotaudit.core.errors import ModelError
from cotaudit.core.generation import Request, Sampling
from cotaudit.core.reading import Script, Wanted
from cotaudit.engine.loading import load_model
from cotaudit.engine.local import LocalEngine
from cotaudit.engine.quantised import prepare

GREEDY = Request("Is ice cold?", Sampling(0, max_tokens=8))


@pytest.fixture(params=["load_in_8bit", "load_in_4bit"])
def load(request, tmp_path):
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 2}
    config = tf.LlamaConfig(**sizes, vocab_size=262, num_hidden_layers=2, initializer_range=0.2)
    tf.AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path)
    quantised = tf.BitsAndBytesConfig(**{request.param: True})
    return lambda: tf.AutoModelForCausalLM.from_pretrained(
        tmp_path, quantization_config=quantised, device_map="cpu"
    )


@pytest.mark.filterwarnings("ignore:MatMul8bitLt")
@pytest.mark.parametrize("first_use", ["decoding", "stock", "manner"])
def test_a_quantised_model_is_left_as_it_was(load, make_tokenizer, first_use):
    tokenizer, untouched, model = make_tokenizer("{{ messages[0].content }}"), load(), load()
    prompt = tokenizer(GREEDY.prompt, return_tensors="pt").input_ids
    written = untouched.generate(prompt, do_sample=False, max_new_tokens=8)[0, prompt.shape[1] :]
    if first_use == "stock":
        model.generate(prompt, max_new_tokens=1)
    elif first_use == "manner":
        engine = LocalEngine.from_loaded(model, tokenizer)
        engine._codec.families = []  # So that the weights are asked.
        assert not engine.reasons
    for _ in range(2):
        engine = LocalEngine.from_loaded(model, tokenizer)
        assert engine.generate([GREEDY])[0].text == engine._codec.decode(written.tolist())
        assert engine.fallback is None
        engine.extend([Fork(*engine.start([GREEDY]))], Taps(heads=(1,)))
        assert engine.read([Script("Q", "", "Yes.")], Wanted())[0].tokens
        with torch.no_grad():
            assert torch.equal(model(prompt).logits, untouched(prompt).logits)
    ours, theirs = model.state_dict(), untouched.state_dict()
    assert ours.keys() == theirs.keys()
    assert all(torch.equal(ours[name], theirs[name]) for name in ours)
    assert not any(weight.is_inference() for weight in model.parameters())


def declare(folder, **settings):
    stored = json.loads((folder / "config.json").read_text()) | {"quantization_config": settings}
    (folder / "config.json").write_text(json.dumps(stored))
    return ModelConfig(id=str(folder), device="cpu", dtype="bfloat16")


@pytest.mark.parametrize(
    ("method", "advice"),
    [
        ("awq", "pip install gptqmodel$"),
        ("gptq", "pip install gptqmodel optimum$"),
        ("eetq", "Set trust_remote_code"),
        ("hqq", "needs a package.*hqq"),
    ],
)
def test_what_a_checkpoint_needs_is_named(make_model, tmp_path, monkeypatch, method, advice):
    monkeypatch.setattr("cotaudit.engine.quantised.find_spec", lambda _: None)
    make_model().save_pretrained(tmp_path)
    with pytest.raises(ModelError, match=advice):
        load_model(declare(tmp_path, quant_method=method, bits=4))


def test_mxfp4_is_unpacked_unless_a_kernel_may_be_fetched(tmp_path, monkeypatch, make_tokenizer):
    def fetch(name, **_):
        raise RuntimeError(f"fetching {name}")

    for name in ("is_triton_available", "is_kernels_available"):
        monkeypatch.setattr(f"transformers.quantizers.quantizer_mxfp4.{name}", lambda *_: True)
    monkeypatch.setattr("transformers.integrations.hub_kernels.get_kernel", fetch)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "vocab_size": 262, "head_dim": 8}
    experts = {"num_local_experts": 2, "num_experts_per_tok": 1}
    stored = tf.GptOssConfig(**sizes, **experts, num_hidden_layers=2)
    tf.AutoModelForCausalLM.from_config(stored).save_pretrained(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    for name in [name for name in weights if ".experts." in name and name.endswith("_proj")]:
        count, _, width = weights.pop(name).shape
        # Each half of a byte is the code for 1.5, and the scale is 2 ** -3.
        weights[f"{name}_blocks"] = torch.full((count, width, 1, 16), 0x33, dtype=torch.uint8)
        weights[f"{name}_scales"] = torch.full((count, width, 1), 124, dtype=torch.uint8)
    save_file(weights, tmp_path / "model.safetensors")
    config = declare(tmp_path, quant_method="mxfp4")
    model = load_model(config)
    assert model.model.layers[0].mlp.experts.down_proj.unique().tolist() == [1.5 / 8]
    engine = LocalEngine.from_loaded(model, make_tokenizer())
    assert engine.generate([GREEDY])[0].tokens
    assert engine.fallback is None
    stored = tf.AutoConfig.from_pretrained(tmp_path)
    prepare(stored, config.model_copy(update={"trust_remote_code": True}))
    assert stored.quantization_config == {"quant_method": "mxfp4"}
