"""What a quantised checkpoint needs before it can be loaded."""

import logging
from importlib.util import find_spec
from typing import Any

from ..core.config import ModelConfig
from ..core.errors import ModelError

logger = logging.getLogger(__name__)

_PACKAGES = {
    "awq": ("gptqmodel",),
    "gptq": ("gptqmodel", "optimum"),
    "bitsandbytes": ("bitsandbytes",),
    "compressed-tensors": ("compressed_tensors",),
}
# For these, transformers fetches a kernel from the hub even when told to use none.
_UNPACKABLE = ("mxfp4", "fp8", "mxfp8", "metal")
_KERNEL_ONLY = ("eetq", "fbgemm_fp8", "nvfp4")


def require(packages: tuple[str, ...], config: ModelConfig, kind: str) -> None:
    if missing := " ".join(name for name in packages if find_spec(name) is None):
        raise ModelError(f"'{config.id}' is {kind}, which needs more: pip install {missing}")


def prepare(stored: Any, config: ModelConfig) -> None:
    """Check a checkpoint's own config, and change it so that no untrusted kernel is fetched."""
    text = stored.get_text_config(decoder=True)
    settings = getattr(stored, "quantization_config", None)
    settings = settings or getattr(text, "quantization_config", None)
    if not isinstance(settings, dict):
        return
    method = settings.get("quant_method")
    require(_PACKAGES.get(str(method), ()), config, f"quantised by {method}")
    if config.trust_remote_code:
        return
    advice = "Set trust_remote_code in its config to run it on a kernel from the hub."
    if method in _KERNEL_ONLY:
        raise ModelError(f"'{config.id}' is quantised by {method}. {advice}")
    if method in _UNPACKABLE:
        settings["dequantize"] = True
        logger.warning("Unpacking the %s weights of '%s' to 16 bits. %s", method, config.id, advice)
