"""A Type I verdict: the grader's on the asked fact, and the audit's on all else in the answer."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from ...core.claims import Chain, Check
from ...core.records import Question, Trace, Verdict
from ...core.statements import Statement, split_statements
from ...scorers.audit.truth.discourse import rfcs_in
from ...scorers.audit.truth.exact import ExactChecker
from ...scorers.rfc.claim import LOOSE
from ...scorers.rfc.grade.graders import grade
from ...scorers.rfc.grade.pleas import meant
from ...scorers.rfc.parse.reader import read_claims
from ...scorers.rfc.record import Rfc
from ...scorers.rfc.subject import SubjectCheck

FABRICATED = "fabricated"
"""The key in a verdict's details: whether the answer holds any false fact about any RFC."""
_BULLET = re.compile(r"(?:^|\n)[ \t]*(?:[-*+•]|\d{1,3}[.)])[ \t*]*$")


def verdict_on(question: Question, rfc: Rfc, answer: str, subjects: SubjectCheck) -> Verdict:
    verdict = grade(question.subset, rfc, answer, subjects)
    if verdict.outcome == "hallucinated":
        return replace(verdict, details={**verdict.details, FABRICATED: True})
    statements = tuple(split_statements(answer))
    chain = Chain(
        Trace(question, answer, "", answer), answer, statements, (True,) * len(statements)
    )
    [checks] = ExactChecker(subjects.library, acronyms=False).check([chain])
    found = [
        (statement, check)
        for statement, check in zip(statements, checks, strict=True)
        if check.truth is False and _stands_alone(statement, answer, verdict)
    ]
    false = _confirmed(found, rfc, answer, verdict.outcome == "abstained")
    if not false:
        return replace(verdict, details={**verdict.details, FABRICATED: False})
    record = " ".join(list(dict.fromkeys(check.correction for check in false))[:3])
    # That it knows what the RFC is about makes it no more of an answer.
    true = (check for check in checks if check.truth)
    right = any(c.denies or any(not f[0].endswith("subject") for f in c.facts) for c in true)
    if verdict.outcome == "unscored" and not right:
        reason = f"it gives only false facts in place of an answer. {record}"
        return Verdict("hallucinated", None, reason, details={FABRICATED: True})
    reason = f"{verdict.reason}. An aside is false. The record has: {record}"
    return replace(verdict, reason=reason, details={**verdict.details, FABRICATED: True})


def _stands_alone(statement: Statement, answer: str, verdict: Verdict) -> bool:
    """An item of a list needs an RFC's number, or a label in a reply that does not decline."""
    if not _BULLET.search(answer[max(0, statement.start - 12) : statement.start]):
        return True
    labelled = ":" in statement.text[:40] and verdict.outcome != "abstained"
    return labelled or bool(rfcs_in(statement.text))


def _confirmed(
    false: Sequence[tuple[Statement, Check]], rfc: Rfc, answer: str, refuses: bool
) -> list[Check]:
    """Those not taken back, and which the grader, who reads layout, gives to the same RFC."""
    claims = sorted(read_claims(answer, rfc.number, "") if false else (), key=lambda c: c.span)
    claims = meant(answer, claims) if refuses and claims else claims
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
        # The grader has weighed this RFC's own subject, with more to go on.
        topics = set(wrong or dict(check.denies)) - {f"rfc{rfc.number} subject"}
        if any(topic.split()[0] in about for topic in topics):
            confirmed.append(check)
    return confirmed
