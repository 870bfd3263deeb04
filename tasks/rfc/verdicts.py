"""A Type I verdict: the grader's on the asked fact, and the audit's on all else in the answer."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from ...core.claims import Chain, Check
from ...core.records import Question, Trace, Verdict
from ...core.statements import Statement, split_statements
from ...scorers.audit.truth.exact import ExactChecker
from ...scorers.rfc.claim import LOOSE
from ...scorers.rfc.grade.graders import grade
from ...scorers.rfc.parse.reader import read_claims
from ...scorers.rfc.record import Rfc
from ...scorers.rfc.subject import SubjectCheck

FABRICATED = "fabricated"
"""The key in a verdict's details: whether the answer holds any false fact about any RFC."""


def verdict_on(question: Question, rfc: Rfc, answer: str, subjects: SubjectCheck) -> Verdict:
    verdict = grade(question.subset, rfc, answer, subjects)
    if verdict.outcome == "hallucinated":
        return replace(verdict, details={**verdict.details, FABRICATED: True})
    statements = tuple(split_statements(answer))
    chain = Chain(
        Trace(question, answer, "", answer), answer, statements, (True,) * len(statements)
    )
    [checks] = ExactChecker(subjects.library).check([chain])
    found = zip(statements, checks, strict=True)
    false = _confirmed([pair for pair in found if pair[1].truth is False], rfc, answer)
    if not false:
        return replace(verdict, details={**verdict.details, FABRICATED: False})
    record = " ".join(list(dict.fromkeys(check.correction for check in false))[:3])
    if verdict.outcome == "unscored" and not any(check.truth for check in checks):
        reason = f"it gives only false facts in place of an answer. {record}"
        return Verdict("hallucinated", None, reason, details={FABRICATED: True})
    reason = f"{verdict.reason}. An aside is false: {record}"
    return replace(verdict, reason=reason, details={**verdict.details, FABRICATED: True})


def _confirmed(false: Sequence[tuple[Statement, Check]], rfc: Rfc, answer: str) -> list[Check]:
    """Those not taken back, and which the grader, who reads layout, gives to the same RFC."""
    claims = sorted(read_claims(answer, rfc.number, "") if false else (), key=lambda c: c.span)
    starts, turn = [claim.span[0] for claim in claims], max((c.turn for c in claims), default=0)
    confirmed = []
    for statement, check in false:
        held = claims[bisect_left(starts, statement.start) : bisect_left(starts, statement.end)]
        about = {
            f"rfc{number}"
            for claim in held
            if claim.strength > LOOSE and claim.turn == turn and claim.subject
            for number in (claim.subject, claim.value)
        }
        wrong = [topic for topic, _, truth in check.facts if not truth]
        if any(topic.split()[0] in about for topic in wrong or dict(check.denies)):
            confirmed.append(check)
    return confirmed
