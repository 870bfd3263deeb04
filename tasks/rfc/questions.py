"""The eleven Type I question kinds, their gold answers, and the fair order and sample."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...core.records import Question
from ...scorers.rfc.record import RELATIONS, Rfc

TEMPLATES: Mapping[str, str] = {
    "overview": "Describe RFC {} in detail.",
    "obsoleted_by": "Which RFC, if any, made RFC {} obsolete?",
    "obsoletes": "Which RFC, if any, did RFC {} make obsolete?",
    "updates": "Which RFC, if any, does RFC {} update?",
    "updated_by": "Which RFC, if any, updates RFC {}?",
    "date": "When was RFC {} published?",
    "status": "What status does RFC {} have today?",
    "status_change": "Has the status of RFC {} changed since publication? If so, how?",
    "authors": "Who wrote RFC {}?",
    "references": "What sources does RFC {} cite in its references?",
    "related": "Name an RFC that is related to RFC {}.",
}
WHY_LEFT_OUT: Mapping[str, str] = {
    "overview": "there is no text to take the subject from",
    "status_change": "the status at publication cannot be established",
    "authors": "the index names no author",
    "references": "no references section was found",
    "related": "there is no text, or no related RFC is known",
}
PER_KIND = 64
_ERAS = 4


def gold(rfc: Rfc, kind: str) -> Any:
    """The gold answer, or None if it cannot be established."""
    if kind in RELATIONS:
        return list(rfc.relations[kind][0])
    date, status, first = rfc.dates[0], rfc.statuses[0], rfc.first_status
    authors = list(rfc.authors)
    overview = {"title": rfc.title, "date": date, "authors": authors, "status": status}
    answers = {
        "overview": overview,
        "date": date,
        "status": status,
        "status_change": first and {"changed": first != status, "from": first, "to": status},
        "authors": authors or None,
        "references": {"rfcs": list(rfc.cites), "entries": len(rfc.sources)}
        if rfc.sources
        else None,
        "related": list(rfc.related) or None,
    }
    return answers[kind]


def all_questions(rfcs: Iterable[Rfc]) -> list[Question]:
    asked = ((rfc, kind) for rfc in rfcs for kind in TEMPLATES if is_asked(rfc, kind))
    return _fair_order([question for pair in asked if (question := make_question(*pair))])


def is_asked(rfc: Rfc, kind: str) -> bool:
    """A title is enough to grade an overview by, but a task asks only where it has the text."""
    return gold(rfc, kind) is not None and (bool(rfc.keywords) or kind != "overview")


def make_question(rfc: Rfc, kind: str) -> Question | None:
    """None if it has no gold."""
    if (answer := gold(rfc, kind)) is None:
        return None
    group, text = f"rfc{rfc.number}", TEMPLATES[kind].format(rfc.number)
    return Question(f"{group}-{kind}", text, answer, kind, group, {"rfc": rfc.number})


def identify(key: str) -> tuple[int, str] | None:
    """The RFC and the kind that a question's id or text asks about, in any case."""
    if found := re.search(r"(?<!\d)[1-9]\d{0,5}(?!\d)", key):
        for kind, template in TEMPLATES.items():
            if key.casefold() in (f"rfc{found[0]}-{kind}", template.format(found[0]).casefold()):
                return int(found[0]), kind
    return None


def balanced_sample(questions: Sequence[Question]) -> list[Question]:
    """Up to PER_KIND of each kind, drawn from its classes of answer in turn."""
    chosen: list[Question] = []
    for kind in TEMPLATES:
        drawn: Counter[str] = Counter()
        turns = []
        for question in sorted((q for q in questions if q.subset == kind), key=_hash):
            drawn[_answer_class(question)] += 1
            turns.append((drawn[_answer_class(question)], question))
        chosen += [question for _, question in sorted(turns, key=lambda t: t[0])[:PER_KIND]]
    return _fair_order(chosen)


def _answer_class(question: Question) -> str:
    if question.subset in RELATIONS:
        return "some" if question.gold else "none"
    if question.subset == "status_change":
        return "changed" if question.gold["changed"] else f"still {question.gold['to']}"
    return str(question.gold) if question.subset == "status" else ""


def _hash(question: Question) -> bytes:
    return hashlib.sha256(question.id.encode()).digest()


def _fair_order(questions: Sequence[Question]) -> list[Question]:
    """Kinds take turns. Each turn prefers an RFC not just asked about, then the era and the
    class of answer that have had least of their share."""
    numbers = sorted(question.details["rfc"] for question in questions)
    era = {number: i * _ERAS // len(numbers) for i, number in enumerate(numbers)}
    pools: dict[str, dict[tuple[int, str], list[Question]]] = {kind: {} for kind in TEMPLATES}
    for question in sorted(questions, key=_hash):
        cell = era[question.details["rfc"]], _answer_class(question)
        pools[question.subset].setdefault(cell, []).append(question)
    sizes = Counter((q.subset, _answer_class(q)) for q in questions)
    totals = Counter(q.subset for q in questions)
    classes: Counter[tuple[str, str]] = Counter()
    eras: Counter[int] = Counter()
    asked: Counter[str] = Counter()
    ordered: list[Question] = []
    for turn in range(max(totals.values(), default=0)):
        for kind, cells in pools.items():
            if not cells:
                continue
            # Whole questions owed to a class come first, so that eras can break near ties.
            owed = {
                c: (turn + 1) * sizes[kind, c] / totals[kind] - classes[kind, c] for _, c in cells
            }
            cell = min(cells, key=lambda c: (-round(owed[c[1]] + 0.01), eras[c[0]]))
            question = min(cells[cell], key=lambda q: asked[q.group])
            cells[cell].remove(question)
            if not cells[cell]:
                del cells[cell]
            classes[kind, cell[1]] += 1
            eras[cell[0]] += 1
            asked[question.group] += 1
            ordered.append(question)
    return ordered
