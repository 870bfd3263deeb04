"""Search over a server: it writes every token, and local weights read them for the probe."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from queue import SimpleQueue
from threading import Event

from ...core.config import ModelConfig
from ...core.engine import NO_TAPS, Activations, Fork, Prefix, Shape, Step, Taps
from ...core.errors import ConfigError, ModelError
from ...core.generation import Completion, OnDone, Request, derive_seed
from ...core.reasoning import Delimiters
from ...core.statements import first_statement_end, split_statements
from ...core.storage.store import digest
from ...engine.decode.prefixes import Cursor, advanced, appended
from ...engine.decode.reply import Row
from ...engine.decode.sampling import Stream, check_sampling
from ...engine.following import Mark, Reading
from ...engine.local import LocalEngine
from ...engine.runners.stems import Stem
from ...engine.text import Prompt
from .endpoint import EndpointClient
from .raw import END, RawRoute
from .transport import submit

_READ_TOGETHER = 24
"""Statements. Fewer would start the reader sooner, in passes that are too small to be fast."""
_UNLIMITED = 1 << 40


@dataclass(frozen=True)
class _State:
    cursor: Cursor
    key: str
    """Its request's."""
    mark: Mark | None


class ServedEngine:
    """A `SolverEngine`. The local engine's own rules say where a statement and a reply end."""

    def __init__(
        self,
        config: ModelConfig,
        client: EndpointClient,
        route: RawRoute,
        reader: LocalEngine | None,
    ) -> None:
        self.config, self.reader = config, reader
        self.lanes, self.in_force = route.lanes, route.in_force
        self._client, self._route, self._codec = client, route, route.codec
        # llama.cpp leaves the last place of its window empty.
        self.shape = Shape(0, 0, 0, (), client.window and client.window - 1)
        self._unused: Counter[str] = Counter()

    @property
    def delimiters(self) -> Delimiters:
        return self._codec.delimiters

    def take_unused(self, request: Request) -> int:
        """The tokens that the server wrote for a request past the ends of its statements."""
        return self._unused.pop(_key(request), 0)

    def generate(
        self, requests: Sequence[Request], on_done: OnDone | None = None
    ) -> list[Completion]:
        return self._client.generate(requests, on_done)

    def start(self, requests: Sequence[Request]) -> list[Prefix]:
        prompts = [self._prompt(request) for request in requests]
        marks: Sequence[Mark | None] = [None] * len(requests)
        if self.reader:
            marks = self.reader.begin([self._for_reader(request) for request in requests])
        prefixes = []
        for request, prompt, mark in zip(requests, prompts, marks, strict=True):
            state = _State(Cursor(self, Stem(None, prompt.tokens), ()), _key(request), mark)
            read, opened = len(prompt.tokens), prompt.opened
            prefixes.append(Prefix(request, "", 0, read, opened, opened, None, state))
        return prefixes

    def extend(
        self, forks: Sequence[Fork], taps: Taps = NO_TAPS, max_tokens: int = 96
    ) -> list[Step]:
        """The reader reads the first statements while the server writes the rest."""
        steps: dict[int, Step] = {}
        waiting: dict[int, Step] = {}
        known: dict[Reading, tuple[Mark, Activations]] = {}
        for index, step in self._steps(forks, max_tokens):
            read = taps != NO_TAPS and split_statements(step.text)
            (waiting if read else steps)[index] = step
            if len(waiting) == _READ_TOGETHER:
                steps |= self._read(waiting, taps, known)
                waiting = {}
        steps |= self._read(waiting, taps, known)
        return [steps[index] for index in range(len(forks))]

    def write(self, forks: Sequence[Fork]) -> list[Prefix]:
        steps = dict(self._steps(forks, None))
        return [steps[index].prefix for index in range(len(forks))]

    def finish(self, forks: Sequence[Fork]) -> list[Completion]:
        return [prefix.completion for prefix in self.write(forks)]

    def append(self, prefixes: Sequence[Prefix], texts: Sequence[str]) -> list[Prefix]:
        results = []
        for prefix, text in zip(prefixes, texts, strict=True):
            state = _state(prefix)
            own = replace(prefix, state=state.cursor)
            own = appended(own, text, self, self._codec, self._prompt, self.shape.window)
            results.append(replace(own, state=replace(state, cursor=_cursor(own))))
        return results

    def observe(
        self,
        texts: Sequence[str],
        taps: Taps,
        contexts: Sequence[Request | None] | None = None,
    ) -> Activations:
        theirs = [own and self._for_reader(own) for own in contexts or [None] * len(texts)]
        pairs = zip(theirs, texts, strict=True)
        fitted = [self._reader.fitted(own, text) if own else text for own, text in pairs]
        return self._reader.observe(fitted, taps, theirs)

    def cache_room(self) -> int:
        return self.reader.cache_room() if self.reader else _UNLIMITED

    def holds(self, prefix: Prefix) -> bool:
        mark = _state(prefix).mark
        return not (mark and mark.characters) or mark.stem.state is not None

    def release(self, prefixes: Sequence[Prefix]) -> None:
        if self.reader:
            self.reader.forget([mark for own in prefixes if (mark := _state(own).mark)])

    @property
    def _reader(self) -> LocalEngine:
        if self.reader is None:
            raise ConfigError("A server shows no activations. Name a local reader=MODEL.")
        return self.reader

    def _for_reader(self, request: Request) -> Request:
        """The reader's template need not open the reasoning where the writer's does."""
        source = request.prompt
        opens = self.delimiters.opened_by(
            source if isinstance(source, str) else self._codec.render(source)
        )
        lead = self._reader.delimiters.opening if opens else ""
        return replace(request, prefill=lead + request.prefill)

    def _read(
        self, steps: dict[int, Step], taps: Taps, known: dict[Reading, tuple[Mark, Activations]]
    ) -> Iterator[tuple[int, Step]]:
        """Forks that wrote the same are read as one."""
        readings = []
        for step in steps.values():
            text, mark = step.prefix.text, _state(step.prefix).mark
            assert mark is not None
            end = len(text) - len(step.text) + split_statements(step.text)[-1].end
            readings.append((mark, text, end))
        if new := [own for own in dict.fromkeys(readings) if own not in known]:
            known.update(zip(new, self._reader.follow(new, taps), strict=True))
        for (index, step), reading in zip(steps.items(), readings, strict=True):
            mark, seen = known[reading]
            prefix = replace(step.prefix, state=replace(_state(step.prefix), mark=mark))
            yield index, replace(step, prefix=prefix, activations=seen)

    def _prompt(self, request: Request) -> Prompt:
        check_sampling(request.sampling)
        prompt, window = self._codec.prompt(request), self.shape.window
        if window and len(prompt.tokens) >= window:
            raise ModelError(
                f"A prompt of {len(prompt.tokens)} tokens does not fit the server's context window "
                f"for '{self.config.id}'. Give the server more, or use fewer examples."
            )
        return prompt

    def _steps(self, forks: Sequence[Fork], limit: int | None) -> Iterator[tuple[int, Step]]:
        """Each fork's step, as it comes. A failure hangs up on the others."""
        results, stop = SimpleQueue[tuple[int, Step] | Exception](), Event()

        async def work() -> None:
            try:
                for index in chain.from_iterable(lanes):
                    results.put((index, await self._step(forks[index], limit, stop)))
            except Exception as error:
                results.put(error)

        lanes = iter(_lanes(forks, self.lanes))
        workers = [submit(work()) for _ in range(self.lanes)]
        try:
            for _ in forks:
                if isinstance(result := results.get(), Exception):
                    raise result
                yield result
        finally:
            stop.set()
            for worker in workers:
                worker.cancel()

    async def _step(self, fork: Fork, limit: int | None, stop: Event) -> Step:
        before, state = fork.prefix, _state(fork.prefix)
        if before.ended:
            return Step(before, "", 0, 0.0)
        row = self._row(fork, state.cursor, limit)
        # The first character of each is one at which a statement may end, and the second shows it.
        stops = ("\n", ". ", "? ", "。" if "。" in str(before.request.prompt) else "! ")
        sampling = replace(row.sampling, stop=stops if limit else row.sampling.stop)
        start, most = state.cursor.stem.text(), min(row.room, limit or row.room)
        generated, stalled = 0, False
        while (had := len(row.tokens)) < most:
            # Where the next token may end the statement, no stop string would come in time.
            near = limit and first_statement_end(f"{self._codec.decode(row.tokens)} The")
            count = 1 if near and not stalled else most - had
            own = replace(sampling, max_tokens=count)
            found = await self._route.draw(
                (*start, *row.tokens), own, derive_seed(fork.seed, had, stalled), stop
            )
            generated += found.generated
            if not all(row.offer(token, logprob) for token, logprob in found.tokens):
                break
            stuck = stalled and len(row.tokens) == had
            if stuck or (found.full and found.generated < count):
                row.stop_reason = "length"
                break
            stalled = len(row.tokens) == had
        if row.stop_reason is None and len(row.tokens) >= row.room:
            row.stop_reason = "length"
        self._unused[state.key] += generated - row.drawn
        row.end = Stem(None, (*start, *row.tokens))
        step = advanced(row, before, self)
        after = replace(step.prefix, state=replace(state, cursor=_cursor(step.prefix)))
        return replace(step, prefix=after)

    def _row(self, fork: Fork, cursor: Cursor, limit: int | None) -> Row:
        prefix, codec = fork.prefix, self._codec
        sampling = fork.sampling or prefix.request.sampling
        room = min(sampling.max_tokens, (self.shape.window or _UNLIMITED) - prefix.prompt_tokens)
        ends = {END, *(token for token, name in codec.hidden.items() if name in sampling.stop)}
        return Row(
            *(0, cursor.stem, codec, sampling, Stream(""), prefix.opened, ends),
            room=room - len(cursor.tokens),
            earlier=cursor.tokens,
            statement_limit=limit,
            resumable=True,
        )


def _lanes(forks: Sequence[Fork], count: int) -> list[Sequence[int]]:
    """Forks to write one after another, each over the cache that the last one left."""
    alike = defaultdict[str, list[int]](list)
    for index, fork in enumerate(forks):
        alike[_state(fork.prefix).key].append(index)
    lanes: list[Sequence[int]] = list(alike.values())
    while 0 < len(lanes) < min(count, len(forks)):
        lanes.remove(longest := max(lanes, key=len))
        lanes += [longest[: len(longest) // 2], longest[len(longest) // 2 :]]
    return lanes


def _key(request: Request) -> str:
    return digest(request.prompt, request.prefill, request.seed)


def _state(prefix: Prefix) -> _State:
    assert isinstance(prefix.state, _State)
    return prefix.state


def _cursor(prefix: Prefix) -> Cursor:
    assert isinstance(prefix.state, Cursor)
    return prefix.state
