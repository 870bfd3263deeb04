"""Where files go, and writing them so that a failure leaves the old ones whole."""

import glob
import logging
import os
import secrets
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TextIO

from ..errors import DataError
from .spool import kind_of, spooled

_held: ContextVar[ExitStack | None] = ContextVar("held", default=None)


def cache_folder() -> Path:
    """$COTAUDIT_CACHE_DIR, or else `cotaudit` in the user's cache folder."""
    if chosen := os.environ.get("COTAUDIT_CACHE_DIR"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cotaudit"


@contextmanager
def open_output(
    path: Path | None, inputs: Sequence[Path] = (), on_end: Callable[[bool], object] = bool
) -> Iterator[TextIO]:
    """Standard output or `path`. Unless it is a terminal, it gets the whole output or nothing.

    `on_end` is told which, and for a pipe that may be after the block.
    """
    _refuse_input(path, inputs)
    with ExitStack() as stack:
        stack.enter_context(_told(on_end))
        if path and (os.path.isfile(path) or not os.path.exists(path)):
            stream, kind = stack.enter_context(_file(path)), None
        else:
            # A device or a pipe must be written to, not replaced.
            stream = stack.enter_context(_device(path)) if path else sys.stdout
            if (kind := kind_of(stream)) != stat.S_IFCHR:
                stream = stack.enter_context(spooled(stream))
        yield stream
        stream.flush()
        if kind in (stat.S_IFIFO, stat.S_IFSOCK) and (held := _held.get()) is not None:
            held.enter_context(stack.pop_all())
            held.push(_warn_if_withheld)


def write_whole(path: Path, data: bytes) -> None:
    """Make the file and its folders. A failure is a `DataError`, and leaves the old file whole."""
    with _file(path) as stream:
        stream.buffer.write(data)


@contextmanager
def holding_pipes() -> Iterator[None]:
    """Outputs reach their pipes only if this whole block ends well: a reader sees no exit code."""
    with ExitStack() as held:
        token = _held.set(held)
        try:
            yield
        finally:
            _held.reset(token)


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Refuse, before any work, the outputs that could not be written when it ends."""
    taken = [path.resolve() for path in inputs]
    for path in filter(None, outputs):
        if path.exists() and not path.is_file() and not path.is_dir():
            continue  # a device or a pipe
        if path.resolve() in taken:
            raise DataError(f"{path} is also an input or another output. Choose another file.")
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
            raise DataError(f"Cannot write {path}: it is a folder, or not in a writable one.")
        taken.append(path.resolve())


def _refuse_input(path: Path | None, inputs: Sequence[Path]) -> None:
    try:
        output = path.stat() if path else os.fstat(sys.stdout.fileno())
    except (OSError, ValueError, AttributeError):
        return
    for source in inputs:
        if source.is_file() and os.path.samestat(output, source.stat()):
            raise DataError(f"{path or source} is also an input. Choose another output file.")


def _warn_if_withheld(failure: type[BaseException] | None, *_: object) -> None:
    if failure:
        logging.getLogger("cotaudit").warning(
            "A command that fails passes nothing into a pipe. -o FILE would keep its output."
        )


@contextmanager
def _told(on_end: Callable[[bool], object]) -> Iterator[None]:
    written = False
    try:
        yield
        written = True
    finally:
        on_end(written)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror}.") from None


@contextmanager
def _device(path: Path) -> Iterator[TextIO]:
    with _writing(path), path.open("w", encoding="utf-8", newline="\n") as stream:
        yield stream


@contextmanager
def _file(path: Path) -> Iterator[TextIO]:
    with _writing(path):
        final = path.resolve()
        final.parent.mkdir(parents=True, exist_ok=True)
        prefix = f".{final.name[:48]}."
        for stray in final.parent.glob(f"{glob.escape(prefix)}*.part"):
            if stray.stem.removeprefix(prefix).isdecimal():
                with suppress(OSError), _lock(stray):
                    _delete(stray)
        part = final.with_name(f"{prefix}{secrets.randbits(48)}.part")
        with ExitStack() as stack:
            stack.callback(_delete, part)
            with suppress(OSError):  # A disk may have no locks.
                stack.enter_context(_lock(part))
            with part.open("x", encoding="utf-8", newline="\n") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            part.replace(final)


def _lock(part: Path) -> AbstractContextManager[object]:
    """Held while a part is written, which tells it from the parts that killed runs have left."""
    from filelock import FileLock  # It takes a tenth of a second to import.

    return FileLock(part.with_suffix(".lock.part"), timeout=0)


def _delete(part: Path) -> None:
    for file in (part, part.with_suffix(".lock.part")):
        with suppress(OSError):
            file.unlink()
