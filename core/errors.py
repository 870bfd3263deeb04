"""The errors that a user can cause and put right."""

import logging
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache


class CotauditError(Exception):
    """Root of our errors. The message names the cause and needs no traceback."""


class ConfigError(CotauditError):
    """A model config, task name or option is wrong."""


class DataError(CotauditError):
    """An input file is missing, malformed or ambiguous."""


class ModelError(CotauditError):
    """A model could not be loaded or reached."""


@lru_cache(maxsize=256)
def warn_once(message: str) -> None:
    """For what many traces would each say, or a second reading of the same file."""
    logging.getLogger("cotaudit").warning(message)


def suggest(word: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid word nearest to `word`, or else all of them."""
    choices = sorted(valid)
    by_lower = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word.lower(), by_lower, n=1)
    if nearest:
        return f"Did you mean '{by_lower[nearest[0]]}'?"
    return f"Choose from: {', '.join(choices)}."
