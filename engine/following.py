"""Reading another model's replies as they grow and fork: each token once, no deeper than asked."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..core.engine import Activations, Taps
from ..core.generation import Request
from .memory import clear_failed_pass, out_of_memory
from .runners.stems import Stem, grow, plant, states_of
from .text import Codec, Tokens
from .weights import Backend


@dataclass(frozen=True)
class Mark:
    """How far a reply has been read."""

    prompt: Stem
    stem: Stem
    characters: int = 0


Reading = tuple[Mark, str, int]
"""A reply's mark, its whole text, and the place in it at whose token to stop."""


class Follower:
    """Its tokenizer and its template are the reader's own, and need not be the writer's."""

    def __init__(self, backend: Backend, codec: Codec) -> None:
        self._backend, self._codec = backend, codec
        self._window = backend.tapper.shape.window or 1 << 40

    def begin(self, prompts: Sequence[Tokens]) -> list[Mark]:
        ends = plant(prompts)
        return [Mark(ends[prompt], ends[prompt]) for prompt in prompts]

    def follow(self, readings: Sequence[Reading], taps: Taps) -> list[tuple[Mark, Activations]]:
        marks = [self._advanced(*reading) for reading in readings]
        found = self._read([mark.stem for mark in marks], taps)
        return [(mark, found[mark.stem]) for mark in marks]

    def fitted(self, context: Request, text: str) -> str:
        """A reply, or as much of its end as the window has room for."""
        tokens = self._codec.encode_continuation(text)
        room = self._window - len(self._codec.prompt(context).tokens) - 8
        return text if len(tokens) <= room else self._codec.decode(tokens[-max(1, room) :])

    def _advanced(self, mark: Mark, text: str, end: int) -> Mark:
        codec, new = self._codec, text[mark.characters :]
        tokens, wanted = codec.encode_continuation(new), new[: end - mark.characters]
        spelt = codec.decode(tokens)
        if spelt != new:  # The tokenizer normalises it, so that its places are not the text's.
            tokens, new = codec.encode_continuation(wanted), wanted
        else:
            counts = range(1, len(tokens))
            held = bisect_left(
                counts, True, key=lambda n: codec.decode(tokens[:n]).startswith(wanted)
            )
            tokens = tokens[: held + 1]
            new = max(codec.decode(tokens).rstrip("\ufffd"), wanted, key=len)
        stem = Stem(mark.stem, tokens or codec.encode("."))
        if stem.length > self._window:
            # Half of the room, so that the reply can grow for a while before it is read again.
            stem = Stem(mark.prompt, stem.text()[-((self._window - mark.prompt.length + 1) // 2) :])
        return replace(mark, stem=stem, characters=mark.characters + len(new))

    def _read(self, ends: Sequence[Stem], taps: Taps) -> dict[Stem, Activations]:
        backend, room = self._backend, self._backend.room
        found: dict[Stem, Activations] = {}
        size, shares = backend.rows, backend.runner.shares
        while wave := [stem for stem in ends if stem not in found][:size]:
            used = {stem for end in wave for stem in end.path()}
            unread = {stem for end in wave for stem in end.unread()}
            wanted = sum((len(s.tokens) if shares else s.length) + room.row for s in unread)
            if room.make(wanted, used.copy) < wanted and len(wave) > 1:
                size = len(wave) // 2
                continue
            room.keep(used)
            try:
                found |= self._pass(wave, taps)
                continue
            except (RuntimeError, MemoryError) as error:
                if len(wave) == 1 or not out_of_memory(error):
                    raise
            size = len(wave) // 2
            room.drop(wave)
            room.make(float("inf"), tuple)
            clear_failed_pass()
        return found

    def _pass(self, wave: Sequence[Stem], taps: Taps) -> dict[Stem, Activations]:
        runner, tapper = self._backend.runner, self._backend.tapper
        found: dict[Stem, Activations] = {}
        if runner.cached and not runner.shares:
            # A model's own cache needs all of its layers, and may take a pass for each token.
            with tapper.tapping(taps):
                for end in wave:
                    states_of(runner, [end])
                    found[end] = tapper.export(tapper.take(), -1)
            return found
        with tapper.tapping(taps, stop=True):
            for stems in grow(runner, wave, head=False):
                reading = tapper.take()
                found |= {s: tapper.export(reading, n) for n, s in enumerate(stems) if s in wave}
        return found
