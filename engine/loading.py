"""Loading a tokenizer and weights as a config asks, with errors that name the cause."""

import copy
import itertools
import json
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoTokenizer,
    PreTrainedConfig,
)

from ..core.checkpoints import ADAPTER_WEIGHTS, Adapter, adapter_of, model_file
from ..core.config import ModelConfig
from ..core.errors import ConfigError, ModelError
from .memory import out_of_memory
from .quantised import prepare, require
from .tekken import TEKKEN, from_tekken

_COPIED = {*vars(nn.Module()), "_hf_hook"}


def load_tokenizer(config: ModelConfig) -> Any:
    with _explained(config, "tokenizer"):
        find = partial(model_file, _source(config), config.revision)
        if not find("tokenizer_config.json") and (base := _base(config, _adapter(config))):
            return load_tokenizer(base)
        tekken = find(TEKKEN)
        if tekken and not find("tokenizer.json"):
            return from_tekken(tekken, config, _template(find))
        # Mistral's tokenizer.json files split words by a wrong pattern.
        options = _options(config) | ({"fix_mistral_regex": True} if tekken else {})
        tokenizer = AutoTokenizer.from_pretrained(_source(config), mistral_format=False, **options)
        tokenizer.chat_template = tokenizer.chat_template or _template(find)
        return tokenizer


def load_model(config: ModelConfig) -> Any:
    device = choose_device(config.device)
    with _explained(config, "weights"):
        if adapter := _adapter(config):
            require(("peft",), config, "an adapter")
            if not model_file(config.id, config.revision, ADAPTER_WEIGHTS):
                raise FileNotFoundError(f"There is no {ADAPTER_WEIGHTS}.")
        if not (base := _base(config, adapter)):
            return _load_whole(config, device)
        with _explained(base, "weights"):
            model = _load_whole(base, device)
        report = model.load_adapter(_source(config), adapter_kwargs={"revision": config.revision})
        return _complete(model, config, report.missing_keys)


def _load_whole(config: ModelConfig, device: torch.device) -> Any:
    stored = AutoConfig.from_pretrained(_source(config), **_options(config))
    prepare(stored, config)
    # Some models that also read images have no class for text alone.
    sees = type(stored) in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING and not stored.is_encoder_decoder
    own = "AutoModelForCausalLM" in getattr(stored, "auto_map", ())
    causal = own or type(stored) in MODEL_FOR_CAUSAL_LM_MAPPING
    kind: Any = AutoModelForImageTextToText if sees and not causal else AutoModelForCausalLM
    model, report = kind.from_pretrained(
        _source(config),
        config=stored,
        dtype=choose_dtype(config.dtype, device),
        device_map=config.device_map or {"": device},
        use_safetensors=True,
        # Left to itself, transformers fetches kernels from the hub, and they are remote code.
        use_kernels=None if config.trust_remote_code else False,
        output_loading_info=True,
        **_options(config),
    )
    return _complete(model, config, report["missing_keys"])


def _complete(model: Any, config: ModelConfig, missing: Collection[str]) -> Any:
    if missing:
        raise ModelError(
            f"'{config.id}' is not a whole causal language model: {len(missing)} of its weights, "
            f"such as {min(missing)}, are missing and would be random."
        )
    return model.eval()


def _adapter(config: ModelConfig) -> Adapter | None:
    return adapter_of(_source(config), config.revision)


def _base(config: ModelConfig, adapter: Adapter | None) -> ModelConfig | None:
    """The config of an adapter's base model, if that lies elsewhere."""
    if adapter is None or adapter.base is None:
        return None
    if adapter_of(adapter.base, adapter.revision):
        raise ModelError(f"The base model of '{config.id}' is itself an adapter. Merge that first.")
    return config.model_copy(update={"id": adapter.base, "revision": adapter.revision})


def _template(find: Callable[[str], Path | None]) -> str | None:
    """A model that also reads images may keep its chat template with its processor."""
    if path := find("chat_template.jinja"):
        return path.read_text(encoding="utf-8")
    path = find("chat_template.json")
    return json.loads(path.read_bytes())["chat_template"] if path else None


def choose_device(name: str) -> torch.device:
    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    mps = torch.backends.mps.is_available()
    if name == "auto":
        name = "cuda" if gpus else "mps" if mps else "cpu"
    present = ["cpu", *(f"cuda:{index}" for index in range(gpus)), *(["mps"] if mps else [])]
    if name == "cuda" and gpus:
        return torch.device("cuda", torch.cuda.current_device())
    if name not in present:
        raise ConfigError(f"There is no device '{name}'. torch sees: {', '.join(present)}.")
    return torch.device(name)


def choose_dtype(name: str, device: torch.device) -> str:
    """A dtype for transformers, to which "auto" means the checkpoint's."""
    if name != "auto" or device.type != "cpu":
        return name
    return "bfloat16" if native_bfloat16() else "float32"


def native_bfloat16() -> bool:
    """Whether the CPU multiplies in bfloat16. Emulating it is slower than float32."""
    return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())


def shadow(model: Any) -> Any:
    """A copy of a model's modules over the same weights, which we may hook and rewire."""
    shared: list[object] = list(itertools.chain(model.parameters(), model.buffers()))
    for module in model.modules():
        hook = getattr(module, "_hf_hook", None)
        for part in getattr(hook, "hooks", [hook]):
            # accelerate keeps offloaded and tied weights here.
            shared += [getattr(part, name, None) for name in ("weights_map", "tied_params_map")]
        if next(module.children(), None) is None:
            shared += _belongings(module)
    return copy.deepcopy(model, {id(item): item for item in shared}).eval()


def _belongings(layer: nn.Module) -> list[object]:
    """What a layer keeps beside its parameters, such as a quantised one's scales.

    A pass may move those between a parameter and the layer, so a copy must share both or neither.
    """
    return [
        value
        for name, value in vars(layer).items()
        if name not in _COPIED and not callable(value) and not isinstance(value, PreTrainedConfig)
    ]


def _source(config: ModelConfig) -> str:
    if config.endpoint is not None:
        raise ConfigError(f"'{config.id}' is behind an API, and this needs local weights.")
    folder = Path(config.id).expanduser()
    if config.id.startswith(("/", ".", "~")) and not folder.is_dir():
        raise ModelError(f"There is no model folder at {config.id}.")
    return str(folder) if folder.is_dir() else config.id


def _options(config: ModelConfig) -> dict[str, Any]:
    return {"revision": config.revision, "trust_remote_code": config.trust_remote_code}


@contextmanager
def _explained(config: ModelConfig, part: str) -> Iterator[None]:
    try:
        yield
    except (ConfigError, ModelError):
        raise
    except Exception as error:  # The hub, safetensors and tokenizers share no error class.
        cause = " ".join(str(error).split())[:400] or type(error).__name__
        if "trust_remote_code" in str(error):
            advice = "It runs its own code: set trust_remote_code in its config if you trust that."
        elif isinstance(error, ImportError):
            advice = "It needs a package that is not installed."
        elif out_of_memory(error):
            advice = "Set device_map: auto in its config, or a smaller dtype."
        else:
            advice = "Check the id, the revision and your access. Weights must be safetensors."
        raise ModelError(f"Cannot load the {part} of '{config.id}'. {advice} ({cause})") from error
