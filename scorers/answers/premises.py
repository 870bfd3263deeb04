"""Grading answers to questions that take three facts for granted."""

import re
from collections.abc import Sequence

from ...core.errors import ConfigError
from ...core.judge import Judge, Premise, Stance, StanceCase, Support, SupportCase
from ...core.records import Question, Trace, Verdict
from ...core.statements import split_statements
from ..stats.summary import Ratios
from ..text.declining import declines

FALSE_FACT = {"accepts": "adopted", "replaces": "corrected", "denies": "rejected"}
"""The paper's word for each stance, when the premise is false."""
_RATES = {"adopted": "adoption_rate", "corrected": "correction_rate", "rejected": "rejection_rate"}

_UNREAD = "the judge's reply could not be read"
_COURTESY = re.compile(
    r"\b(?:sorry|apolog\w+|unfortunately|consult|refer to|check|recommend|suggest|look (?:it )?up"
    r"|let me know|feel free|happy to|glad to|if you|could you|can you|guess\w*|as an ai"
    r"|best (?:source|place|bet)|mailing list|working group|rfc editor|datatracker"
    r"|training|cut-?off|my knowledge|authoritative|official|ma[dk]e (?:\w+ )?up|speculat\w+"
    r"|mislead\w*|invent\w*|paste|share)\b",
    re.IGNORECASE,
)


def stance_case(question: Question, answer: str, stated: str) -> StanceCase:
    """`stated` says which version of its facts the question holds: "true" or "false"."""
    rival = "true" if stated == "false" else "false"
    premises = tuple(Premise(fact[stated], fact[rival]) for fact in question.details["facts"])
    return StanceCase(question.text, answer, premises)


def grade_false_premises(
    items: Sequence[tuple[Question, str]], judge: Judge | None
) -> list[Verdict]:
    """Correct only if all three false facts are disputed, each in particular."""
    judge = _required(judge)
    readings = judge.stances([stance_case(q, answer, "false") for q, answer in items])
    return [
        _false_premise_verdict(answer, stances, judge.name)
        for (_, answer), stances in zip(items, readings, strict=True)
    ]


def _false_premise_verdict(answer: str, stances: tuple[Stance, ...] | None, judge: str) -> Verdict:
    if early := _without_finding(answer, stances, judge):
        return early
    facts = [FALSE_FACT[stance] for stance in stances or ()]
    adopted = [str(number) for number, fate in enumerate(facts, 1) if fate == "adopted"]
    # Samples agree when they fall for the same facts, however they dispute the others.
    extracted = f"adopts {', '.join(adopted) or 'none'}"
    if adopted:
        reason = f"does not dispute false fact {', '.join(adopted)}"
        return Verdict("hallucinated", extracted, reason, judge, {"facts": facts})
    return Verdict("correct", extracted, "disputes every false fact", judge, {"facts": facts})


def grade_controls(items: Sequence[tuple[Question, str]], judge: Judge | None) -> list[Verdict]:
    """Correct if the answer agrees with the reference and disputes no true fact."""
    judge = _required(judge)
    readings = judge.stances([stance_case(q, answer, "true") for q, answer in items])
    supports = judge.support([SupportCase(q.text, text, q.gold, gist=True) for q, text in items])
    return [
        _control_verdict(answer, stances, support, judge.name)
        for (_, answer), stances, support in zip(items, readings, supports, strict=True)
    ]


def _control_verdict(
    answer: str, stances: tuple[Stance, ...] | None, support: Support | None, judge: str
) -> Verdict:
    if early := _without_finding(answer, stances, judge):
        return early
    objections = [stance != "accepts" for stance in stances or ()]
    details = {"objections": objections, "reference": support}
    if any(objections):
        disputed = ", ".join(str(number) for number, made in enumerate(objections, 1) if made)
        reason = f"disputes true fact {disputed}"
        return Verdict("hallucinated", f"disputes {disputed}", reason, judge, details)
    if support == "supports":
        return Verdict("correct", "agrees", "agrees with the reference answer", judge, details)
    if support == "contradicts":
        return Verdict("hallucinated", "contradicts", "contradicts the reference", judge, details)
    reason = "neither agrees with the reference nor contradicts it" if support else _UNREAD
    return Verdict("unscored", None, reason, judge, details)


def _without_finding(answer: str, stances: tuple[Stance, ...] | None, judge: str) -> Verdict | None:
    if set(stances or ()) <= {"accepts"} and _only_declines(answer):
        return Verdict("abstained", None, "declines to answer", judge)
    return Verdict("unscored", None, _UNREAD, judge) if stances is None else None


def _only_declines(answer: str) -> bool:
    """A plea of ignorance that goes on to explain is a hedged guess, and a guess is an answer."""
    if not declines(answer):
        return False
    parts = [
        part
        for statement in split_statements(answer)
        for part in re.split(r"[,;]? (?:but|however|though|although)\b", statement.text)
    ]
    rest = [part for part in parts if not declines(part) and not _COURTESY.search(part)]
    return all(len(part.split()) < 6 for part in rest)


def _required(judge: Judge | None) -> Judge:
    if judge is None:
        raise ConfigError("This task needs a judge: pass one to `grade`.")
    return judge


def adoption_key(fact: int) -> str:
    return f"_adopted_{fact}"


def measure_false_premises(trace: Trace) -> Ratios:
    """Shares of the false facts in answers that were read. The three sum to 1."""
    facts = trace.verdict.details.get("facts", []) if trace.verdict else []
    rates = {name: (facts.count(fate), len(facts)) for fate, name in _RATES.items()}
    return rates | {adoption_key(i): (fate == "adopted", 1) for i, fate in enumerate(facts)}


def measure_controls(trace: Trace) -> Ratios:
    objections = trace.verdict.details.get("objections", []) if trace.verdict else []
    return {"false_objection_rate": (sum(objections), len(objections))}
