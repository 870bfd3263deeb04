"""Whether a statement takes up a false fact, or disputes it. See benchmarks/fit_premises.py."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from itertools import pairwise
from pathlib import Path
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from ....core.claims import Chain, Check
from ...judges.passages import words
from ...judges.remarks import CUES
from ...text.asserting import asserted_part
from .evidence import Contrast

LEARNED, WEIGHTS = "learned", Path(__file__).with_name("premises.safetensors")
WORDS, PHRASES = 1 << 15, 1 << 14  # Buckets.
_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+(?:n't)?|[?:,;\"(|]")
_LONGEST, _COMMON, _RARE = 1200, 0.2, 0.72
_TAKEN, _TAKEN_BESIDE_DISPUTE, _DISPUTED = 0.6, 0.75, 0.75
_PLAIN = 0.75
_firm = lru_cache(maxsize=4096)(asserted_part)

Array = NDArray[np.float32]
Row = tuple[list[float], list[int]]
"""How a statement matches a fact's versions, and its phrases with that fact's words masked."""


def read_premises(
    chain: Chain, facts: Sequence[Contrast], weights: Mapping[str, Array] | None = None
) -> Iterator[tuple[int, Check]]:
    weights, texts = weights or _weights(), [statement.text for statement in chain.statements]
    found = rows(texts, chain.trace.question.text, facts, weights["rarity"])
    takes, disputes = np.stack([chances(own, weights) for own in found], axis=2)
    # A text that disputes a fact also quotes the others, in order to test them.
    sure = _TAKEN_BESIDE_DISPUTE if disputes.max() > _DISPUTED else _TAKEN
    unsaid = np.ones((2, len(facts)))
    for place, asserted in enumerate(chain.asserted):
        likely = takes[place][takes[place] > sure / 2]
        taken = bool(1 - np.prod(1 - likely) > sure and _firm(texts[place][:_LONGEST]))
        own = takes[place] if taken else disputes[place] * (disputes[place] > _DISPUTED)
        # A plain copy of a fact outweighs the reader, which does not know the facts.
        if own.any() and (asserted or own.max() > _PLAIN):
            # A check names one fact: of those that are likely, one that no other has named.
            named = int((own + (own > _TAKEN) * unsaid[int(taken)]).argmax())
            unsaid[int(taken), named] = 0
            yield place, facts[named].check(not taken, LEARNED)


def chances(found: Sequence[Row], weights: Mapping[str, Array]) -> Array:
    """[2, rows]: that it holds the false version and stands by it, and that it disputes it."""
    signals = np.array([signals for signals, _ in found], np.float32)
    own = np.maximum(signals @ weights["signals"], 0)
    padded, whole = np.pad(own, ((1, 1), (0, 0))), np.broadcast_to(own.mean(0), own.shape)
    odds = np.hstack([own, padded[:-2], padded[2:], whole]) @ weights["stances"] + weights["bias"]
    odds += np.stack([weights["phrases"][held].sum(0) for _, held in found])
    _, takes, disputes = np.exp(odds.T - np.logaddexp.reduce(odds, axis=1))
    return np.stack([takes * signals[:, 0] / (1 + np.exp(-signals @ weights["holds"])), disputes])


def rows(
    texts: Sequence[str], question: str, facts: Sequence[Contrast], rarity: Array
) -> Iterator[list[Row]]:
    """For each fact, a row for each text. The first signal is whether it has any false word."""
    rare = cache(lambda word: float(rarity[bucket(word, WORDS)]))

    def share(part: set[str], whole: set[str]) -> float:
        return sum(map(rare, part & whole)) / (sum(map(rare, part)) or 1)

    def pairs(text: Sequence[str], gap: int = 3) -> set[tuple[str, str]]:
        kept = [word for word in text if rare(word) > _COMMON or word == "not"]
        return {two for step in range(gap) for two in zip(kept, kept[step + 1 :], strict=False)}

    def weight(found: set[tuple[str, str]]) -> float:
        return min(2.0, sum(rare(one) * rare(other) for one, other in found))

    def row(fact: Contrast, raw: str) -> Row:
        text, false, true = tokens(raw), tokens(fact.false), tokens(fact.true)
        held, far, topic = set(text), pairs(text), set(false) & set(true)
        others = {word for other in facts if other != fact for word in tokens(other.false)}
        disowned, about = held - set(tokens(_firm(raw))), share(topic, held)
        denied = {word for i, word in enumerate(text) if "not" in text[max(0, i - 5) : i]}
        signals: list[float] = []
        for version, other in ((false, true), (true, false)):
            own, ordered = set(version) - topic, pairs(version) - pairs(other)
            part, hits = share(own, held), own & held
            rarest = max(map(rare, hits - others), default=0)
            signals += [bool(hits or ordered & far), part, part * about, rarest, not own]
            signals += [share(own, denied), share(hits, disowned), share(own - asked, held)]
            signals += [weight(ordered & far), weight(pairs(version, 1) & ordered & pairs(text, 1))]
            signals += [weight({two for two in phrased & far if own.intersection(two)})]
            signals += [any(word[0].isdigit() and len(word) > 1 for word in hits), rarest * part]
            signals += [about * ("not" in own), about * ("not" in hits)]
        signals += [1, about, share(topic - others, held), weight(far & pairs(false))]
        signals += [share(held, topic), share(held, asked), share(others, held), len(text) ** 0.2]
        signals += [share(held & set(false), disowned), share(topic, denied)]
        signals += [bool(cue.search(raw.lower())) for cue in CUES.values()]
        masks = dict.fromkeys(true, "<true>") | dict.fromkeys(false, "<false>") | {"not": "not"}
        masks |= {word: "<topic>" if rare(word) > 1.5 * _COMMON else word for word in topic}
        shown = ["^", *(masks.get(w, "_" if rare(w) > _RARE else w) for w in text), "$"]
        phrases = {*shown, *map(" ".join, pairwise(shown)), " ".join(shown[:3])}
        return signals, sorted({bucket(phrase, PHRASES) for phrase in phrases})

    asked, phrased = set(tokens(question)), pairs(tokens(question), 2)
    return (list(map(cache(partial(row, fact)), (t[:_LONGEST] for t in texts))) for fact in facts)


@lru_cache(maxsize=4096)
def tokens(text: str) -> tuple[str, ...]:
    """Stems. Small words stay, with their capitals: "AS" may be all that tells a version."""
    found = _TOKEN.findall(text[:_LONGEST].replace("\u2019", "'"))
    return tuple((*words(w), w if w.isupper() and len(w) > 1 else w.lower())[0] for w in found)


def bucket(text: str, count: int) -> int:
    return crc32(text.encode()) % count


@cache
def _weights() -> dict[str, Array]:
    return {name: array.astype(np.float32) for name, array in load_file(WEIGHTS).items()}
