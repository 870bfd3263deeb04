"""Linear layers in the layout that the CPU's matrix kernels want.

Otherwise every product first rearranges its weights, which at small batches takes as long as
the product. The price is a second copy of the weights.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from ..loading import native_bfloat16
from ..memory import free_memory

_TYPICAL_ROWS = 64


def prepack(model: Any) -> None:
    """Rewire the plain linear layers of a shadow model, if they suit and memory allows."""
    if not (torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled):
        return
    dtypes = (torch.float32, torch.bfloat16) if native_bfloat16() else (torch.float32,)
    layers = [
        module
        for module in model.modules()
        if type(module) is nn.Linear
        and type(module.weight) is nn.Parameter
        and "forward" not in vars(module)
        and module.weight.is_cpu
        and module.weight.dtype in dtypes
    ]
    if 3 * sum(layer.weight.nbytes for layer in layers) > free_memory(torch.device("cpu")):
        return
    for layer in layers:
        packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), _TYPICAL_ROWS)
        vars(layer)["forward"] = partial(_linear, packed, layer.bias)


def _linear(weight: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
    output: Tensor = torch.ops.mkldnn._linear_pointwise.default(
        inputs, weight, bias, "none", [], ""
    )
    return output
