"""Tables on the terminal."""

from collections.abc import Iterable
from io import StringIO
from typing import Any, TypeVar

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text
from tqdm import tqdm

from ...core.estimates import Estimate
from ...core.tables import Cell, Table
from ...core.visible import MESSAGE, visible

Item = TypeVar("Item")

_PLAIN: dict[str, Any] = {"markup": False, "highlight": False, "emoji": False}


class _Console(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        """Every line and cell that is given as a `str` passes here once, on its way out."""
        return super().render_str(visible(text), **options)


def console(stderr: bool) -> Console:
    shown = _Console(stderr=stderr, **_PLAIN)
    shown.width = max(shown.width, 110)
    return shown


def progress(items: Iterable[Item], label: str) -> Iterable[Item]:
    return tqdm(items, desc=label, unit=" traces", disable=None, leave=False, delay=1)


def show_heading(out: Console, text: str) -> None:
    out.line()
    if text:
        out.print(text, style="bold")


def show_tables(out: Console, tables: Iterable[Table]) -> None:
    for table in tables:
        show_heading(out, table.title)
        if table.columns:
            out.print(_grid(table, box=box.SIMPLE_HEAD))
        _show_notes(out, table)


def show_scorecard(tables: Iterable[Table]) -> None:
    """On standard output, and packed so that it fits one screen."""
    out = _Console(width=100, **_PLAIN)
    for index, table in enumerate(tables):
        if index:
            out.line()
        if table.columns:
            out.print(table.title, style="bold")
            roomy, tight = (
                _grid(table, box=None, padding=(0, gap), collapse_padding=True) for gap in (2, 1)
            )
            out.print(roomy if out.measure(roomy).maximum < out.width else tight)
        _show_notes(out, table)


def as_text(tables: Iterable[Table]) -> str:
    text = StringIO()
    show_tables(_Console(file=text, width=110, force_jupyter=False, **_PLAIN), tables)
    return text.getvalue().strip()


def _grid(table: Table, **style: Any) -> rich.table.Table:
    grid = rich.table.Table(pad_edge=False, show_edge=False, **style)
    for index, column in enumerate(table.columns):
        grid.add_column(column, justify="right" if index else "left", overflow="fold")
    for row in table.rows:
        grid.add_row(*map(_cell, row))
    return grid


def _show_notes(out: Console, table: Table) -> None:
    for note in table.notes:
        out.print(Text(visible(note, MESSAGE)))


def _cell(cell: Cell) -> str | Text:
    return Text("\n".join([str(cell), *cell.caveats])) if isinstance(cell, Estimate) else str(cell)
