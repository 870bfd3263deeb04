"""The questions in a user's file or hub data set. Whatever is wrong shows before any is asked."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...core.errors import ConfigError, DataError, warn_once
from ...core.records import Question
from ...core.storage.columns import Columns
from ...core.storage.rows import TOTALS, Row, canonical_keys, read_rows
from ..qa.hub import HubData, NoSplitError, hub_rows
from .fields import COMMONEST, FIELDS, question_from

_USUAL_GOLDS = ("answer", "answers", "gold_answer", "gold_answers", "correct_answer", "target")
_HUB_ID = re.compile(r"(?P<repo>\w[\w.-]*/[\w.-]+)(?::(?P<config>[\w.-]+))?")
_CHOICE = re.compile(r"(?i)[a-j]|(?:choice|option|answer)[ _-]?[a-j\d]")
_FILE = re.compile(r"(?i)\.(?:[ct]sv|jsonl?|txt|gz|xlsx?|parquet)$")


def load_questions(data: Path | None, columns: Columns, split: str | None) -> list[Question]:
    """In their own order. They are read anew each time, since a file may have changed."""
    if data is None:
        raise ConfigError(
            "custom_qa needs `data`, a file or a hub data set: "
            """--metadata '{"data": "mine.csv"}' in lm-eval, -T data=mine.csv in Inspect, """
            "or --data mine.csv."
        )
    rows = _rows(data, columns, split)
    if not rows:
        raise DataError(f"{data} has no rows of questions.")
    columns.check(rows)
    rows = [Row(columns.rename(row.fields), row.place) for row in rows]
    gold = _gold_column(data, rows)
    found: dict[str, tuple[Question, str]] = {}
    for row in rows:
        question = _question(row, gold)
        earlier, place = found.setdefault(question.id, (question, row.place))
        if earlier != question:
            same = "id" if row.fields.get("id") else "question and gold"
            raise DataError(f"{row.place}: another row has the same {same} ({place}).")
    if repeated := len(rows) - len(found):
        warn_once(f"{data}: each question is asked once, though {repeated} rows repeat another.")
    questions = [question for question, _ in found.values()]
    if "choices" not in columns.names:
        _refuse_bare_letters(data, rows[0], questions)
    counts = Counter(answer for question in questions for answer in _golds(question))
    commonest = max(sorted(counts), key=counts.__getitem__)
    return [replace(q, details={**q.details, COMMONEST: commonest in _golds(q)}) for q in questions]


def _refuse_bare_letters(data: Path, row: Row, questions: Sequence[Question]) -> None:
    """A model that is shown no choices would get nearly every one wrong."""
    if not all(len(str(q.gold)) == 1 and "choices" not in q.details for q in questions):
        return
    unread = [name for name in row.fields if _CHOICE.fullmatch(name)]
    if not unread and all(re.fullmatch("[A-Ja-j]", str(q.gold)) for q in questions):
        unread = [name for name in row.fields if name not in (*FIELDS, *_USUAL_GOLDS, "split")]
    if unread:
        named = ",".join(f"choices={name}" for name in unread)
        raise DataError(
            f"{data} seems to have choices. Name them with the option columns: {named:.400}. "
            "If it has none, give choices= alone."
        )


def _golds(question: Question) -> set[str]:
    listed = question.gold if isinstance(question.gold, list) else [question.gold]
    return {gold.casefold() for gold in listed}


def _rows(data: Path, columns: Columns, split: str | None) -> list[Row]:
    known = columns.beside((*FIELDS, *_USUAL_GOLDS, "options", "split"))
    if data.exists():
        rows = list(read_rows(data, known))
        if split in (None, "all") or not rows:
            return rows
        if rows := [row for row in rows if str(row.fields.get("split")).strip() == split]:
            return rows
        raise NoSplitError(f"{data} has no row whose 'split' is '{split}'.")
    if _FILE.search(data.name) or not (named := _HUB_ID.fullmatch(data.as_posix())):
        raise DataError(f"There is no file {data}. A hub data set is named OWNER/NAME[:CONFIG].")
    hub = HubData(named["repo"], (split,) if split else (), config=named["config"])
    listed = hub_rows(hub, f"Nor is there a file {data}.")
    places = (f"{data}, row {number}" for number in range(1, len(listed) + 1))
    return [Row(canonical_keys(r, known, at), at) for r, at in zip(listed, places, strict=True)]


def _gold_column(data: Path, rows: Sequence[Row]) -> str:
    """`gold`, or else the only column with one of the usual names for it."""
    names = dict.fromkeys(name for row in rows for name in row.fields)
    # Beside `reasoning`, an `answer` is a model's.
    usual = [n for n in _USUAL_GOLDS if n in names and not (n == "answer" and "reasoning" in names)]
    ours = bool(names.keys() & {"gold", "gold_index"})
    for name, present in {"question": "question" in names, "gold": ours or len(usual) == 1}.items():
        if not present:
            raise DataError(
                f"{data} has no column '{name}'. Found: {', '.join(names):.400}. "
                f"Name yours with the option columns: {name}=NAME."
            )
    return "gold" if ours else usual[0]


def _question(row: Row, gold: str) -> Question:
    try:
        if any(TOTALS.fullmatch(str(row.fields.get(n)).strip()) for n in ("id", "question")):
            raise DataError("this looks like a row of totals. Remove it.")
        question = question_from({**row.fields, "gold": row.fields.get(gold)})
        if not question.text:
            raise DataError("the question is empty.")
    except DataError as error:
        raise DataError(f"{row.place}: {error}") from None
    return question
