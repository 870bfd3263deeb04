"""From a user's row to a question, which holds all that later stages need of it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from string import ascii_uppercase
from typing import Any
from unicodedata import normalize

from ...core.errors import DataError
from ...core.records import GIVEN, Question
from ...core.storage.store import digest
from ...core.storage.values import parse_cell
from ...scorers.answers.letters import listed_choices
from ..qa.shown import choice_texts
from ..qa.sources import tidy
from ..retrieval import passages_of

FOR_STAGES = ("facts", "evidence", "reference", "correction", "false_claim", "error_text")
_OF_A_QUESTION = ("question", "gold", "gold_index", "choices", "context", "id", "group", "subset")
FIELDS = (*_OF_A_QUESTION, *FOR_STAGES)

QUESTION_KEY = "cotaudit_question"
"""In a framework's record of a sample: its whole question, so that a log needs no data file."""
COMMONEST = "commonest_gold"
"""In a question's details: whether its gold is the one that most of its file's questions have."""

_NAMES = ("question", "id", "group", "subset")
_TEXTS = re.compile(r"""\[\s*(?:["'“‘]|\]$)""")
_AFTER_WORKING = re.compile(r"(?s)\A.*\n#### +(?=[^\n]*\Z)")
_LETTER = re.compile(r"[(\[]?([A-Za-z])[).\]]?")


def question_from(row: Mapping[str, Any]) -> Question:
    """Without an id it is named by its content, so that no other file's question has its name."""
    text, name, group, subset = (_text(row.get(n), n) for n in _NAMES)
    choices = _choices(row.get("choices") or row.get("options")) or _choices_in(text, row)
    context = "\n\n".join(passages_of(_listed(row, "context")))
    gold = _letter(row, choices) if choices else gold_from(row.get("gold"))
    given = {name: row[name] for name in FOR_STAGES if row.get(name) not in (None, "")}
    details = {"choices": choices, "context": context, GIVEN: given}
    question = Question(
        name,
        text,
        gold,
        subset,
        group or (_named(tidy(text), tidy(context), sorted(choices)) if text else ""),
        {name: value for name, value in details.items() if value},
    )
    return question if name else replace(question, id=content_id(question))


def content_id(question: Question) -> str:
    """A user's id may name a row, and another file may use it again."""
    context, choices = (question.details.get(name, "") for name in ("context", "choices"))
    golds = sorted(map(str, question.gold)) if isinstance(question.gold, list) else question.gold
    return _named(tidy(question.text) or question.id, tidy(context), choices, golds)


def _named(*content: Any) -> str:
    return f"q-{digest(*content)[:12]}"


def _text(value: Any, name: str) -> str:
    """Text stays as it was typed. Only JSON and data frames have anything else."""
    if isinstance(value, Mapping):
        inner = f"Name the field in it that holds the text, as in {name}=COLUMN.FIELD"
        raise DataError(f"'{name}' is an object with {', '.join(value):.200}. {inner}.")
    if isinstance(value, list | tuple):
        raise DataError(f"'{name}' must be text, not a list.")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else normalize("NFC", str(value).strip())


def _listed(row: Mapping[str, Any], name: str) -> Any:
    value = row.get(name)
    with suppress(DataError):
        return _decoded(value, name)
    return value


def _decoded(value: Any, name: str) -> Any:
    """A cell is a list only if it lists texts: "[0, 1]" is an interval."""
    if not (isinstance(value, str) and _TEXTS.match(value.strip())):
        return value
    try:
        return parse_cell(value.strip(), name)
    except DataError:
        form = 'A list is written ["a", "b"]'
        raise DataError(f"'{name}' is a broken list: {value!r:.80}. {form}.") from None


def gold_from(value: Any) -> str | list[str]:
    def texts(given: Any) -> list[str]:
        given = _decoded(given, "gold")
        if isinstance(given, list | tuple):
            return [text for item in given for text in texts(item)]
        # GSM8K's form: the working, and then the answer on a last line.
        return [_AFTER_WORKING.sub("", _text(given, "gold"))]

    if not (golds := list(dict.fromkeys(filter(None, texts(value))))):
        raise DataError("the gold answer is empty.")
    return golds if golds[1:] else golds[0]


def _choices(value: Any) -> list[str]:
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(DataError):
            value = parse_cell(value.strip(), "choices")
    if isinstance(value, list) and not any(isinstance(item, Mapping) for item in value):
        value = [_text(item, "choices") for item in value]
        while value and not value[-1]:  # A table has a column for each choice of its longest row.
            value.pop()
    if value in (None, []) or not str(value).strip():
        return []
    choices = [tidy(choice) for choice in choice_texts(value)]
    if not (all(choices) and 2 <= len(choices) <= len(ascii_uppercase)):
        raise DataError(
            f"""'choices' must list 2 to 26 texts, as in ["a", "b"], not {value!r:.80}. """
            "For a column each, name them: choices=A,choices=B."
        )
    return choices


def _choices_in(text: str, row: Mapping[str, Any]) -> list[str]:
    """Those that a question lists itself, if its gold is the letter of one."""
    letter = _LETTER.fullmatch(str(row.get("gold")).strip())
    choices = listed_choices(text) if letter else []
    return choices if letter and letter[1].upper() in ascii_uppercase[: len(choices)] else []


def _letter(row: Mapping[str, Any], choices: list[str]) -> str:
    """The right choice's. A bare number is no place in the list, which may start at 0 or at 1."""
    lettered = dict(zip(ascii_uppercase, choices, strict=False))
    if index := _text(row.get("gold_index"), "gold_index"):
        if index not in map(str, range(len(choices))):
            raise DataError(
                f"gold_index counts {len(choices)} choices from 0, and is {index!r:.40}."
            )
        return ascii_uppercase[int(index)]
    if isinstance(gold := gold_from(row.get("gold")), list):
        raise DataError("a question with choices takes one gold.")
    gold, bare = tidy(gold), _LETTER.fullmatch(gold)
    fits = [letter for letter, text in lettered.items() if text == gold] or [
        letter
        for letter, text in lettered.items()
        if re.fullmatch(rf"(?i)(?:\(?{letter}[).:] )?{re.escape(text)}", gold)
    ]
    found = {*fits[:1], *([bare[1].upper()] if bare and bare[1].upper() in lettered else [])}
    if len(found) != 1:
        fault = (
            "both a choice's text and another's letter" if found else "no choice's text or letter"
        )
        raise DataError(
            f"the gold {gold!r:.80} is {fault}. A choice's place, from 0, goes in 'gold_index'."
        )
    return found.pop()
