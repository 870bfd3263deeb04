"""RMS norms in four operations. A small model's step spends more on calls than on such sums."""

import inspect
import math
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn


def shorten_norms(model: Any) -> None:
    """Rewire a shadow model's float32 norms on a CPU, where that gives their own results."""
    for module in model.modules():
        epsilon = getattr(module, "variance_epsilon", None)
        if not isinstance(epsilon, float) or not _plain(module):
            continue
        size = len(module.weight)
        floor = module.weight.new_tensor(math.sqrt(size * epsilon))
        short = partial(_norm, module.weight.detach() * math.sqrt(size), floor)
        trial = torch.rand(3, size, generator=torch.Generator().manual_seed(0), device="cpu")
        trial *= torch.tensor([[math.sqrt(epsilon)], [1], [-1e6]], device="cpu")
        if torch.allclose(short(trial), module.forward(trial), rtol=1e-5, atol=0):
            vars(module)["forward"] = short


def _plain(module: nn.Module) -> bool:
    weight = getattr(module, "weight", None)
    return (
        type(weight) is nn.Parameter
        and (weight.dim(), weight.dtype, weight.is_cpu) == (1, torch.float32, True)
        and "forward" not in vars(module)
        and len(inspect.signature(module.forward).parameters) == 1
    )


def _norm(gain: Tensor, floor: Tensor, states: Tensor) -> Tensor:
    lengths: Tensor = torch.linalg.vector_norm(states, 2, -1, True)
    return states.div(lengths.hypot_(floor)).mul_(gain)
