"""The fast path: the model's own layers on tokens packed without padding, over our cache."""

import inspect
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, groupby
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from ..taps import DeepEnough, Tapper
from ..text import Tokens
from . import runner
from .attention import IMPLEMENTATION, Attend, Pass, Rule, attend_causally
from .cache import Chain, Cohort, Segment
from .runner import Job, State, Text

_PASS_TOKENS = 512
_CUDA_PASS_TOKENS = 4096
_ELASTIC_ROPE = ("'dynamic'", "'longrope'")


class PackedRunner:
    """Rewires `model`, which must be a shadow. Raises NotImplementedError where it cannot work."""

    cached = shares = True

    def __init__(self, model: Any, tapper: Tapper) -> None:
        config = model.config.get_text_config(decoder=True)
        kinds = set(getattr(config, "layer_types", None) or ())
        layers = DynamicCache(config=model.config)
        if others := sorted(kinds - {"full_attention", "sliding_attention"}):
            raise NotImplementedError(f"it has layers of the type {', '.join(others)}")
        if any(layers.is_linear) or getattr(config, "attention_chunk_size", None):
            raise NotImplementedError("it has recurrent or chunked layers")
        if any(kind in str(getattr(config, "rope_parameters", "")) for kind in _ELASTIC_ROPE):
            raise NotImplementedError("its position encoding changes with the length of the text")
        if "logits_to_keep" not in inspect.signature(model.forward).parameters:
            raise NotImplementedError("it cannot give logits for chosen tokens only")
        config._attn_implementation = IMPLEMENTATION
        self._model = model
        self._device = model.device
        self._most = _CUDA_PASS_TOKENS if self._device.type == "cuda" else _PASS_TOKENS
        self._tapper = tapper
        self._windows = [getattr(layer, "sliding_window", None) for layer in layers.layers]

    def read(self, jobs: Sequence[Job], head: bool = True) -> list[State]:
        jobs = [self._last_piece(*job) for job in jobs]
        return [state for some in _passes(jobs, self._most) for state in self._read(some)]

    def open(self, states: Sequence[State]) -> list[tuple[runner.Cohort, list[int]]]:
        return [(Cohort([state.cache for state in states]), list(range(len(states))))]

    def copied(self, starts: Sequence[Text]) -> int:
        """A cohort pads each family's segments to those of the longest."""
        families: dict[object, dict[Text, None]] = {}
        for start in dict.fromkeys(starts):
            chain = start.cache if isinstance(start, State) else None
            parts = families.setdefault(chain.family if chain else start, {})
            parts.update(dict.fromkeys(chain.segments if chain else [start]))
        sizes = [sum(part.length for part in parts) for parts in families.values()]
        return len(sizes) * max(sizes, default=0)

    def step(self, cohorts: Sequence[Cohort], tokens: Sequence[int]) -> Tensor:
        """Forks that have written the same tokens so far go through the layers as one row."""
        fed: list[int] = []
        positions: list[int] = []
        sources: list[int] = []
        parts: list[tuple[int, Attend]] = []
        for cohort in cohorts:
            own, at = cohort.advance(tokens[len(sources) : len(sources) + len(cohort.slots)])
            sources += [len(fed) + slot for slot in cohort.slots]
            fed += own
            positions += at
            parts.append((len(own), cohort.attend))
        places = list(range(len(fed)))
        logits = self._forward(fed, positions, parts, places, sources)
        if sources == places:
            return logits
        return logits.index_select(0, torch.tensor(sources, device=logits.device))

    def _last_piece(self, parent: State | None, tokens: Tokens) -> Job:
        """Read the start of a long text in pieces, so that a pass's own tensors stay small."""
        while len(tokens) > self._most:
            (parent,) = self._read([(parent, tokens[: self._most])], tapped=[])
            tokens = tokens[self._most :]
        return parent, tokens

    def _read(self, jobs: Sequence[Job], tapped: list[int] | None = None) -> list[State]:
        chains: list[Chain] = []
        parts: list[tuple[int, Attend]] = []
        positions: list[int] = []
        for (parent, length), alike in groupby(jobs, lambda job: (job[0], len(job[1]))):
            past: Chain = parent.cache if parent else Chain(())
            start = parent.length if parent else 0
            segments = [Segment(start, length) for _ in alike]
            chains += [Chain((*past.segments, segment), past.prompt) for segment in segments]
            parts.append((length * len(segments), partial(_attend, past.segments, segments)))
            positions += list(range(start, start + length)) * len(segments)
        tokens = [token for _, some in jobs for token in some]
        lasts = [end - 1 for end in accumulate(len(some) for _, some in jobs)]
        logits: Sequence[Tensor | None]
        try:
            logits = [row.clone() for row in self._forward(tokens, positions, parts, lasts, tapped)]
        except DeepEnough:
            logits = [None] * len(jobs)
        return [State(c, c.length, row) for c, row in zip(chains, logits, strict=True)]

    def _forward(
        self,
        tokens: Sequence[int],
        positions: Sequence[int],
        parts: list[tuple[int, Attend]],
        lasts: list[int],
        tapped: list[int] | None = None,
    ) -> Tensor:
        self._tapper.positions = lasts if tapped is None else tapped
        packed = Pass(parts, self._windows)
        logits: Tensor = self._model(
            input_ids=torch.tensor([tokens], device=self._device),
            position_ids=torch.tensor([positions], device=self._device),
            # An index on the CPU suits the last layer's device, whichever that is.
            logits_to_keep=0 if len(lasts) == len(tokens) else torch.tensor(lasts),
            use_cache=False,
            packed_pass=packed,
        ).logits[0]
        if packed.calls < max(1, self._tapper.shape.layers):
            raise NotImplementedError("not all of its layers use transformers' attention interface")
        return logits


def _passes(jobs: Sequence[Job], most: int) -> Iterator[Sequence[Job]]:
    start = tokens = 0
    for index, (_, some) in enumerate(jobs):
        if tokens and tokens + len(some) > most:
            yield jobs[start:index]
            start, tokens = index, 0
        tokens += len(some)
    if tokens:
        yield jobs[start:]


def _attend(
    past: Sequence[Segment],
    segments: Sequence[Segment],
    call: int,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    rule: Rule,
) -> Tensor:
    """Attention for equally long texts after one past, which also fills their segments."""
    count = len(segments)
    query, key, value = (t.unflatten(0, (count, -1)).transpose(1, 2) for t in (query, key, value))
    for segment, keys, values in zip(segments, key.mT, value, strict=True):
        segment.keys.append(keys.clone(memory_format=torch.contiguous_format))
        segment.values.append(values.clone(memory_format=torch.contiguous_format))
    if past:
        key = torch.cat([*(s.keys[call].mT.expand(count, -1, -1, -1) for s in past), key], 2)
        value = torch.cat([*(s.values[call].expand(count, -1, -1, -1) for s in past), value], 2)
    return attend_causally(query, key, value, rule).transpose(1, 2).flatten(0, 1)
