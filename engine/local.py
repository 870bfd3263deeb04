"""The engine for a transformers causal language model on this machine."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import torch

from ..core.config import ModelConfig
from ..core.engine import NO_TAPS, Activations, Fork, Prefix, Shape, Step, Taps
from ..core.errors import ConfigError, ModelError
from ..core.generation import Completion, Messages, OnDone, Request, Sampling
from ..core.reading import Script, Signals, Wanted
from ..core.reasoning import Delimiters
from .decode.loop import Decoding
from .decode.prefixes import Cursor, appended, completion_of, cursor_of, step_of
from .decode.reply import Row
from .decode.sampling import Stream, check_sampling
from .following import Follower, Mark, Reading
from .loading import load_model, load_tokenizer
from .manner import reasons
from .memory import out_of_memory
from .runners.attention import without_cudnn_attention
from .runners.stems import Stem, plant
from .signals.observing import observe
from .signals.reader import Reader
from .tekken import readable
from .text import Codec, Prompt
from .weights import Backend


class LocalEngine:
    """An `Engine` and `Reader`. Weights load on first use, and calls from threads take turns."""

    def __init__(self, config: ModelConfig, *, batch_size: int | None = None) -> None:
        if batch_size is not None and batch_size < 1:
            raise ConfigError(f"batch_size must be at least 1, not {batch_size}.")
        self.config = config
        self.batch_size = batch_size
        """The most rows decoded at once. None: by device. Memory may allow fewer."""
        self._model: Any = None
        self._tokenizer: Any = None
        self._lock = threading.RLock()

    @classmethod
    def from_loaded(
        cls,
        model: Any,
        tokenizer: Any,
        config: ModelConfig | None = None,
        *,
        batch_size: int | None = None,
    ) -> Self:
        """An engine over weights that are already in memory. It leaves `model` as it is."""
        config = config or ModelConfig(id=model.name_or_path or type(model).__name__)
        engine = cls(config, batch_size=batch_size)
        engine._model, engine._tokenizer = model, readable(tokenizer, config)
        return engine

    @property
    def model(self) -> Any:
        """The stock transformers model."""
        with self._lock:
            if self._model is None:
                self._model = load_model(self.config)
            return self._model

    @property
    def adapted(self) -> bool:
        """Whether weights are in memory, and have an adapter such as LoRA."""
        return bool(getattr(self._model, "peft_config", None))

    @property
    def tokenizer(self) -> Any:
        if self._tokenizer is None:
            self._tokenizer = load_tokenizer(self.config)
        return self._tokenizer

    @property
    def chat(self) -> bool:
        """Whether chat turns go through a template."""
        return self._codec.chat

    @property
    def delimiters(self) -> Delimiters:
        """The model's own reasoning tags. This loads no weights."""
        return self._codec.delimiters

    @cached_property
    def reasons(self) -> bool:
        """Whether the model may reason before it answers, and so needs room to."""
        with self._lock:
            return reasons(self._codec, lambda: self.model)

    @property
    def shape(self) -> Shape:
        return self._backend.tapper.shape

    @property
    def fallback(self) -> str | None:
        """Why this model runs without the fast path, or None if it has it."""
        return self._backend.fallback

    def render(self, messages: Messages, add_generation_prompt: bool = True) -> str:
        """Chat turns as the model reads them. This loads no weights."""
        return self._codec.render(messages, add_generation_prompt)

    def prompt_lengths(self, requests: Sequence[Request]) -> list[int]:
        """Each request's tokens. This raises whatever would stop one from starting."""
        with self._lock:
            return [len(self._prompt(request, spare=1).tokens) for request in requests]

    def cache_room(self) -> int:
        """About how many more tokens' cache fits in memory now."""
        with self._lock:
            return self._backend.room.free()

    def holds(self, prefix: Prefix) -> bool:
        """Whether this prefix has its cache, which is given up when memory is short."""
        return cursor_of(prefix, self).stem.state is not None

    def release(self, prefixes: Sequence[Prefix]) -> None:
        """Free these prefixes' caches. Their text is read again if they are continued."""
        with self._lock:
            self._backend.room.drop(s for p in prefixes for s in cursor_of(p, self).stem.path())

    def generate(
        self, requests: Sequence[Request], on_done: OnDone | None = None
    ) -> list[Completion]:
        results: dict[int, Completion] = {}

        def rows() -> Iterator[Row]:
            ends = plant(prompt.tokens for prompt in prompts)
            for i in sorted(range(len(requests)), key=lambda i: prompts[i].tokens):
                r, p = requests[i], prompts[i]
                yield self._row(i, ends[p.tokens], r.sampling, r.seed, p.opened, len(p.tokens))

        def done(row: Row) -> None:
            read = len(prompts[row.index].tokens)
            results[row.index] = completion_of(row, read)
            if on_done:
                on_done(row.index, results[row.index])

        with self._lock:
            prompts = [self._prompt(request, spare=1) for request in requests]
            if requests:
                self._decode(rows(), done)
        return [results[index] for index in range(len(requests))]

    def start(self, requests: Sequence[Request]) -> list[Prefix]:
        with self._lock:
            prompts = [self._prompt(request, spare=1) for request in requests]
        ends = plant(prompt.tokens for prompt in prompts)
        stems = [ends[prompt.tokens] for prompt in prompts]
        return [
            Prefix(request, "", 0, len(p.tokens), p.opened, p.opened, None, Cursor(self, stem, ()))
            for request, p, stem in zip(requests, prompts, stems, strict=True)
        ]

    def extend(
        self, forks: Sequence[Fork], taps: Taps = NO_TAPS, max_tokens: int = 96
    ) -> list[Step]:
        if max_tokens < 1:
            raise ConfigError(f"A statement needs at least 1 token, not {max_tokens}.")
        return self._steps(forks, taps, max_tokens)

    def write(self, forks: Sequence[Fork]) -> list[Prefix]:
        """As `finish`, but the replies keep their caches, so that `append` can reopen them."""
        return [step.prefix for step in self._steps(forks, NO_TAPS, None)]

    def _steps(self, forks: Sequence[Fork], taps: Taps, limit: int | None) -> list[Step]:
        steps = {i: Step(f.prefix, "", 0, 0.0) for i, f in enumerate(forks) if f.prefix.ended}
        rows = (
            replace(self._fork(i, fork), statement_limit=limit, resumable=True)
            for i, fork in enumerate(forks)
            if not fork.prefix.ended
        )

        def done(row: Row) -> None:
            steps[row.index] = step_of(row, forks[row.index].prefix, self, self._backend.tapper)

        with self._lock, self._backend.tapper.tapping(taps):
            self._decode(rows, done)
        return [steps[index] for index in range(len(forks))]

    def append(self, prefixes: Sequence[Prefix], texts: Sequence[str]) -> list[Prefix]:
        with self._lock:
            return [
                appended(prefix, text, self, self._codec, self._prompt, self.shape.window)
                for prefix, text in zip(prefixes, texts, strict=True)
            ]

    def finish(self, forks: Sequence[Fork]) -> list[Completion]:
        results = {i: f.prefix.completion for i, f in enumerate(forks) if f.prefix.ended}
        rows = (self._fork(i, fork) for i, fork in enumerate(forks) if not fork.prefix.ended)

        def done(row: Row) -> None:
            results[row.index] = completion_of(row, forks[row.index].prefix.prompt_tokens)

        with self._lock:
            if forks:
                self._decode(rows, done)
        return [results[index] for index in range(len(forks))]

    def observe(
        self,
        texts: Sequence[str],
        taps: Taps,
        contexts: Sequence[Request | None] | None = None,
    ) -> Activations:
        if not taps.residual + taps.heads:
            raise ConfigError("Name at least one layer to observe.")
        if not texts or not all(texts):
            raise ConfigError("There is no last token to observe in an empty text.")
        requests = [
            replace(context, prefill=context.prefill + text) if context else Request(text)
            for text, context in zip(texts, contexts or [None] * len(texts), strict=True)
        ]
        with self._lock, self._running():
            prompts = [self._prompt(request, spare=0).tokens for request in requests]
            return observe(self._backend, prompts, taps, self.batch_size or self._backend.rows)

    def read(self, scripts: Sequence[Script], wanted: Wanted) -> list[Signals | str]:
        """Each script's signals from one teacher-forced pass, or why it cannot be read."""
        with self._lock:
            return self._reader.read(scripts, wanted) if scripts else []

    def begin(self, requests: Sequence[Request]) -> list[Mark]:
        """A mark at the start of another model's reply to each request."""
        with self._lock:
            return self._follower.begin([self._prompt(own, spare=2).tokens for own in requests])

    def follow(self, readings: Sequence[Reading], taps: Taps) -> list[tuple[Mark, Activations]]:
        """Read on from each mark, and give the next mark with the activations there."""
        with self._lock, self._running():
            return self._follower.follow(readings, taps)

    def forget(self, marks: Sequence[Mark]) -> None:
        """As `release`."""
        with self._lock:
            self._backend.room.drop(stem for mark in marks for stem in mark.stem.path())

    def fitted(self, context: Request, text: str) -> str:
        """As much of the end of another model's reply as this one's window has room for."""
        with self._lock:
            return self._follower.fitted(context, text)

    @cached_property
    def _follower(self) -> Follower:
        return Follower(self._backend, self._codec)

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self._backend, self._codec)

    @cached_property
    def _codec(self) -> Codec:
        return Codec(self.tokenizer, self.config)

    @cached_property
    def _backend(self) -> Backend:
        return Backend(self.model)

    @cached_property
    def _end_tokens(self) -> frozenset[int]:
        text_config = self.model.config.get_text_config(decoder=True)
        ends: set[int] = set()
        for source in (self.model.generation_config, text_config, self.tokenizer):
            ids = getattr(source, "eos_token_id", None)
            ends.update([ids] if isinstance(ids, int) else ids or ())
        return frozenset(ends)

    def _prompt(self, request: Request, spare: int = 0) -> Prompt:
        check_sampling(request.sampling)
        prompt = self._codec.prompt(request)
        window = self.shape.window
        if window and len(prompt.tokens) + spare > window:
            raise ModelError(
                f"A prompt of {len(prompt.tokens)} tokens does not fit the {window}-token context "
                f"window of '{self.config.id}'. Shorten it, or use fewer examples."
            )
        return prompt

    def _row(
        self, index: int, origin: Stem, sampling: Sampling, seed: int, opened: bool, read: int
    ) -> Row:
        room = sampling.max_tokens
        if self.shape.window:
            room = min(room, self.shape.window - read)
        ends = self._end_tokens
        if sampling.stop:
            ends = ends.union(i for i, name in self._codec.hidden.items() if name in sampling.stop)
        return Row(index, origin, self._codec, sampling, Stream(str(seed)), opened, ends, room)

    def _fork(self, index: int, fork: Fork) -> Row:
        prefix = fork.prefix
        cursor = cursor_of(prefix, self)
        sampling = fork.sampling or prefix.request.sampling
        check_sampling(sampling)
        row = self._row(
            index, cursor.stem, sampling, fork.seed, prefix.opened, prefix.prompt_tokens
        )
        room = row.room - len(cursor.tokens)
        return replace(row, earlier=cursor.tokens, room=room)

    def _decode(self, rows: Iterable[Row], done: Callable[[Row], None]) -> None:
        with self._running():
            Decoding(self._backend, rows, self.batch_size or self._backend.rows, done).run()

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            with torch.inference_mode(), without_cudnn_attention():
                yield
        except (RuntimeError, MemoryError) as error:
            if not out_of_memory(error):
                raise
            raise ModelError(
                f"'{self.config.id}' ran out of memory on a single text. Lower max_tokens, "
                "or set a smaller dtype or device_map: auto in its config."
            ) from None
