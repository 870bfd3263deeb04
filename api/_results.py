"""What the functions return. Each shows as tables, in a notebook and in a terminal."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from .core.records import Trace
from .core.records.labels import counted
from .core.tables import Cell, Table
from .core.traces import trace_to_row
from .harness.run.console import as_text
from .harness.run.metrics import as_json
from .harness.run.results import Results, summary_tables
from .scorers.stats.summary import Summary, model_of

_SHOWN = 10
_WIDTH = 60


class Traces(list[Trace]):
    """A list, with the tables of the stage that made it."""

    def __init__(
        self, traces: Iterable[Trace] = (), tables: Callable[[], list[Table]] = list
    ) -> None:
        super().__init__(traces)
        self._tables = tables

    @cached_property
    def tables(self) -> list[Table]:
        """What the stage's command prints."""
        return self._tables()

    def rows(self) -> list[dict[str, Any]]:
        """As a file has them, for a DataFrame."""
        return list(map(trace_to_row, self))

    def __reduce__(self) -> tuple[Any, ...]:
        return Traces, (list(self), self.tables.copy)

    def __repr__(self) -> str:
        return as_text([self._head(), *self.tables])

    def _repr_html_(self) -> str:
        return "".join(table._repr_html_() for table in (self._head(), *self.tables))

    def _head(self) -> Table:
        rows: list[dict[str, Cell]] = [
            {
                "id": trace.question.id or _brief(trace.question.text),
                "sample": trace.sample,
                "model": model_of(trace),
                "answer": _brief(trace.answer),
                "verdict": verdict.outcome if (verdict := counted(trace)) else "",
                "first false claim": _first_error(trace),
            }
            for trace in self[:_SHOWN]
        ]
        names = [n for n in (rows[0] if rows else ()) if any(row[n] != "" for row in rows)]
        note = f"The first {_SHOWN} are shown." if len(self) > _SHOWN else ""
        return Table(
            f"Traces: {len(self):,}", names, [[row[n] for n in names] for row in rows], note
        )


class Summaries(dict[tuple[str, str], Summary]):
    """By (model, task), which are never pooled."""

    def __init__(self, results: Results) -> None:
        super().__init__(((model, task), own) for model, task, own in results.summaries())
        self.tables = [table for key, own in self.items() for table in summary_tables(*key, own)]

    def as_json(self) -> list[dict[str, Any]]:
        """What `cotaudit summary --json` prints."""
        return [
            {"model": model, "task": task, **as_json(own)} for (model, task), own in self.items()
        ]

    def __repr__(self) -> str:
        return as_text(self.tables)

    def _repr_html_(self) -> str:
        return "".join(table._repr_html_() for table in self.tables)


def _first_error(trace: Trace) -> str:
    audit = trace.audit
    return (
        _brief(audit.claims[audit.first_error].text)
        if audit and audit.first_error is not None
        else ""
    )


def _brief(text: str) -> str:
    words = " ".join(text[: 4 * _WIDTH].split())
    return words if len(words) <= _WIDTH else f"{words[: _WIDTH - 1]}…"
