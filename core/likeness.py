"""How alike two answers' short forms are, for a vote and for a detector."""

import re

_DENIALS = frozenset({"no", "not", "non", "never", "without"})


def likeness(one: str, other: str) -> float:
    """Dice's overlap, where one short form only adds words to the other: "hayek" is nearly
    "friedrich hayek", but "john adams" is not nearly "john smith"."""
    fewer, more = sorted((one, other), key=lambda form: len(_words(form)))
    some, every = _words(fewer), _words(more)
    if not some <= every or (every - some) & _DENIALS or _numbers(fewer) not in _numbers(more):
        return 0.0
    return 2 * len(some) / (len(some) + len(every))


def _words(form: str) -> set[str]:
    return {re.sub(r"(?<=[a-z]{2}[a-rt-z])s$", "", word) for word in form.split()}


def _numbers(form: str) -> str:
    return "".join(f"<{word}>" for word in form.split() if word[-1].isdigit())
