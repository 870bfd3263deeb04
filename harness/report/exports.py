"""Tables as CSV and Markdown, in which text stays text."""

import csv
import io
import math
import re
import unicodedata

from ...core.tables import Cell, Figure, Table

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?%?", re.ASCII)
_FORMULA = re.compile(r"[\t\r\n]|[\s\x00-\x1f\u200b\ufeff]*[=+\-@]")
# An underscore inside a word marks nothing.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
_SIDES = ("low", "high", "n")


def to_csv(table: Table) -> str:
    """A figure takes four columns, with shares as fractions, and is empty if undefined."""
    wide = [
        any(isinstance(row[index], Figure) for row in table.rows)
        for index in range(len(table.columns))
    ]
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(
        _as_text(name)
        for column, figures in zip(table.columns, wide, strict=True)
        for name in [column, *(f"{column} {side}".strip() for side in _SIDES if figures)]
    )
    for row in table.rows:
        writer.writerow(x for pair in zip(row, wide, strict=True) for x in _values(*pair))
    return text.getvalue()


def to_markdown(table: Table) -> str:
    rows = [
        map(_escaped, table.columns),
        ("---" if is_text(table, index) else "---:" for index in range(len(table.columns))),
        *([_escaped(c) if isinstance(c, str) else str(c) for c in row] for row in table.rows),
    ]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    parts = (f"**{_escaped(table.title)}**", grid, _escaped(table.note))
    return "\n\n".join(filter(None, parts)) + "\n"


def is_text(table: Table, column: int) -> bool:
    cells = [row[column] for row in table.rows]
    return all(isinstance(cell, str) for cell in cells) and not (
        column and any(str(cell)[:1].isdigit() for cell in cells)
    )


def file_stem(number: int, *words: str) -> str:
    return "-".join([f"{number:02}", *re.findall(r"[a-z0-9]+", " ".join(words).lower())])[:100]


def _values(cell: Cell, wide: bool) -> list[str | float]:
    if not isinstance(cell, Figure):
        return [_as_text(cell) if isinstance(cell, str) else cell, *[""] * (3 * wide)]
    numbers = (cell.value, cell.low, cell.high, cell.n)
    return ["" if x is None or not math.isfinite(x) else _rounded(x) for x in numbers]


def _rounded(number: float) -> float:
    return int(number) if number == int(number) else float(f"{number:.6g}")


def _is_formula(text: str) -> bool:
    return bool(_FORMULA.match(unicodedata.normalize("NFKC", text))) and not _NUMBER.fullmatch(text)


def _as_text(text: str) -> str:
    return f"'{text}" if _is_formula(text) else text


def _escaped(text: str) -> str:
    line = _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
    # Markdown shows no backslash, and a spreadsheet into which it is pasted sees no formula.
    return f"\\{line}" if _is_formula(line) else line
