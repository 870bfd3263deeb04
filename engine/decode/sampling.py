"""Drawing a token for each row, by that row's own settings and random stream."""

import math
from collections.abc import Sequence
from random import Random

import torch
from torch import Tensor

from ...core.errors import ConfigError, ModelError
from ...core.generation import Sampling

_COLDEST = 1e-5
_REJECTIONS = 4
_NOT_FINITE = "The model's logits are not finite. If its dtype is float16, try bfloat16 or float32."


class Stream(Random):
    """Random numbers that can be taken back, when a draw fails halfway."""

    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        self._seed, self.count = seed, 0

    def random(self) -> float:
        self.count += 1
        return super().random()

    def rewind(self, count: int) -> None:
        self.seed(self._seed)
        self.count = 0
        for _ in range(count):
            self.random()


def check_sampling(sampling: Sampling) -> None:
    for name, valid, rule in (
        ("temperature", 0 <= sampling.temperature < math.inf, "0 or more"),
        ("top_p", 0 < sampling.top_p <= 1, "above 0 and at most 1"),
        ("top_k", sampling.top_k >= 0, "0 or more"),
        ("max_tokens", sampling.max_tokens >= 0, "0 or more"),
    ):
        if not valid:
            raise ConfigError(f"{name} must be {rule}, not {getattr(sampling, name)}.")


def sample(logits: Tensor, settings: Sequence[Sampling], streams: Sequence[Random]) -> list[int]:
    """A token for each row of `logits` [rows, vocabulary]."""
    alike: dict[tuple[float, int, float], list[int]] = {}
    for row, each in enumerate(settings):
        alike.setdefault((each.temperature, each.top_k, each.top_p), []).append(row)
    width = _width(logits)
    tokens = [0] * len(settings)
    for setting, members in alike.items():
        for start in range(0, len(members), width):
            rows = members[start : start + width]
            chunk = logits[start : start + width] if len(alike) == 1 else logits[rows]
            drawn = _draw(chunk.float(), *setting, [streams[row] for row in rows])
            for row, token in zip(rows, drawn, strict=True):
                tokens[row] = token
    return tokens


def log_probabilities(logits: Tensor, tokens: Sequence[int]) -> list[float]:
    index = torch.tensor(tokens, device=logits.device)[:, None]
    width = _width(logits)
    return [
        logprob
        for chunk, chosen in zip(logits.split(width), index.split(width), strict=True)
        for logprob in chunk.float().log_softmax(-1).gather(1, chosen)[:, 0].tolist()
    ]


def _width(logits: Tensor) -> int:
    """A CPU is fastest on as many rows as stay in its cache."""
    return max(2, 400_000 // logits.shape[1]) if logits.is_cpu else len(logits)


def _draw(
    logits: Tensor, temperature: float, top_k: int, top_p: float, streams: Sequence[Random]
) -> list[int]:
    if temperature < _COLDEST:
        best, tokens = logits.max(-1)
        if not best.isfinite().all():
            raise ModelError(_NOT_FINITE)
        return tokens.tolist()
    if 0 < top_k < logits.shape[1]:
        logits = logits.masked_fill(logits < logits.topk(top_k).values[:, -1:], -math.inf)
    weights = (logits / temperature).softmax(-1)
    if weights[:, 0].isnan().any():
        raise ModelError(_NOT_FINITE)
    return _nucleus(weights, top_p, streams, _REJECTIONS).tolist()


def _nucleus(weights: Tensor, top_p: float, streams: Sequence[Random], tries: int) -> Tensor:
    """Top-p by rejection: a draw is in the nucleus if the likelier tokens weigh less than p.

    That is exact, and spares nearly every row the sort of its vocabulary.
    """
    if not tries:
        ranked = weights.sort(descending=True).values
        last = (ranked.cumsum(-1) < top_p).sum(-1, keepdim=True).clamp(max=ranked.shape[1] - 1)
        return _invert(weights * (weights >= ranked.gather(1, last)), streams)
    tokens = _invert(weights, streams)
    if top_p >= 1:
        return tokens
    chosen = weights.gather(1, tokens[:, None])
    # Most draws are so likely that all other tokens together weigh less than p.
    rows = (chosen[:, 0] < 1.001 - top_p).nonzero()[:, 0]
    doubtful = weights[rows]
    likelier = (doubtful - chosen[rows]).sign_().clamp_(min=0).mul_(doubtful).sum(-1)
    if again := rows[likelier >= top_p].tolist():
        tokens[again] = _nucleus(weights[again], top_p, [streams[i] for i in again], tries - 1)
    return tokens


def _invert(weights: Tensor, streams: Sequence[Random]) -> Tensor:
    """Inverse-CDF draws in two stages: a block of the vocabulary, then a token in it.

    A number for each stage keeps rounding in the logits from moving a draw to its neighbour.
    """
    rows, size = weights.shape
    if size % 128:
        weights = torch.nn.functional.pad(weights, (0, -size % 128))
    blocks = weights.view(rows, -1, 128)
    shares = torch.tensor([[1 - s.random(), 1 - s.random()] for s in streams], dtype=torch.float32)
    shares = shares.to(weights.device)
    block = _quantile(blocks.sum(-1), shares[:, :1])
    inside = blocks[torch.arange(rows, device=weights.device), block]
    return block * 128 + _quantile(inside, shares[:, 1:])


def _quantile(weights: Tensor, share: Tensor) -> Tensor:
    total = weights.cumsum(-1)
    return (total < share * total[:, -1:]).sum(-1)
