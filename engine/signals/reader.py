"""Reading replies: one pass for each, reduced to a few numbers a token as its layers go by.

No pass holds two replies, and how one is read depends on nothing but itself. Its signals are
therefore the same in any company, to the last bit and in any dtype.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...core.detector import PARTS
from ...core.engine import Activations
from ...core.errors import ConfigError
from ...core.reading import ENTROPY_LOGITS, Script, Signals, Wanted
from ..memory import clear_failed_pass, out_of_memory
from ..runners.attention import without_cudnn_attention
from ..text import Codec, Tokens
from ..weights import Backend
from .forcing import Forced, Forcer, Past
from .scripts import Layout, lay_out
from .spectra import Spectra

_CPU_ROWS = 128
_GPU_ROWS = 512
# From these lengths on, a prompt is worth a pass of its own that its replies then share.
_CPU_PROMPT = 32
_GPU_PROMPT = 1024
_NOT_FINITE = "The reading model gave numbers that are not finite. Try dtype bfloat16 or float32."


class Reader:
    @torch.inference_mode()
    @without_cudnn_attention()
    def __init__(self, backend: Backend, codec: Codec) -> None:
        self._codec = codec
        self._tapper = backend.tapper
        self._forcer = Forcer(backend)
        self._cpu = self._forcer.device.type == "cpu"

    @torch.inference_mode()
    @without_cudnn_attention()
    def read(self, scripts: Sequence[Script], wanted: Wanted) -> list[Signals | str]:
        if unknown := set(wanted.spectral).difference(PARTS):
            raise ConfigError(f"There is no part '{min(unknown)}': use {', '.join(PARTS)}.")
        layouts = [self._lay_out(script) for script in scripts]
        results: dict[int, Signals | str] = {
            index: error for index, error in enumerate(layouts) if isinstance(error, str)
        }
        readable = {i: layout for i, layout in enumerate(layouts) if isinstance(layout, Layout)}
        pasts: list[Past] = []
        for index, layout in sorted(readable.items(), key=lambda item: self._shared(item[1])):
            try:
                results[index] = self._read(layout, self._past(layout, pasts), wanted)
            except (RuntimeError, MemoryError) as error:
                if not out_of_memory(error):
                    raise
            if index not in results:
                results[index] = f"Memory ran out on a text of {len(layout.tokens)} tokens."
                clear_failed_pass()
        return [results[index] for index in range(len(scripts))]

    def _lay_out(self, script: Script) -> Layout | str:
        try:
            layout = lay_out(script, self._codec)
        except ConfigError as error:
            return str(error)
        length, window = len(layout.tokens), self._tapper.shape.window
        if window and length > window:
            return (
                f"The prompt and reply have {length} tokens, "
                f"and do not fit the reading model's {window}-token context window."
            )
        return layout

    def _shared(self, layout: Layout) -> list[Tokens]:
        """The prompt's lead, and the prompt but for its last token, whose logits a reply needs."""
        last, least = layout.parts["both"][0] - 1, _CPU_PROMPT if self._cpu else _GPU_PROMPT
        ends = sorted({min(layout.lead, last), last}) if self._forcer.resumable else ()
        return [layout.tokens[:end] for end in ends if end >= least]

    def _past(self, layout: Layout, pasts: list[Past]) -> Past:
        """`pasts` are the last text's, and become this one's."""
        starts = self._shared(layout)
        alike = takewhile(lambda pair: pair[0].tokens == pair[1], zip(pasts, starts, strict=False))
        del pasts[len(list(alike)) :]
        for start in starts[len(pasts) :]:
            pasts.append(self._forcer.remember(start, pasts[-1] if pasts else Past()))
        return pasts[-1] if pasts else Past()

    def _read(self, layout: Layout, past: Past, wanted: Wanted) -> Signals | str:
        skipped = len(past.tokens)
        tokens = layout.tokens[skipped:]
        parts = {part: tuple(at - skipped for at in own) for part, own in layout.parts.items()}
        # Without reasoning, `answer` and `both` are the same rows.
        spectra = {parts[part]: Spectra() for part in wanted.spectral if parts[part]}
        forced, activations = self._run(
            tokens, past, spectra, wanted, [at - skipped for at in layout.marks]
        )
        signals = self._score(forced, tokens, parts["both"], layout, wanted.alternatives)
        missing = {}
        if wanted.attention and self._forcer.no_attention:
            missing["attention"] = self._forcer.no_attention
        elif wanted.attention:
            diagonals = torch.stack([d.to(self._forcer.device) for d in forced.diagonals]).cpu()
            signals = replace(
                signals,
                attention=diagonals[:, parts["both"]].double().clamp(max=0).numpy(),
                attention_layers=self._forcer.layers,
            )
        if wanted.spectral and not self._tapper.blocks:
            missing["spectral"] = "The reading model's layers cannot be found."
        elif wanted.spectral:
            scores = {
                part: spectra[parts[part]].scores() for part in wanted.spectral if parts[part]
            }
            signals = replace(signals, spectral={p: s.numpy() for p, s in scores.items()})
        signals = replace(signals, activations=activations, missing=missing)
        return signals if _finite(signals) else _NOT_FINITE

    def _run(
        self,
        tokens: Tokens,
        past: Past,
        spectra: dict[tuple[int, ...], Spectra],
        wanted: Wanted,
        marks: list[int],
    ) -> tuple[Forced, Activations | None]:
        rows = [torch.tensor(places, device=self._forcer.device) for places in spectra]

        def reduce(module: nn.Module, inputs: Any, output: Any) -> None:
            states = (output if isinstance(output, Tensor) else output[0])[0]
            for places, spectrum in zip(rows, spectra.values(), strict=True):
                spectrum.add(states.index_select(0, places.to(states.device)).flatten(1))

        with ExitStack() as hooks:
            hooks.enter_context(self._tapper.tapping(wanted.taps))
            self._tapper.positions = marks
            for block in self._tapper.blocks if spectra else ():
                hooks.enter_context(block.register_forward_hook(reduce))
            forced = self._forcer.run(tokens, past)
            tapped = self._tapper.take()
        return forced, self._tapper.export(tapped, list(range(len(marks)))) if tapped else None

    def _score(
        self, forced: Forced, tokens: Tokens, places: Sequence[int], layout: Layout, others: int
    ) -> Signals:
        """What the logits say of the tokens at these places."""
        chosen = [tokens[at] for at in places]
        logprob, top, ids = self._top(forced, places, chosen, max(ENTROPY_LOGITS, others + 1))
        spell = self._codec.spell
        alternatives: list[list[tuple[str, float]]] = []
        if others:
            best = (t[:, : others + 1].tolist() for t in (ids, top))
            for token, *row in zip(chosen, *best, strict=True):
                rest = [(spell(i), p) for i, p in zip(*row, strict=True) if i != token]
                alternatives.append(rest[:others])
        return Signals(
            spans=np.array(layout.spans, np.int64),
            tokens=[spell(token) for token in chosen],
            logprob=logprob.numpy(),
            entropy=torch.special.entr(top[:, :ENTROPY_LOGITS].softmax(1)).sum(1).numpy(),
            margin=(top[:, 0].exp() - top[:, 1].exp()).numpy(),
            alternatives=alternatives,
            top=top[:, 0].numpy().copy(),
        )

    def _top(
        self, forced: Forced, places: Sequence[int], chosen: list[int], count: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The chosen tokens' log-probabilities, then the highest in each row, and their tokens."""
        # Made beforehand: small results kept between large blocks would fragment the heap.
        logprob = torch.empty(len(chosen), dtype=torch.float64)
        top = torch.empty(len(chosen), count, dtype=torch.float64)
        ids = torch.empty(len(chosen), count, dtype=torch.long)
        size = _CPU_ROWS if self._cpu else _GPU_ROWS
        for start in range(0, len(places), size):
            rows = slice(start, start + size)
            block = self._forcer.logits(forced, [at - 1 for at in places[rows]]).log_softmax(1)
            logprob[rows] = block[range(len(block)), chosen[rows]].cpu()
            count = min(count, block.shape[1])
            top[rows, :count], ids[rows, :count] = (found.cpu() for found in block.topk(count))
            del block
        return logprob, top[:, :count], ids[:, :count]


def _finite(signals: Signals) -> bool:
    arrays: list[Any] = [signals.logprob, signals.entropy, *(signals.spectral or {}).values()]
    if signals.attention is not None:
        arrays.append(signals.attention)
    if signals.activations:
        arrays += [*signals.activations.residual.values(), *signals.activations.heads.values()]
    return all(np.isfinite(array).all() for array in arrays)
