"""Saving finished work until a run's results are safe. See docs/scale.md."""

import hashlib
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

from ...core.generation import Completion, OnDone, Request
from ...core.storage.journal import SWITCH, Journal
from ...core.storage.store import digest
from .progress import say

Result = TypeVar("Result")

GENERATING = ("core", "engine", "harness.models")
"""The packages whose code decides a completion."""
EVERYTHING = ("core", "engine", "scorers", "probes", "solvers", "tasks", "harness")


@cache
def code_version(*packages: str) -> str:
    """A hash of these packages' code and data. A version number misses edits and git installs."""
    found = hashlib.sha256()
    for package in packages:
        spec = find_spec(f"...{package}", __package__)
        for folder in map(Path, (spec and spec.submodule_search_locations) or ()):
            for path in sorted(folder.rglob("*")):
                name = path.relative_to(folder).as_posix()
                if path.is_file() and "__pycache__" not in name and not path.name.startswith("."):
                    found.update(name.encode() + path.read_bytes())
    return found.hexdigest()


def reuse_note(count: str) -> str:
    return f"Reused {count} that an unfinished run had saved. {SWITCH}=fresh starts again."


def note_interrupt(error: BaseException | None) -> None:
    if isinstance(error, KeyboardInterrupt) and not hasattr(error, "__notes__"):
        error.add_note("cotaudit was interrupted.")
        say("Interrupted.")


def settle(journal: Journal, finished: bool) -> None:
    if finished:
        journal.finish()
        return
    note_interrupt(error := sys.exc_info()[1])
    # A reader such as `head` has had enough. One that failed will want the work again.
    if journal.close() and not isinstance(error, BrokenPipeError):
        say("The finished work is saved. Run the same command to go on.")


class Journals(Protocol):
    """Where a run's finished work is saved. Whoever started the run says when it has ended."""

    def open(self, *scope: object) -> AbstractContextManager[Journal]: ...

    def reused(self, count: int, what: str) -> None: ...


class Saving:
    """`Journals` with a file for each piece of work. As a context, it ends with its block."""

    def __init__(self) -> None:
        self.opened: list[Journal] = []

    @contextmanager
    def open(self, *scope: object) -> Iterator[Journal]:
        self.opened.append(journal := Journal(scope))
        try:
            yield journal
        except BaseException:
            settle(journal, False)
            raise

    def reused(self, count: int, what: str) -> None:
        if count:
            say(reuse_note(f"{count} {what}"))

    def end(self, finished: bool) -> None:
        """Once the results are safe, what was saved is deleted."""
        for journal in self.opened:
            settle(journal, finished)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self.end(failure is None)


def work_on_missing(
    journal: Journal,
    keys: Sequence[str],
    found: dict[str, Result],
    work: Callable[[list[int], Callable[[int, Result], None]], object],
    on_done: Callable[[int, Result], object],
) -> list[Result]:
    """A result for each key. `work` gets the indices not `found`, and reports by place in them."""
    missing = [index for index, key in enumerate(keys) if key not in found]
    results = {index: found[key] for index, key in enumerate(keys) if key in found}

    def done(place: int, result: Result) -> None:
        index = missing[place]
        results[index] = result
        if not is_withheld(result):
            journal.save({keys[index]: result})
        on_done(index, result)

    if missing:
        work(missing, done)
    return [results[index] for index in range(len(keys))]


def is_withheld(result: object) -> bool:
    """Whether a server gave nothing, and did not say that the model had ended."""
    reply = getattr(result, "completion", result)
    return isinstance(reply, Completion) and reply.withheld


@dataclass
class Batch:
    """The traces that a stage is working on. Completions are saved until the traces are."""

    journal: Journal
    settings: str
    keys: list[str] = field(default_factory=list)
    reused: int = 0
    spoilt: bool = False
    """A judge or a server failed in it, so the next run must try again."""


current_batch: ContextVar[Batch | None] = ContextVar("batch", default=None)


@contextmanager
def working_on(batch: Batch | None) -> Iterator[None]:
    token = current_batch.set(batch)
    try:
        yield
    finally:
        current_batch.reset(token)


def generate_in_stage(
    identity: Callable[[], Any],
    generate: Callable[[Sequence[Request], OnDone | None], list[Completion]],
    requests: Sequence[Request],
    on_done: OnDone | None,
) -> list[Completion]:
    """Within a stage, save each completion as it ends, and repeat none that is saved."""
    batch = current_batch.get()
    if batch is None or not requests:
        return generate(requests, on_done)
    model = digest(batch.settings, identity())
    keys = [digest(model, request) for request in requests]
    found = {key: Completion(**saved) for key, saved in batch.journal.take(keys).items()}
    batch.keys += keys
    batch.reused += len(found)
    tell = on_done or (lambda *_: None)
    for index, key in enumerate(keys):
        if key in found:
            tell(index, found[key])
    results = work_on_missing(
        batch.journal,
        keys,
        found,
        lambda left, done: generate([requests[i] for i in left], done),
        tell,
    )
    batch.spoilt |= any(map(is_withheld, results))
    return results
