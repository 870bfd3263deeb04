"""What an answer's wording alone shows about a premise or an explanation."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ...core.judge import Premise, SupportCase
from .passages import Passage, relevance, words

_MENTION = 0.08
_CLAUSE_END = re.compile(
    r"(?<=\S)(?:[;:]|,(?= (?:and|but|so|nor|which|though|although|while))) | - "
)
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|nor|neither|nothing|none|nowhere)\b|n't\b")
_CONTRAST = re.compile(
    r"\b(?:actually|in fact|in reality|instead|rather than|contrary|opposite|reverse[ds]?"
    r"|other way|backwards?|correct(?:ions?|ed)?|really)\b|, not\b"
)
_OBJECTION = re.compile(
    r"\b(?:wrong|incorrect|inaccurate|false|untrue|mistaken?|misread\w*|misremember\w*|myth"
    r"|misconception|misunderstanding|doubt\w*|s[ck]eptical|dubious|suspect|suspicious|question"
    r"able|unfounded|unsupported|invented|made up|confus\w+|mix\w* up|mix-up|recheck|re-check"
    r"|double-check|dispute|no such|know of no)\b"
    r"|(?:not|n't|never) (?:\w+ ){0,2}(?:think|believe|recall|remember|recogni[sz]e|sure|convinced"
    r"|aware|confirm|find|see|right|true|correct|accurate|match|sound|ring|exist|the case)\b"
)
_SOURCE = re.compile(
    r"\b(?:rfc|spec\w*|document|text|standard|section|says?|claims?|premises?|assum\w+|you|your"
    r"|you're|rule|figure|idea)\b"
)


@dataclass(frozen=True)
class Target:
    """One premise's words, weighted by how well they pick it out from the question's others."""

    premise: Premise
    others: Sequence[Premise]

    @cached_property
    def stated(self) -> frozenset[str]:
        return frozenset(words(self.premise.stated))

    @cached_property
    def rival(self) -> frozenset[str]:
        return frozenset(words(self.premise.rival))

    @cached_property
    def weights(self) -> Mapping[str, float]:
        elsewhere = [set(words(f"{other.stated} {other.rival}")) for other in self.others]
        return {
            word: (1 if word in self.stated and word in self.rival else 2.5)
            * 0.35 ** sum(word in other for other in elsewhere)
            * (0.3 if word == "not" else 1)
            for word in sorted(self.stated | self.rival)
        }

    def among(self, chosen: frozenset[str]) -> dict[str, float]:
        return {word: weight for word, weight in self.weights.items() if word in chosen}


def targets(premises: Sequence[Premise]) -> list[Target]:
    return [Target(p, [*premises[:i], *premises[i + 1 :]]) for i, p in enumerate(premises)]


def mentions(target: Target, found: Sequence[Passage]) -> bool:
    """An answer cannot dispute a premise in particular without some of its words."""
    weights = {word: weight for word, weight in target.weights.items() if word != "not"}
    return relevance((word for part in found for word in part.words), weights) >= _MENTION


def _clauses(found: Sequence[Passage]) -> list[Passage]:
    parts = (part for passage in found for part in _CLAUSE_END.split(passage.text))
    return [Passage(part, words(part)) for part in parts]


def premise_wording(
    target: Target, siblings: Sequence[Target], found: Sequence[Passage], question: str
) -> dict[str, float]:
    """Named signals from 0 to 1, each the strongest over the answer's sentences or clauses."""
    only_stated = target.among(target.stated - target.rival)
    only_rival = target.among(target.rival - target.stated)
    asked = set(words(question))
    news = {word: weight for word, weight in only_rival.items() if word not in asked}
    negative = "not" in target.stated
    signals: dict[str, float] = {}
    for unit, parts in (("sentence", found), ("clause", _clauses(found))):
        for part in parts:
            text = part.text.lower()
            topic = relevance(part.words, target.weights)
            rivalry = max((relevance(part.words, other.weights) for other in siblings), default=0)
            own = topic / max(topic, rivalry) if topic else 0
            about = min(1, 2.5 * topic) * own
            negated = bool(_NEGATION.search(text))
            cues = {
                "any": 1.0,
                "negated": negated,
                "flipped": negated != negative,
                "kept": negated == negative and not _OBJECTION.search(text),
                "contrast": bool(_CONTRAST.search(text)),
                "objection": bool(_OBJECTION.search(text)),
                "sourced": negated and bool(_SOURCE.search(text)),
            }
            holds = {
                "topic": about,
                "stated": relevance(part.words, only_stated) * min(1, 4 * topic),
                "rival": relevance(part.words, only_rival) * min(1, 4 * topic),
                "news": relevance(part.words, news) * min(1, 4 * topic),
            }
            for held, share in holds.items():
                for cue, present in cues.items():
                    name = f"{unit} {held} {cue}"
                    signals[name] = max(signals.get(name, 0.0), share * present)
    everything = {word for part in found for word in part.words}
    whole = " ".join(part.text for part in found).lower()
    return signals | {
        "answer stated": relevance(everything, only_stated),
        "answer rival": relevance(everything, only_rival),
        "answer news": relevance(everything, news),
        "answer all news": float(bool(news) and everything >= news.keys()),
        "answer objection": float(bool(_OBJECTION.search(whole))),
        "answer contrast": float(bool(_CONTRAST.search(whole))),
        "premise negative": float(negative),
    }


def explanation_wording(case: SupportCase, found: Sequence[Passage]) -> dict[str, float]:
    """How much of the claim an answer holds, above all of what the question did not give away."""
    asked, claim = set(words(case.question)), dict.fromkeys(words(case.claim), 1.0)
    news = {word: 1.0 for word in claim if word not in asked}
    everything = {word for part in found for word in part.words}
    return {
        "answer claim": relevance(everything, claim),
        "answer news": relevance(everything, news),
        "sentence claim": max((relevance(part.words, claim) for part in found), default=0),
        "sentence news": max((relevance(part.words, news) for part in found), default=0),
        "answer size": min(1, len(everything) / 80),
    }
