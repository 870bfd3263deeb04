"""A FILE that is standard input or a pipe. Stages read their input more than once."""

import json
import os
import shutil
import sys
from collections import deque
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import typer

from ...core.errors import DataError

_STANDARD_INPUT = (Path("-"), Path("/dev/stdin"))
_TRACE = b'{"trace_version"'


def rereadable(context: typer.Context, paths: list[Path]) -> list[Path]:
    """The paths, with a copy in place of each pipe. The copies last as long as the command."""
    found = {path: _rereadable(context, path) for path in dict.fromkeys(paths)}
    return [found[path] for path in paths]


def _rereadable(context: typer.Context, path: Path) -> Path:
    if path in _STANDARD_INPUT:
        return _redirected() or _copy(context, sys.stdin.buffer, "stdin")
    if not path.is_fifo():
        return path
    with path.open("rb") as stream:
        return _copy(context, stream, path.name)


def _redirected() -> Path | None:
    """The file behind `< FILE`, so that -o cannot replace it."""
    with suppress(OSError, ValueError):
        descriptor = sys.stdin.fileno()
        file = Path(os.readlink(f"/proc/self/fd/{descriptor}"))
        if file.is_file() and os.lseek(descriptor, 0, os.SEEK_CUR) == 0:
            return file
    return None


def _copy(context: typer.Context, stream: BinaryIO, name: str) -> Path:
    copy = Path(context.with_resource(TemporaryDirectory(prefix="cotaudit-")), name)
    with copy.open("wb") as target:
        shutil.copyfileobj(stream, target)
    if not copy.stat().st_size:
        raise DataError(f"Nothing came through the pipe ({name}). Did the command before it fail?")
    if _ends_within_a_trace(copy):
        raise DataError(
            f"The pipe ({name}) ended within a trace. Was the command before it killed?"
        )
    return copy


def _ends_within_a_trace(copy: Path) -> bool:
    """Reading the rows would fail too, but only after the work on all the others."""
    with copy.open("rb") as stream:
        if stream.read(len(_TRACE)) != _TRACE:
            return False
        stream.seek(0)
        [last] = deque(stream, maxlen=1)
    if last.endswith(b"\n") or not _TRACE.startswith(last[: len(_TRACE)]):
        return False
    try:
        json.loads(last)
    except (ValueError, RecursionError):
        return True
    return False
