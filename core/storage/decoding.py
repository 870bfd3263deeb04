"""A file's bytes and text, gzipped or not, in the encodings that people save in."""

import codecs
import gzip
import io
import itertools
import math
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TextIO

from ..errors import DataError

MAX_TEXT_BYTES = 500_000_000
MAX_EXPANSION = 500
EXPANSION_FROM = 50_000_000
"""Below this many bytes, gzip may expand at any rate."""

_BLOCK = 1 << 16
_NOT_TEXT = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a workbook or a zip archive",
    rb"%PDF-": "a PDF, and not plain text",
    rb"PAR1\x15|ARROW1": "a Parquet or Arrow file",
    rb"\x80[\x02-\x05]": "a pickle, which cotaudit never loads",
    rb"\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY": "compressed with something other than gzip",
}
_UNMARKED_UTF16 = re.compile(rb"(?P<utf_16_le>[^\0]\0[^\0]\0)|(?P<utf_16_be>\0[^\0]\0[^\0])")
"""Without a byte-order mark it may be valid UTF-8 too."""
_WHOLE_CHARACTERS = re.compile(rb"(?s)(?:..)*[\0-\x7f]{2}|.*")
"""No encoding has half a character after two ASCII bytes that start at an even place."""


def read_bytes(path: Path, limit: int) -> bytes:
    """A whole file, which may be `limit` bytes long once unzipped."""
    data = bytearray()
    with _explained(path):
        for block in _blocks(path):
            data += block
            if len(data) > limit:
                raise DataError(f"{path} is over the limit of {limit:,} bytes for such a file.")
    return bytes(data)


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """The same as text, with its line ends as "\\n"."""
    data = read_bytes(path, limit)
    blocks = (data[start : start + _BLOCK] for start in range(0, len(data), _BLOCK))
    with _explained(path):
        return data.decode(_encoding(blocks, path)).replace("\r\n", "\n")


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """A stream that can seek, with line ends as they are."""
    with _explained(path):
        if path.exists() and not path.is_file():
            raise DataError(f"{path} is not a regular file. Save the rows to a file first.")
        encoding = _encoding(_blocks(path), path)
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
    """UTF-8 if all of the file is, and otherwise the library's choice.

    The library goes by how odd a text looks, so it would garble valid UTF-8 that mixes scripts.
    """
    first = next(blocks, b"")
    for mark, kind in _NOT_TEXT.items():
        if re.match(mark, first):
            raise DataError(f"{path} is {kind}. Save it as text, and rows as JSON Lines or CSV.")
    wide = _UNMARKED_UTF16.match(first)
    sound, stray, line = _count_utf8(itertools.chain([first], blocks, [b""]))
    if not (stray or wide):
        return "utf-8-sig"
    from charset_normalizer import from_bytes

    allowed = [str(wide.lastgroup)] if wide else ["utf_16", "utf_32", "cp1252"]
    sample = _WHOLE_CHARACTERS.findall(first)[0]
    best = from_bytes(sample, cp_isolation=allowed, threshold=math.inf).best()
    # Windows-1252 is seldom valid UTF-8 by chance, and reading UTF-8 as it would garble names.
    narrow = best is None or best.encoding == "cp1252"
    if narrow and stray and (sound >= stray or first.startswith(codecs.BOM_UTF8)):
        raise DataError(
            f"{path}, line {line}: not UTF-8, though other text in the file is. "
            "Save all of it as UTF-8."
        )
    if best is None:
        raise UnicodeError
    return best.encoding


def _count_utf8(blocks: Iterator[bytes]) -> tuple[int, int, int]:
    """The characters beyond ASCII, the bytes that are not UTF-8, and the first such byte's line."""
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    sound, stray, line = 0, 0, 1
    for block in blocks:
        text = decoder.decode(block, final=not block)
        valid = text if text.isascii() else text.encode(errors="ignore").decode()
        if not stray:
            before = text if valid == text else re.split("[\udc80-\udcff]", text, maxsplit=1)[0]
            line += before.count("\n")
        stray += len(text) - len(valid)
        sound += len(valid) - len(valid.encode("ascii", "ignore"))
    return sound, stray, line
