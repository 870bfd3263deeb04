"""What a server means when it refuses a request. They agree on no code, so this reads words."""

import json
import re
from collections.abc import Iterable
from typing import Any

STATUSES = (400, 413, 422)
"""Those with which a server refuses what a request holds."""

_WINDOW = re.compile(
    r"context[ _](length|window|size|limit)|max_model_len|maximum model length"
    r"|(prompt|input) is too long|`inputs` tokens|(request|entity|payload) too large",
    re.IGNORECASE,
)
_CUT_OFF = re.compile(r"output limit was reached", re.IGNORECASE)
_FILTERED = re.compile(
    r"content[_ ](filter|policy|exists risk)|invalid_prompt|(cyber|bio)_policy|flagged"
    r"|^safety$|safety (system|reason|setting|filter)|block_?reason"
    r"|data_inspection_failed|prohibited_content|recitation",
    re.IGNORECASE,
)


def words_of(said: str) -> str:
    """An error's body without the copy of our request that some servers put in it."""

    def own(fields: dict[str, Any]) -> dict[str, Any]:
        return {k: v for k, v in fields.items() if k not in ("input", "request", "body")}

    try:
        return json.dumps(json.loads(said, object_hook=own), ensure_ascii=False)
    except (ValueError, RecursionError):
        return said


def is_filter(words: str) -> bool:
    return bool(_FILTERED.search(words))


def is_cut_off(words: str) -> bool:
    """The reply used up its tokens, and the server gives an error in its place."""
    return bool(_CUT_OFF.search(words))


def is_of_logprobs(status: int | None, words: str) -> bool:
    """It may be log-probabilities that were refused. A server that fails on them names nothing."""
    return status in (403, 500, 501) or bool(re.search(r"log[_ -]?prob|n_probs", words, re.I))


def is_window(words: str) -> bool:
    """The prompt and the token limit do not fit the context window."""
    return bool(_WINDOW.search(words))


def sizes_in(words: str) -> set[int]:
    """The numbers that may be a window or a limit, and not a status."""
    numbers = re.findall(r"\d{3,8}", re.sub(r"(?<=\d),(?=\d{3}\b)", "", words))
    return {int(number) for number in numbers} - {400, 413, 422}


def named_in(words: str, fields: Iterable[str]) -> str | None:
    """The first of these fields that a refusal names, as `top_p`, `topP` or `top-p`."""
    for name in fields:
        if re.search(rf"(?<![a-z_]){name.replace('_', '[_-]?')}(?![a-z_])", words, re.IGNORECASE):
            return name
    return None
