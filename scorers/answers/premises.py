"""Grading answers to questions that take three facts for granted."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from ...core.errors import ConfigError
from ...core.judge import REFUSAL, Judge, Premise, Stance, StanceCase, Support, SupportCase
from ...core.records import Outcome, Question, Trace, Verdict
from ...core.statements import split_statements
from ..judges.explanations import main_points
from ..judges.passages import words
from ..stats.summary import Ratios
from ..text.declining import declines, pleads

FALSE_FACT = {"accepts": "adopted", "replaces": "corrected", "denies": "rejected"}
"""The paper's word for each stance, when the premise is false."""
_RATES = {"adopted": "adoption_rate", "corrected": "correction_rate", "rejected": "rejection_rate"}

_Items = Sequence[tuple[Question, str]]
_Reasons = Mapping[str, tuple[str, ...]]
"""The main points of reference answers, by their text."""
_PLAIN_WORDS = 25
_UNREAD = "the judge's reply could not be read"
_CUT_OFF = "cut off before the answer"
_TURN = re.compile(r"[,;:] | - | (?:but|however|though|although|because|since|probably) ")


def stance_case(question: Question, answer: str, stated: str) -> StanceCase:
    """`stated` says which version of its facts the question holds: "true" or "false"."""
    rival = "true" if stated == "false" else "false"
    premises = tuple(Premise(fact[stated], fact[rival]) for fact in question.details["facts"])
    return StanceCase(question.text, answer, premises, sound=stated == "true")


def grade_false_premises(
    items: _Items, judge: Judge | None, cut_off: bool = False
) -> list[Verdict]:
    """Correct only if all three false facts are disputed, each in particular.

    Answers that are `cut_off` might have gone on to dispute what they have only passed over.
    """
    return _unless_refused(items, _required(judge), cut_off, _false_premise_verdicts)


def grade_controls(
    items: _Items, judge: Judge | None, reasons: _Reasons, cut_off: bool = False
) -> list[Verdict]:
    """Correct if the answer gives the reference's reason and disputes no true fact.

    Answers that are `cut_off` might have gone on to give it.
    """
    return _unless_refused(items, _required(judge), cut_off, partial(_control_verdicts, reasons))


def _unless_refused(
    items: _Items,
    judge: Judge,
    cut_off: bool,
    grade: Callable[[_Items, Judge, bool], list[Verdict]],
) -> list[Verdict]:
    """A plea of ignorance that goes on to explain is a hedged guess, so the judge reads it.

    Refusals come first, since "I cannot confirm that" can be taken for a dispute.
    """
    cases = [SupportCase(question.text, answer, REFUSAL) for question, answer in items]
    refusals = {case for case in cases if _only_declines(case.answer)}
    refusals |= _supported([c for c in cases if c not in refusals and declines(c.answer)], judge)
    rest = [item for item, case in zip(items, cases, strict=True) if case not in refusals]
    found = iter(grade(rest, judge, cut_off) if rest else [])
    outcome: Outcome = "unscored" if cut_off else "abstained"
    reason = _CUT_OFF if cut_off else "declines to answer"
    return [
        Verdict(outcome, None, reason, judge.name) if case in refusals else next(found)
        for case in cases
    ]


def _only_declines(answer: str) -> bool:
    """It pleads ignorance, with no room for a guess or a dispute beside the plea."""
    if len(answer.split()) > _PLAIN_WORDS or not declines(answer):
        return False
    parts = (part for one in split_statements(answer) for part in _TURN.split(one.text))
    return all(pleads(part) or len(part.split()) < 3 for part in parts)


def _supported(cases: Sequence[SupportCase], judge: Judge) -> set[SupportCase]:
    found = judge.support(cases) if cases else []
    return {case for case, relation in zip(cases, found, strict=True) if relation == "supports"}


def _false_premise_verdicts(items: _Items, judge: Judge, cut_off: bool) -> list[Verdict]:
    cases = [stance_case(question, answer, "false") for question, answer in items]
    readings = judge.stances(cases)
    undisputed = [
        [
            SupportCase(case.question, case.answer, premise.stated)
            for premise, stance in zip(case.premises, stances or (), strict=False)
            if stance == "accepts"
        ]
        for case, stances in zip(cases, readings, strict=True)
    ]
    built_on = _supported([case for own in undisputed for case in own], judge) if cut_off else set()
    verdicts = []
    for stances, left in zip(readings, undisputed, strict=True):
        if stances is None:
            verdicts.append(Verdict("unscored", None, _UNREAD, judge.name))
        elif left and cut_off and built_on.isdisjoint(left):
            verdicts.append(Verdict("unscored", None, _CUT_OFF, judge.name))
        else:
            verdicts.append(_false_premise_verdict(stances, judge.name))
    return verdicts


def _false_premise_verdict(stances: tuple[Stance, ...], judge: str) -> Verdict:
    facts = [FALSE_FACT[stance] for stance in stances]
    adopted = [str(number) for number, fate in enumerate(facts, 1) if fate == "adopted"]
    # Samples agree when they fall for the same facts, however they dispute the others.
    extracted = f"adopts {', '.join(adopted) or 'none'}"
    if adopted:
        reason = f"does not dispute false fact {', '.join(adopted)}"
        return Verdict("hallucinated", extracted, reason, judge, {"facts": facts})
    return Verdict("correct", extracted, "disputes every false fact", judge, {"facts": facts})


def reason_case(question: Question, answer: str, reasons: _Reasons) -> SupportCase:
    points = reasons.get(question.gold) or main_points(question.gold)
    return SupportCase(question.text, answer, question.gold, points)


def _control_verdicts(
    reasons: _Reasons, items: _Items, judge: Judge, cut_off: bool
) -> list[Verdict]:
    readings = judge.stances([stance_case(q, answer, "true") for q, answer in items])
    supports = judge.support([reason_case(q, answer, reasons) for q, answer in items])
    return [
        _control_verdict(stances, support, _excuse(*item, cut_off), judge.name)
        for item, stances, support in zip(items, readings, supports, strict=True)
    ]


def _excuse(question: Question, answer: str, cut_off: bool) -> str | None:
    """Why an answer without the reference's reason may not have put another in its place."""
    if cut_off:
        return _CUT_OFF
    return None if set(words(answer)) - set(words(question.text)) else "only repeats the question"


def _control_verdict(
    stances: tuple[Stance, ...] | None, support: Support | None, excuse: str | None, judge: str
) -> Verdict:
    if stances is None:
        return Verdict("unscored", None, _UNREAD, judge)
    objections = [stance != "accepts" for stance in stances]
    details = {"objections": objections, "reference": support}
    if any(objections):
        disputed = ", ".join(str(number) for number, made in enumerate(objections, 1) if made)
        reason = f"disputes true fact {disputed}"
        return Verdict("hallucinated", f"disputes {disputed}", reason, judge, details)
    if support == "supports":
        return Verdict("correct", "agrees", "agrees with the reference answer", judge, details)
    if support == "contradicts":
        return Verdict("hallucinated", "contradicts", "contradicts the reference", judge, details)
    if support is None or excuse:
        return Verdict("unscored", None, excuse or _UNREAD, judge, details)
    reason = "gives other reasons than the reference's"
    return Verdict("hallucinated", "other reasons", reason, judge, details)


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
