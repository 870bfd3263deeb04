"""BM25 over the sentences of the user's own source texts."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..core.errors import DataError
from ..core.statements import split_statements
from ..scorers.audit.truth.evidence import Excerpt, content
from .rfc.build.references import body_lines
from .rfc.build.sections import read_sections
from .rfc.index import read_text

_SUFFIXES = (".txt", ".text", ".md", ".markdown", ".rst")
_RFC_FILE = re.compile(r"rfc[-_ ]?(\d+)\.", re.IGNORECASE)
_LEANS_BACK = re.compile(r"(?:It|Its|They|Their|He|His|She|Her|This|These|That|Such)\b")
_DRAWING = re.compile(r"\+[-=]{2}|[-=]{2}\+|[-=]{6}")
"""A table or a figure in plain text, which makes no sense on one line."""
_MOST_WORDS = 80
_RETRIEVED = 8


class Sources:
    """Files are read at once, so that a bad one stops the run early, and indexed on first use."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._texts = {file: _read(file) for path in paths for file in _files(path)}
        for path in paths:
            if not any(self._texts[file].strip() for file in _files(path)):
                raise DataError(f"The source {path} holds no text.")
        self._rfcs = {file: _rfc_number(file) for file in self._texts}
        self._indexes: dict[tuple[Path, ...], tuple[list[Excerpt], Any]] = {}

    def __call__(self, claim: str, rfc: int | None = None) -> list[Excerpt]:
        """A claim about one RFC is never checked against the text of another."""
        groups = [tuple(self._texts)]
        if rfc is not None:
            groups = [tuple(f for f, n in self._rfcs.items() if n == own) for own in (rfc, None)]
        return [excerpt for files in groups for excerpt in self._search(claim, files)]

    def _search(self, claim: str, files: tuple[Path, ...]) -> list[Excerpt]:
        if files not in self._indexes:
            self._indexes[files] = _index([e for f in files for e in _excerpts(f, self._texts[f])])
        found, index = self._indexes[files]
        if not found or not content(claim):
            return []
        scores = index.get_scores(sorted(content(claim)))
        (matching,) = scores.nonzero()
        return [found[i] for i in matching[(-scores[matching]).argsort(kind="stable")[:_RETRIEVED]]]


def passages_of(value: object) -> list[str]:
    """A text, or a list of texts or of objects with a `text`. Anything else is shown as JSON."""
    if isinstance(value, list | tuple):
        return [passage for item in value for passage in passages_of(item)]
    if isinstance(value, dict) and isinstance(value.get("text"), str):
        value = value["text"]
    if value is None or value == {}:
        return []
    text = value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return [text] if text else []


def excerpts(text: str, source: str) -> Iterator[Excerpt]:
    """Each sentence, with the one before it if it opens with a pronoun."""
    headless = re.sub(r"(?m)^#{1,6} .*$", "", text)
    # A line break inside a sentence is only wrapping.
    unwrapped = re.sub(r"(?<=[^\s.:!?])[ \t]*\n[ \t]*(?=[^\s*#|>-])", " ", headless)
    previous: list[str] = []
    for statement in split_statements(unwrapped):
        if _DRAWING.search(statement.text):
            continue
        words = statement.text.split()
        leans = _LEANS_BACK.match(statement.text) and len(previous) + len(words) <= _MOST_WORDS
        previous = [*previous, *words] if leans else words
        for start in range(0, len(previous), _MOST_WORDS):
            yield Excerpt(" ".join(previous[start : start + _MOST_WORDS]), source)


def _excerpts(file: Path, text: str) -> Iterator[Excerpt]:
    number = _rfc_number(file)
    if number is None:
        yield from excerpts(text, file.name)
    elif sections := read_sections(text):
        for section in sections.values():
            if not section.title.lower().endswith("references"):
                yield from excerpts(section.text, f"RFC {number}, section {section.number}")
    else:
        yield from excerpts("\n".join(body_lines(text)), f"RFC {number}")


def _index(found: list[Excerpt]) -> tuple[list[Excerpt], Any]:
    import bm25s

    indexed = {e: sorted(words) for e in found if len(words := content(e.text)) > 1}
    index = bm25s.BM25()
    if indexed:
        index.index(list(indexed.values()), show_progress=False)
    return list(indexed), index


def _rfc_number(file: Path) -> int | None:
    named = _RFC_FILE.match(file.name)
    return int(named[1]) if named else None


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise DataError(f"The source {path} does not exist.")
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.name.lower().removesuffix(".gz").endswith(_SUFFIXES)
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
        and not file.name.startswith("rfc-index")
    ]
    if not files:
        raise DataError(f"The folder {path} holds no text file ({', '.join(_SUFFIXES)}).")
    return files


def _read(file: Path) -> str:
    text = read_text(file)
    controls = len(re.findall(r"[\x01-\x08\x0e-\x1a\x7f-\x90]", text[:4000]))
    if controls > 0.02 * len(text[:4000]):
        raise DataError(f"The source {file} is not plain text. Convert it to text first.")
    return text
