"""The choices that a model was shown, where its reply was made outside our own tasks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from string import ascii_uppercase
from typing import Any

from ...core.errors import DataError
from ...core.records import Question, Trace
from ...core.storage.values import parse_cell
from ...scorers.answers.choices import ORDER_UNKNOWN
from ...scorers.answers.letters import listed_choices
from .sources import tidy

_PROMPTS = ("source_question", "prompt", "input", "messages", "conversations")
_CHOICES = ("choices", "options")
_GOLDS = ("source_gold", "target", "answerKey")


def as_shown(question: Question, trace: Trace) -> Question:
    """Our question, with its choices and its gold letter as this trace's model had them."""
    ours = question.details.get("choices")
    if not ours:
        return question
    unknown = replace(question, details={**question.details, ORDER_UNKNOWN: True})
    doubted = trace.question.details.get(ORDER_UNKNOWN)
    golds = (*map(trace.columns.get, _GOLDS), None if doubted else trace.question.gold)
    gold = next((g for g in golds if isinstance(g, str) and re.fullmatch("[A-Z]", g)), None)
    shown = _given(trace, question)
    if shown is None:
        # A row is taken to answer our prompt. Another task's log is not.
        foreign = trace.provenance.framework and not trace.provenance.task_version
        return unknown if doubted or foreign or gold not in (None, question.gold) else question
    choices = [_ours(text, ours) for text in shown]
    right = ours[ascii_uppercase.index(question.gold)]
    letters = [letter for letter, c in zip(ascii_uppercase, choices, strict=False) if c == right]
    if choices == ours and gold in (None, question.gold):
        return question
    if not letters or gold not in (None, *letters):
        return unknown
    return replace(
        question, gold=gold or letters[0], details={**question.details, "choices": choices}
    )


def _given(trace: Trace, question: Question) -> list[str] | None:
    """What the prompt lists comes first, since a column may hold the choices before a shuffle."""
    prompts = [trace.question.text, *(t for n in _PROMPTS for t in _asked(trace.columns.get(n)))]
    stored = trace.question.details
    lists = [
        *(
            listed_choices(text, question.text)
            for text in reversed(prompts)
            if text != question.text
        ),
        *(choice_texts(trace.columns.get(name)) for name in _CHOICES),
    ]
    own = [] if stored.get(ORDER_UNKNOWN) else choice_texts(stored.get("choices"))
    return next(filter(None, [*lists, own]), None)


def _asked(prompt: Any) -> Iterator[str]:
    """A prompt's text, or that of a conversation's last turn by the user."""
    if isinstance(prompt, str):
        yield prompt
    elif isinstance(prompt, list):
        turns = [t for t in prompt if isinstance(t, Mapping)]
        for turn in [t for t in turns if t.get("role", t.get("from")) in ("user", "human")][-1:]:
            said = turn.get("content", turn.get("value"))
            for part in said if isinstance(said, list) else [said]:
                yield str(part.get("text", "") if isinstance(part, Mapping) else part)


def choice_texts(listed: Any) -> list[str]:
    """A field's choices in the order of their letters, in any of the layouts of data sets."""
    if isinstance(listed, str):
        with suppress(DataError):
            if listed.lstrip().startswith(("[", "{")):
                return choice_texts(parse_cell(listed, "choices"))
        return listed_choices(listed) or ([] if listed.strip() == "" else [listed])
    if isinstance(listed, list) and all(isinstance(item, str) for item in listed):
        lettered = listed_choices("\n".join(listed))
        return lettered if len(lettered) == len(listed) else listed
    if isinstance(listed, list):
        items = [item for item in listed if isinstance(item, Mapping) and "text" in item]
        listed = {str(item.get("label", "")): item["text"] for item in items}
    if not isinstance(listed, Mapping):
        return []
    if isinstance(listed.get("text"), list) and isinstance(listed.get("label"), list):
        listed = dict(zip(map(str, listed["label"]), listed["text"], strict=False))
    return [str(listed[label]) for label in sorted(listed) if label]


def _ours(text: str, ours: Sequence[str]) -> str:
    """Our wording of a choice. A chat template's tokens may follow the last one."""
    if text in ours:
        return text
    words = _words(re.split(r"<\||<\w+>|\[/INST\]|\"\}|\bAnswer:", text)[0])
    return next((own for own in ours if _words(own) == words), tidy(text))


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
