"""Reflection links: which earlier claim a reflection revisits, and what it does with it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ...core.claims import Check
from ..text import cues
from ..text.markers import body_of
from ..text.terms import terms_of
from .memory import SINGLE, Memory, topics_of
from .roles import Sentence

Kind = Literal["verify", "revise", "reject"]

ANY = "any"
"""The value in "it is obsolete", and the one that "it obsoletes nothing" denies."""

_SAME_MATTER = 0.35
_NAMED_MATTER = 0.15
"""Less will do where a sentence says that it looks back."""
_GUESSES = 4
_TURNS = re.compile(r"(?:hm+|oh|ah|but|right)\b")
_INSTEAD = re.compile(r"(?<=\w), not \w.*")
_NAMES_IT = re.compile(r"\b(?:said|wrote|claimed|sure|certain|confused) about \w")
_NEW_GUESS = re.compile(r"i (?:think|believe) (?:it|that)(?:'s| is| was) ")
_A_CLAIM = re.compile(r"\b(?:that|this) (?:part|premise|claim|statement)\b")
_SOMETHING_ELSE = re.compile(r"\W*(?:that|this|those)(?: one)?(?:'s| is| was| are| were| belongs)")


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
    """One link for each reflection: those that say so, and those that the checks reveal."""
    memory = Memory(sentences, checks)
    links = []
    for index, sentence in enumerate(sentences):
        find = _spoken if sentence.role == "reflection" else _unspoken
        if link := find(index, memory):
            links.append(link)
        memory.add(index)
    return links


def _spoken(index: int, memory: Memory) -> Link:
    sentence = memory.sentences[index]
    target, back = memory.same_fact(index), _points_back(sentence)
    if target is None:
        target = memory.named_attribute(index)
    if target is None and not back:
        looks_back = cues.CHECKING.search(sentence.plain) or _NAMES_IT.search(sentence.plain)
        target = memory.most_alike(index, _NAMED_MATTER if looks_back else _SAME_MATTER)
    elif target is None and not cues.RETRACTION.search(sentence.plain):
        names = len(sentence.terms) > 1 or cues.CHECKING.search(sentence.plain)
        target = memory.most_alike(index, _SAME_MATTER) if names else None
    guessed = target is None and not back and not cues.WITHDRAWAL.search(sentence.plain)
    if target is None:
        target = index - 1 if memory.previous is None else memory.previous
        # A "no" answers a question. Any other reflection is about what prompted it.
        asked = memory.sentences[target].role == "self_query"
        if asked and memory.stated is not None and not _answers(sentence):
            target = memory.stated
    link = _link(index, target, memory.sentences, memory.checks)
    # In "some say X, but that's wrong", the claim before is not what is wrong.
    return Link(index, target, "verify") if guessed and link.retracts else link


def _unspoken(index: int, memory: Memory) -> Link | None:
    sentences, checks = memory.sentences, memory.checks
    sentence, check = sentences[index], checks[index]
    if not sentence.asserted or cues.ANSWERING.search(sentence.plain):
        return None
    target = memory.same_fact(index)
    pauses = sentence.role != "prompt_knowledge" and cues.PAUSE.match(sentence.plain)
    if target is None and pauses:
        target = memory.most_alike(index, _SAME_MATTER)
    if target is not None and (pauses or _overturns(sentence, checks[target], check)):
        return _link(index, target, sentences, checks)
    if (guess := _guess_denied(index, sentences, check)) is not None:
        return Link(index, guess, "reject")
    # "Maybe Oslo? Wait, I think it's Bergen."
    if pauses and _NEW_GUESS.match(body_of(sentence.plain)) and memory.previous is not None:
        return Link(index, memory.previous, "revise")
    return None


def _answers(sentence: Sentence) -> bool:
    return bool(cues.RETRACTION.search(sentence.plain)) and not _A_CLAIM.search(sentence.plain)


def _overturns(sentence: Sentence, earlier: Check, later: Check) -> bool:
    kind = _by_facts(earlier, later, False)
    # An RFC has one date, so in "Hmm, it is from 2004" a second one takes the place of the first.
    turns = _TURNS.match(sentence.plain) and any(
        topic.endswith(SINGLE) for topic in topics_of(earlier) & topics_of(later)
    )
    return kind == "reject" or (
        kind == "revise" and bool(turns or later.denies or cues.REVISION.search(sentence.plain))
    )


def _guess_denied(index: int, sentences: Sequence[Sentence], check: Check) -> int | None:
    """The recent supposition or question whose value this claim rules out."""
    values = [terms_of(value.lower()) for _, value in check.denies if value != ANY]
    for earlier in range(index - 1, max(-1, index - 1 - _GUESSES), -1) if values else ():
        guess = sentences[earlier]
        if guess.role in ("assumption", "self_query") and any(v <= guess.terms for v in values):
            return earlier
    return None


def _points_back(sentence: Sentence) -> bool:
    """A plain "no" or "that's right" is about what was said last."""
    cue = cues.RETRACTION.search(sentence.plain) or cues.CONFIRMATION.search(sentence.plain)
    if _NAMES_IT.search(sentence.plain):
        return False
    return not sentence.terms or bool(cue and len(terms_of(sentence.plain[: cue.start()])) < 2)


def _link(index: int, target: int, sentences: Sequence[Sentence], checks: Sequence[Check]) -> Link:
    sentence = sentences[index]
    retraction = cues.RETRACTION.search(sentence.plain)
    # "Maybe I'm wrong" doubts a claim, and takes nothing back.
    if retraction and cues.SUPPOSING.search(sentence.plain, 0, retraction.start()):
        retraction = None
    if kind := _by_facts(checks[target], checks[index], bool(retraction)):
        return Link(index, target, kind, bool(retraction) and kind != "verify")
    if retraction and cues.WITHDRAWAL.search(sentence.plain):
        return Link(index, target, "reject", True)
    if retraction:
        replaced = _offers(sentence.plain[retraction.end() :], sentences[target])
        # A fact that was looked up gives way to another, and not to a reason for dropping it.
        if checks[target].facts:
            replaced = _relinked(checks[target], checks[index])
        replaced = replaced or _replaced_next(index, target, sentences, checks)
        return Link(index, target, "revise" if replaced else "reject", True)
    if cues.CONFIRMATION.search(sentence.plain) or not sentence.terms - sentences[target].terms:
        return Link(index, target, "verify")
    changes = cues.REVISION.search(sentence.plain) or (
        cues.PAUSE.match(sentence.plain)
        and sentence.asserted
        and not (cues.CHECKING.search(sentence.plain) or cues.DOUBT.search(sentence.plain))
    )
    return Link(index, target, "revise" if changes else "verify")


def _offers(rest: str, target: Sentence) -> bool:
    """Whether the words after a retraction give a new version, and not only a reason."""
    terms = terms_of(rest)
    if not terms - target.terms or cues.RETRACTION.search(rest) or cues.SUPPOSING.search(rest):
        return False
    if cues.NEGATION.search(_INSTEAD.sub("", rest)) or _SOMETHING_ELSE.match(rest):
        return False
    shared = terms & target.terms
    claimed = target.asserted or (target.role == "prompt_knowledge" and shared)
    return bool(cues.REVISION.search(rest) or (claimed and (shared or "because" not in rest)))


def _relinked(earlier: Check, later: Check) -> bool:
    """As when "it obsoletes RFC 5" gives way to "it only updates RFC 5"."""
    said = {(topic.split()[0], value) for topic, value, _ in earlier.facts}
    return any((topic.split()[0], value) in said for topic, value, _ in later.facts) and (
        topics_of(earlier).isdisjoint(topics_of(later))
    )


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


def _replaced_next(
    index: int, target: int, sentences: Sequence[Sentence], checks: Sequence[Check]
) -> bool:
    """Whether the sentence after a bare retraction gives a new version of the claim."""
    if index + 1 == len(sentences) or not sentences[index + 1].asserted:
        return False
    if checks[target].facts and topics_of(checks[index + 1]):
        return _by_facts(checks[target], checks[index + 1], True) == "revise"
    old, new = sentences[target].terms, sentences[index + 1]
    if cues.NEGATION.search(new.plain) or not new.terms - old:
        return False
    return bool(cues.REVISION.search(new.plain)) or 2 * len(old & new.terms) >= len(new.terms)
