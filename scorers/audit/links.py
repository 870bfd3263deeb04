"""Reflection links: which earlier claim a reflection revisits, and what it does with it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...core.claims import Check
from ...core.records.audit import Kind
from ..text.reader import link_weights
from .memory import Memory
from .roles import Sentence

ANY = "any"
"""The value in "it is obsolete", and the one that "it obsoletes nothing" denies."""

_TURNS = re.compile(r"(?:(?:but|oh|no),? )?(?:actually|wait|hm+)\b")
"""After these, a second value for a checked fact takes the first one's place."""


@dataclass(frozen=True)
class Link:
    source: int
    target: int
    kind: Kind
    retracts: bool = False
    """It takes the claim back in so many words."""


def same_value(one: str, other: str) -> bool:
    """A year does not conflict with a month in that year."""
    first, second = (set(value.lower().split()) for value in (one, other))
    return ANY in (one, other) or first <= second or second <= first


def find_links(sentences: Sequence[Sentence], checks: Sequence[Check]) -> list[Link]:
    """One link for each reflection: those that the reader finds, and changes of a checked fact."""
    memory, links = Memory(sentences, checks), []
    for index, (sentence, check) in enumerate(zip(sentences, checks, strict=True)):
        target = memory.same_fact(index)
        if sentence.role == "reflection":
            target = _likeliest(memory.candidates(index)) if target is None else target
            retracts = sentence.kind != "verify"
            kind = _by_facts(checks[target], check, retracts) or sentence.kind
            links.append(Link(index, target, kind, retracts and kind != "verify"))
        elif target is not None and (check.denies or _TURNS.match(sentence.plain)):
            change = _by_facts(checks[target], check, False)
            links += [Link(index, target, change)] if change and change != "verify" else []
        memory.add(index)
    return links


def _likeliest(candidates: dict[int, list[str]]) -> int:
    weights = link_weights()
    return max(candidates, key=lambda at: sum(weights.get(name, 0) for name in candidates[at]))


def _by_facts(earlier: Check, later: Check, retracts: bool) -> Kind | None:
    if earlier.premise is not None and earlier.premise == later.premise:
        if earlier.truth is False and later.truth:
            return "reject" if later.denies and not later.facts else "revise"
        if earlier.truth is False and later.truth is False and not retracts:
            return "verify"
    said = [(topic, value) for topic, value, _ in earlier.facts]
    topics = {topic for topic, _ in said}
    again = [(topic, value) for topic, value, _ in later.facts if topic in topics]
    if any(not _among(fact, said) for fact in again):
        return "revise"
    if any(_among(fact, said) for fact in later.denies):
        return "revise" if again else "reject"
    if any(_among((topic, value), earlier.denies) for topic, value, _ in later.facts):
        return "revise"
    # "No" before the very same facts answers a doubt about them.
    return "verify" if again and (not retracts or all(_among(f, again) for f in said)) else None


def _among(fact: tuple[str, str], facts: Sequence[tuple[str, str]]) -> bool:
    return any(topic == fact[0] and same_value(value, fact[1]) for topic, value in facts)
