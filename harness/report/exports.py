"""Tables as files that name their runs, and in which text stays text."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from ...core.estimates import Estimate
from ...core.tables import Cell, Table
from ...core.visible import MESSAGE, visible
from .layout import Block

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?%?", re.ASCII)
_FORMULA = re.compile(r"\s*[=+\-@]")
# An underscore inside a word marks nothing.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
_SIDES = ("low", "high", "n")
_CAVEATS = ("least", "most", "doubt")


def table_files(block: Block, heading: str) -> dict[str, str]:
    """By suffix."""
    table = block.table

    def source(row: Sequence[Cell]) -> str:
        own = [run for run in block.runs if run.name in row[:2]]
        return " ".join(run.caption for run in own or block.runs)

    rows = [[*row, source(row)] for row in table.rows]
    notes = [*table.notes, block.exported_note, *(visible(run.caption) for run in block.runs)]
    noted = replace(table, title=titled(table.title, heading), note="\n".join(notes))
    return {
        "csv": to_csv(replace(table, columns=[*table.columns, "source"], rows=rows)),
        "md": to_markdown(noted),
        "tex": noted.as_latex(),
    }


def titled(title: str, heading: str) -> str:
    """A title that can do without the heading above it."""
    return title if heading in title else f"{heading}. {title}"


def to_csv(table: Table) -> str:
    """A figure takes four columns, with shares as fractions, and is empty if undefined.

    Caveats come last, so that no other column's place depends on them.
    """
    figures = [
        [cell for row in table.rows if isinstance(cell := row[index], Estimate)]
        for index in range(len(table.columns))
    ]
    wide = list(map(bool, figures))
    doubted = [index for index, own in enumerate(figures) if any(cell.span for cell in own)]
    names = [
        name
        for column, is_wide in zip(table.columns, wide, strict=True)
        for name in [column, *(f"{column} {side}".strip() for side in _SIDES if is_wide)]
    ]
    names += (f"{table.columns[index]} {side}".strip() for index in doubted for side in _CAVEATS)
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_as_text, names))
    for row in table.rows:
        values = [x for pair in zip(row, wide, strict=True) for x in _values(*pair)]
        writer.writerow([*values, *(x for index in doubted for x in _caveats(row[index]))])
    return text.getvalue()


def to_markdown(table: Table) -> str:
    rows = [
        map(_escaped, table.columns),
        ("---" if is_text(table, index) else "---:" for index in range(len(table.columns))),
        *(map(_markdown_cell, row) for row in table.rows),
    ]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows) if table.columns else ""
    parts = (
        table.title and f"**{_escaped(table.title)}**",
        grid,
        _escaped(" ".join(table.notes), MESSAGE),
    )
    return "\n\n".join(filter(None, parts)) + "\n"


def is_text(table: Table, column: int) -> bool:
    cells = [row[column] for row in table.rows]
    return all(isinstance(cell, str) for cell in cells) and not (
        column and any(str(cell)[:1].isdigit() for cell in cells)
    )


def file_stem(number: int, *words: str) -> str:
    return "-".join([f"{number:02}", *re.findall(r"[a-z0-9]+", " ".join(words).lower())])[:100]


def _values(cell: Cell, wide: bool) -> list[str | float]:
    if not isinstance(cell, Estimate):
        return [_as_text(cell) if isinstance(cell, str) else cell, *[""] * (3 * wide)]
    numbers = (cell.value, cell.low, cell.high, cell.n)
    return ["" if not math.isfinite(x) else _rounded(x) for x in numbers]


def _caveats(cell: Cell) -> list[str | float]:
    if isinstance(cell, Estimate) and cell.span:
        return [*map(_rounded, cell.span), cell.doubt]
    return [""] * len(_CAVEATS)


def _rounded(number: float) -> float:
    return int(number) if number == int(number) else float(f"{number:.6g}")


def _is_formula(text: str) -> bool:
    return bool(_FORMULA.match(unicodedata.normalize("NFKC", text))) and not _NUMBER.fullmatch(text)


def _as_text(text: str) -> str:
    shown = visible(text)
    return f"'{shown}" if _is_formula(shown) else shown


def _markdown_cell(cell: Cell) -> str:
    if isinstance(cell, Estimate) and cell.caveats:
        return f"{cell} ({'; '.join(cell.caveats)})"
    return _escaped(cell) if isinstance(cell, str) else str(cell)


def _escaped(text: str, keep: str = "") -> str:
    line = _MARKUP.sub(r"\\\g<0>", " ".join(visible(text, keep).split()))
    # Markdown shows no backslash, and a spreadsheet into which it is pasted sees no formula.
    return f"\\{line}" if _is_formula(line) else line
