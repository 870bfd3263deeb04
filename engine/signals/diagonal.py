"""Causal attention that also gives the log of its map's diagonal, without forming the map.

A token's weight on itself is its own score minus the log-sum-exp of its row of scores.
"""

import math

import torch
from torch import Tensor

from ..runners.attention import Rule

# The most rows of the map, and the most scores, that one block holds.
_CPU_BLOCK = (128, 2**22)
_GPU_BLOCK = (512, 2**25)


def attend_with_diagonal(
    query: Tensor, key: Tensor, value: Tensor, rule: Rule
) -> tuple[Tensor, Tensor]:
    """The output [queries, heads, size], and the log-diagonal [queries, heads].

    The inputs are [tokens, heads, size], and the queries are the last of the keys' tokens.
    """
    new, total = len(query), len(key)
    group = query.shape[1] // key.shape[1]
    if group > 1:
        key, value = key.repeat_interleave(group, 1), value.repeat_interleave(group, 1)
    own = rule.cap(torch.linalg.vecdot(query.float(), key[-new:].float()) * rule.scale)
    if rule.softcap or total > (rule.window or total) or not _fusable(query, value):
        output, norm = _in_blocks(query, key, value, rule)
    else:
        output, norm = _fused(query, key[-new:], value[-new:], rule.scale, causal=True)
        if new < total:
            past, past_norm = _fused(query, key[:-new], value[:-new], rule.scale, causal=False)
            share = (past_norm - norm).sigmoid()[..., None]
            output = output.float().lerp(past.float(), share)
            norm = norm.logaddexp(past_norm)
    if rule.sinks is not None:
        sinks = rule.sinks.to(norm)
        output = output * (norm - sinks).sigmoid()[..., None]
        norm = norm.logaddexp(sinks)
    return output.to(query.dtype), own - norm


def _fusable(query: Tensor, value: Tensor) -> bool:
    size = query.shape[-1]
    if size != value.shape[-1] or query.dtype == torch.float64:
        return False
    if query.is_cuda:
        native = query.dtype != torch.bfloat16 or torch.cuda.is_bf16_supported(False)
        return native and size % 8 == 0 and torch.version.hip is None
    return query.is_cpu


def _fused(
    query: Tensor, key: Tensor, value: Tensor, scale: float, *, causal: bool
) -> tuple[Tensor, Tensor]:
    """The kernels behind `scaled_dot_product_attention`, which drops their log-sum-exp."""
    q, k, v = (t.contiguous().transpose(0, 1)[None] for t in (query, key, value))
    if q.is_cpu:
        found = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(
            q, k, v, is_causal=causal, scale=scale
        )
    else:
        found = torch.ops.aten._scaled_dot_product_efficient_attention(
            q, k, v, None, True, is_causal=causal, scale=scale
        )
    # CUDA pads the log-sum-exp to a multiple of 32 queries.
    return found[0][0].transpose(0, 1), found[1][0, :, : len(query)].T


def _in_blocks(query: Tensor, key: Tensor, value: Tensor, rule: Rule) -> tuple[Tensor, Tensor]:
    """A few rows of the map at a time, each against only the keys that it can see."""
    new, total = len(query), len(key)
    q, k, v = (t.transpose(0, 1).float().contiguous() for t in (query, key, value))
    reach = min(total, rule.window or total)
    most_rows, most_scores = _CPU_BLOCK if q.is_cpu else _GPU_BLOCK
    rows = max(16, min(most_rows, most_scores // (len(q) * reach)))
    places = torch.arange(total, device=q.device)
    output, norm = q.new_empty(new, len(q), v.shape[2]), q.new_empty(new, len(q))
    for start, block in zip(range(total - new, total, rows), q.split(rows, 1), strict=True):
        end = start + block.shape[1]
        seen = slice(max(0, start - reach + 1), end)
        distance = places[start:end, None] - places[seen]
        scores = rule.cap((block * rule.scale) @ k[:, seen].mT)
        scores.masked_fill_((distance < 0) | (distance >= reach), -math.inf)
        own = slice(start - total + new, end - total + new)
        norm[own] = scores.logsumexp(-1).T
        output[own] = (scores.softmax(-1) @ v[:, seen]).transpose(0, 1)
    return output, norm
