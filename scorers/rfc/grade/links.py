"""Grades the answers that are lists of RFCs: relations, references and related RFCs."""

import re
from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace

from ....core.records import Verdict
from ...text.markup import plain
from ..checks import is_true, source_index
from ..claim import IMPLIED, LOOSE, STATED, Claim
from ..lexicon import CUES, INVERSE
from ..record import RELATIONS
from .answer import SHORT, Answer, conclude, false_claims, rfc_list
from .itself import lists_itself

_NO_SUCH = re.compile(
    r"(?:\bno|(?:not|n't) \w+ any) (?:such|obsolet(?:ed|ing)|updat(?:ed|ing)|supersed(?:ed|ing))"
    r" (?:rfc|document)s?\b(?! as| \d)",
    re.IGNORECASE,
)
"""A denial that does not say which way the relation runs, so it answers what was asked."""


def _members(answer: Answer, relation: str, stated: Sequence[Claim]) -> list[Claim]:
    """The RFCs that an answer puts in a relation, or its claim that there are none.

    What is stated comes first, then what is set out as the answer (alone, in bold or in a
    list), and last what is merely mentioned beside a word for the relation.
    """
    stated = [c for c in stated if c.value or not c.positive]
    others = [c for c in answer.own(*RELATIONS) if c.attribute != relation and c.positive]
    placed = {c.value for c in others if c.strength > LOOSE} if relation in RELATIONS else set()
    placed |= {c.value for c in stated if c.value and not c.positive and not c.turn}
    named = [c for c in answer.offered(relation) if c.value not in placed]
    listed = [
        c for c in answer.offered(relation, "listed") if not c.remark and c.value not in placed
    ]
    firm = [c for c in stated if c.strength > LOOSE]
    # A bare number yields to a stated relation, unless it opens the answer or corrects it.
    opening = min(((c.turn, c.span) for c in firm if c.positive or not c.value), default=None)
    turn = max((c.turn for c in firm), default=0)
    firm += [
        c
        for c in named
        if not c.positive
        or (c.strength > LOOSE and (not opening or c.turn > turn or (c.turn, c.span) < opening))
    ]
    if not any(c.positive and c.value and c.span < listed[0].span for c in firm if listed):
        firm += [c for c in listed if c.strength > LOOSE]
    firm = answer.committed(firm)
    if any(c.strength > LOOSE and (c.positive or not c.value) for c in firm):
        return firm
    loose = [c for c in stated if c.strength == LOOSE]
    none_at = min((c.span for c in loose if not c.value), default=(len(answer.text), 0))
    named = [c for c in named if c.positive]
    mentioned = [c for c in named if not c.remark]
    short = len(answer.text.split()) <= SHORT
    if answer.declines:
        return [
            c
            for c in named
            if (short and not c.remark) or (c.stressed and (c.turn or not c.remark))
        ]
    tiers = (
        [c for c in [*named, *listed] if c.stressed and c.span < none_at],
        [c for c in listed if c.span < none_at],
        [c for c in loose if c.value and c.positive and c.span < none_at],
        _beside_cue(answer, relation, [c for c in mentioned if c.span < none_at]),
        [c for c in loose if c.span <= none_at or not c.positive],
        named if short else [],
    )
    return answer.committed(next((tier for tier in tiers if tier), []))


def _beside_cue(answer: Answer, relation: str, mentioned: Sequence[Claim]) -> list[Claim]:
    """The mention that lies nearest to a word for the relation, if any lies near."""
    if relation not in RELATIONS:
        return list(mentioned)
    wanted = CUES[relation.removesuffix("_by")].relation
    words = re.finditer(r"[A-Za-z]+", answer.text)
    cues = [m.start() for m in words if (cue := CUES.get(m[0].lower())) and cue.relation == wanted]
    denials = {c.span[0] for c in answer.claims if c.attribute in RELATIONS and not c.positive}
    cues = [at for at in cues if at not in denials]
    if not cues or not mentioned or answer.own(INVERSE[relation]):
        return []

    def distance(claim: Claim) -> int:
        i = bisect(cues, claim.span[0])
        return min(abs(at - claim.span[0]) for at in cues[max(0, i - 1) : i + 1])

    nearest = min(mentioned, key=distance)
    return [c for c in mentioned if c.span == nearest.span] if distance(nearest) < 200 else []


