"""A file's bytes and text, gzipped or not, in the encodings that people save in."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TextIO

from ..errors import DataError

MAX_EXPANSION = 500
EXPANSION_FROM = 50_000_000
"""Below this many bytes, gzip may expand at any rate."""

_BLOCK = 1 << 16
_NOT_TEXT = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a workbook or a zip archive",
    rb"PAR1\x15|ARROW1": "a Parquet or Arrow file",
    rb"\x80[\x02-\x05]": "a pickle, which cotaudit never loads",
    rb"\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY": "compressed with something other than gzip",
}
_WIDE = {
    rb"\xff\xfe\0\0|\0\0\xfe\xff": "utf-32",
    rb"\xff\xfe|\xfe\xff": "utf-16",
    rb"(?s).\0.\0": "utf-16-le",
    rb"(?s)\0.\0.": "utf-16-be",
}


def read_bytes(path: Path, limit: int) -> bytes:
    """A whole file, which may be `limit` bytes long once unzipped."""
    data = bytearray()
    with _explained(path):
        for block in _blocks(path):
            data += block
            if len(data) > limit:
                raise DataError(f"{path} is over the limit of {limit:,} bytes for such a file.")
    return bytes(data)


def decode(data: bytes, path: Path) -> str:
    with _explained(path):
        return data.decode(_encoding(iter([data]), path))


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """A stream that can seek, with line ends as they are."""
    with _explained(path):
        if path.exists() and not path.is_file():
            raise DataError(f"{path} is not a regular file. Save the rows to a file first.")
        blocks = _blocks(path)
        encoding = _encoding(blocks, path)
        for _ in blocks:  # So that gzip's expansion is checked to the end.
            pass
        with path.open("rb") as raw, io.TextIOWrapper(_unzipped(raw), encoding, newline="") as text:
            yield text


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"Cannot read {path}: {getattr(error, 'strerror', '') or error}.") from None
    except UnicodeError:
        raise DataError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text.") from None


def _unzipped(raw: io.BufferedReader) -> IO[bytes]:
    return gzip.open(raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw  # type: ignore[return-value]


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as raw, _unzipped(raw) as stream:
        size = 0
        while block := stream.read(_BLOCK):
            size += len(block)
            if stream is not raw and size > EXPANSION_FROM and size > MAX_EXPANSION * raw.tell():
                raise DataError(
                    f"{path} expands to over {MAX_EXPANSION} times its size. "
                    "If that is right, unzip it first."
                )
            yield block


def _encoding(blocks: Iterator[bytes], path: Path) -> str:
    block = next(blocks, b"")
    for mark, kind in _NOT_TEXT.items():
        if re.match(mark, block):
            raise DataError(f"{path} is {kind}. Save it as text, such as JSON Lines or CSV.")
    for mark, encoding in _WIDE.items():
        if re.match(mark, block):
            return encoding
    marked = block.startswith(codecs.BOM_UTF8)
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    lines, valid, invalid, first_invalid = 1, 0, 0, 0
    while True:
        text = decoder.decode(block, final=not block)
        if not text.isascii():
            stray = len(text) - len(text.encode(errors="ignore").decode())
            if stray and not invalid:
                first_invalid = lines + re.split("[\udc80-\udcff]", text, maxsplit=1)[0].count("\n")
            invalid += stray
            valid += len(text) - len(text.encode("ascii", "ignore")) - stray
        if not block:
            break
        lines += text.count("\n")
        block = next(blocks, b"")
    # Windows-1252 is seldom valid UTF-8 by chance, and reading UTF-8 as it would garble names.
    if invalid and (marked or valid >= invalid):
        raise DataError(
            f"{path}, line {first_invalid}: not UTF-8, though other text in the file is. "
            "Save all of it as UTF-8."
        )
    return "cp1252" if invalid else "utf-8-sig"
