"""The hdm2 adapter. The last test needs the real package, and gives it random weights."""

import json
import math
import sys
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

from cotaudit.core.detector import Case
from cotaudit.core.errors import ConfigError, ModelError
from cotaudit.core.records import Question, Trace
from cotaudit.core.records.parsing import findings_in
from cotaudit.scorers.detectors.hdm2 import Hdm2


def case(text, **extra):
    return Case(
        Trace(Question("q", "Who?"), text, "", text, **findings_in(extra)), "both", text, 0, ()
    )


def install(monkeypatch, model):
    monkeypatch.setitem(sys.modules, "hdm2", SimpleNamespace(HallucinationDetectionModel=model))


def test_a_missing_package_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "hdm2", None)
    with pytest.raises(ConfigError, match=r"cotaudit\[hdm2\].*CC BY-NC-SA"):
        Hdm2().check()


def test_missing_weights_are_found_by_the_check(monkeypatch):
    def unreachable():
        raise OSError("403 Forbidden\nand more")

    install(monkeypatch, unreachable)
    with pytest.raises(ModelError, match=r"403 Forbidden$"):
        Hdm2().check()


def test_failures_stay_with_their_case_and_prints_off_stdout(monkeypatch, capsys):
    seen = []

    def apply(prompt, context, response):
        print(response)
        seen.append((prompt, context))
        return {"adjusted_hallucination_severity": float(response)}

    install(monkeypatch, lambda: print("loading") or SimpleNamespace(apply=apply))
    detector = Hdm2()
    cases = [
        case("0.25", context="Ada."),
        case("nan"),
        case("?"),
        case("1", context=[1]),
        case("0"),
    ]
    found = detector.detect(cases, None)
    assert [finding.score for finding in found] == [0.25, None, None, None, 0]
    assert [bool(finding.error) for finding in found] == [False, True, True, True, False]
    assert seen[:2] == [("Who?", "Ada."), ("Who?", "")]
    assert detector.calls == {"hdm2": 4}
    assert capsys.readouterr().out == ""


def random_weights(folder):
    """What the package loads from a folder. It fixes the width at 2,048 and reads layer 25."""
    import torch
    from hdm2.models.common_knowledge import CKClassifier
    from peft import LoraConfig, get_peft_model
    from safetensors.torch import save_file
    from transformers import AutoTokenizer, Qwen2Config, Qwen2Model

    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    tokenizer = tokenizer.train_new_from_iterator(["Ada was born in Oslo."], 300)
    config = Qwen2Config(
        vocab_size=512,
        hidden_size=2048,
        intermediate_size=8,
        num_hidden_layers=25,
        num_attention_heads=1,
        num_key_value_heads=1,
        head_dim=8,
    )
    model = Qwen2Model(config)
    model.save_pretrained(folder / "base")
    tokenizer.save_pretrained(folder / "base")
    adapted = get_peft_model(model, LoraConfig(target_modules=["q_proj"]))
    adapted.save_pretrained(folder / "lora_adapter")
    torch.save(torch.nn.Linear(2048, 2).state_dict(), folder / "tok_score.pt")
    torch.save(torch.nn.Linear(2048, 2, bias=False).state_dict(), folder / "seq_score.pt")
    save_file(CKClassifier(2048, 2).state_dict(), folder / "model.safetensors")
    sizes = {"num_token_labels": 2, "num_seq_labels": 2}
    (folder / "config.json").write_text(json.dumps({"base_model_name": f"{folder}/base", **sizes}))
    return {"model_components_path": str(folder), "ck_classifier_path": str(folder)}


@pytest.mark.skipif(not find_spec("hdm2"), reason="the hdm2 extra is not installed")
def test_the_real_package_with_random_weights(tmp_path, monkeypatch, capsys):
    import nltk
    from hdm2 import HallucinationDetectionModel

    monkeypatch.setattr(nltk, "download", lambda *_, **__: True)
    monkeypatch.setattr(nltk, "sent_tokenize", nltk.tokenize.PunktSentenceTokenizer().tokenize)
    options, text = random_weights(tmp_path), "Ada was born in Oslo. She keeps goats."
    expected = HallucinationDetectionModel(**options).apply("Who?", "", text)
    assert "Oslo" in capsys.readouterr().out
    [finding] = Hdm2(**options).detect([case(text)], None)
    assert math.isclose(finding.score, expected["adjusted_hallucination_severity"])
    assert capsys.readouterr().out == ""
