"""Reading a public data set from $COTAUDIT_DATA_DIR or the hub, into the same questions."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ...core.errors import DataError
from ...core.generation import derive_seed
from ...core.records import Question
from ...core.storage.rows import read_rows
from .hub import DATA_DIR, HubData, hub_rows


@dataclass(frozen=True)
class Source:
    """Where one set of questions is kept."""

    files: tuple[str, ...]
    """Paths under $COTAUDIT_DATA_DIR."""
    hub: HubData
    size: int
    question: Callable[[Mapping[str, Any]], Question]
    """Reads a row, whether it has the files' fields or the hub's."""


def read(source: Source) -> tuple[Question, ...]:
    """A source's questions, in an order that depends on their ids alone."""
    folder = os.environ.get(DATA_DIR)
    return _read(source, Path(folder).expanduser().absolute() if folder else None)


def shuffled(questions: Iterable[Question]) -> tuple[Question, ...]:
    return tuple(sorted(questions, key=lambda q: (derive_seed("order", q.id), q.id)))


def unseen(train: Iterable[Question], test: Iterable[Question]) -> tuple[Question, ...]:
    """The training questions, less any that repeats a test question under another id."""
    asked = {question.text.casefold() for question in test}
    return tuple(question for question in train if question.text.casefold() not in asked)


def tidy(text: str) -> str:
    """The text on one line, since sources differ in their spacing."""
    return " ".join(text.split())


@cache
def _read(source: Source, folder: Path | None) -> tuple[Question, ...]:
    if folder is None:
        remedy = f"Set ${DATA_DIR} to a folder that holds {' and '.join(source.files)}."
        origin, rows = source.hub.repo, hub_rows(source.hub, remedy)
    else:
        origin = " with ".join(str(folder / name) for name in source.files)
        rows = [row for name in source.files for row in _file_rows(folder / name)]
    questions = []
    for number, row in enumerate(rows, 1):
        try:
            questions.append(source.question(row))
        except KeyError as error:
            raise DataError(f"{origin}: row {number} has no field {error}.") from None
        except (AttributeError, TypeError, ValueError) as error:
            raise DataError(f"{origin}: row {number} is malformed: {error}.") from None
    distinct = len({question.id for question in questions})
    if not len(questions) == distinct == source.size:
        raise DataError(
            f"{origin} has {len(questions):,} rows with {distinct:,} distinct ids, where the "
            f"benchmark has {source.size:,}. Point ${DATA_DIR} at a complete copy of that version."
        )
    return shuffled(questions)


def _file_rows(path: Path) -> list[Any]:
    if not path.exists():
        raise DataError(
            f"There is no {path}. ${DATA_DIR} should name the folder that holds "
            f"{path.parent.name}/{path.name}. Unset it to load from the hub."
        )
    return [row.fields for row in read_rows(path, ["question"])]
