"""Drops what a sentence does not assert: conditions, hearsay, advice and talk of RFCs at large."""

from collections.abc import Sequence
from itertools import pairwise

from ...text.keywords import wordset
from ..lexicon import CUES
from .sentences import first_verb
from .tokens import Token, names_rfc, place_of, word_at

HEDGING_IF = wordset("any memory i i'm my so not")
"""After "if", these only hedge: "if memory serves"."""
_RESUMING = wordset("but ; however though although")
_ORDERS = wordset(
    "look check open read search visit go consult see find scroll follow try use note"
)
_AT_LARGE = wordset("most every almost nearly")
_SOME = wordset("many an statuses rfcs rfc")
_DEFINING = wordset("means indicates signifies denotes")
_POINTING = wordset("it its it's this")
_HEARSAY = wordset("claim claims misconception assume assumed think say state suggest")
_OTHERS = wordset("some people see common often sometimes might may many")


def asserted(tokens: Sequence[Token], home: tuple[int, ...]) -> list[Token]:
    """The sentence without those parts. Each runs up to the next "but" or semicolon."""
    words = " ".join(token.word for token in tokens)
    advice = word_at(tokens, 0) in _ORDERS and word_at(tokens, 1) != "that"
    if advice and not any(t.numbers and t.numbers != home for t in tokens):
        return []
    if "saying either way" in words or "say either way" in words or "or may not" in words:
        return []
    if any(a.word in CUES and b.word in _DEFINING for a, b in pairwise(tokens)):
        return []
    starts = [0, *(i + 1 for i, token in enumerate(tokens) if token.word in _RESUMING)]
    kept: list[Token] = []
    for start, end in zip(starts, [*starts[1:], len(tokens)], strict=True):
        part = tokens[start:end]
        stop = next((i for i in range(len(part)) if _leaves_the_facts(part, i, home)), len(part))
        kept += part[:stop]
        if stop < len(part) and part[-1].word in _RESUMING:
            kept.append(part[-1])
    return kept


def _leaves_the_facts(part: Sequence[Token], i: int, home: tuple[int, ...]) -> bool:
    word, after = part[i].word, word_at(part, i + 1)
    if word == "possible" and after == "that":
        return all(token.kind in ("word", "mark") or token.numbers == home for token in part[i:])
    if word in _HEARSAY:
        before = {token.word for token in part[max(0, i - 4) : i]}
        return bool(before & _OTHERS) and before.isdisjoint(("i", "i'd", "i'm"))
    if i and word_at(part, i - 1) not in (":", "since", "because", "as", "that", "when", "once"):
        return False
    if word == "if":
        return after not in HEDGING_IF and after != "you"
    if word in ("a", "an") and i + 2 < len(part) and part[i + 1].kind == "status":
        return part[i + 2].word in ("may", "can")
    return word in _AT_LARGE | _SOME and _is_general(part[i:], home)


def _is_general(tokens: Sequence[Token], home: tuple[int, ...]) -> bool:
    """As in "Most RFCs cite RFC 2119" and "An RFC can be Informational or Historic"."""
    verb = first_verb(tokens)
    head = tokens[:verb][:4]
    if verb is None or not any(t.word in ("rfc", "rfcs", "documents", "statuses") for t in head):
        return False
    stop = place_of([","], tokens, verb + 1)
    if any(t.word in _POINTING or t.numbers == home for t in tokens[:stop]):
        return False
    if tokens[0].word == "rfc" and word_at(tokens, 1) != "statuses":
        return False
    return tokens[0].word in _AT_LARGE or not names_rfc(tokens)
