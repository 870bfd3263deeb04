"""Whether one fact holds, with the record that shows it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ...rfc.checks import author_named, is_true
from ...rfc.claim import Claim
from ...rfc.library import Library
from ...rfc.parse.names import is_organisation, name_parts
from ...rfc.record import MONTHS, RELATIONS, STANDARDS, Rfc
from ...rfc.titles import same_title
from ...text.keywords import wordset
from .reading import Fact

_ROUGHLY = wordset(
    """around about circa approximately roughly somewhere thereabouts introduced standardized
    standardised created approved ratified developed"""
)
"""What comes shortly before publication counts as a rough date for it."""
_AT_FIRST = wordset("originally initially original initial first published issued began started")
_PAST = _AT_FIRST | wordset("was wasn't were had been from")
_NOW = wordset("now current currently today still status remains to became")
_ONLY = wordset("only sole solely alone single")
_SPANS = {"before": (-math.inf, 0), "after": (0, math.inf)}
_SETTLED = 9000
"""Below this, a number that the index lacks was never issued. Above it, it may yet be."""
_VERBS = {
    "obsoletes": ("obsoletes", "obsoletes no RFC"),
    "obsoleted_by": ("is obsoleted by", "has not been obsoleted"),
    "updates": ("updates", "updates no RFC"),
    "updated_by": ("is updated by", "has not been updated"),
}


@dataclass(frozen=True)
class Finding:
    truth: bool | None
    rfc: int
    attribute: str
    value: str
    positive: bool
    record: str
    """A true sentence on the topic, or else why there is none."""
    by_meaning: bool = False

    @property
    def topic(self) -> str:
        return f"rfc{self.rfc} {self.attribute}"


def look_up(fact: Fact, library: Library) -> Finding:
    if fact.attribute == "cited_by" and isinstance(fact.value, int):
        fact = fact.turned()
    rfc = library.rfcs.get(fact.subject)
    # A round number with a date stands for the RFCs near it.
    anchor = fact.attribute == "date" and not fact.subject % 100
    implies_it = (fact.positive and not anchor) or fact.attribute == "exists"
    if rfc is None and 0 < fact.subject < _SETTLED and implies_it:
        fact = replace(fact, attribute="exists", value=None)
        truth: bool | None = not fact.positive
        record = f"RFC {fact.subject} was never issued."
    elif fact.attribute in RELATIONS:
        truth, record = _relation(fact, library)
    elif rfc and fact.attribute != "cited_by":
        truth, record = _attribute(fact, rfc, library)
    else:
        truth, record = None, _unknown(fact.subject)
    value = "any" if fact.value is None else str(fact.value)
    return Finding(truth, fact.subject, fact.attribute, value, fact.positive, record)


def _unknown(number: int) -> str:
    return f"The facts hold no record of RFC {number}."


def _listed(items: Iterable[str]) -> str:
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last


def _links(number: int, relation: str, library: Library) -> str:
    linked = sorted(library.linked(number, relation))
    verb, none = _VERBS[relation]
    said = f"{verb} {_listed(f'RFC {n}' for n in linked)}" if linked else none
    return f"RFC {number} {said}."


def _relation(fact: Fact, library: Library) -> tuple[bool | None, str]:
    number, relation, other = fact.subject, fact.attribute, fact.value
    linked, rfc = library.linked(number, relation), library.rfcs.get(number)
    if not isinstance(other, int):
        if rfc is None and not linked:
            return None, _unknown(number)
        if relation == "obsoleted_by" and not linked and rfc and "Historic" in rfc.statuses:
            return None, _status(rfc)  # That is obsolete, in the everyday sense.
        # True under any index is true, whichever the polarity.
        never = not linked or (rfc is not None and not all(rfc.relations[relation]) and _aged(rfc))
        return bool(linked) if fact.positive else never, _links(number, relation, library)
    if rfc is None:
        if other not in library.rfcs:
            return None, f"The facts hold no record of RFC {number} or RFC {other}."
        return _relation(fact.turned(), library)
    record = _links(number, relation, library)
    if other in linked:
        readings = rfc.relations[relation]
        since = any(other in r for r in readings) and not all(other in r for r in readings)
        if fact.positive and "only" in fact.words and all(len(r) > 1 for r in readings):
            return None, record  # Either end may be what "only" limits.
        return fact.positive or since, record
    old, new = (other, number) if relation in ("obsoletes", "updates") else (number, other)
    if "successor" in fact.words and new in library.linked(old, "updated_by"):
        return None, f"{record} RFC {new} updates RFC {old}."
    if new in library.descendants(old):
        # In everyday words a later successor replaces an RFC too, and a successor is an update.
        formal = any(word.startswith("obsolet") for word in fact.words) or not fact.words
        if relation.startswith("obsolete") and not formal:
            return None, f"{record} RFC {new} is a later successor of RFC {old}."
        if relation.startswith("update") and "update" in fact.words and fact.positive:
            return None, f"{record} RFC {new} is a successor of RFC {old}."
    return not fact.positive, record


def _aged(rfc: Rfc) -> bool:
    return any(len(readings) > 1 for readings in rfc.relations.values())


def _attribute(fact: Fact, rfc: Rfc, library: Library) -> tuple[bool | None, str]:
    name, value = f"RFC {rfc.number}", str(fact.value)
    holds: bool | None
    match fact.attribute:
        case "date":
            rough = rfc.number in library.rough_dates
            holds = _dated(fact, rfc, rough)
            date = rfc.dates[0].split()[-1:] if rough else rfc.dates[0].split()
            record = f"{name} was published {'on' if len(date) > 2 else 'in'} {' '.join(date)}."
        case "title":
            holds = same_title(value, rfc, library, not fact.words.isdisjoint(("also", "known")))
            record = f'{name} is titled "{rfc.title}".'
        case "author":
            holds = _wrote(fact, rfc, library)
            record = f"{name} was written by {_listed(rfc.authors or ['no named author'])}."
        case "cites":
            if fact.value is None:
                sure = bool(rfc.sources)
                record = (
                    f"{name} has references." if sure else f"The facts lack {name}'s references."
                )
                return fact.positive if sure else None, record
            cited = fact.value in rfc.cites
            # Its text may name an RFC outside the list of references.
            holds = (
                cited
                if cited or (rfc.sources and fact.value not in (*rfc.related, rfc.number))
                else None
            )
            record = (
                f"The references of {name} {'include' if cited else 'do not include'} RFC {value}."
            )
            if holds is None:
                record = f"The facts do not settle whether {name} cites RFC {value}."
        case "exists":
            holds, record = True, f'{name} exists, and is titled "{rfc.title}".'
        case "series":
            holds = _holds(fact, rfc)
            record = f"{name} is also {_listed(rfc.series)}." if rfc.series else _status(rfc)
        case "changed":
            return _holds(fact, rfc, fact.positive), _status(rfc)
        case _:
            if not fact.positive and len(rfc.statuses) > 1 and value in rfc.statuses:
                return True, _status(rfc)
            holds, record = _ranked(fact, rfc), _status(rfc)
    return None if holds is None else holds == fact.positive, record


def _holds(fact: Fact, rfc: Rfc, positive: bool = True) -> bool | None:
    return is_true(Claim(rfc.number, fact.attribute, fact.value, positive, (0, 0)), rfc)


def _status(rfc: Rfc) -> str:
    now = f"The status of RFC {rfc.number} is {rfc.statuses[0]}"
    if rfc.first_status in (None, rfc.statuses[0]):
        return f"{now}, as it was at publication." if rfc.first_status else f"{now}."
    return f"{now}, and at publication it was {rfc.first_status}."


def _ranked(fact: Fact, rfc: Rfc) -> bool | None:
    now = _holds(replace(fact, attribute="status"), rfc)
    first = _holds(replace(fact, attribute="first_status"), rfc)
    # It may have held a level of the standards track between its first status and its present one.
    between = fact.value in STANDARDS and rfc.first_status in STANDARDS
    between = between and rfc.first_status not in rfc.statuses
    if fact.value == "Internet-Draft" and not fact.words.isdisjoint(_PAST):
        return None  # Most RFCs were drafts once.
    if fact.words.isdisjoint(_PAST) or not fact.words.isdisjoint(_NOW - {"status"}):
        moved = not fact.words.isdisjoint(("to", "became")) and between
        # Its header names its first category for ever.
        printed = (
            first
            and fact.words.isdisjoint(_NOW)
            and (fact.value == "Standards Track" or "is" not in fact.words)
        )
        return None if not now and (printed or moved) else now
    if not fact.words.isdisjoint(_AT_FIRST):
        return True if first is None and now and fact.value != "Historic" else first
    return True if now or first else None if between else first


def _dated(fact: Fact, rfc: Rfc, rough: bool) -> bool | None:
    stated = str(fact.value).removesuffix("s").split()
    spans = [span for word, span in _SPANS.items() if word in fact.words]
    if spans := spans or [(0, 9)] * str(fact.value).endswith("s"):
        # A span gives no date, so the index can refute it, but it is never the true date.
        (least, most), since = spans[0], [int(d[-4:]) - int(stated[-1]) for d in rfc.dates]
        return None if any(least <= years <= most + rough for years in since) else False
    if rough:
        *_, month, year = rfc.dates[0].split()
        months = range(12) if len(stated) == 1 else [MONTHS.index(stated[-2])]
        known = 12 * int(year) + MONTHS.index(month)
        gaps = [12 * int(stated[-1]) + m - known for m in months]
        if min(map(abs, gaps)) > 2:
            return False
        return True if len(stated) == 1 and {0, 1} <= set(gaps) else None
    if _holds(fact, rfc):
        return True
    near = any(abs(int(stated[-1]) - int(date[-4:])) <= 2 for date in rfc.dates)
    drafted = "written" in fact.words and "by" not in fact.words
    return None if near and (drafted or not fact.words.isdisjoint(_ROUGHLY)) else False


def _wrote(fact: Fact, rfc: Rfc, library: Library) -> bool | None:
    name = str(fact.value)
    if author_named(name, rfc):
        sole = not fact.words.isdisjoint(_ONLY - {"only"}) or {"only", "author"} <= fact.words
        if sole and not fact.positive:
            return len(rfc.authors) == 1
        return not sole or "not" in fact.words or len(rfc.authors) == 1
    if " " not in name and not (len(name) > 3 and library.is_a_surname(name)):
        return None  # One word may be a pronoun, a month or a firm.
    # The index gives a group's work to the group, and knows nothing of employers.
    if is_organisation(name) or all(map(is_organisation, rfc.authors)):
        return None
    if not rfc.names and any(name_parts(name)[-1] in name_parts(a) for a in rfc.authors):
        return None  # People go by names that their initials do not show.
    return _holds(fact, rfc)
