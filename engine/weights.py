"""Loaded weights, and the fastest way to run them that gives the model's own results."""

import logging
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..core.errors import ModelError
from .loading import shadow
from .memory import out_of_memory
from .runners.attention import without_cudnn_attention
from .runners.norms import shorten_norms
from .runners.packed import PackedRunner
from .runners.prepacking import prepack
from .runners.room import Room
from .runners.runner import Runner
from .runners.stock import StockRunner
from .taps import Tapper
from .text import Tokens

logger = logging.getLogger(__name__)

_CPU_ROWS = 64
_GPU_ROWS = 256
_TRIAL_TOKENS = 10


def _packed(model: Any, tapper: Tapper) -> Runner:
    runner = PackedRunner(model, tapper)
    prepack(model)
    shorten_norms(model)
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
    room: Room
    shadow: Any
    """The copy of the model that the runner has rewired and the tapper hooks."""

    @torch.inference_mode()
    @without_cudnn_attention()
    def __init__(self, model: Any) -> None:
        self._model = model
        self.fallback: str | None = None
        size = model.get_input_embeddings().weight.shape[0]
        seeded = torch.Generator().manual_seed(0)
        tokens = torch.randint(size // 8, size // 2, (_TRIAL_TOKENS,), generator=seeded).tolist()
        # A first pass may rearrange quantised weights, which must not become inference tensors.
        with torch.inference_mode(False), torch.no_grad():
            inputs = torch.tensor([tokens], device=model.device)
            plain = _faithful(model)(input_ids=inputs, use_cache=False).logits[0]
        if not plain.isfinite().any(-1).all() or plain.isnan().any():
            raise ModelError("The model's logits are not finite. Try dtype bfloat16 or float32.")
        self.trial: tuple[Tokens, Tensor] = (tuple(tokens), plain)
        """A few tokens, and their logits from a plain pass."""
        reasons: list[str] = []
        for build, consequence in _WAYS:
            self.shadow = own = _faithful(model)
            self.tapper = Tapper(own)
            try:
                self.runner = build(own, self.tapper)
                self.compare(_exercise(self.runner, self.trial[0]), plain[[3, -3, -1]])
                self.room = Room(self.runner, self.trial[0], self.tapper.shape.hidden)
            except Exception as error:  # An unforeseen architecture may fail in any way.
                reasons.append(why_trial_failed(error))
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
        # Quantised layers may round their inputs too, whatever the dtype.
        exact = self._model.dtype == torch.float32 and not getattr(self._model, "is_quantized", 0)
        if not distance <= (1e-3 if exact else 0.15):
            raise NotImplementedError("its logits on our cache differ from those of a plain pass")

    @property
    def rows(self) -> int:
        """The most rows that are worth decoding at once."""
        return _GPU_ROWS if self._model.device.type == "cuda" else _CPU_ROWS


def why_trial_failed(error: Exception) -> str:
    """Running out of memory says nothing of a way to run the model, and is raised."""
    if out_of_memory(error):
        raise ModelError("The weights leave no memory to run the model in.") from error
    known = isinstance(error, NotImplementedError)
    return str(error) if known else f"a trial raised {error!r:.200}"


def _faithful(model: Any) -> Any:
    """A shadow that applies the model's soft cap, which some versions' `sdpa` leaves out."""
    own = shadow(model)
    config = own.config.get_text_config(decoder=True)
    if getattr(config, "attn_logit_softcapping", None) and config._attn_implementation == "sdpa":
        config._attn_implementation = "eager"
    return own


def _exercise(runner: Runner, tokens: Tokens) -> Tensor:
    """Read, resume, fork and decode, in company. These are the logits at tokens 3, -3 and -1."""
    _, first = runner.read([(None, tokens[::-1]), (None, tokens[:4])])
    (second,) = runner.read([(first, tokens[4:-2])])
    cohorts = [cohort for cohort, _ in runner.open([second, second])]
    runner.step(cohorts, [tokens[0], tokens[-2]])
    last = runner.step(cohorts, [tokens[1], tokens[-1]])[1]
    return torch.stack([row for row in (first.logits, second.logits, last) if row is not None])
