"""A table of results, apart from how it is shown."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from .estimates import Estimate
from .visible import MESSAGE, visible

COULD_BE = (
    "“Could be” is the least and the most that a figure would be if the replies that were cut off "
    "or unscored had gone otherwise. The intervals do not allow for that."
)

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After the end of a row, these two would be read as its options.
    "[": "{[}",
    "*": "{*}",
    "`": r"\textasciigrave{}",
    "−": "$-$",
}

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

    def as_latex(self) -> str:
        """A `table` that needs no package, or without columns a remark."""
        title = _latex(self.title)
        notes = [f"\\par\\smallskip {_latex(note, MESSAGE)}" for note in self.notes]
        if not self.columns:
            return "\n".join([*filter(None, [title]), *notes, ""])
        head, *rows = (
            " & ".join(map(_latex_cell, row)) + r" \\" for row in (self.columns, *self.rows)
        )
        lines = [r"\begin{table}[ht]", r"\centering\small", f"\\caption{{{title}}}"]
        lines += [f"\\begin{{tabular}}{{l{'r' * (len(self.columns) - 1)}}}", r"\hline", head]
        lines += [r"\hline", *rows, r"\hline", r"\end{tabular}", *notes, r"\end{table}", ""]
        return "\n".join(lines)

    def as_json(self) -> dict[str, Any]:
        """Shares are fractions, and what is undefined is null."""
        rows = [list(map(_plain, row)) for row in self.rows]
        return {"title": self.title, "columns": [*self.columns], "rows": rows, "notes": self.notes}


def _plain(cell: Cell) -> Any:
    if not isinstance(cell, Estimate):
        return cell
    return cell.as_json() | ({"span": [*cell.span], "doubt": cell.doubt} if cell.span else {})


def _latex_cell(cell: Cell) -> str:
    if not isinstance(cell, Estimate):
        return _latex(str(cell))
    caveats = f" ({'; '.join(cell.caveats)})" if cell.caveats else ""
    return _latex(f"{cell}{caveats}".replace("-", "−"))


def _latex(text: str, keep: str = "") -> str:
    escaped = "".join(_LATEX.get(c, c) for c in " ".join(visible(text, keep).split()))
    return re.sub("-(?=-)", "-{}", escaped)  # Two hyphens would become a dash.
