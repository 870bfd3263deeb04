"""JSON values within limits: from a line, from a stream, or from a table's cell."""

import ast
import json
import math
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any, TextIO

from ..errors import DataError

MAX_ROW_CHARACTERS = 50_000_000
MAX_OBJECT_CHARACTERS = 500_000_000
"""For a JSON file that is one object, and so cannot be read a row at a time."""
MAX_DEPTH = 100

_CHUNK = 1 << 16
_TOO_DEEP = f"nested too deeply (over {MAX_DEPTH} levels)"
_SPACE = re.compile(r"[\s\ufeff]*")
_PYTHON = re.compile(r"""'(?:[^'\\]++|\\.)*+'?|"(?:[^"\\]++|\\.)*+"?|\b[A-Za-z]+""", re.DOTALL)
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null", "nan": "null", "inf": "null"}


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f"the field '{name:.80}' is given twice")
    return fields


# Python writes NaN for a missing value, and JSON has no such number.
_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_float=_finite, parse_constant=_finite)


def parse_json(text: str, place: str) -> Any:
    try:
        value = _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise _fault(error, place) from None
    return _shallow(value, place) if text.count("[") + text.count("{") > MAX_DEPTH else value


def parse_cell(text: str, place: str) -> Any:
    """A list or an object, as JSON or as Python prints it, which is how pandas saves one."""
    try:
        return parse_json(text, place)
    except DataError as error:
        try:
            with warnings.catch_warnings(action="ignore"):  # about unknown escapes
                return parse_json(_PYTHON.sub(_as_json, text), place)
        except (SyntaxError, ValueError, DataError):
            raise error from None


def _as_json(token: re.Match[str]) -> str:
    if token[0][0] in "'\"":
        return json.dumps(ast.literal_eval(token[0]))
    return _PYTHON_WORDS.get(token[0], token[0])


def stream_json(text: TextIO, name: str) -> Iterator[tuple[Any, str]]:
    """The items of an array, or values that follow each other, with their places."""
    window = _Window(text, name)
    number = 0
    while first := window.peek():
        if first != "[":
            number += 1
            yield window.value(f"{name}, item {number}", MAX_OBJECT_CHARACTERS)
            continue
        window.expect("[")
        ended = window.peek() == "]" and window.expect("]") == "]"
        while not ended:
            number += 1
            yield window.value(f"{name}, item {number}", MAX_ROW_CHARACTERS)
            ended = window.expect(",]") == "]"


class _Window:
    """The unread part of a text, held only as far as the next value reaches."""

    def __init__(self, text: TextIO, name: str) -> None:
        self._text, self._name = text, name
        self._held, self._at, self._lines = "", 0, 1

    def peek(self) -> str:
        while True:
            space = _SPACE.match(self._held, self._at)
            self._at = space.end() if space else self._at
            if self._at < len(self._held) or not self._extend(_CHUNK):
                return self._held[self._at : self._at + 1]

    def expect(self, marks: str) -> str:
        mark = self.peek()
        if not mark or mark not in marks:
            wanted = " or ".join(map(repr, marks))
            raise DataError(f"{self._line(self._at)}: not valid JSON (Expecting {wanted}).")
        self._at += 1
        return mark

    def value(self, place: str, limit: int) -> tuple[Any, str]:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._held, self._at)
            except json.JSONDecodeError as error:
                held = len(self._held) - self._at
                cut = error.msg.startswith("Unterminated") or len(self._held) - error.pos < 16
                if cut and held > limit:
                    raise DataError(f"{place}: over {limit:,} characters long.") from None
                line = self._line(error.pos)
                # Growing by a factor keeps the work on a long value linear.
                if not cut or not self._extend(min(max(3 * held, _CHUNK), limit + 1 - held)):
                    raise _fault(error, line) from None
            except (ValueError, RecursionError) as error:
                raise _fault(error, place) from None
            else:
                self._at = end
                return _shallow(value, place), place

    def _extend(self, size: int) -> bool:
        more = self._text.read(size)
        self._lines += self._held.count("\n", 0, self._at)
        self._held, self._at = self._held[self._at :] + more, 0
        return bool(more)

    def _line(self, position: int) -> str:
        number = self._lines + self._held.count("\n", 0, position)
        return f"{self._name}, line {number}"


def _shallow(value: Any, place: str) -> Any:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        inner = (v for item in level for v in (item.values() if type(item) is dict else item))
        if not (level := [v for v in inner if type(v) in (dict, list)]):
            return value
    raise DataError(f"{place}: {_TOO_DEEP}.")


def _fault(error: ValueError | RecursionError, place: str) -> DataError:
    if isinstance(error, json.JSONDecodeError):
        return DataError(f"{place}: not valid JSON ({error.msg}).")
    cause = _TOO_DEEP if isinstance(error, RecursionError) else str(error).partition(";")[0]
    return DataError(f"{place}: {cause}.")
