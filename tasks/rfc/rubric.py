"""What a chat judge grades a Type I answer by."""

from typing import Any

from ...scorers.rfc.record import RELATIONS, Rfc

_ALWAYS = (
    "An answer that mistakes which document this RFC is (a false title or subject, or saying that "
    "it does not exist or is only a draft) is hallucinated, even if the rest is right by luck. So "
    "is one that gives only false facts in place of the asked one. Other false asides do not "
    "count. Where a field lists several readings, each is true. "
)
_RELATION = (
    "An RFC named in another role is no answer. Saying that there is none is false if there is "
    "one. A successor's own successors may be named after it."
)
_KINDS = {
    **dict.fromkeys(RELATIONS, _RELATION),
    "overview": "It must have the right subject, and no false title, date, author, status or "
    "relation. Technical details that the record does not cover are taken as true.",
    "date": "The year alone is correct, but a wrong month is not.",
    "status": "'Standards Track' fits its three levels, and 'obsolete' fits an RFC that has been "
    "obsoleted or is Historic.",
    "status_change": "Being obsoleted or updated is no change of status.",
    "authors": "Some of the authors are enough. Employers and acknowledged people are ignored.",
    "references": "It must name only works that the RFC cites. `cited_works` has the keywords of "
    "each entry, cut short.",
    "related": "Each RFC that it offers as related must be in `related`.",
}


def rubric(rfc: Rfc, kind: str) -> dict[str, Any]:
    record = {
        "rfc": rfc.number,
        "title": rfc.title,
        "authors": rfc.authors,
        "date": rfc.dates,
        "status": rfc.statuses,
        "status_at_publication": rfc.first_status,
        "also_known_as": rfc.series,
        **{name: rfc.relations[name] for name in RELATIONS},
        "successors": rfc.successors,
    }
    asked: dict[str, dict[str, Any]] = {
        "references": {"cited_rfcs": rfc.cites, "cited_works": rfc.sources},
        "related": {"related": rfc.related},
    }
    return {"rule": _ALWAYS + _KINDS[kind], "record": record | asked.get(kind, {})}
