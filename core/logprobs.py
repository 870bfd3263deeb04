"""A reply's log-probabilities, from any of the forms in which servers give them."""

import codecs
import re
from collections.abc import Mapping
from itertools import accumulate
from typing import Any, TypedDict

_FLOOR = -9999.0
"""OpenAI's stand-in for minus infinity, which JSON lacks."""
_NOT_PLAIN = re.compile(r"[^A-Za-z0-9]+")


class TokenLogprobs(TypedDict):
    """The record `Logprobs` as JSON, in which form completions are saved and logged."""

    tokens: list[str]
    chosen: list[float]
    top: list[list[float]]


def read_logprobs(given: Any, text: str) -> TokenLogprobs | None:
    """A choice's `logprobs`. None unless they are whole, and their tokens spell `text`.

    Inspect's `hf` provider, for one, lists the likeliest tokens in place of those drawn.
    """
    try:
        flat = isinstance(given, Mapping) and "token_logprobs" in given
        found = _from_columns(given) if flat else _from_entries(given)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        return None
    tokens, top = found["tokens"], found["top"]
    # llama.cpp gives a token that a draft model wrote no alternatives, and a probability of 1.
    if not 0 < len(tokens) == len(found["chosen"]) == len(top) or any(top) != all(top):
        return None
    # The stand-in says only that a token was not among the likeliest.
    found["chosen"] = [
        value if value > _FLOOR else min((other for other in own if other > _FLOOR), default=value)
        for value, own in zip(found["chosen"], top, strict=True)
    ]
    if _FLOOR in found["chosen"]:
        return None
    return found if _NOT_PLAIN.sub("", text) in _NOT_PLAIN.sub("", "".join(tokens)) else None


def with_top(found: TokenLogprobs, most: int) -> TokenLogprobs:
    return {**found, "top": [own[:most] for own in found["top"]]}


def before(found: TokenLogprobs, tail: str) -> TokenLogprobs | None:
    """Without the tokens of a `tail` that was cut off the reply."""
    end = "".join(found["tokens"]).rfind(tail.rstrip() or tail)
    kept = sum(start < end for start in accumulate(map(len, found["tokens"]), initial=0))
    if not kept:
        return None
    return {
        "tokens": found["tokens"][:kept],
        "chosen": found["chosen"][:kept],
        "top": found["top"][:kept],
    }


def _from_entries(given: Any) -> TokenLogprobs:
    """The chat route's form. A character of several tokens counts as the text of its last."""
    entries = given
    if isinstance(given, Mapping):
        entries = [*(given.get("reasoning_content") or ()), *(given["content"] or ())]
    decode = codecs.getincrementaldecoder("utf-8")("replace").decode
    return {
        "tokens": [
            decode(bytes([*e["bytes"]])) if e.get("bytes") else e["token"] + "" for e in entries
        ],
        "chosen": [_rounded(entry["logprob"], 4) for entry in entries],
        "top": [_ranked(o["logprob"] for o in e.get("top_logprobs") or ()) for e in entries],
    }


def _from_columns(given: Mapping[str, Any]) -> TokenLogprobs:
    """The completions route's form."""
    tokens = [token + "" for token in given["tokens"]]
    return {
        "tokens": tokens,
        "chosen": [_rounded(value, 4) for value in given["token_logprobs"]],
        "top": [
            _ranked((own or {}).values()) for own in given.get("top_logprobs") or [{}] * len(tokens)
        ],
    }


def _ranked(values: Any) -> list[float]:
    return sorted((_rounded(_FLOOR if v is None else v, 3) for v in values), reverse=True)


def _rounded(value: float, digits: int) -> float:
    if not value < 1e-3:
        raise ValueError("not a log-probability")
    return min(0.0, round(max(float(value), _FLOOR), digits))
