"""Reflection links as rows of numbers, each beside a pair of claims that is no reflection."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...core.records.audit import Audit, Claim, Values
from ..text import cues
from ..text.terms import terms_of
from .confidence import MEASURES, change


@dataclass(frozen=True)
class Step:
    """From an earlier claim to a later one."""

    change: Values
    continuity: float | None
    """The later claim's similarity to the one before it."""
    similarity: float | None
    """The later claim's similarity to the prompt."""


@dataclass(frozen=True)
class Revisit:
    kind: str
    truth: bool | None
    """Of the claim that is revisited."""
    link: Step
    baseline: Step | None


def revisits(audit: Audit) -> Iterator[Revisit]:
    claims, links = audit.claims, audit.graph.reflections
    terms = [terms_of(cues.plain(claim.text)) for claim in claims] if links else []
    sources = {link.source for link in links}
    read = [any(c.confidence.get(name) is not None for name in MEASURES) for c in claims]
    plain = [
        index
        for index, claim in enumerate(claims)
        if read[index] and claim.role != "reflection" and index not in sources
    ]
    truths = [claim.truth for claim in claims]
    for link in links:
        later, earlier = link.source, link.to
        if not (read[later] and read[earlier]):
            continue
        distance = later - earlier
        # Confidence differs by truth, so a step from a false claim is no step from a true one.
        alike = [
            i
            for i in plain
            if i >= distance and read[i - distance]
            if (truths[i - distance], truths[i]) == (truths[earlier], truths[later])
        ]
        match = _match(later, distance, alike, terms)
        yield Revisit(
            link.kind,
            truths[earlier],
            _step(claims, later, distance),
            None if match is None else _step(claims, match, distance),
        )


def _match(
    later: int, distance: int, candidates: Sequence[int], terms: Sequence[frozenset[str]]
) -> int | None:
    """The claim that repeats most nearly as much of the one as far back, and then the nearest."""

    def repeated(index: int) -> float:
        return len(terms[index] & terms[index - distance]) / max(len(terms[index]), 1)

    wanted = repeated(later)
    return min(
        candidates,
        key=lambda i: (round(abs(repeated(i) - wanted), 1), abs(i - later)),
        default=None,
    )


def _step(claims: Sequence[Claim], later: int, distance: int) -> Step:
    old, new = (claims[index].confidence for index in (later - distance, later))
    return Step(change(old, new), new.get("continuity"), new.get("similarity"))
