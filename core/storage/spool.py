"""Output that waits in a temporary file, so that its reader never takes a part for the whole."""

import errno
import os
import select
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from ..errors import DataError

_AT_ONCE = getattr(select, "PIPE_BUF", 4096)
"""A pipe takes this many bytes whole or not at all."""


def kind_of(stream: TextIO) -> int | None:
    """Such as `stat.S_IFIFO`. None for a stream in memory."""
    try:
        return stat.S_IFMT(os.fstat(stream.fileno()).st_mode)
    except (OSError, ValueError, AttributeError):
        return None


@contextmanager
def spooled(target: TextIO) -> Iterator[TextIO]:
    """`target` gets what was written once the block has ended well, and otherwise nothing."""
    spool = tempfile.TemporaryFile("w+", encoding="utf-8", newline="\n")  # noqa: SIM115
    try:
        try:
            yield spool
            spool.seek(0)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) or error.filename:
                raise
            raise DataError(
                f"Cannot keep the output in {tempfile.gettempdir()} until it is whole: "
                f"{error.strerror}. Use -o FILE, or set TMPDIR."
            ) from None
        if kind_of(target) is None:
            shutil.copyfileobj(spool, target)
            target.flush()
        else:
            target.flush()
            _pour(spool.fileno(), target.fileno())
    finally:
        with suppress(OSError):  # Closing tries once more to write what a full disk refused.
            spool.close()


def _pour(source: int, target: int) -> None:
    """Every write but the last ends within a row, so a kill leaves JSON that no reader accepts."""
    os.lseek(source, 0, os.SEEK_SET)
    waiting = b""
    while waiting := waiting + os.read(source, _AT_ONCE + 1 - len(waiting)):
        end = min(len(waiting), _AT_ONCE)
        while 1 < end < len(waiting) and b"\n" in waiting[end - 1 : end + 1]:
            end -= 1
        waiting = waiting[os.write(target, waiting[:end]) :]
