"""Reading activations out of forward passes that run anyway."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from ..core.engine import Activations, Shape, Taps
from ..core.errors import ConfigError, ModelError

_PROJECTIONS = ("o_proj", "out_proj", "c_proj", "dense", "wo")

Site = tuple[str, int]
"""A field of `Taps`, and a layer."""
Reading = dict[Site, Tensor]
"""Each [rows, width]."""


class DeepEnough(Exception):
    """Ends a forward pass whose remaining layers nobody reads."""


class Tapper:
    """Hooks on a model's layers, which record chosen tokens of each pass."""

    def __init__(self, model: Any) -> None:
        config = model.config.get_text_config(decoder=True)
        self.blocks = _blocks(model, getattr(config, "num_hidden_layers", 0))
        self._projections = {
            layer: projection
            for layer, block in enumerate(self.blocks, 1)
            if (projection := _projection(block)) is not None
        }
        self.shape = Shape(
            layers=len(self.blocks),
            hidden=getattr(config, "hidden_size", 0),
            heads=getattr(config, "num_attention_heads", 0),
            attention_layers=tuple(self._projections),
            window=getattr(config, "max_position_embeddings", None),
        )
        self.positions: list[int] | None = None
        """The tokens to record from a packed pass. None: the last of each row."""
        self._seen: dict[Site, list[Tensor]] = {}

    @contextmanager
    def tapping(self, taps: Taps, *, stop: bool = False) -> Iterator[None]:
        """Record `taps`. With `stop`, passes raise `DeepEnough` after the deepest."""
        self._check(taps)
        hooks = [
            self.blocks[layer - 1].register_forward_hook(partial(self._leaving, layer))
            for layer in set(taps.residual)
        ] + [
            self._projections[layer].register_forward_pre_hook(partial(self._entering, layer))
            for layer in set(taps.heads)
        ]
        if stop:
            deepest = self.blocks[max(taps.residual + taps.heads) - 1]
            hooks.append(deepest.register_forward_hook(_stop))
        try:
            yield
        finally:
            self._seen = {}
            for hook in hooks:
                hook.remove()

    def take(self) -> Reading:
        """All the rows recorded since the last call."""
        seen, self._seen = self._seen, {}
        return {site: torch.cat(rows) for site, rows in seen.items()}

    def export(self, reading: Reading, rows: int | Sequence[int]) -> Activations:
        """Copies of some rows of a reading."""
        arrays = {
            s: t[rows].to("cpu", torch.float32, copy=True).numpy() for s, t in reading.items()
        }
        heads = self.shape.heads
        return Activations(
            residual={n: a for (kind, n), a in arrays.items() if kind == "residual"},
            heads={
                n: a.reshape(*a.shape[:-1], heads, a.shape[-1] // heads)
                for (kind, n), a in arrays.items()
                if kind == "heads"
            },
        )

    def _check(self, taps: Taps) -> None:
        for layer in taps.residual + taps.heads:
            if not self.blocks:
                raise ModelError("This model's layers cannot be found, so they cannot be read.")
            if not 1 <= layer <= len(self.blocks):
                raise ConfigError(f"There is no layer {layer}: use 1 to {len(self.blocks)}.")
        for layer in taps.heads:
            if layer not in self._projections:
                having = ", ".join(map(str, self._projections)) or "none"
                raise ConfigError(f"Layer {layer} has no attention heads. These have: {having}.")

    def _leaving(self, layer: int, module: nn.Module, inputs: Any, output: Any) -> None:
        self._record(("residual", layer), output if isinstance(output, Tensor) else output[0])

    def _entering(self, layer: int, module: nn.Module, inputs: Any) -> None:
        self._record(("heads", layer), inputs[0])

    def _record(self, site: Site, values: Tensor) -> None:
        rows = values[:, -1].clone() if self.positions is None else values[0, self.positions]
        self._seen.setdefault(site, []).append(rows)


def _stop(*_: object) -> None:
    raise DeepEnough


def _blocks(model: Any, count: int) -> list[nn.Module]:
    for module in model.get_decoder().modules():
        if isinstance(module, nn.ModuleList) and len(module) == count:
            return list(module)
    return []


def _projection(block: nn.Module) -> nn.Module | None:
    for module in block.modules():
        if "Attention" in type(module).__name__:
            for name, child in module.named_children():
                if name in _PROJECTIONS:
                    return child
    return None
