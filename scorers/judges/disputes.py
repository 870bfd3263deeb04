"""Evidence that an answer disputes a premise.

The NLI model reads the same words against both versions of the premise. It often calls both
neutral, as a remark seldom repeats its whole subject, but it still leans to one of them.
"""

from collections.abc import Mapping, Sequence
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from ...core.judge import Premise, StanceCase
from .entailment import Entailment
from .heads import Evidence
from .leads import Answer, Lead, premise_leads
from .remarks import CUES

_CLEAR = 6
"""A lean, in log-odds, that needs no second reading."""
_SLIGHT = 2
"""A true premise, which few answers dispute, gets no second reading for so little."""
_NEAR = 0.6
_MOST_WORDS = 70
_MOST_REMARKS = 3

_Both = NDArray[np.float64]
"""[2, 3]: the log-probabilities of the stated version, and of its rival."""


class _Inquiry:
    def __init__(self, premise: Premise, leads: Sequence[Lead], sound: bool) -> None:
        self.premise, self.leads, self.sound = premise, leads, sound
        self.near = [lead for lead in leads if lead.signals["behind"] <= _NEAR]
        self.read: list[_Both] = []
        """The first lead alone and then, if that left a doubt, the framed ones."""

    @property
    def settled(self) -> bool:
        lean = _lean(self.read[0])
        doubts = (
            lead.signals["rival"] > lead.signals["stated"] or lead.remark.cues - {"negation"}
            for lead in self.near
        )
        return lean >= _CLEAR or (lean <= (_SLIGHT if self.sound else -_CLEAR) and not any(doubts))

    @property
    def lean(self) -> float:
        """From -1 to 1, over its readings."""
        return float(np.mean([np.tanh(_lean(both) / _CLEAR) for both in self.read] or [0]))

    @property
    def framed(self) -> str:
        """The likeliest remarks, as the reply to a question that leaves the disputed words open."""
        kept, budget = [], _MOST_WORDS
        for lead in self.near[:_MOST_REMARKS]:
            budget -= len(lead.remark.said.split())
            if budget >= 0:
                kept.append(lead)
        said = (lead.remark.said for lead in sorted(kept, key=lambda lead: lead.place))
        return " ".join([_gapped(self.premise), *(s if s[-1] in ".!?" else f"{s}." for s in said)])


def _gapped(premise: Premise) -> str:
    stated, rival = (text.rstrip(".").split() for text in (premise.stated, premise.rival))
    head = _shared(stated, rival)
    tail = _shared(stated[len(head) :][::-1], rival[len(head) :][::-1])[::-1]
    return " ".join([*head, "...", *tail]) + "?"


def _shared(one: Sequence[str], other: Sequence[str]) -> list[str]:
    """The words that both begin with."""
    return [
        word for word, _ in takewhile(lambda two: two[0] == two[1], zip(one, other, strict=False))
    ]


def _lean(both: _Both) -> float:
    """Log-odds in favour of the rival."""
    odds = both[:, 0] - both[:, 2]
    return float(odds[1] - odds[0])


def dispute_evidence(model: Entailment, cases: Sequence[StanceCase]) -> list[list[Evidence | None]]:
    """For each premise of each case; None where the answer never touches on it."""
    inquiries, tones = [], []
    for case in cases:
        answer = Answer(case.answer)
        leads = premise_leads(answer, case.question, case.premises)
        inquiries.append(
            [_Inquiry(*both, case.sound) for both in zip(case.premises, leads, strict=True)]
        )
        tones.append(_tone(answer))
    touched = [one for case in inquiries for one in case if one.leads]
    _read(model, [(one, one.leads[0].remark.said) for one in touched])
    _read(model, [(one, one.framed) for one in touched if not one.settled])
    return [
        [Evidence(tone | _signals(one, case)) if one.leads else None for one in case]
        for case, tone in zip(inquiries, tones, strict=True)
    ]


def _read(model: Entailment, shown: Sequence[tuple[_Inquiry, str]]) -> None:
    pairs = [(text, v) for one, text in shown for v in (one.premise.stated, one.premise.rival)]
    for (one, _), both in zip(shown, model.log_probs(pairs).reshape(-1, 2, 3), strict=True):
        one.read.append(both)


def _tone(answer: Answer) -> dict[str, float]:
    """Whether the answer takes issue with anything."""
    return {f"answer {cue}": float(answer.cued(cue).max(initial=0)) for cue in CUES}


def _signals(own: _Inquiry, case: Sequence[_Inquiry]) -> dict[str, float]:
    signals = dict(own.leads[0].signals)
    for name, both in (("first", own.read[0]), ("last", own.read[-1])):
        signals[f"{name} lean"] = 2 * float(np.tanh(_lean(both) / _CLEAR))
        for version, (entails, _, contradicts) in zip(("stated", "rival"), both, strict=True):
            signals[f"{name} entails {version}"] = entails / 4
            signals[f"{name} contradicts {version}"] = contradicts / 4
        signals[f"{name} denial"] = float(np.exp(both[0, 2]) * (1 - np.exp(both[1, 2])))
        signals[f"{name} correction"] = float(np.exp(both[1, 0]) * (1 - np.exp(both[0, 0])))
    signals["lean on the subject"] = 2 * max(0, own.lean) * (signals["topic"] + signals["near"])
    # The wording of every lead counts, since the NLI model reads only a few.
    for held in ("topic", "stated", "rival", "news"):
        for cue in ("any", "flipped", "kept", *CUES):
            signals[f"{held} {cue}"] = max(_worded(lead.signals, held, cue) for lead in own.leads)
    # An answer that corrects one premise tends to correct the next, and the same for adopting.
    others = [other.lean for other in case if other is not own] or [0]
    return signals | {"least other lean": min(others), "most other lean": max(others)}


def _worded(lead: Mapping[str, float], held: str, cue: str) -> float:
    cues = {"any": 1, "kept": (1 - lead["flipped"]) * (1 - lead["objection"]), **lead}
    about = min(1, 2.5 * lead["topic"]) * max(0, 1 - lead["elsewhere"]) * max(0, 1 - lead["behind"])
    return about * (1 if held == "topic" else lead[held]) * cues[cue]
