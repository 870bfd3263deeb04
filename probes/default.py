"""The probe that search uses: the one named, or else the default, trained once and cached."""

import hashlib
import json
import logging
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..core.engine import Engine
from ..core.errors import DataError
from ..core.statements import SPLITTER
from ..core.storage.outputs import cache_folder
from .examples import Example, embedded, mixed
from .identity import identify, prompting
from .probe import Kind, TrainedProbe
from .quiz import own_statements, quiz
from .store import PROBE_VERSION, check_fits, decode_probe, encode_probe, load_probe, save_probe

DEFAULT_KIND: Kind = "ensemble"
RECIPE_VERSION = 2
"""Raised whenever training would give another probe from the same statements and quiz."""
SOURCE = "embedded, quiz"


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
    folder = _folder(engine)
    if once is None:
        return _cached(engine, folder)
    sent = once(folder.name, lambda: b"\0".join(encode_probe(_cached(engine, folder))))
    record, weights = sent.split(b"\0", 1)
    probe = decode_probe(record, lambda: weights, folder)
    # A machine with a cache of its own may be the first to ask next time.
    if not (own := _stored(folder)) or own.digest != probe.digest:
        with suppress(DataError, OSError), FileLock(folder.with_suffix(".lock")):
            save_probe(probe, folder)
    return probe


def default_examples(engine: Engine) -> list[Example]:
    """The embedded statements, and the model's own, which it writes now."""
    return mixed(embedded()) + own_statements(engine, quiz())


def _stored(folder: Path) -> TrainedProbe | None:
    with suppress(DataError):
        return load_probe(folder)
    return None


def _cached(engine: Engine, folder: Path) -> TrainedProbe:
    if probe := _stored(folder):
        return probe
    with _alone(folder):
        if probe := _stored(folder):
            return probe
        # A cached probe needs no scikit-learn.
        from .training import train

        _say(f"Training the default probe for '{engine.config.id}', once. It is kept in {folder}.")
        probe = train(engine, default_examples(engine), DEFAULT_KIND, source=SOURCE)
        try:
            save_probe(probe, folder)
        except DataError as error:
            logging.getLogger("cotaudit").warning(f"{error} The next run will train it again.")
        return probe


def _folder(engine: Engine) -> Path:
    recipe = [PROBE_VERSION, RECIPE_VERSION, SPLITTER, DEFAULT_KIND, repr(quiz())]
    digest = hashlib.sha256(
        json.dumps([*recipe, identify(engine).revision, prompting(engine)]).encode()
    )
    for example in mixed(embedded()):
        digest.update(example.key + bytes([example.true]))
    return cache_folder() / "probes" / digest.hexdigest()[:16]


def _alone(folder: Path) -> AbstractContextManager[object]:
    """Hold the folder's lock, which the system releases if the process dies."""
    lock = FileLock(folder.with_suffix(".lock"))
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with suppress(Timeout):
            return lock.acquire(timeout=0)
        _say("Waiting for another process that is training the default probe.")
        return lock.acquire()
    except OSError as error:
        raise DataError(
            f"Cannot write in {folder.parent}: {error.strerror}. "
            "Set COTAUDIT_CACHE_DIR to a folder that you can write in, or name a probe."
        ) from None


def _say(message: str) -> None:
    print(f"cotaudit: {message}", file=sys.stderr, flush=True)
