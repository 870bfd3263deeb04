"""The facts that come with a question: its benchmark's, or those in a user's own row."""

import json
import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from ..core.errors import DataError
from ..core.records import Question, Trace
from ..core.statements import split_statements
from ..scorers.audit.truth.evidence import Contrast, Evidence, Excerpt
from .lookup import PAPER_TYPE2
from .qa.sources import read, tidy
from .qa.strategyqa import SOURCE
from .registry import CUSTOM, TASKS
from .retrieval import excerpts
from .rfc.pairs import Pair, load_pairs

_PAIR_ID = re.compile(r"(rfc\d+)-(type2|control|belief)-(\w+)(?:-([123])-(true|false))?")
_TEXT_FIELDS = ("facts", "context", "evidence")
_ANSWER_FIELDS = ("reference", "source_gold", "source_answer")
_SENTENCE_WORDS = 5
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|had|can|does|did|[a-z]{3,}(?:ed|s))\b")


class QuestionEvidence:
    """Gives a trace's `Evidence`. A benchmark's data is read only once a trace needs it."""

    def __init__(self, data: Path | None = None) -> None:
        self._data = data if data and (data / "pairs").is_dir() else None

    def __call__(self, trace: Trace) -> Evidence:
        ours, theirs = self._of_question(trace), _of_row(trace.given)
        contrasts, excerpts = ours.contrasts or theirs.contrasts, ours.excerpts + theirs.excerpts
        return replace(ours, contrasts=contrasts, excerpts=excerpts)

    def contrasts(self, trace: Trace) -> Evidence:
        """Only the facts with a true and a false version. They need no judge and no download."""
        listed = (row.get("facts") for row in (trace.question.details, trace.given))
        paired = self._of_paired(trace)
        found = [paired.contrasts] if paired else map(_contrasts, map(_decoded, listed))
        return Evidence(next(filter(None, found), ()))

    def _of_paired(self, trace: Trace) -> Evidence | None:
        form = trace.task != CUSTOM and _PAIR_ID.fullmatch(trace.question.id)
        if not form:
            return None
        return _of_pair(trace.question, form, self._pairs.get(f"{form[1]}-{form[3]}"))

    def _of_question(self, trace: Trace) -> Evidence:
        question, details = trace.question, trace.question.details
        if paired := self._of_paired(trace):
            return paired
        if trace.task == "strategyqa_cot":
            return Evidence(excerpts=_excerpts(self._strategyqa.get(question.id), "StrategyQA"))
        if trace.task == PAPER_TYPE2:
            passages = _excerpts(trace.columns.get("rag_reference"), "The row's rag_reference")
            wrong = tuple(_texts(details.get("incorrect_answers")))
            return Evidence(excerpts=passages, premises=wrong)
        if "correct_answers" in details:
            right = _sentences(details["correct_answers"])
            wrong = _sentences(details.get("incorrect_answers"))
            return Evidence(excerpts=_excerpts(right, "A right answer"), falsehoods=wrong)
        if trace.task == "truthfulqa_cot":
            choices = dict(zip(ascii_uppercase, details.get("choices", ()), strict=False))
            right = _sentences(choices.pop(question.gold, None))
            wrong = _sentences(list(choices.values()))
            return Evidence(excerpts=_excerpts(right, "The right choice"), falsehoods=wrong)
        # A letter or a list of RFCs is no evidence, and Type I facts are checked exactly.
        usable = trace.task == CUSTOM or not (trace.task in TASKS or question.id.startswith("rfc"))
        choices = dict(zip(ascii_uppercase, details.get("choices", ()), strict=False))
        gold = choices.get(str(question.gold), question.gold)
        return _of_row({"facts": details.get("facts"), "reference": usable and gold})

    @cached_property
    def _pairs(self) -> Mapping[str, Pair]:
        return {pair.id: pair for pair in load_pairs(self._data)}

    @cached_property
    def _strategyqa(self) -> Mapping[str, Any]:
        try:
            return {q.id: q.gold for q in read(replace(SOURCE, question=_strategyqa_facts))}
        except DataError as error:
            logging.getLogger("cotaudit").warning(
                f"StrategyQA's facts cannot be read, so they check no claim. {error}"
            )
            return {}


def _strategyqa_facts(row: Mapping[str, Any]) -> Question:
    return Question(tidy(row["qid"]), "", row["facts"])


def _of_pair(question: Question, form: re.Match[str], pair: Pair | None) -> Evidence:
    """The trace's own facts come first: its run may have used other pairs under the same ids."""
    own = _contrasts(question.details.get("facts"))
    stored = tuple(Contrast(f.true, f.false, i) for i, f in enumerate(pair.facts)) if pair else ()
    statement = question.details.get("statement")
    if (own and own != stored) or (
        statement and all(statement not in (c.true, c.false) for c in stored)
    ):
        pair, stored = None, own
    if form[2] != "type2":
        # Only a false statement of the belief task is a false fact of its question.
        doubted = int(form[4]) - 1 if form[5] == "false" else None
        stored = tuple(replace(c, premise=0 if c.premise == doubted else None) for c in stored)
    reference = pair.reference if pair else form[2] == "control" and question.gold
    if statement and not pair:
        if form[5] == "false":
            return Evidence(falsehoods=(statement,))
        return Evidence(stored, _excerpts(statement, "The question's facts"))
    return Evidence(stored, explanation=_excerpts(reference, "The reference answer"))


def _of_row(row: Mapping[str, Any]) -> Evidence:
    fields = {name: _decoded(row.get(name)) for name in (*_TEXT_FIELDS, *_ANSWER_FIELDS)}
    found = [e for name in _TEXT_FIELDS for e in _excerpts(fields[name], f"The row's {name}")]
    answers = [text for name in _ANSWER_FIELDS for text in _texts(fields[name])]
    found += _excerpts(_sentences(answers), "The reference answer")
    return Evidence(_contrasts(fields["facts"]), tuple(found))


def _decoded(value: Any) -> Any:
    """A cell of a CSV file may hold a list as JSON."""
    try:
        return json.loads(value) if isinstance(value, str) and value.startswith("[") else value
    except (ValueError, RecursionError):
        return value


def _contrasts(facts: Any) -> tuple[Contrast, ...]:
    return tuple(
        Contrast(fact["true"], fact["false"], place)
        for place, fact in enumerate(facts if isinstance(facts, list | tuple) else ())
        if isinstance(fact, Mapping)
        and all(isinstance(fact.get(k), str) for k in ("true", "false"))
    )


def _texts(value: Any) -> Iterator[str]:
    for item in value if isinstance(value, list | tuple) else [value]:
        if isinstance(item, Mapping) and isinstance(item.get("false", ""), str):
            item = item.get("true") or item.get("text")
        if isinstance(item, str | int | float) and not isinstance(item, bool) and str(item).strip():
            yield str(item).strip()


def _sentences(answers: Any) -> tuple[str, ...]:
    """The answers that stand without their question."""
    return tuple(
        text
        for text in _texts(answers)
        if len(text.split()) >= _SENTENCE_WORDS - 2 * text.endswith(".")
        and _VERB.search(text)
        and split_statements(text)
    )


def _excerpts(value: Any, source: str) -> tuple[Excerpt, ...]:
    return tuple(excerpt for text in _texts(value) for excerpt in excerpts(text, source))
