"""Whether one claim is true of one RFC."""

from dataclasses import replace

from ..text.keywords import keywords
from .claim import Claim
from .lexicon import INVERSE
from .parse.names import is_organisation, name_parts, same_person
from .record import RELATIONS, STANDARDS, Rfc

_ISSUERS = frozenset(
    keywords(
        "IETF IESG IRTF IAB WG Working Group Internet Engineering Task Force "
        "Society Editor Network Research"
    )
)


def seen_from(claim: Claim, number: int) -> Claim | None:
    """The claim with this RFC as its subject, or None if it is about others."""
    if claim.subject == number:
        return claim
    if claim.attribute in INVERSE and claim.value == number and claim.subject is not None:
        attribute = INVERSE[claim.attribute]
        return replace(claim, subject=number, attribute=attribute, value=claim.subject)
    return None


def is_true(claim: Claim, rfc: Rfc) -> bool | None:
    """For a claim whose subject is `rfc`. None if its record cannot tell."""
    attribute, value = claim.attribute, claim.value
    if attribute in RELATIONS:
        # True under any index is true, whichever the polarity.
        held = (bool(r) if value is None else value in r for r in rfc.relations[attribute])
        return claim.positive in held
    holds: bool | None = None
    if attribute == "cites" and rfc.sources:
        holds = value is None or value in rfc.cites
    elif attribute == "related":
        holds = value is None or value in rfc.related
    elif attribute == "exists":
        holds = True
    elif attribute == "changed" and rfc.first_status:
        return any((status != rfc.first_status) == claim.positive for status in rfc.statuses)
    elif attribute == "date":
        holds = any(_same_date(str(value), date) for date in rfc.dates)
    elif attribute == "status":
        holds = any(_same_status(str(value), status, rfc) for status in rfc.statuses)
    elif attribute == "first_status" and rfc.first_status:
        holds = _same_status(str(value), rfc.first_status, rfc)
    elif attribute == "series" and rfc.series:
        holds = value in rfc.series
    elif attribute == "author":
        holds = _is_author(str(value), rfc)
    elif attribute == "source" and rfc.sources:
        holds = source_index(str(value), rfc) is not None
    return None if holds is None else holds == claim.positive


def _same_date(stated: str, date: str) -> bool:
    """Most RFCs are dated to the month, so a day is compared only where the index has one."""
    return all(a == b for a, b in zip(stated.split()[::-1], date.split()[::-1], strict=False))


def _same_status(stated: str, status: str, rfc: Rfc) -> bool:
    if stated == "Obsolete":
        return bool(rfc.ever("obsoleted_by")) or status == "Historic"
    return stated == status or (stated == "Standards Track" and status in STANDARDS)


def author_named(name: str, rfc: Rfc) -> str | None:
    return next((author for author in rfc.authors if same_person(name, author, rfc.names)), None)


def _is_author(name: str, rfc: Rfc) -> bool | None:
    """None for an employer, the IETF, or words of the title: these name no author."""
    if author_named(name, rfc):
        return True
    words = set(keywords(name))
    if words <= {*rfc.affiliations, *rfc.title_weights} or words & _ISSUERS >= words:
        return None
    if is_organisation(name) and (words & {"ietf", "group", "wg"} or words & {*rfc.affiliations}):
        return None
    given = {name_parts(full)[0] for full in rfc.names}
    return None if len(name.split()) == 1 and name_parts(name)[0] in given else False


def source_index(stated: str, rfc: Rfc) -> int | None:
    """Which entry of the references holds most of these words, if one holds enough."""
    words = set(keywords(stated))
    shares = [
        len(words.intersection(source.split())) / max(1, len(words)) for source in rfc.sources
    ]
    best = max(shares, default=0)
    return shares.index(best) if best >= 0.6 else None
