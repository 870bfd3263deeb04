"""Finds sentences, and the verbs and negations in them."""

from collections.abc import Iterator, Sequence

from ...text.keywords import wordset
from ..lexicon import ADVERBS, AUXILIARIES, CUES, NEGATIONS, VERBS
from .tokens import Token, word_at

WH = wordset("which what who when how where")
ARTICLES = wordset("a an the its my best no any their")
_LONGEST = 160


def sentences(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """Questions are dropped, unless they are a guess in a question's tone."""
    start = depth = 0
    for i, token in enumerate(tokens):
        depth = max(0, depth + (token.word == "(") - (token.word == ")"))
        ends = token.word in (".", "!", "?") and (not depth or i - start > 60)
        if ends or i - start >= _LONGEST or i == len(tokens) - 1:
            sentence = list(tokens[start : i if ends else i + 1])
            start, depth = i + 1, 0
            heads = [t.word for j, t in enumerate(sentence) if not j or sentence[j - 1].word == ":"]
            asks = any(w in WH or w in ("has", "did", "does", "do", "is", "was") for w in heads)
            asks = asks and word_at(sentence, 1) != "about"
            if sentence and not (
                token.word == "?" and (asks or "you" in (t.word for t in sentence))
            ):
                yield sentence


def is_verb(tokens: Sequence[Token], i: int) -> bool:
    word = word_at(tokens, i)
    if word == "'s":
        return word_at(tokens, i + 1) in ("a", "an", "the", "been", "not", "still")
    if word_at(tokens, i - 1) in ARTICLES and word not in AUXILIARIES:
        return False
    if word in VERBS:
        return not (
            i and tokens[i].raw.istitle() and word not in CUES and word_at(tokens, i - 1) != ":"
        )
    follows = i > 0 and (bool(tokens[i - 1].numbers) or tokens[i - 1].word in ("it", "which", "i"))
    looks = word.endswith(("s", "ed")) and len(word) > 3 and word not in ADVERBS | {"plus", "this"}
    return follows and looks and tokens[i].raw.islower() and word not in CUES


def first_verb(tokens: Sequence[Token]) -> int | None:
    return next((i for i in range(len(tokens)) if is_verb(tokens, i)), None)


def is_negated(words: Sequence[str], also: frozenset[str] = frozenset()) -> bool:
    return any(
        (word in NEGATIONS or word in also or (word == "instead" and bool(also)))
        and following not in ("only", "just", ",", "-", "mistaken", "sure", "certain", "wait", ":")
        for word, following in zip(words, [*words[1:], ""], strict=False)
    )