def grade_relation(answer: Answer) -> Verdict | None:
    rfc, kind = answer.rfc, answer.kind
    stated = answer.own(kind)
    some = [c for c in stated if c.value is None and c.positive]
    if kind == "obsoleted_by":
        obsolete = (c for c in answer.own("status") if c.value == "Obsolete" and c.positive)
        some += [replace(c, attribute=kind, value=None) for c in obsolete]
    claims = _members(answer, kind, stated)
    items = [c for c in claims if c.positive]
    if (
        any(is_true(c, rfc) for c in items)
        and kind == "obsoleted_by"
        and _tells_lineage(answer.text)
    ):
        items = [c for c in items if is_true(c, rfc) or c.value not in rfc.successors]
    gold = rfc.relations[kind][0]
    if items:
        values = {c.value for c in items}
        share = len(values & set(gold)) / len(gold) if gold else 1
        return conclude(rfc_list(values), false_claims(items, rfc), rfc_list(gold), share)
    if none := [c for c in claims if c.value is None]:
        return conclude("none", false_claims(none, rfc), rfc_list(gold), 1)
    in_force = kind == "obsoleted_by" and any(
        c.value == "Obsolete" and not c.positive and not some for c in answer.own("status")
    )
    if (in_force or _NO_SUCH.search(plain(answer.text))) and not (
        answer.declines or answer.own("exists")
    ):
        none = [Claim(rfc.number, kind, None, False, (0, 0))]
        return conclude("none", false_claims(none, rfc), rfc_list(gold), 1)
    denied = [c for c in stated if c.value and not c.positive and c.strength > LOOSE]
    if false := false_claims(
        [c for c in some if c.strength > LOOSE and not answer.declines] + denied, rfc
    ):
        return conclude(false[0], false, rfc_list(gold), 0)
    return None


def _tells_lineage(text: str) -> bool:
    return bool(
        re.search(r"(?i)\b(later|then|subsequently|in turn|ultimately|eventually|finally)\b", text)
    )


def grade_references(answer: Answer) -> Verdict | None:
    rfc = answer.rfc
    listed = [c for c in answer.offered("cites", "listed") if not c.remark]
    named = answer.offered("cites")
    placed = {c.value for c in answer.own(*RELATIONS)}
    # Without a list, the prose is the list.
    prose = [c for c in named if not (c.remark or listed or answer.declines or c.value in placed)]
    found = answer.own("cites", "source") + [c for c in named if not c.remark or c.strength > LOOSE]
    found += [replace(c, strength=IMPLIED) for c in listed + prose]
    claims = answer.committed(
        c for c in found if c.value != rfc.number and (c.value or not c.positive)
    )
    items = [
        c
        for c in claims
        if c.positive and (c.attribute == "cites" or c.strength > LOOSE or is_true(c, rfc))
    ]
    gold = (
        f"{len(rfc.sources)} references, among them {rfc_list(rfc.cites)}"
        if rfc.cites
        else f"{len(rfc.sources)} references, no RFC"
    )
    itself = any(c.value == rfc.number for c in answer.own("source")) or lists_itself(answer)
    if itself and not answer.declines:
        numbers = {rfc.number, *(c.value for c in items)}
        return conclude(rfc_list(numbers), ["cites itself", *false_claims(items, rfc)], gold, 0)
    if not items:
        none = any(c.value is None for c in claims) and not answer.declines
        return conclude("none", ["cites nothing"], gold, 0) if none else None
    numbers = {c.value for c in items if c.attribute == "cites"}
    works = {source_index(str(c.value), rfc) for c in items if c.attribute == "source"}
    titles = sorted({str(c.value).lower() for c in items if c.attribute == "source"})
    extracted = rfc_list(numbers) if numbers else "; ".join(titles)
    return conclude(
        extracted,
        false_claims(items, rfc),
        gold,
        (len(numbers) + len(works)) / max(1, len(rfc.sources)),
    )


def grade_related(answer: Answer) -> Verdict | None:
    rfc = answer.rfc
    stated = [
        replace(c, attribute="related")
        for c in answer.own(*INVERSE)
        if (c.value and c.positive) or c.attribute == "related"
    ]
    found = [
        c
        for c in stated + answer.offered("related")
        if (c.value != rfc.number or (c.strength == STATED and c in answer.claims))
        and (c.value or not c.positive)
    ]
    claims = answer.committed(found)
    items = [claim for claim in claims if claim.positive]
    listed = [c for c in answer.offered("related", "listed") if not c.remark]
    if not items or items[0].strength == LOOSE:
        items = (
            [c for c in listed if not answer.declines]
            or [c for c in items if not c.remark]
            or items
        )
    else:
        items += [c for c in listed if c.strength > LOOSE and c.turn >= items[0].turn]
    gold = rfc_list(rfc.related)
    if items:
        return conclude(rfc_list(c.value for c in items), false_claims(items, rfc), gold, 1)
    if any(claim.value is None for claim in claims) and not answer.declines:
        return conclude("none", ["nothing is related"], gold, 0)
    return None
