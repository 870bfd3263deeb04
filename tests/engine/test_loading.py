"""Checkpoints as their makers publish them: with image towers, Mistral's files, or as adapters."""

import base64
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import transformers as tf
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file

from cotaudit.core.checkpoints import adapter_of
from cotaudit.core.config import ModelConfig, Thinking
from cotaudit.core.errors import ConfigError, ModelError
from cotaudit.core.generation import Request, Sampling
from cotaudit.core.reading import Script, Wanted
from cotaudit.core.reasoning import MISTRAL
from cotaudit.engine.local import LocalEngine
from cotaudit.harness.models.identity import model_identity
from cotaudit.harness.models.loaded import codec_of
from cotaudit.probes.identity import identify
from cotaudit.probes.store import check_fits

REQUESTS = [Request("Is ice cold?", Sampling(1, max_tokens=12), seed) for seed in range(2)]
TURNS = [{"role": "user", "content": "Why?"}]
TEMPLATE = "{{ bos_token }}[INST]{{ messages[0].content }}[/INST]"
CONTROLS = """<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS]
[/TOOL_RESULTS] [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX]
[SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT] [ARGS] [CALL_ID] [THINK] [/THINK]"""


def open_folder(folder, **settings):
    return LocalEngine(ModelConfig(id=str(folder), dtype="float32", device="cpu", **settings))


@pytest.mark.parametrize("name", ["gemma4", "mistral3"])
def test_a_model_that_also_reads_images_loads(make_model, make_tokenizer, tmp_path, name):
    model, tokenizer = make_model(name), make_tokenizer()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    (tmp_path / "chat_template.json").write_text(json.dumps({"chat_template": TEMPLATE}))
    engine = open_folder(tmp_path)
    assert engine.render(TURNS) == "<s>[INST]Why?[/INST]"
    assert engine.generate(REQUESTS) == LocalEngine.from_loaded(model, tokenizer).generate(REQUESTS)
    assert engine.fallback is None


@pytest.fixture
def tekken(tmp_path):
    """A folder whose only tokenizer file is Mistral's."""
    controls, pieces = CONTROLS.split(), [*(bytes([n]) for n in range(256)), b"Wh"]
    size = len(controls) + len(pieces)
    settings = {"pattern": r"\s*\S+|\s+", "num_vocab_tokens": len(pieces), "version": "v13"}
    settings |= {"default_vocab_size": size, "default_num_special_tokens": len(controls)}
    stored = {
        "config": settings,
        "vocab": [
            {"rank": rank, "token_bytes": base64.b64encode(piece).decode(), "token_str": None}
            for rank, piece in enumerate(pieces)
        ],
        "special_tokens": [
            {"rank": rank, "token_str": name, "is_control": True}
            for rank, name in enumerate(controls)
        ],
    }
    (tmp_path / "tekken.json").write_text(json.dumps(stored))
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
    tf.MistralForCausalLM(tf.MistralConfig(**sizes, vocab_size=size)).save_pretrained(tmp_path)
    return tmp_path


def test_mistrals_tokenizer_file_is_read(tekken):
    (tekken / "chat_template.jinja").write_text(TEMPLATE)
    engine = open_folder(tekken)
    why = (280, 24 + ord("y"), 24 + ord("?"))
    assert engine.delimiters == MISTRAL
    assert engine._codec.prompt(Request("Why?")).tokens == (1, *why)
    prompt = engine._codec.prompt(Request(TURNS, prefill="[THINK]"))
    assert (prompt.tokens, prompt.opened) == ((1, 3, *why, 4, 22), True)
    assert engine._codec.decode([22, *why, 23, 2]) == "[THINK]Why?[/THINK]"
    (signals,) = engine.read([Script(TURNS, "Why", "No")], Wanted())
    assert signals.tokens == ["Wh", "y", "N", "o"]


def test_chat_never_runs_without_mistrals_format(tekken, monkeypatch):
    absent = "transformers.integrations.mistral.tokenizer.is_mistral_common_available"
    monkeypatch.setattr(absent, lambda: False)
    with pytest.raises(ModelError, match="pip install --upgrade mistral-common"):
        open_folder(tekken).render(TURNS)
    assert open_folder(tekken, chat=False).render(TURNS) == "Why?"


def test_prompts_are_those_of_mistrals_library(tekken):
    pytest.importorskip("mistral_common", "1.11.5", reason="it conflicts with the locked numpy")
    theirs = tf.AutoTokenizer.from_pretrained(tekken)
    assert type(theirs).__name__ == "MistralCommonBackend"
    turns = [{"role": "system", "content": "Be brief."}, *TURNS]
    expected = tuple(theirs.apply_chat_template(turns)["input_ids"])
    ours = open_folder(tekken)
    for engine in (ours, LocalEngine.from_loaded(ours.model, theirs)):
        assert engine._codec.prompt(Request(turns)).tokens == expected
        assert engine.delimiters == MISTRAL
    assert codec_of(theirs, Thinking(), True, {}).families == [MISTRAL]


