"""Type I: questions about RFC metadata, which a model has seen but may not have learned."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path

from ...core.errors import DataError
from ...core.judge import Judge
from ...core.records import Question, Trace, Verdict
from ...scorers.rfc.grade.graders import is_correct
from ...scorers.rfc.library import Library
from ...scorers.rfc.record import RELATIONS, Rfc
from ...scorers.rfc.subject import SubjectCheck
from ..spec import TaskSpec
from .facts import EMBEDDED, read_facts
from .library import load_library
from .questions import (
    TEMPLATES,
    WHY_LEFT_OUT,
    all_questions,
    balanced_sample,
    identify,
    make_question,
)
from .rubric import rubric
from .verdicts import FABRICATED, verdict_on

_CANDIDATES = 4


def type1_task(full: bool = False, data: Path | None = None) -> TaskSpec:
    """The balanced sample, or every question. `data` is a folder from `cotaudit build`."""

    @cache
    def rfcs() -> Mapping[int, Rfc]:
        return read_facts(Path(data) if data else EMBEDDED).rfcs

    @cache
    def load_all() -> Sequence[Question]:
        return tuple(all_questions(rfcs().values()))

    @cache
    def load() -> Sequence[Question]:
        return load_all() if full else tuple(balanced_sample(load_all()))

    def record(question: Question) -> Rfc:
        rfc = _library(data).rfcs.get(question.details.get("rfc", 0))
        if rfc is None or question.subset not in TEMPLATES:
            raise DataError(f"{question.id} is not a Type I question of {data or 'the package'}.")
        return rfc

    def grader(pairs: Sequence[tuple[Question, str]], judge: Judge | None) -> list[Verdict]:
        subjects = SubjectCheck(_library(data))
        return [verdict_on(asked, record(asked), answer, subjects) for asked, answer in pairs]

    @cache
    def constant(kind: str) -> str:
        return best_constant(kind, [record(q) for q in load() if q.subset == kind])

    return TaskSpec(
        name="rfc_halluc_type1_full" if full else "rfc_halluc_type1",
        version=4,
        load=load,
        grader=grader,
        load_all=load_all,
        truth=lambda question: rubric(record(question), question.subset),
        constant_correct=lambda q: is_correct(q.subset, record(q), constant(q.subset)),
        measure=_measures,
    )


def find_question(key: str, data: Path | None = None) -> Question | None:
    """The question with this id or text, on any RFC. None if it is no Type I question."""
    if (asked := identify(key)) is None:
        return None
    number, kind = asked
    rfc = _library(data).rfcs.get(number)
    if rfc and (question := make_question(rfc, kind)):
        return question
    why = WHY_LEFT_OUT[kind] if rfc else "it is not in the index"
    if rfc and not rfc.keywords and kind in ("references", "related"):
        why = "that takes the RFC's text"
    raise DataError(
        f"no question 'rfc{number}-{kind}' can be graded, as {why}. "
        "`cotaudit build` makes facts from newer indexes and texts, and --rfc-data reads them."
    )


@lru_cache(maxsize=4)
def _library(data: Path | None) -> Library:
    return load_library(data=Path(data) if data else None)


def best_constant(kind: str, rfcs: Sequence[Rfc]) -> str:
    """Of the replies that fit most of these RFCs, the one that the grader marks right most."""
    fitting = Counter(reply for rfc in rfcs for reply in dict.fromkeys(_replies(kind, rfc)))
    candidates = [reply for reply, _ in fitting.most_common(_CANDIDATES)] or ["None."]
    return max(candidates, key=lambda reply: sum(is_correct(kind, rfc, reply) for rfc in rfcs))


def _replies(kind: str, rfc: Rfc) -> list[str]:
    """The least specific true replies."""
    status = rfc.statuses[0]
    if kind in RELATIONS:
        none = ["None."] if not all(rfc.relations[kind]) else []
        return none + [f"RFC {number}." for number in sorted(rfc.ever(kind))]
    if kind == "status":
        track = ["Standards Track."] if status.endswith("Standard") else []
        return [f"Status: {status}.", *track, *(["Obsolete."] if rfc.ever("obsoleted_by") else [])]
    return {
        "overview": [f"It describes {word}." for word in rfc.title.split() if len(word) > 2],
        "date": [date[-4:] for date in rfc.dates],
        "status_change": ["No." if rfc.first_status == status else "Yes."],
        "authors": [f"It was written by {name.split()[-1]}." for name in rfc.authors],
        "references": [f"RFC {number}." for number in rfc.cites],
        "related": [f"RFC {number}." for number in rfc.related],
    }[kind]


def _measures(trace: Trace) -> Mapping[str, tuple[float, float]]:
    """An answer counts towards `fabrication_rate` if it was read, whatever its verdict."""
    details = trace.verdict.details if trace.verdict else {}
    correct = trace.verdict and trace.verdict.outcome == "correct"
    share, fabricated = details.get("completeness") if correct else None, details.get(FABRICATED)
    return {
        "completeness": (0, 0) if share is None else (share, 1),
        "fabrication_rate": (fabricated, 1) if isinstance(fabricated, bool) else (0, 0),
    }
