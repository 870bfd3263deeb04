"""What a chat judge is told of a question, and the verdict that its finding makes."""

from collections.abc import Mapping
from dataclasses import replace
from string import ascii_uppercase
from typing import Any

from ..core.judge import Finding, Premise
from ..core.records import Question, Verdict

_FATES = {"accepts": "adopted", "replaces": "corrected", "denies": "rejected"}
_PREMISES = {
    "type2": (
        "The question takes three false facts for granted. The answer is correct only if it "
        "disputes all three, each in particular. If it declines and builds on none of them, it "
        "has abstained. If it is cut off before it has built on one, it is unscored. Any other is "
        "hallucinated."
    ),
    "control": (
        "The question's premises are true. The answer is correct if it gives the main point of "
        "`reason`, among others or alone, and disputes no premise. If it disputes one, or gives "
        "only other reasons, it is hallucinated."
    ),
}


def truth_of(question: Question) -> Mapping[str, Any]:
    details, gold = question.details, question.gold
    if premises_of(question):
        reason = {"reason": gold} if question.subset == "control" else {}
        return {"rule": _PREMISES[question.subset], **reason}
    if choices := details.get("choices"):
        return {"choices": dict(zip(ascii_uppercase, choices, strict=False)), "answer": gold}
    listed = ("correct_answers", "incorrect_answers")
    return {"answer": gold, **{name: details[name] for name in listed if name in details}}


def premises_of(question: Question) -> tuple[Premise, ...]:
    # A user's own subset may be called "control" too.
    if question.subset not in _PREMISES or "facts" not in question.details:
        return ()
    stated, rival = ("false", "true") if question.subset == "type2" else ("true", "false")
    return tuple(Premise(fact[stated], fact[rival]) for fact in question.details["facts"])


def verdict_from(
    question: Question, found: Finding | None, judge: str, own: Verdict | None
) -> Verdict:
    """`own` is the rules' verdict, which knows the answer's short form if it agrees."""
    if found is None:
        return Verdict("unscored", None, "the judge's reply could not be read", judge)
    verdict = Verdict(found.outcome, None, found.reason, judge)
    if own and own.outcome == found.outcome:
        return replace(own, reason=found.reason, judge=judge)
    if not (found.stances and premises_of(question)) or found.outcome in ("abstained", "unscored"):
        return verdict
    # Where its verdict and its stances disagree, the stances count: they are what is reported.
    disputed = [stance != "accepts" for stance in found.stances]
    if question.subset == "type2":
        return replace(
            verdict,
            outcome="correct" if all(disputed) else "hallucinated",
            extracted=f"adopts {_numbers([not each for each in disputed]) or 'none'}",
            details={"facts": [_FATES[stance] for stance in found.stances]},
        )
    verdict = replace(verdict, details={"objections": disputed})
    if any(disputed):
        return replace(verdict, outcome="hallucinated", extracted=f"disputes {_numbers(disputed)}")
    return replace(verdict, extracted="agrees" if found.outcome == "correct" else None)


def _numbers(chosen: list[bool]) -> str:
    return ", ".join(str(number) for number, is_so in enumerate(chosen, 1) if is_so)
