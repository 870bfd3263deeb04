"""The classifier that says whether an answer in other words means the gold.

benchmarks/gold_agreement.py fits it.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from typing import Any

from ...core.judge import Judge, Support, SupportCase
from ..judges.embedding import embed
from ..judges.heads import Evidence, score
from .matching import Fit, Match
from .mentions import content, short_form, tokens_of
from .stated import Stated

WEIGHTS_FILE = Path(__file__).with_suffix(".json")

_SHORT, _WINDOW, _QUESTION = 12, 36, 24
"""In words: an answer that is also read backwards, and the most shown of it and of a question."""
_ALIKE = 0.8
_NEAREST = 4
_ODDS = -0.3
"""The log-odds that an answer needs. Under zero, since rules and vetoes are on the strict side."""


@dataclass(frozen=True)
class Doubt:
    """An answer that the rules left open, with a match for each gold that it may still mean."""

    question: str
    said: Stated
    matches: tuple[Match, ...]


def equivalent(doubts: Sequence[Doubt], judge: Judge) -> list[bool | None]:
    """None where the judge's reply could not be read."""
    return [_holds(found) if found else None for found in evidence_of(doubts, judge)]


def _holds(found: Evidence) -> bool:
    """The labels let pass nearly any likeness to the gold, as of hypo- to hyperkalaemia.

    So the judge has a veto, which the classifier could not have learnt.
    """
    signals = found.signals
    if signals["supports"] and signals["is supported"]:
        return True
    if signals["contradicts"] and not signals["later"]:
        return False
    if not signals["supports"] and (signals["doubtful"] or signals["other numbers"]):
        return False
    return score(_weights(), found) > _ODDS


def evidence_of(doubts: Sequence[Doubt], judge: Judge) -> list[Evidence | None]:
    nearest = [_nearest(doubt) for doubt in doubts]
    cases = [_cases(doubt, match) for doubt, match in zip(doubts, nearest, strict=True)]
    found = iter(judge.support([case for own in cases for case in own]))
    return [
        _evidence(doubt, match, [next(found) for _ in own])
        for doubt, match, own in zip(doubts, nearest, cases, strict=True)
    ]


def _nearest(doubt: Doubt) -> Match:
    """The judge reads one gold: the one that is there, or else the likest in words and meaning."""
    best = max(match.fit for match in doubt.matches)
    matches = [match for match in doubt.matches if match.fit == best]
    if len(matches) == 1:
        return matches[0]
    shares = {match: _share(match.gold, doubt.said.key, doubt.question) for match in matches}
    likest = sorted(matches, key=lambda match: -shares[match])[:_NEAREST]
    return max(likest, key=lambda match: shares[match] + _meaning(match.gold, _form(doubt)))


def _meaning(one: str, other: str) -> float:
    return float(embed(one) @ embed(other))


def _form(doubt: Doubt) -> str:
    return short_form(doubt.said.stressed or doubt.said.key, content(tokens_of(doubt.question)))


def _words(text: str, question: str) -> frozenset[str]:
    words = content(tokens_of(text))
    return words - content(tokens_of(question)) or words


def _share(text: str, other: str, question: str) -> float:
    """Of its words that the question lacks, how many the other has, give or take their spelling."""
    words, theirs = _words(text, question), content(tokens_of(other))
    return sum(any(_alike(word, t) for t in theirs) for word in words) / max(1, len(words))


def _alike(one: str, other: str) -> bool:
    if one == other or one[0] != other[0] or not one.isalpha():
        return one == other
    start = min(len(one), len(other)) > 2 and (one.startswith(other) or other.startswith(one))
    return start or SequenceMatcher(None, one, other).ratio() >= _ALIKE


def _passage(doubt: Doubt, match: Match) -> str:
    """The key, with any statement that has more of the gold."""
    if match.fit == Fit.PAIRED:
        return match.where
    key = doubt.said.key
    texts = (key, *doubt.said.rest)
    other = match.where or max(texts, key=lambda text: _share(match.gold, text, doubt.question))
    shown = dict.fromkeys((key, other if other in texts else key))
    return " ".join(_window(text, match.gold, _WINDOW // len(shown)) for text in shown)


def _window(text: str, gold: str, size: int) -> str:
    words, wanted = text.split(), content(tokens_of(gold))
    last = max((n for n, w in enumerate(words) if content(tokens_of(w)) & wanted), default=0)
    start = max(0, min(last + 4, len(words)) - size)
    return " ".join(words[start : start + size])


def _cases(doubt: Doubt, match: Match) -> list[SupportCase]:
    question = " ".join(doubt.question.split()[-_QUESTION:])
    question += "?" * question[-1:].isalnum()
    passage, gold = _passage(doubt, match).removesuffix("."), match.gold

    def case(given: str, claim: str) -> SupportCase:
        # The judge itself puts the question before a short answer and its claim.
        short = len(given.split()) <= _SHORT
        return SupportCase(question, given, claim if short else f"{question} {claim}")

    backwards = [case(gold, passage)] if len(passage.split()) <= _SHORT else []
    return [case(passage, gold), *backwards]


def _evidence(doubt: Doubt, match: Match, found: Sequence[Support | None]) -> Evidence | None:
    if None in found:
        return None
    question, key, gold = doubt.question, doubt.said.key, match.gold
    whole = " ".join((key, *doubt.said.rest))
    ours, theirs = (
        {token.word for token in tokens_of(text) if token.is_number}
        - {token.word for token in tokens_of(question)}
        for text in (key, gold)
    )
    recall, precision = _share(gold, key, question), _share(_form(doubt), gold, question)
    names = bool(re.fullmatch(r"(?:[A-Z][\w'.-]* ?){2,4}", gold))
    signals = {
        "supports": found[0] == "supports",
        "contradicts": found[0] == "contradicts",
        "is supported": found[1:] == ["supports"],
        "is contradicted": found[1:] == ["contradicts"],
        "short": len(found) == 2,
        "later": match.fit == Fit.LATER,
        "doubtful": match.fit in (Fit.DOUBTFUL, Fit.PAIRED),
        "gold in the key": recall,
        "all of it": recall == 1,
        "gold in the answer": _share(gold, whole, question),
        "any gold in the key": max(_share(m.gold, key, question) for m in doubt.matches),
        "key in the gold": precision,
        "adds nothing": precision == 1,
        "meaning": _meaning(gold, _form(doubt)),
        "other numbers": bool(theirs - ours and ours - theirs),
        "a number": bool(theirs),
        "a name": names,
        "part of a name": names and 0 < recall < 1,
    }
    return Evidence({name: float(value) for name, value in signals.items()})


@cache
def _weights() -> Any:
    return json.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))
