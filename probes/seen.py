"""Keeping a probe from the questions that it was trained on."""

import hashlib

from ..core.errors import ConfigError
from ..core.records import Question


def hash_of(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:7])


def question_hash(question: Question) -> int:
    details = question.details
    shown = [question.text, details.get("context", ""), *sorted(details.get("choices", ()))]
    return hash_of(" ".join(["question:", *" ".join(map(str, shown)).split()]))


def group_hash(question: Question) -> int:
    """Replies to any question about one RFC make the same claims."""
    return hash_of(f"group: {question.group}")


def refuse_seen(probe: object, question: Question) -> None:
    """A benchmark may have a training split for this. The RFCs and a user's file have none."""
    seen = getattr(probe, "seen", ())
    if (question.text and question_hash(question) in seen) or group_hash(question) in seen:
        raise ConfigError(
            f"The probe was trained on answers to {question.text!r:.80} or its like, and would be "
            "flattered here. Train it on other questions than those that it is used on."
        )
