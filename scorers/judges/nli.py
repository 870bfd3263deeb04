"""The default judge: a local NLI model, which reads the part of an answer that bears on a claim."""

from collections.abc import Sequence

from ...core.judge import REFUSAL, Stance, StanceCase, Support, SupportCase
from .disputes import dispute_evidence
from .entailment import JUDGE_NLI, Entailment
from .explanations import explanation_evidence
from .heads import Evidence, holds
from .passages import MAX_WORDS, excerpt, passages, words
from .refusals import refusal_evidence

OBJECTION_ODDS = 3.0
"""The log-odds that an objection to a true premise needs: the head is fitted on many disputes."""

_RELATIONS: tuple[Support, ...] = ("supports", "neither", "contradicts")
_ELLIPTICAL_WORDS = 12


class NliJudge:
    def __init__(self, model_id: str = JUDGE_NLI) -> None:
        self.name = f"nli:{model_id}"
        self.model = Entailment(model_id, precise=model_id == JUDGE_NLI)

    def stances(self, cases: Sequence[StanceCase]) -> list[tuple[Stance, ...] | None]:
        both = zip(cases, dispute_evidence(self.model, cases), strict=True)
        return [tuple(_stance(one, case.sound) for one in found) for case, found in both]

    def support(self, cases: Sequence[SupportCase]) -> list[Support | None]:
        claims = [case for case in cases if case.claim != REFUSAL]
        loose = iter(explanation_evidence(self.model, [case for case in claims if case.points]))
        strict = iter(self.model.log_probs([_strict_pair(c) for c in claims if not c.points]))

        def relation(case: SupportCase) -> Support:
            if case.claim == REFUSAL:
                return "supports" if holds("declines", refusal_evidence(case)) else "neither"
            return _gist(next(loose)) if case.points else _RELATIONS[int(next(strict).argmax())]

        return [relation(case) for case in cases]


def _stance(evidence: Evidence | None, sound: bool) -> Stance:
    if not holds("disputes", evidence, OBJECTION_ODDS if sound else 0):
        return "accepts"
    return "replaces" if holds("replaces", evidence) else "denies"


def _gist(evidence: Evidence | None) -> Support:
    if holds("supports", evidence):
        return "supports"
    return "contradicts" if evidence and evidence.signals["contradicted"] > 0.5 else "neither"


def _strict_pair(case: SupportCase) -> tuple[str, str]:
    if len(case.answer.split()) <= _ELLIPTICAL_WORDS:
        # "No, never" means nothing without its question.
        return f"{case.question} {case.answer}", f"{case.question} {case.claim}"
    weights = dict.fromkeys(words(case.claim), 1.0)
    return excerpt(passages(case.answer), weights, budget=2 * MAX_WORDS, floor=0), case.claim
