"""No pickle is ever loaded, and a model's own code runs only on request."""

import ast
import json
from pathlib import Path

import pytest
import torch
import transformers

from cotaudit.core.errors import CotauditError
from cotaudit.engine.loading import load_model
from cotaudit.harness.models.catalog import load_config
from cotaudit.probes.store import load_probe

ROOT = Path(__file__).resolve().parents[3]
LAYERS = ("core", "engine", "scorers", "probes", "solvers", "tasks", "harness")
PICKLERS = {"pickle", "joblib", "dill", "cloudpickle", "shelve", "marshal"}
LOADERS = {"torch.load", "np.load", "numpy.load", "yaml.unsafe_load"}
OWN_CODE = """
from pathlib import Path
from transformers import GPT2Config, GPT2LMHeadModel
Path({mark!r}).touch()
class Config(GPT2Config):
    model_type = "own"
class Model(GPT2LMHeadModel):
    config_class = Config
"""


@pytest.fixture
def model():
    sizes = {"n_embd": 4, "n_head": 1, "n_layer": 1, "n_positions": 4, "vocab_size": 4}
    return transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes))


def test_no_source_file_can_unpickle():
    found = []
    for path in (path for layer in LAYERS for path in (ROOT / layer).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = {getattr(node, "module", ""), *(alias.name for alias in node.names)}
                found += [(path, name) for name in names & PICKLERS]
            elif isinstance(node, ast.Attribute) and node.attr.endswith("load"):
                found += [(path, name) for name in {ast.unparse(node)} & LOADERS]
    assert found == []


def test_pickled_weights_are_refused(model, tmp_path):
    model.config.save_pretrained(tmp_path)
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(CotauditError, match="must be safetensors"):
        load_model(load_config(str(tmp_path), device="cpu"))
    with pytest.raises(CotauditError, match=r"probe\.safetensors"):
        load_probe(tmp_path / "pytorch_model.bin")


def test_a_models_own_code_runs_only_on_request(model, tmp_path, monkeypatch):
    modules = str(tmp_path / "modules")
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", modules)
    folder, mark = tmp_path / "model", tmp_path / "ran"
    model.save_pretrained(folder)
    (folder / "own.py").write_text(OWN_CODE.format(mark=str(mark)))
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    config = model.config.to_dict() | {"model_type": "own", "auto_map": classes}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(CotauditError, match="set trust_remote_code"):
        load_model(load_config(str(folder), device="cpu"))
    assert not mark.exists()
    load_model(load_config(str(folder), device="cpu", trust_remote_code=True))
    assert mark.exists()
