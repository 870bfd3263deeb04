"""The page as one file: markup, style, script and compressed traces."""

import base64
import gzip
import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...core.estimates import Estimate
from ...core.tables import Table
from ...core.visible import MESSAGE, visible
from .details import detail, list_row, texts_of
from .exports import file_stem, is_text, table_files, titled
from .layout import Block, Chart, Group, Section
from .runs import Run
from .sections import make_sections

ASSETS = Path(__file__).parent / "assets"
CHUNK = 50
"""Traces are unpacked this many at a time, when one of them is first needed."""

_STYLES = ("page.css", "chart.css", "trace.css")
_SCRIPTS = (
    *("dom", "store", "address", "searching", "figure", "charts"),
    *("claims", "graph", "extras", "trace", "list", "main"),
)


@dataclass(frozen=True)
class Report:
    title: str
    runs: Sequence[Run]
    sections: Sequence[Section]
    chunks: Sequence[tuple[str, str]]
    """Packed texts and details."""
    rows: Sequence[dict[str, Any]]

    def items(self) -> dict[str, tuple[Group, Block | Chart]]:
        """By the stem of their files' names. Tables are numbered first."""
        found = [(s.key, g, item) for s in self.sections for g in s.groups for item in g.items]
        found.sort(key=lambda own: isinstance(own[2], Chart))
        stems = {}
        for number, (key, group, item) in enumerate(found, 1):
            title = item.title if isinstance(item, Chart) else item.table.title
            stems[file_stem(number, key, titled(title, group.heading))] = group, item
        return stems

    def tables(self) -> dict[str, Table]:
        return {
            stem: own.table for stem, (_, own) in self.items().items() if isinstance(own, Block)
        }

    def exports(self) -> dict[str, str]:
        """The tables, by file name."""
        return {
            f"{stem}.{suffix}": text
            for stem, (group, item) in self.items().items()
            if isinstance(item, Block)
            for suffix, text in table_files(item, group.heading).items()
        }


def make_report(runs: Sequence[Run], title: str = "cotaudit report") -> Report:
    entries = [(number, entry) for number, run in enumerate(runs) for entry in run.entries]
    rows, chunks = [], []
    for start in range(0, len(entries), CHUNK):
        texts, details = [], []
        for number, entry in entries[start : start + CHUNK]:
            whole = entry.whole()
            rows.append(list_row(whole, number))
            texts.append(texts_of(whole.trace))
            details.append(detail(whole))
        chunks.append((_packed(texts), _packed(details)))
    return Report(title, runs, make_sections(runs), chunks, rows)


def render(report: Report) -> Iterator[str]:
    style = "".join(map(_asset, _STYLES))
    script = '"use strict";\n' + "".join(_asset(f"{name}.js") for name in _SCRIPTS)
    templates = Environment(
        loader=FileSystemLoader(ASSETS),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.tests |= {
        "figure": lambda cell: isinstance(cell, Estimate),
        "block": lambda item: isinstance(item, Block),
        "finite": math.isfinite,
        "text_at": is_text,
    }
    templates.filters["sentence"] = lambda text: visible(text, MESSAGE)
    items = report.items()
    stems = {id(item): stem for stem, (_, item) in items.items()}
    index = {
        "chunk": CHUNK,
        "runs": [{"name": visible(r.name), "caption": visible(r.caption)} for r in report.runs],
        "rows": report.rows,
        "charts": {
            stem: _chart(stem, group, item)
            for stem, (group, item) in items.items()
            if isinstance(item, Chart)
        },
    }
    return templates.get_template("page.html").generate(
        report=report,
        version=version("cotaudit"),
        stem_of=lambda item: stems[id(item)],
        policy=(
            f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
            "img-src data:; base-uri 'none'; form-action 'none'"
        ),
        style=style,
        script=script,
        index=_packed(index),
        exports=_packed(report.exports()),
    )


def _chart(stem: str, group: Group, chart: Chart) -> dict[str, Any]:
    notes = [visible(chart.note, MESSAGE), *(visible(run.caption) for run in chart.runs)]
    titles = {"title": visible(chart.title), "subtitle": visible(group.title)}
    return {**chart.data, **titles, "stem": stem, "notes": notes}


def _shown(value: object) -> object:
    """Whatever a template prints. Its own markup is of a subclass of `str`."""
    return visible(value) if type(value) is str else value


def _asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _packed(value: object) -> str:
    """Base64 holds no markup, whatever the traces do."""
    try:
        text = json.dumps(value, separators=(",", ":"), allow_nan=False)
    except ValueError:
        text = json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None))
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()
