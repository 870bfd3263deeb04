"""The fallback: the model's own attention and cache, whatever they are.

Only forks of one state run as a batch. They need no padding, which recurrent layers and
length-dependent position encodings would not ignore.
"""

import copy
import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers import Cache, DynamicCache

from ..taps import DeepEnough, Tapper
from .runner import Cohort, Job, State, Text

_CACHE_ARGUMENTS = ("cache", "past_key_values", "cache_params")
_LONGEST_STEPWISE = 32


@dataclass
class _Rows:
    """Rows of equal length. Without a cache, every pass reads their tokens again."""

    tokens: Tensor
    cache: Cache | None

    @property
    def stepwise(self) -> bool:
        """Many recurrent layers resume from their state only for one token at a time."""
        return self.cache is not None and any(self.cache.is_linear)

    def snapshot(self, row: int) -> "_Rows":
        return self.select([row])

    def select(self, rows: Sequence[int]) -> "_Rows":
        copied = _Rows(self.tokens, copy.deepcopy(self.cache))
        copied.keep(rows)
        return copied

    def keep(self, rows: Sequence[int]) -> None:
        index: Any = torch.tensor(rows, device=self.tokens.device)
        self.tokens = self.tokens[index]
        if self.cache is not None:
            self.cache.reorder_cache(index)

    def compact(self) -> None:
        """`keep` leaves nothing behind."""


class StockRunner:
    shares = False

    def __init__(self, model: Any, tapper: Tapper, *, cached: bool = True) -> None:
        self._model = model
        self._tapper = tapper
        accepted = inspect.signature(model.forward).parameters
        self._argument = next((a for a in _CACHE_ARGUMENTS if cached and a in accepted), None)
        self.cached = self._argument is not None
        self._options = {"logits_to_keep": 1} if "logits_to_keep" in accepted else {}
        self._positioned = "position_ids" in accepted

    def read(self, jobs: Sequence[Job], head: bool = True) -> list[State]:
        states = []
        for parent, tokens in jobs:
            new = torch.tensor([tokens], device=self._model.device)
            # A pass that stops early leaves a cache that only some layers have filled.
            cached = self.cached and head
            again = parent and parent.cache.stepwise and len(tokens) > _LONGEST_STEPWISE
            if parent and again:
                new = torch.cat([parent.cache.tokens, new], dim=1)
            if parent is None or again:
                rows = _Rows(
                    new[:, :0], DynamicCache(config=self._model.config) if cached else None
                )
            else:
                rows = copy.deepcopy(parent.cache)
            try:
                logits = self._feed(rows, new)[0]
            except DeepEnough:
                logits = None
            states.append(State(rows, rows.tokens.shape[1], logits))
        return states

    def open(self, states: Sequence[State]) -> list[tuple[Cohort, list[int]]]:
        forks: dict[State, list[int]] = {}
        for index, state in enumerate(states):
            forks.setdefault(state, []).append(index)
        return [(state.cache.select([0] * len(rows)), rows) for state, rows in forks.items()]

    def copied(self, starts: Sequence[Text]) -> int:
        return sum(start.length for start in starts)

    def step(self, cohorts: Sequence[_Rows], tokens: Sequence[int]) -> Tensor:
        new = torch.tensor(tokens, device=self._model.device)[:, None]
        parts = new.split([len(rows.tokens) for rows in cohorts])
        return torch.cat([self._feed(*pair) for pair in zip(cohorts, parts, strict=True)])

    def _feed(self, rows: _Rows, new: Tensor) -> Tensor:
        self._tapper.positions = None
        seen = rows.tokens.shape[1]
        rows.tokens = torch.cat([rows.tokens, new], dim=1)
        if rows.cache is None or self._argument is None:
            output = self._model(input_ids=rows.tokens, use_cache=False, **self._options)
        else:
            for part in new.split(1, dim=1) if seen and rows.stepwise else [new]:
                inputs: dict[str, Any] = {self._argument: rows.cache, **self._options}
                if self._positioned:
                    positions = torch.arange(seen, seen + part.shape[1], device=new.device)
                    inputs["position_ids"] = positions.expand(len(part), -1)
                output = self._model(input_ids=part, use_cache=True, **inputs)
                seen += part.shape[1]
        logits: Tensor = output.logits[:, -1].clone()
        return logits
