"""Attention over our own cache, plugged into the model through `AttentionInterface`."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

IMPLEMENTATION = "cotaudit"
_FEW_QUERIES = 8
_MOST_SCORES = 2**25


@dataclass(frozen=True)
class Rule:
    """How one attention call turns products into weights."""

    scale: float
    window: int | None
    softcap: float | None
    sinks: Tensor | None
    """[heads]: the logit of attending to nothing."""

    def cap(self, scores: Tensor) -> Tensor:
        return (scores / self.softcap).tanh() * self.softcap if self.softcap else scores

    def softmax(self, scores: Tensor) -> Tensor:
        """Over the last axis of [rows, heads, ..., keys]."""
        if self.sinks is None:
            return scores.softmax(-1)
        sinks = self.sinks.to(scores).view(-1, *[1] * (scores.dim() - 2))
        column = sinks.expand(*scores.shape[:-1], 1)
        return torch.cat([scores, column], -1).softmax(-1)[..., :-1]


Attend = Callable[[int, Tensor, Tensor, Tensor, Rule], Tensor]
"""From a call's number and its queries, keys and values [tokens, heads, size], its output."""


@dataclass
class Pass:
    """One forward pass over tokens of many texts, packed end to end."""

    parts: list[tuple[int, Attend]]
    """Each run of tokens: its length, and what it attends to."""
    windows: list[int | None]
    """Each layer's sliding window, for models that do not pass it to their attention."""
    calls: int = 0


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    packed_pass: Pass,
    scaling: float | None = None,
    softcap: float | None = None,
    s_aux: Tensor | None = None,
    position_ids: Tensor | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    if attention_mask is not None or any(isinstance(o, Tensor) for o in options.values()):
        raise NotImplementedError("its attention takes a mask or a bias of its own")
    call = packed_pass.calls
    packed_pass.calls += 1
    if "sliding_window" in options:
        window = options["sliding_window"]
    else:
        window = packed_pass.windows[getattr(module, "layer_idx", call)]
    rule = Rule(scaling or query.shape[-1] ** -0.5, window, softcap, s_aux)
    q, k, v = query[0].transpose(0, 1), key[0].transpose(0, 1), value[0].transpose(0, 1)
    if len(packed_pass.parts) == 1:
        return packed_pass.parts[0][1](call, q, k, v, rule)[None], None
    outputs, start = [], 0
    for length, attend in packed_pass.parts:
        run = slice(start, start + length)
        outputs.append(attend(call, q[run], k[run], v[run], rule))
        start += length
    return torch.cat(outputs)[None], None


AttentionInterface.register(IMPLEMENTATION, _attention)


@contextmanager
def without_cudnn_attention() -> Iterator[None]:
    """Keep torch from cuDNN's attention, its first choice in half precision on recent GPUs.

    cuDNN builds a plan for each new shape, and our shapes change at nearly every call.
    """
    enabled = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(enabled)


def attend_causally(query: Tensor, key: Tensor, value: Tensor, rule: Rule) -> Tensor:
    """The queries are the last of the keys' tokens. All are [texts, heads, tokens, size]."""
    new, total = query.shape[2], key.shape[2]
    group = query.shape[1] // key.shape[1]
    key, value = key.repeat_interleave(group, 1), value.repeat_interleave(group, 1)
    plain = not rule.softcap and rule.sinks is None
    if plain and new == total and total <= (rule.window or total):
        return scaled_dot_product_attention(query, key, value, is_causal=True, scale=rule.scale)
    outputs, end = [], total - new
    for block in query.split(max(16, _MOST_SCORES // key.shape[:3].numel()), 2):
        first = max(0, end + 1 - rule.window) if rule.window else 0
        end += block.shape[2]
        outputs.append(_attend_masked(block, key[:, :, first:end], value[:, :, first:end], rule))
    return outputs[0] if len(outputs) == 1 else torch.cat(outputs, 2)


def _attend_masked(query: Tensor, key: Tensor, value: Tensor, rule: Rule) -> Tensor:
    """This may hold a score for each pair of query and key."""
    new, total = query.shape[2], key.shape[2]
    seen = torch.ones(new, total, dtype=torch.bool, device=query.device).tril(total - new)
    if rule.window:
        seen = seen.triu(total - new - rule.window + 1)
    if not rule.softcap and rule.sinks is None:
        return scaled_dot_product_attention(query, key, value, seen, scale=rule.scale)
    scores = rule.cap((query * rule.scale) @ key.mT).masked_fill(~seen, -math.inf)
    return rule.softmax(scores) @ value


class Products:
    """Batched matrix products for one decoding step."""

    def __init__(self) -> None:
        self._bags: dict[tuple[int, ...], tuple[Tensor, Tensor]] = {}

    def __call__(self, weights: Tensor, table: Tensor) -> Tensor:
        """`weights` [n, queries, m] times the first m rows of the first n of [..., rows, width].

        On a CPU, matrix kernels waste most of their time on so few queries, and copy a table
        that is not full. A weighted `embedding_bag` is the same sum, read in place.
        """
        count, queries, used = weights.shape
        rows, width = table.shape[-2:]
        if not table.is_cpu or (queries > _FEW_QUERIES and used == rows):
            return torch.bmm(weights, table.view(-1, rows, width)[:count, :used])
        shape = (count, queries, used, rows)
        if shape not in self._bags:
            firsts = torch.arange(count, dtype=torch.int32).repeat_interleave(queries) * rows
            self._bags[shape] = (
                (firsts[:, None] + torch.arange(used, dtype=torch.int32)).view(-1),
                torch.arange(count * queries, dtype=torch.int32) * used,
            )
        indices, offsets = self._bags[shape]
        flat = weights.contiguous().view(-1)
        sums = torch.embedding_bag(table.view(-1, width), indices, offsets, False, 0, False, flat)
        return sums[0].view(count, queries, width)
