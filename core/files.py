"""Where files go, and writing them so that a failure leaves the old ones whole."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from .errors import DataError


def cache_folder() -> Path:
    """$COTAUDIT_CACHE_DIR, or else `cotaudit` in the user's cache folder."""
    if chosen := os.environ.get("COTAUDIT_CACHE_DIR"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cotaudit"


@contextmanager
def open_output(path: Path | None, inputs: Sequence[Path] = ()) -> Iterator[TextIO]:
    """Standard output, or a file that takes the name `path` only once it is complete."""
    if path is None:
        yield sys.stdout
        return
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise DataError(f"{path} is also an input. Choose another output file.")
    # A device or a pipe must be written to, not replaced.
    in_place = path.exists() and not path.is_file()
    final = path if in_place else path.resolve()
    target = final if in_place else final.with_name(f".{final.name}.{os.getpid()}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("w", encoding="utf-8", newline="\n") as stream:
            yield stream
        if not in_place:
            target.replace(final)
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        if not in_place and target.exists():
            target.unlink()
