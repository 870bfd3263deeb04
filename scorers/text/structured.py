"""Structured data in what a chat model wrote."""

import json
import re
from collections.abc import Iterator
from typing import Any

_OPENING = re.compile(r'\{\s*"')
_MAX_TRIES = 200


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """The outermost JSON objects in a text, whatever prose or code fences surround them."""
    decoder = json.JSONDecoder(strict=False)
    position = 0
    for _ in range(_MAX_TRIES):
        opening = _OPENING.search(text, position)
        if opening is None:
            return
        try:
            value, position = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            position = opening.end()
        else:
            yield value
