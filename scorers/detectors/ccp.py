"""Claim-conditioned probability (Fadeeva et al., 2024): doubt of a token's meaning, not wording.

Each statement is a claim. The NLI model compares bare tokens, without their context.
"""

import math
import re
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.detector import Case, Detection, Needs, Tools
from ...core.reading import Signals, Wanted
from ...core.statements import Statement
from .functions import FunctionDetector
from .sampling import mean_finding
from .stretches import NO_STATEMENTS, NO_TOKENS, UNREAD, tokens_in

TOP = 10
_ENTAIL, _NEUTRAL, _CONTRADICT = range(3)
_WORD = re.compile(r"\w+(?:['’]\w+)*")

# Negations, numbers and words of order ("before", "more") can make a claim false, so none is here.
_STOP_WORDS = """
    a an the this that these those such
    i me my we us our you your he him his she her it its they them their itself themselves
    who whom whose which what when where why how there here
    am is are was were be been being do does did has have had having will would shall
    it's that's there's i'm i've i'll we're we've they're you're let's
    and or but so if as than then because while also just very too
    of in on at to from by for with about into onto through during
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


@dataclass(frozen=True)
class _Choice:
    """A token and its rivals, as the NLI model sees them, with their log-probabilities."""

    word: str
    logprob: float
    rivals: list[tuple[str, float]]


def _detect(cases: Sequence[Case], tools: Tools) -> list[Detection]:
    claims = [[_choices(case, statement) for statement in case.statements] for case in cases]
    choices = (choice for each in claims for claim in each for choice in claim or ())
    pairs = list(dict.fromkeys((c.word, rival) for c in choices for rival, _ in c.rivals))
    pairs = list(dict.fromkeys([*pairs, *((b, a) for a, b in pairs)]))
    found = tools.nli(pairs).argmax(1).tolist() if pairs else []
    labels = dict(zip(pairs, found, strict=True))
    return [_detection(*pair, labels) for pair in zip(cases, claims, strict=True)]


def content_tokens(case: Case, signals: Signals, statement: Statement) -> list[int]:
    """A statement's tokens, but for those that lie in a stop word."""
    origin = statement.start - case.start
    words = list(_WORD.finditer(case.text, origin, statement.end - case.start))
    stops: set[int] = set()
    for word in words:
        # Capitals mark a name or an option ("US", "Will", "A"), except at the head of a sentence.
        opens = word is words[0] and len(words) > 1 and word[0] != "A"
        spelled = word[0].replace("’", "'")
        if opens or spelled.partition("'")[0] == "I":
            spelled = spelled[0].lower() + spelled[1:]
        if spelled in STOP_WORDS:
            stops.update(tokens_in(signals, case.start + word.start(), case.start + word.end()))
    tokens = tokens_in(signals, statement.start, statement.end).tolist()
    return [token for token in tokens if token not in stops]


def _choices(case: Case, statement: Statement) -> list[_Choice] | None:
    """None for a statement that was not read."""
    signals = case.signals
    if not (signals and signals.alternatives):
        return None
    if not len(tokens_in(signals, statement.start, statement.end)):
        return None
    choices = []
    for token in content_tokens(case, signals, statement):
        logprob, rivals = float(signals.logprob[token]), signals.alternatives[token][:TOP]
        if len(rivals) == TOP and logprob >= rivals[-1][1]:
            rivals = rivals[:-1]  # The token itself is among the top ten.
        choices.append(
            _Choice(_bare(signals.tokens[token]), logprob, [(_bare(t), p) for t, p in rivals])
        )
    return choices


def _bare(token: str) -> str:
    return token.strip(string.punctuation + " \n")


def _detection(
    case: Case, claims: list[list[_Choice] | None], labels: Mapping[tuple[str, str], int]
) -> Detection:
    if not (case.signals and case.signals.alternatives):
        return UNREAD
    scores = [
        None if claim is None else abs(math.expm1(sum(_log_ccp(c, labels) for c in claim)))
        for claim in claims
    ]
    return mean_finding(scores, (NO_TOKENS if claims else NO_STATEMENTS).error)


def _log_ccp(choice: _Choice, labels: Mapping[tuple[str, str], int]) -> float:
    same, opposed = choice.logprob, -math.inf
    for rival, logprob in choice.rivals:
        verdicts = {labels[choice.word, rival], labels[rival, choice.word]} - {_NEUTRAL}
        if verdicts == {_ENTAIL}:
            same = np.logaddexp(same, logprob)
        elif verdicts == {_CONTRADICT}:
            opposed = np.logaddexp(opposed, logprob)
    return float(same - np.logaddexp(same, opposed))


CCP = FunctionDetector("ccp", 1, Needs(reading=Wanted(alternatives=TOP), nli=True), _detect)
