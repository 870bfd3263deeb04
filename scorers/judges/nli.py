"""The default judge: a local NLI model, which reads the part of an answer that bears on a claim."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.judge import Stance, StanceCase, Support, SupportCase
from .entailment import Entailment, Reading
from .evidence import explanation_wording, mentions, premise_wording, targets
from .heads import Evidence, load_heads
from .passages import MAX_WORDS, excerpt, passages, words

DEFAULT_MODEL = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
DEFAULT_REVISION = "b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7"

_RELATIONS: tuple[Support, ...] = ("supports", "neither", "contradicts")
_ELLIPTICAL_WORDS = 12


@dataclass(frozen=True)
class _Query:
    excerpt: str
    hypotheses: Mapping[str, str]
    wording: Mapping[str, float]


class NliJudge:
    def __init__(self, model_id: str = DEFAULT_MODEL) -> None:
        self.name = f"nli:{model_id}"
        self._default = model_id == DEFAULT_MODEL
        self.model = Entailment(
            model_id, DEFAULT_REVISION if self._default else None, self._default
        )

    def stances(self, cases: Sequence[StanceCase]) -> list[tuple[Stance, ...] | None]:
        heads = load_heads(self._default)

        def stance(evidence: Evidence | None) -> Stance:
            if evidence is None or not heads["disputes"].holds(evidence):
                return "accepts"
            return "replaces" if heads["replaces"].holds(evidence) else "denies"

        found = iter(self.premise_evidence(cases))
        return [tuple(stance(next(found)) for _ in case.premises) for case in cases]

    def support(self, cases: Sequence[SupportCase]) -> list[Support | None]:
        heads = load_heads(self._default)

        def gist(evidence: Evidence | None) -> Support:
            if evidence and heads["contradicts"].holds(evidence):
                return "contradicts"
            return "supports" if evidence and heads["supports"].holds(evidence) else "neither"

        loose = map(gist, self.explanation_evidence([case for case in cases if case.gist]))
        readings = self.model.read([_strict_pair(case) for case in cases if not case.gist])
        strict = (_RELATIONS[int(reading.log_probs.argmax())] for reading in readings)
        return [next(loose) if case.gist else next(strict) for case in cases]

    def premise_evidence(self, cases: Sequence[StanceCase]) -> list[Evidence | None]:
        """For each premise of each case; None where the answer never touches on it."""
        queries: list[_Query | None] = []
        for case in cases:
            found, wanted = passages(case.answer), targets(case.premises)
            for target in wanted:
                others = [other for other in wanted if other is not target]
                query = _Query(
                    excerpt(found, target.weights),
                    {"stated": target.premise.stated, "rival": target.premise.rival},
                    premise_wording(target, others, found, case.question),
                )
                queries.append(query if mentions(target, found) else None)
        return self._evidence(queries)

    def explanation_evidence(self, cases: Sequence[SupportCase]) -> list[Evidence | None]:
        """For each case; None where the answer adds nothing to the question."""
        queries: list[_Query | None] = []
        for case in cases:
            asked = set(words(case.question))
            found = [p for p in passages(case.answer) if not asked.issuperset(p.words)]
            weights = {word: 0.3 if word in asked else 1.0 for word in words(case.claim)}
            shown = excerpt(found, weights, budget=90, floor=0)
            wording = explanation_wording(case, found)
            queries.append(_Query(shown, {"claim": case.claim}, wording) if found else None)
        return self._evidence(queries)

    def _evidence(self, queries: Sequence[_Query | None]) -> list[Evidence | None]:
        pairs = [(q.excerpt, text) for q in queries if q for text in q.hypotheses.values()]
        readings = iter(self.model.read(pairs))
        return [
            _combine(query.wording, {name: next(readings) for name in query.hypotheses})
            if query
            else None
            for query in queries
        ]


def _combine(wording: Mapping[str, float], readings: Mapping[str, Reading]) -> Evidence:
    signals = dict(wording)
    for name, reading in readings.items():
        for relation, log_prob in zip(_RELATIONS, reading.log_probs, strict=True):
            signals[f"nli {name} {relation}"] = float(np.exp(log_prob))
            signals[f"nli {name} {relation} log"] = float(log_prob) / 4
    return Evidence(signals, np.concatenate([reading.state for reading in readings.values()]))


def _strict_pair(case: SupportCase) -> tuple[str, str]:
    if len(case.answer.split()) <= _ELLIPTICAL_WORDS:
        # "No, never" means nothing without its question.
        return f"{case.question} {case.answer}", f"{case.question} {case.claim}"
    weights = dict.fromkeys(words(case.claim), 1.0)
    return excerpt(passages(case.answer), weights, budget=2 * MAX_WORDS, floor=0), case.claim