@pytest.fixture
def tuned(make_model, make_tokenizer, tmp_path):
    """A model with an adapter, which is saved in `lora`. Its base is in `base`."""
    make_model().save_pretrained(tmp_path / "base")
    make_tokenizer().save_pretrained(tmp_path / "base")
    lora = LoraConfig(r=2, target_modules=["v_proj", "o_proj"], init_lora_weights=False)
    model = get_peft_model(tf.AutoModelForCausalLM.from_pretrained(tmp_path / "base"), lora)
    model.save_pretrained(tmp_path / "lora")
    return model


def test_an_adapter_writes_as_its_merged_model_does(tuned, make_tokenizer, tmp_path):
    engine = open_folder(tmp_path / "lora")
    found = engine.generate(REQUESTS)
    assert engine.fallback is None
    assert found != open_folder(tmp_path / "base").generate(REQUESTS)
    merged = LocalEngine.from_loaded(tuned.merge_and_unload(), make_tokenizer())
    assert found == merged.generate(REQUESTS)


def test_an_adapters_identity_is_its_weights_its_scale_and_its_base(tuned, tmp_path):
    def revision(name="lora"):
        return identify(open_folder(tmp_path / name)).revision

    def change(path):
        save_file({name: 2 * weight for name, weight in load_file(path).items()}, path)
        return revision()

    seen = [revision("base"), revision()]
    shutil.copytree(tmp_path / "lora", tmp_path / "moved")
    assert revision("moved") == seen[-1]
    seen.append(change(tmp_path / "base/model.safetensors"))
    seen.append(change(tmp_path / "lora/adapter_model.safetensors"))
    path = tmp_path / "lora/adapter_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"lora_alpha": 3}))
    seen.append(revision())
    loaded = tf.AutoModelForCausalLM.from_pretrained(tmp_path / "lora")
    seen.append(identify(LocalEngine.from_loaded(loaded, open_folder(tmp_path / "base").tokenizer)))
    seen[-1] = seen[-1].revision
    seen.append(revision("base"))
    assert len(set(seen)) == len(seen)


def test_loading_asks_once_whether_a_model_is_an_adapter(tuned, tmp_path, monkeypatch):
    asked = []

    def noting(model, revision):
        asked.append(Path(model).name)
        return adapter_of(model, revision)

    monkeypatch.setattr("cotaudit.engine.loading.adapter_of", noting)
    assert open_folder(tmp_path / "base").model
    assert open_folder(tmp_path / "lora").model
    assert asked == ["base", "lora", "base"]


def test_a_run_is_not_resumed_over_other_base_weights(tuned, tmp_path):
    config, path = ModelConfig(id=str(tmp_path / "lora")), tmp_path / "base/model.safetensors"
    before = model_identity(config)
    save_file({name: 2 * weight for name, weight in load_file(path).items()}, path)
    assert model_identity(config) != before


def test_a_stored_probe_that_knows_only_its_adapter_fits(tuned, tmp_path):
    engine = open_folder(tmp_path / "lora")
    alone = shutil.copytree(tmp_path / "lora", tmp_path / "alone")
    (alone / "adapter_config.json").rename(alone / "config.json")
    stored = SimpleNamespace(identity=identify(open_folder(alone)), splitter="sentences-2")
    check_fits(stored, engine, tmp_path)
    with pytest.raises(ConfigError, match="was trained for"):
        check_fits(stored, open_folder(tmp_path / "base"), tmp_path)


def test_an_adapter_that_cannot_be_applied_is_refused(tuned, tmp_path, monkeypatch):
    def refused(cause):
        with pytest.raises(ModelError, match=cause):
            open_folder(tmp_path / "lora").generate(REQUESTS)

    path = tmp_path / "lora/adapter_model.safetensors"
    weights = load_file(path)
    save_file(dict(list(weights.items())[1:]), path)
    refused("1 of its weights")
    path.unlink()
    torch.save(weights, path.with_suffix(".bin"))
    refused("no adapter_model.safetensors")
    monkeypatch.setattr("cotaudit.engine.quantised.find_spec", lambda _: None)
    refused("pip install peft")
    shutil.rmtree(tmp_path / "base")
    refused("no model folder at .*base")
    (tmp_path / "lora/adapter_config.json").write_text("{}")
    refused("has no 'base_model_name_or_path'")
