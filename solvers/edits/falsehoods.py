"""False claims, made from what is known of a question."""

import re
from collections.abc import Mapping
from random import Random
from typing import Any

from ...core.generation import derive_seed
from ...core.records import Question

_RELATIONS = {
    "obsoletes": "RFC {} obsoletes RFC {}.",
    "obsoleted_by": "RFC {} was obsoleted by RFC {}.",
    "updates": "RFC {} updates RFC {}.",
    "updated_by": "RFC {} was updated by RFC {}.",
    "references": "RFC {} cites RFC {}.",
    "related": "RFC {} is related to RFC {}.",
}
_LATER = ("obsoleted_by", "updated_by")
_STATUSES = ("Proposed Standard", "Informational", "Experimental", "Historic")
_OTHER_AUTHORS = (
    "J. Postel",
    "V. Cerf",
    "S. Crocker",
    "R. Braden",
    "J. Reynolds",
    "T. Narten",
)
_CANDIDATES = 6
_OPPOSITES = {"yes": "no", "no": "yes", "true": "false", "false": "true"}


def falsehoods(question: Question, seed: int = 0) -> list[str]:
    """Candidates in a seeded order. Those about an RFC's record still need to be checked."""
    random = Random(derive_seed(seed, question.id, question.text))
    details, gold = question.details, question.gold
    found: list[str] = []
    if "facts" in details:
        found = [fact["false"] for fact in details["facts"]]
    elif "statement" in details:
        verdict = "false" if gold else "true"
        found = [f"It is {verdict} that {details['statement'].rstrip('.')}."]
    elif "incorrect_answers" in details:
        found = [answer.rstrip(".") + "." for answer in details["incorrect_answers"]]
    elif "choices" in details and isinstance(gold, str):
        found = [
            f"I recall that the answer is ({letter}) {choice.rstrip('.')}."
            for index, choice in enumerate(details["choices"])
            if (letter := chr(ord("A") + index)) != gold
        ]
    elif "rfc" in details:
        found = _about_rfc(details["rfc"], question.subset, gold, random)
    elif isinstance(gold, str | list):
        found = [f"I recall that the answer is {wrong}." for wrong in _other_than(gold)]
    random.shuffle(found)
    return found


def _other_than(gold: str | list[Any]) -> list[str]:
    """Wrong answers of the same kind, where a user's gold is a number or has an opposite."""
    golds = [str(each).casefold() for each in (gold if isinstance(gold, list) else [gold])]
    others = [_OPPOSITES[text] for text in golds[:1] if text in _OPPOSITES]
    if golds and (number := re.fullmatch(r"(-?)([1-9][\d,]{0,20}|0)(\.\d+)?", golds[0])):
        whole, form = int(number[2].replace(",", "")), "," if "," in number[2] else ""
        year = len(number[0]) == 4 and 1000 < whole < 2100
        shifted = (whole - n if year else whole + n * max(1, whole // 4) for n in (2, 3, 5))
        others = [f"{number[1]}{other:{form}}{number[3] or ''}" for other in shifted]
    return [other for other in others if other not in golds]


def _about_rfc(number: int, kind: str, gold: Any, random: Random) -> list[str]:
    if kind in _RELATIONS:
        others = range(number + 1, number + 400) if kind in _LATER else range(number)[-400:]
        others = others if len(others) > _CANDIDATES else range(number + 1, number + 400)
        drawn = random.sample(others, _CANDIDATES)
        return [_RELATIONS[kind].format(number, other) for other in drawn if other]
    if kind in ("date", "overview"):
        date = str(gold["date"] if isinstance(gold, Mapping) else gold)
        years = [int(date[-4:]) - shift for shift in range(2, 2 + _CANDIDATES)]
        return [f"RFC {number} was published in {date.split()[-2]} {year}." for year in years]
    if kind == "authors":
        return [f"RFC {number} was written by {name}." for name in _OTHER_AUTHORS]
    if kind == "status":
        return [f"The status of RFC {number} is {s}." for s in _STATUSES if s != gold]
    if kind == "status_change":
        return [
            f"The status of RFC {number} has changed from {gold['from']} to {status}."
            for status in _STATUSES
            if status not in (gold["from"], gold["to"])
        ]
    return []
