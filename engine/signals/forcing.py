"""A teacher-forced pass in two halves: the layers over a whole text, then the head by blocks."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from transformers import DynamicCache

from ...core.errors import ModelError
from ..runners.attention import IMPLEMENTATION, Pass, Rule
from ..taps import DeepEnough
from ..text import Tokens
from ..weights import Backend, why_trial_failed
from .diagonal import attend_with_diagonal

_KNOWN_LAYERS = {"full_attention", "sliding_attention", "linear_attention", "mamba", "conv"}


@dataclass(frozen=True, eq=False)
class Past:
    """The keys and values of a text's start, for each attention call."""

    tokens: Tokens = ()
    calls: list[tuple[Tensor, Tensor]] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Forced:
    output: Any
    """The decoder's, with the last hidden state of each token that was fed."""
    diagonals: list[Tensor]
    """For each attention call, [tokens]: the log-diagonal, summed over heads."""


class Forcer:
    """Runs a backend's model with our attention, if that gives the model's own results."""

    def __init__(self, backend: Backend) -> None:
        self._model = model = backend.shadow
        self._config = model.config.get_text_config(decoder=True)
        shape = backend.tapper.shape
        # The fast path has shown that every layer attends, even where its heads were not found.
        every = tuple(range(1, shape.layers + 1))
        self.layers = shape.attention_layers if backend.fallback else every
        """The layer of each attention call."""
        self._windows: list[int | None] = []
        self.device = model.device
        self.resumable = backend.fallback is None
        """Whether a text's start can be read once for all that follows it."""
        self.no_attention: str | None = None
        """Why the attention diagonal cannot be had."""
        name = type(model).__name__
        if reason := self._trial(backend):
            self.no_attention = f"The attention of {name} cannot be read: {reason}."
            self.resumable = False
            if reason := self._trial(backend):
                raise ModelError(f"{name} cannot read a text: {reason}.")

    def remember(self, tokens: Tokens, start: Past) -> Past:
        past = Past(tokens)
        self.run(tokens[len(start.tokens) :], start, kept=past)
        return past

    def logits(self, forced: Forced, rows: Sequence[int]) -> Tensor:
        """[rows, vocabulary], by the model's own head with whatever scale or cap it applies."""
        output = copy.copy(forced.output)
        output["last_hidden_state"] = forced.output[0][:, rows]
        unread = torch.zeros(1, len(rows), dtype=torch.long, device=self.device)
        with _replaced(self._model.get_decoder(), lambda *_, **__: output):
            logits: Tensor = self._model(input_ids=unread, use_cache=False).logits[0]
        return logits.float()

    def run(self, tokens: Tokens, past: Past, kept: Past | None = None) -> Forced:
        """Feed the tokens that follow `past` through the layers, and fill `kept` if given."""
        outputs: list[Any] = []
        diagonals: list[Tensor] = []

        def attend(call: int, query: Tensor, key: Tensor, value: Tensor, rule: Rule) -> Tensor:
            if past.tokens:
                keys, values = past.calls[call]
                key, value = torch.cat([keys, key]), torch.cat([values, value])
            if kept is not None:
                kept.calls.append((key.contiguous(), value.contiguous()))
            output, diagonal = attend_with_diagonal(query, key, value, rule)
            diagonals.append(diagonal.sum(1))
            return output

        def stop(module: nn.Module, inputs: Any, output: Any) -> None:
            outputs.append(output)
            raise DeepEnough

        inputs: dict[str, Any] = {"input_ids": torch.tensor([tokens], device=self.device)}
        if past.tokens:
            positions = torch.arange(len(tokens), device=self.device) + len(past.tokens)
            inputs["position_ids"] = positions[None]
        with ExitStack() as stack, suppress(DeepEnough):
            stack.enter_context(self._model.get_decoder().register_forward_hook(stop))
            if not self.no_attention:
                inputs["packed_pass"] = Pass([(len(tokens), attend)], self._windows)
                config, key = self._config, "_attn_implementation"
                stack.callback(setattr, config, key, getattr(config, key))
                setattr(config, key, IMPLEMENTATION)
            self._model(**inputs, use_cache=False)
        return Forced(outputs[0], diagonals)

    def _trial(self, backend: Backend) -> str | None:
        """What goes wrong on a few tokens, if anything."""
        try:
            if not self.no_attention:
                self._find_windows()
            tokens, plain = backend.trial
            forced = self.run(tokens, Past())
            if not self.no_attention and len(forced.diagonals) != len(self.layers):
                return "its layers do not each use transformers' attention interface once"
            backend.compare(self.logits(forced, range(len(tokens))), plain)
        except Exception as error:  # An unforeseen architecture may fail in any way.
            return why_trial_failed(error)
        return None

    def _find_windows(self) -> None:
        """A short trial would not show a mask that matters only in long texts."""
        if not self.layers:
            raise NotImplementedError("it has no attention layers")
        kinds = set(getattr(self._config, "layer_types", None) or ())
        if others := sorted(kinds - _KNOWN_LAYERS):
            raise NotImplementedError(f"it has layers of the type {', '.join(others)}")
        if getattr(self._config, "attention_chunk_size", None):
            raise NotImplementedError("it has chunked layers")
        layers = DynamicCache(config=self._model.config).layers
        self._windows = [getattr(layer, "sliding_window", None) for layer in layers]


@contextmanager
def _replaced(module: nn.Module, forward: Any) -> Iterator[None]:
    # accelerate's hooks live in an instance's own `forward`.
    own = vars(module).get("forward")
    vars(module)["forward"] = forward
    try:
        yield
    finally:
        del vars(module)["forward"]
        if own is not None:
            vars(module)["forward"] = own
