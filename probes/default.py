"""The probe that search uses: the one named, or else the default, trained once and cached."""

import hashlib
import json
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

from ..core.engine import Engine
from ..core.errors import DataError
from ..core.storage.outputs import cache_folder
from .examples import Example, embedded, mixed
from .identity import identify, prompting
from .probe import Kind, TrainedProbe
from .store import PROBE_VERSION, RECORD, WEIGHTS, check_fits, load_probe, save_probe

DEFAULT_KIND: Kind = "ensemble"
RECIPE_VERSION = 1
"""Raised whenever training would give another probe from the same statements."""


Once = Callable[[str, Callable[[], bytes]], bytes]
"""Of several processes that ask by one name, runs the function in one and tells them all."""


def probe_for(
    engine: Engine, path: str | Path | None = None, once: Once | None = None
) -> TrainedProbe:
    """The probe at `path`, else the one in the model's config, else the default."""
    if named := path or engine.config.probe:
        probe = load_probe(Path(named))
        check_fits(probe, engine, Path(named))
        return probe
    examples = mixed(embedded())
    folder = _folder(engine, examples)
    if once is None:
        return _cached(engine, examples, folder)
    probe = _unpacked(once(folder.name, lambda: _packed(_cached(engine, examples, folder))))
    # A machine with a cache of its own may be the first to ask next time.
    if _digest(folder) != probe.digest:
        with suppress(DataError, OSError), FileLock(folder.with_suffix(".lock")):
            save_probe(probe, folder)
    return probe


def _digest(folder: Path) -> str | None:
    with suppress(DataError):
        return load_probe(folder).digest
    return None


def _packed(probe: TrainedProbe) -> bytes:
    with TemporaryDirectory() as folder:
        save_probe(probe, Path(folder))
        return b"\0".join(Path(folder, name).read_bytes() for name in (RECORD, WEIGHTS))


def _unpacked(data: bytes) -> TrainedProbe:
    with TemporaryDirectory() as folder:
        for name, content in zip((RECORD, WEIGHTS), data.split(b"\0", 1), strict=True):
            Path(folder, name).write_bytes(content)
        return load_probe(Path(folder))


def _cached(engine: Engine, examples: list[Example], folder: Path) -> TrainedProbe:
    with suppress(DataError):
        return load_probe(folder)
    with _alone(folder):
        with suppress(DataError):
            return load_probe(folder)
        # A cached probe needs no scikit-learn.
        from .training import train

        _say(f"Training the default probe for '{engine.config.id}', once. It is kept in {folder}.")
        probe = train(engine, examples, DEFAULT_KIND, source="embedded")
        try:
            save_probe(probe, folder)
        except DataError as error:
            logging.getLogger("cotaudit").warning(f"{error} The next run will train it again.")
        return probe


def _folder(engine: Engine, examples: list[Example]) -> Path:
    # The embedded statements are never split, so a cached probe outlives its splitter.
    recipe = [PROBE_VERSION, RECIPE_VERSION, "sentences-1", DEFAULT_KIND]
    digest = hashlib.sha256(
        json.dumps([*recipe, identify(engine).revision, prompting(engine)]).encode()
    )
    for example in examples:
        digest.update(example.key + bytes([example.true]))
    return cache_folder() / "probes" / digest.hexdigest()[:16]


@contextmanager
def _alone(folder: Path) -> Iterator[None]:
    """Hold the folder's lock, which the system releases if the process dies."""
    lock = FileLock(folder.with_suffix(".lock"))
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            _say("Waiting for another process that is training the default probe.")
            lock.acquire()
    except OSError as error:
        raise DataError(
            f"Cannot write in {folder.parent}: {error.strerror}. "
            "Set COTAUDIT_CACHE_DIR to a folder that you can write in, or name a probe."
        ) from None
    try:
        yield
    finally:
        lock.release()


def _say(message: str) -> None:
    print(f"cotaudit: {message}", file=sys.stderr, flush=True)
