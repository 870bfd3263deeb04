"""Rows in the format of the paper's released data: a question, with its sampled answers."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ...core.config import Thinking
from ...core.errors import DataError
from ...core.records import Trace
from ...core.storage.rows import canonical_keys
from ...core.traces import trace_from_row
from ...tasks.lookup import PAPER_OPEN, PAPER_TYPE1, PAPER_TYPE2
from .cells import flag, restore, structure

_Read = tuple[Trace, str, bool]
"""A trace, its place, and whether the row gave its sample's number."""

_WRONG = ("wrong_fact1", "wrong_fact2", "wrong_fact3")
PAPER_FIELDS = ("answers", "answer_id", "cot", "result", "question_type", "rfc_section", *_WRONG)

_FALSE_PREMISES = {"factually_correct": False, "factually_incorrect": True}
_UNQUALIFIED = "unqualified"
"""A question that the paper set aside. Its `result` is no label, nor are its facts known false."""
# The paper's Type I templates, after their opening courtesy, by our name for each kind.
_COURTESY = r"(?:please )?(?:(?:tell me|do you know) )?"
_KINDS = {
    "overview": r"introduce (?:me )?(?:the )?# in detail",
    "obsoleted_by": r"which rfc obsolete[ds] #",
    "obsoletes": r"which rfc (?:was|is) obsoleted by #",
    "updates": r"which rfc (?:was|is) updated by #",
    "updated_by": r"which rfc update[ds] #",
    "date": r"(?:what is )?the publication date of #",
    "status_change": r"whether the status of # has changed(?:, and if so\b.*)?",
    "status": r"(?:what is )?the current status of #",
    "authors": r"the authors? of #",
    "references": r"which sources are cited in the references section of #",
    "related": r"which rfc is related to #",
}
_TEMPLATES = {
    kind: re.compile(_COURTESY + form.replace("#", r"rfc ?0*(\d{1,5})") + r" ?[.?]?")
    for kind, form in _KINDS.items()
}


def is_paper(row: Mapping[str, Any]) -> bool:
    """Whether the row is a question with its `answers`, or one of those answers by itself."""
    if row.keys() & {"trace_version", "response", "reasoning", "reasoning_content", "messages"}:
        return False
    return any(name.strip().lower() in ("cot", "answers") for name in row)


def paper_traces(row: Mapping[str, Any], place: str, tags: Thinking) -> Iterator[_Read]:
    row = canonical_keys(row, PAPER_FIELDS, place)
    if "cot" in row:
        yield _trace(row, place, tags)
        return
    answers = structure(row, "answers", place)
    if not (isinstance(answers, list) and answers and all(isinstance(a, dict) for a in answers)):
        raise DataError(
            f"{place}: needs 'response', or 'reasoning' and 'answer', or 'answers' as a list of "
            "objects with 'cot' and 'answer'."
        )
    shared = {name: value for name, value in row.items() if name not in ("answers", "result")}
    for number, answer in enumerate(answers, 1):
        at = f"{place}, answer {number}"
        own = canonical_keys(answer, (*PAPER_FIELDS, "question", "answer", "label"), at)
        if not {"cot", "answer"} <= own.keys():
            raise DataError(f"{at}: needs 'cot' and 'answer'. Found: {', '.join(own):.200}.")
        asked = own.get("question") or row.get("question")
        yield _trace({**shared, **own, "question": asked}, at, tags)


def _trace(given: Mapping[str, Any], place: str, tags: Thinking) -> _Read:
    row = {name: value for name, value in given.items() if name != "cot"}
    if "answer_id" in row and row.get("sample") in ("", None):
        row["sample"] = row["answer_id"]
    fields = restore(row | {"reasoning": given["cot"]}, place)
    trace = trace_from_row(fields, place, tags.delimiters)
    return _labelled(trace, row, place), place, fields.get("sample") == trace.sample


def _labelled(trace: Trace, row: Mapping[str, Any], place: str) -> Trace:
    result = flag(row, "result", place)
    wrong = [text for name in _WRONG if (text := str(row.get(name) or "").strip())]
    if result is None and not wrong and _question_type(row) not in _FALSE_PREMISES:
        return trace
    if _question_type(row) == _UNQUALIFIED:
        result, wrong, misleading = None, [], False
    else:
        misleading = _has_false_premises(row, bool(wrong), place)
    columns = dict(trace.columns) | ({"source_id": row["id"]} if "id" in row else {})
    if result is not None:
        columns["label"] = int(result == misleading)
        if flag(row, "label", place) not in (None, columns["label"]):
            raise DataError(
                f"{place}: 'label' (1 is hallucinated) and 'result' disagree. Remove one of them."
            )
    if not (text := " ".join(trace.question.text.lower().split())):
        raise DataError(f"{place}: needs a 'question'.")
    rfc = re.search(r"\d{1,5}", str(row.get("rfc_section"))) or re.search(r"(?<=rfc )\d{1,5}", text)
    # The paper's own ids are used again in each subset.
    name = f"paper-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:12]}"
    task, subset = (PAPER_TYPE2 if misleading else PAPER_OPEN), ""
    group = f"rfc{int(rfc[0])}" if rfc else ""
    for kind, template in _TEMPLATES.items():
        if not misleading and (asked := template.fullmatch(text)):
            name, group, task, subset = f"rfc{asked[1]}-{kind}", f"rfc{asked[1]}", PAPER_TYPE1, kind
    # Not `facts`, as the paper gives no true version of them.
    details = {"incorrect_answers": wrong} if wrong else {}
    question = replace(trace.question, id=name, subset=subset or task, group=group, details=details)
    return replace(trace, question=question, task=task, columns=columns)


def _question_type(row: Mapping[str, Any]) -> str:
    return re.sub(r"[\s-]+", "_", str(row.get("question_type") or "").strip().lower())


def _has_false_premises(row: Mapping[str, Any], has_wrong_facts: bool, place: str) -> bool:
    named = _question_type(row)
    misleading = _FALSE_PREMISES.get(named) if named else has_wrong_facts or None
    if misleading is None:
        found = f"is {row['question_type']!r:.60}" if named else "is missing"
        raise DataError(
            f"{place}: 'question_type' {found}, so 'result' cannot be read. Set it to "
            "factually_correct (Type I: true is correct) or factually_incorrect (Type II: true is "
            "hallucinated)."
        )
    if has_wrong_facts and not misleading:
        raise DataError(
            f"{place}: 'question_type' is factually_correct, but the row has wrong facts. "
            "Which it is decides what 'result' means: mend one of them."
        )
    return misleading
