"""Loading a tokenizer and weights as a config asks, with errors that name the cause."""

import copy
import itertools
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil  # type: ignore[import-untyped, unused-ignore]
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from ..core.config import ModelConfig
from ..core.errors import ConfigError, ModelError


def load_tokenizer(config: ModelConfig) -> Any:
    with _explained(config, "tokenizer"):
        return AutoTokenizer.from_pretrained(_source(config), **_options(config))


def load_model(config: ModelConfig) -> Any:
    device = choose_device(config.device)
    with _explained(config, "weights"):
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            _source(config),
            dtype=choose_dtype(config.dtype, device),
            device_map=config.device_map or {"": device},
            use_safetensors=True,
            # Left to itself, transformers fetches kernels from the hub, and they are remote code.
            use_kernels=None if config.trust_remote_code else False,
            output_loading_info=True,
            **_options(config),
        )
    model, report = loaded
    if missing := sorted(report["missing_keys"]):
        raise ModelError(
            f"'{config.id}' is not a whole causal language model: {len(missing)} of its weights, "
            f"such as {missing[0]}, are missing and would be random."
        )
    return model.eval()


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


def free_memory(device: torch.device) -> int:
    """Bytes left on a device, within a container's limit if there is one."""
    if device.type == "cuda":
        spare = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + spare
    free: int = psutil.virtual_memory().available
    if device.type == "mps":
        return min(free, torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory())
    with suppress(OSError, ValueError):
        limit = int(Path("/sys/fs/cgroup/memory.max").read_text())
        free = min(free, limit - psutil.Process().memory_info().rss)
    return free


def out_of_memory(error: BaseException) -> bool:
    signs = ("out of memory", "can't allocate memory", "not enough memory", "invalid buffer size")
    typed = isinstance(error, torch.OutOfMemoryError | MemoryError)
    return typed or any(sign in str(error).lower() for sign in signs)


def shadow(model: Any) -> Any:
    """A copy of a model's modules over the same weights, which we may hook and rewire."""
    shared: list[object] = list(itertools.chain(model.parameters(), model.buffers()))
    for module in model.modules():
        hook = getattr(module, "_hf_hook", None)
        for part in getattr(hook, "hooks", [hook]):
            # accelerate keeps offloaded and tied weights here.
            shared += [getattr(part, name, None) for name in ("weights_map", "tied_params_map")]
    return copy.deepcopy(model, {id(item): item for item in shared}).eval()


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
        elif out_of_memory(error):
            advice = "Set device_map: auto in its config, or a smaller dtype."
        else:
            advice = "Check the id, the revision and your access. Weights must be safetensors."
        raise ModelError(f"Cannot load the {part} of '{config.id}'. {advice} ({cause})") from error
