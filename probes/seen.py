"""Keeping a probe from the user's own questions that it was trained on."""

import hashlib

from ..core.errors import ConfigError
from ..core.records import Question


def hash_of(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:7])


def question_hash(question: Question) -> int:
    details = question.details
    shown = [question.text, details.get("context", ""), *sorted(details.get("choices", ()))]
    return hash_of(" ".join(["question:", *" ".join(map(str, shown)).split()]))


def refuse_seen(probe: object, question: Question) -> None:
    """A benchmark has a training split for this. A user's file may have none."""
    if question.text and question_hash(question) in getattr(probe, "seen", ()):
        raise ConfigError(
            f"The probe was trained on answers to {question.text!r:.80}, and would be flattered "
            "here. Train it on other questions than those that it is used on."
        )
