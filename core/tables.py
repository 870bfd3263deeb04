"""A table of results, apart from how it is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from .estimates import Estimate
from .visible import visible

COULD_BE = (
    "“Could be” is the least and the most that a figure would be if the replies that were cut off "
    "or unscored had gone otherwise. The intervals do not allow for that."
)


Cell = str | int | Estimate


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str] = ()
    """Without any, it is a heading or a remark among other tables."""
    rows: Sequence[Sequence[Cell]] = ()
    note: str = ""

    @property
    def notes(self) -> list[str]:
        """The lines of the note, and what a caveat means if any figure has one."""
        spans = any(isinstance(cell, Estimate) and cell.span for row in self.rows for cell in row)
        explain = spans and COULD_BE not in self.note
        return [*filter(None, self.note.split("\n")), *[COULD_BE] * explain]

    def _repr_html_(self) -> str:
        """For a notebook, which must find neither markup nor mathematics in a model's text."""

        def tag(name: str, *lines: str) -> str:
            return f"<{name}>{'<br>'.join(escape(visible(line)) for line in lines)}</{name}>"

        def cell(own: Cell) -> str:
            return tag("td", str(own), *(own.caveats if isinstance(own, Estimate) else ()))

        head = "".join(tag("th", column) for column in self.columns)
        body = "".join(f"<tr>{''.join(map(cell, row))}</tr>" for row in self.rows)
        grid = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>" if head else ""
        parts = f"<p>{tag('b', self.title)}</p>{grid}{tag('p', *self.notes)}"
        return f'<div class="tex2jax_ignore mathjax_ignore">{parts}</div>'

    def as_json(self) -> dict[str, Any]:
        """Shares are fractions, and what is undefined is null."""
        rows = [list(map(_plain, row)) for row in self.rows]
        return {"title": self.title, "columns": [*self.columns], "rows": rows, "notes": self.notes}


def _plain(cell: Cell) -> Any:
    if not isinstance(cell, Estimate):
        return cell
    return cell.as_json() | ({"span": [*cell.span], "doubt": cell.doubt} if cell.span else {})
