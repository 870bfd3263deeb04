"""A checker's facts in one form, so that two wordings of a fact count as one."""

import re
from dataclasses import replace

from ...core.claims import Check
from ...core.records import Question
from ..rfc.lexicon import INVERSE

_RFC = re.compile(r"\brfc[ #-]{0,2}(\d{1,5})", re.IGNORECASE)


def home_of(question: Question) -> str:
    """The question's RFC as it stands in a topic, such as "rfc3866"."""
    named = _RFC.search(f"{question.id} {question.text}")
    return f"rfc{named[1]}" if named else ""


def canonical(check: Check, home: str) -> Check:
    """Relations are told from the side of the question's RFC, and authors go by surname."""
    if not check.facts and not check.denies:
        return check
    return replace(
        check,
        facts=tuple((*_fact(topic, value, home), truth) for topic, value, truth in check.facts),
        denies=tuple(_fact(topic, value, home) for topic, value in check.denies),
    )


def _fact(topic: str, value: str, home: str) -> tuple[str, str]:
    subject, _, attribute = topic.partition(" ")
    if attribute in INVERSE and f"rfc{value}" == home:
        return f"{home} {INVERSE[attribute]}", subject.removeprefix("rfc")
    return topic, value.rpartition(" ")[2] if attribute == "author" else value
