"""Loaded weights, and the fastest way to run them that gives the model's own results."""

import logging
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..core.errors import ModelError
from .attention import without_cudnn_attention
from .loading import free_memory, out_of_memory, shadow
from .packed import PackedRunner
from .prepacking import prepack
from .runner import Runner
from .stock import StockRunner
from .taps import Tapper
from .text import Tokens

logger = logging.getLogger(__name__)

_CPU_ROWS = 64
_GPU_ROWS = 256
_TRIAL_TOKENS = 10


def _packed(model: Any, tapper: Tapper) -> Runner:
    runner = PackedRunner(model, tapper)
    prepack(model)
    return runner


def _uncached(model: Any, tapper: Tapper) -> Runner:
    return StockRunner(model, tapper, cached=False)


_WAYS: tuple[tuple[Callable[[Any, Tapper], Runner], str], ...] = (
    (_packed, ""),
    (StockRunner, "Only samples of one prompt are batched, on the model's own cache"),
    (_uncached, "No cache is kept, so long replies are very slow"),
)


class Backend:
    """Tries each way of running on a few tokens, and keeps the first that matches a plain pass."""

    runner: Runner
    tapper: Tapper
    shadow: Any
    """The copy of the model that the runner has rewired and the tapper hooks."""

    @torch.inference_mode()
    @without_cudnn_attention()
    def __init__(self, model: Any) -> None:
        self._model = model
        self.fallback: str | None = None
        size = model.get_input_embeddings().weight.shape[0]
        seeded = torch.Generator().manual_seed(0)
        tokens = torch.randint(size // 8, size // 2, (_TRIAL_TOKENS,), generator=seeded)
        plain = shadow(model)(input_ids=tokens[None].to(model.device), use_cache=False).logits[0]
        if not plain.isfinite().any(-1).all() or plain.isnan().any():
            raise ModelError("The model's logits are not finite. Try dtype bfloat16 or float32.")
        self.trial: tuple[Tokens, Tensor] = (tuple(tokens.tolist()), plain)
        """A few tokens, and their logits from a plain pass."""
        reasons: list[str] = []
        for build, consequence in _WAYS:
            self.shadow = own = shadow(model)
            self.tapper = Tapper(own)
            try:
                self.runner = build(own, self.tapper)
                self.compare(_exercise(self.runner, self.trial[0]), plain[[3, -3, -1]])
            except Exception as error:  # An unforeseen architecture may fail in any way.
                if out_of_memory(error):
                    raise ModelError("The weights leave no memory to run the model in.") from error
                known = isinstance(error, NotImplementedError)
                reasons.append(str(error) if known else f"a trial raised {error!r:.200}")
                continue
            if reasons:
                name = type(model).__name__
                self.fallback = f"{name} has no fast path: {reasons[0]}. {consequence}."
                logger.warning(self.fallback)
            return
        raise ModelError(f"{type(model).__name__} cannot be run as a causal model: {reasons[-1]}.")

    def compare(self, found: Tensor, plain: Tensor) -> None:
        """Raise NotImplementedError unless two sets of logits agree, within rounding."""
        ours, theirs = found.float().softmax(-1), plain.float().softmax(-1)
        distance = (ours - theirs.to(ours.device)).abs().sum(-1).mean() / 2
        if not distance <= (1e-3 if self._model.dtype == torch.float32 else 0.15):
            raise NotImplementedError("its logits on our cache differ from those of a plain pass")

    def batch_size(self, longest: int) -> int:
        """How many rows of up to `longest` tokens to decode at once."""
        device = self._model.device
        if device.type == "cuda":
            return _GPU_ROWS
        # Elsewhere running out of memory may kill the process, so the worst case must fit.
        row = self._token_bytes * min(longest, self.tapper.shape.window or longest)
        return int(max(1, min(_CPU_ROWS, 0.6 * free_memory(device) // max(1, row))))

    def cache_room(self) -> int:
        """How many tokens' cache fits in half of the free memory. Decoding copies some of it."""
        return free_memory(self._model.device) // (2 * self._token_bytes)

    @property
    def _token_bytes(self) -> int:
        config, shape = self._model.config.get_text_config(decoder=True), self.tapper.shape
        heads = getattr(config, "num_key_value_heads", None) or shape.heads
        size = getattr(config, "head_dim", None) or shape.hidden // max(1, shape.heads)
        return int(max(1, 2 * shape.layers * heads * size * self._model.dtype.itemsize))


def _exercise(runner: Runner, tokens: Tokens) -> Tensor:
    """Read, resume, fork and decode, in company. These are the logits at tokens 3, -3 and -1."""
    _, first = runner.read([(None, tokens[::-1]), (None, tokens[:4])])
    (second,) = runner.read([(first, tokens[4:-2])])
    cohorts = [cohort for cohort, _ in runner.open([second, second])]
    runner.step(cohorts, [tokens[0], tokens[-2]])
    last = runner.step(cohorts, [tokens[1], tokens[-1]])[1]
    return torch.stack([row for row in (first.logits, second.logits, last) if row is not None])
