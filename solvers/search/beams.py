"""The state of one search. It says what to draw and what to keep, and never runs a model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from ...core.engine import Fork, Prefix, Step
from ...core.generation import derive_seed
from ...core.statements import split_statements
from .problems import Problem, before_answer, limited
from .scoring import Evidence, draw, log_score, path_score
from .settings import Settings


@dataclass(frozen=True, eq=False)
class Beam:
    prefix: Prefix
    evidence: tuple[Evidence, ...] = ()
    """One for each statement."""
    path: tuple[int, ...] = ()
    """For each step, its place among that step's candidates."""
    score: float = 0.0

    @property
    def rank(self) -> tuple[bool, bool, float]:
        """A reply that says something and ends by itself beats one that does not."""
        return bool(self.evidence), self.prefix.stop_reason != "length", self.score


class Search:
    """There are `beams` slots, each worth `candidates` draws a step. A beam that ends keeps its
    slot. Where duplicates leave fewer beams than slots, the beams share the spare ones."""

    def __init__(self, problem: Problem, root: Prefix, budget: int, settings: Settings) -> None:
        self.problem = problem
        self.steps: list[list[dict[str, Any]]] = []
        """For each step, its distinct candidates, as JSON."""
        self.spent = 0
        self._settings = settings
        self._budget = budget
        self._before_answer = before_answer(budget, settings.answer_tokens)
        self._live = [Beam(root)]
        self._ended: list[Beam] = []

    @property
    def done(self) -> bool:
        return not self._live

    @property
    def winner(self) -> Beam:
        return max(self._ended, key=lambda beam: beam.rank)

    @property
    def prefixes(self) -> list[Prefix]:
        return [beam.prefix for beam in self._live + self._ended]

    def forks(self) -> list[Fork]:
        request = self.problem.request
        return [
            Fork(
                beam.prefix,
                derive_seed(request.seed, len(self.steps), number),
                limited(request.sampling, self._limit(beam.prefix)),
            )
            for number, beam in enumerate(self._parents())
        ]

    def advance(self, steps: Sequence[Step], confidences: Sequence[float | None]) -> None:
        """Take the results of `forks`, in their order."""
        children: list[Beam] = []
        parents: list[Beam] = []
        entries: dict[str, dict[str, Any]] = {}
        for parent, step, confidence in zip(self._parents(), steps, confidences, strict=True):
            self.spent += step.tokens
            key = f"{step.prefix.stop_reason} {step.prefix.text.strip()}"
            if key in entries:
                entries[key]["copies"] += 1
                continue
            child, latest = self._child(parent, step, confidence, len(children))
            children.append(child)
            parents.append(parent)
            entries[key] = {
                "parent": parent.path[-1] if parent.path else None,
                "text": step.text,
                "tokens": step.tokens,
                "copies": 1,
                "logprob": _short(step.logprob),
                "confidence": None if confidence is None else _short(confidence),
                "score": _short(math.exp(log_score(latest, self._settings))),
                "path_score": _short(math.exp(child.score)),
                "stop_reason": step.prefix.stop_reason,
            }
        kept = self._select(children, parents)
        self.steps.append([e | {"kept": i in kept} for i, e in enumerate(entries.values())])
        self._live = [children[i] for i in kept if not children[i].prefix.ended]
        self._ended += [children[i] for i in kept if children[i].prefix.ended]

    def _slots(self) -> list[Beam]:
        free = self._settings.beams - len(self._ended)
        return [self._live[slot % len(self._live)] for slot in range(free)]

    def _parents(self) -> list[Beam]:
        return [beam for beam in self._slots() for _ in range(self._settings.candidates)]

    def _limit(self, prefix: Prefix) -> int:
        answering = prefix.text.strip() and not prefix.thinking and not self.problem.cue
        return self._budget if answering else self._before_answer

    def _child(
        self, parent: Beam, step: Step, confidence: float | None, place: int
    ) -> tuple[Beam, Evidence]:
        evidence = parent.evidence
        latest = Evidence(step.logprob, step.tokens, confidence)
        if split_statements(step.text):
            evidence = (*evidence, latest)
        elif evidence:
            # Markup or an end token claims nothing. It counts with the statement before it.
            last = evidence[-1]
            latest = replace(
                last, logprob=last.logprob + step.logprob, tokens=last.tokens + step.tokens
            )
            evidence = (*evidence[:-1], latest)
        score = path_score(evidence or [latest], self._settings)
        return Beam(step.prefix, evidence, (*parent.path, place), score), latest

    def _select(self, children: Sequence[Beam], parents: Sequence[Beam]) -> list[int]:
        slots = self._slots()
        if self._settings.rule == "best":
            ranked = sorted(range(len(children)), key=lambda i: children[i].rank, reverse=True)
            return ranked[: len(slots)]
        stream = Random(derive_seed(self.problem.request.seed, len(self.steps), "select"))
        kept: list[int] = []
        for beam in self._live:
            own = [i for i, parent in enumerate(parents) if parent is beam]
            scores = [
                log_score(children[i].evidence[-1], self._settings)
                if children[i].evidence
                else -math.inf
                for i in own
            ]
            kept += [own[place] for place in draw(scores, slots.count(beam), stream)]
        return kept


def _short(value: float) -> float:
    return float(f"{value:.5g}")
