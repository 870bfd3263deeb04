"""Linear layers in the layout that the CPU's matrix kernels want.

Otherwise every product first rearranges its weights, which at small batches takes as long as
the product. The price is a second copy of the weights.

Most checkpoints have 16-bit weights, so a float16 copy loses nothing. FBGEMM widens it in its
registers and computes in float32, and a step reads half the bytes.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from ..loading import native_bfloat16
from ..memory import free_memory

_TYPICAL_ROWS = 64
_CHECKED_ROWS = 128


def prepack(model: Any) -> None:
    """Rewire the plain linear layers of a shadow model, if they suit and memory allows."""
    layers = [
        module
        for module in model.modules()
        if type(module) is nn.Linear
        and type(module.weight) is nn.Parameter
        and "forward" not in vars(module)
        and module.weight.is_cpu
    ]
    room = free_memory(torch.device("cpu")) // 3
    if sum(2 * layer.weight.numel() for layer in layers) > room:
        return
    halved = {layer for layer in layers if _halves(layer.weight.detach())}
    whole = [layer for layer in layers if layer not in halved and _reorders(layer.weight)]
    for layer in halved:
        bias = None if layer.bias is None else layer.bias.detach().float()
        packed = torch.ops.quantized.linear_prepack_fp16(layer.weight.detach().float(), bias)
        # `op` spares each call a search of its arguments.
        product = torch.ops.quantized.linear_dynamic_fp16.op
        vars(layer)["forward"] = partial(_widening, product, packed)
        room -= 2 * layer.weight.numel()
    for layer in whole if sum(layer.weight.nbytes for layer in whole) <= room else ():
        packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), _TYPICAL_ROWS)
        vars(layer)["forward"] = partial(_linear, packed, layer.bias)


def _halves(weight: Tensor) -> bool:
    """Whether FBGEMM suits, and float16 moves no row more than a float32 sum's rounding."""
    if torch.backends.quantized.engine not in ("x86", "fbgemm"):
        return False
    emulated = () if native_bfloat16() else (torch.bfloat16,)
    if weight.dtype not in (torch.float32, torch.float16, *emulated):
        return False
    return all(
        ((rows - rows.half()).norm(dim=1) <= 2**-22 * rows.norm(dim=1)).all()
        for rows in map(Tensor.float, weight.split(_CHECKED_ROWS))
    )


def _reorders(weight: Tensor) -> bool:
    native = weight.dtype == torch.float32 or (weight.dtype == torch.bfloat16 and native_bfloat16())
    return bool(native and torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled)


def _widening(
    product: Callable[[Tensor, object], Tensor], weight: object, inputs: Tensor
) -> Tensor:
    # Asking the packed weights for a `__torch_function__` takes as long as a small product.
    with torch._C.DisableTorchFunction():
        if inputs.dtype is torch.float32:
            return product(inputs, weight)
        return product(inputs.float(), weight).to(inputs.dtype)


def _linear(weight: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
    output: Tensor = torch.ops.mkldnn._linear_pointwise.default(
        inputs, weight, bias, "none", [], ""
    )
    return output
