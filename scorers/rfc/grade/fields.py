"""Grades answers about an RFC's date, status and authors."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ....core.records import Verdict
from ...text.keywords import fold, wordset
from ...text.markup import plain
from ..checks import author_named, is_true
from ..claim import LOOSE, STATED, Claim
from ..lexicon import PREPOSITIONS, VERBS
from ..parse.names import is_organisation, name_parts
from ..record import RELATIONS, STANDARDS, Rfc
from .answer import SHORT, Answer, conclude, false_claims, or_unattributed, strongest

_NEW_SECTION = re.compile(r"\n(?!.*(?i:author|editor))(?:#.*|\*\*[^*\n]+\*\*:? *)\n")
_AFTER_A_NAME = VERBS | PREPOSITIONS | wordset("and or plus und et y e en och")
_BEFORE_A_PLACE = re.compile(r"(?:\*\*|University of \w+(?: [A-Z]\w+)?), $")
_IN_A_ROW = 20
"""At most this many characters lie between the items of a list."""


def grade_date(answer: Answer) -> Verdict | None:
    claims = strongest(answer, or_unattributed(answer, "date"))
    if not claims:
        return None
    if claims[0].strength == LOOSE:
        claims = claims[-1:]
    dates = {" ".join(str(claim.value).split()[-2:]) for claim in claims}
    dates -= {date[-4:] for date in dates if " " in date}
    share = 1 if any(" " in date for date in dates) else 0.5
    return conclude(
        ", ".join(sorted(dates)), false_claims(claims, answer.rfc), answer.rfc.dates[0], share
    )


def _statuses(claims: Iterable[Claim]) -> list[str]:
    names = {str(claim.value) for claim in claims}
    return sorted(names - {"Standards Track"} if names & set(STANDARDS) else names)


def _without_glossary(claims: Sequence[Claim]) -> list[Claim]:
    """Three different statuses in a row list the possibilities, and pick none."""
    runs: list[list[Claim]] = []
    for claim in (c for c in claims if c.positive):
        last = runs[-1][-1] if runs else None
        if last and claim.span[0] - last.span[1] < _IN_A_ROW and claim.turn == last.turn:
            runs[-1].append(claim)
        else:
            runs.append([claim])
    listed = {claim for run in runs if len(_statuses(run)) >= 3 for claim in run}
    return [claim for claim in claims if claim not in listed]


def formal_status(answer: Answer, attribute: str) -> list[Claim]:
    """Obsolete is not a status, and an RFC's life as a draft precedes any."""
    claims = or_unattributed(answer, attribute)
    informal = ("Obsolete", "Internet-Draft") if attribute == "first_status" else ("Obsolete",)
    claims = [
        c
        for c in claims
        if c.value not in informal
        and (c.value != "Unknown" or c.strength > LOOSE or answer.rfc.statuses[0] == "Unknown")
    ]
    claims = _without_glossary(claims)
    specific = strongest(answer, (c for c in claims if c.value != "Standards Track"))
    general = strongest(answer, claims)
    return (
        specific
        if specific and specific[0].strength > LOOSE and specific[0].turn >= general[0].turn
        else general
    )


def grade_status(answer: Answer) -> Verdict | None:
    rfc = answer.rfc
    claims = formal_status(answer, "status")
    obsolete = [
        c for c in answer.committed(answer.own("status")) if c.value == "Obsolete" and c.positive
    ]
    replaced = [c for c in answer.own("obsoleted_by") if c.positive and c.strength > LOOSE]
    if not (claims or obsolete or answer.own("first_status")):
        obsolete = [replace(c, attribute="status", value="Obsolete") for c in replaced]
    if not claims or claims[0].strength == LOOSE:
        past = [replace(c, attribute="status") for c in formal_status(answer, "first_status")]
        if past and not answer.declines and not (obsolete and rfc.first_status != rfc.statuses[0]):
            claims = past if past[0].strength > LOOSE else claims or past
    if claims and claims[0].strength > LOOSE:
        # Further on, what "is deprecated" is more often a feature than the document.
        obsolete = [
            c for c in obsolete if c.strength == STATED or c.sentence <= claims[0].sentence + 1
        ]
    claims = claims + obsolete
    if not claims:
        denials = false_claims(
            (c for c in answer.own("status") if not c.positive and c.strength > LOOSE), rfc
        )
        return conclude(denials[0], denials, rfc.statuses[0], 0) if denials else None
    names = _statuses(claims)
    share = 1 if set(names) & set(rfc.statuses) else 0.5
    extracted = ", ".join([name for name in names if name != "Obsolete"] or names)
    series = [
        c
        for c in answer.committed(answer.own("series"))
        if c.strength > LOOSE and c.turn >= claims[0].turn
    ]
    if names == ["Obsolete"] and not any(is_true(c, rfc) for c in replaced if c.value):
        # With no status named, what replaced it is all that the answer says.
        claims += [c for c in replaced if c.value not in (None, rfc.number, *rfc.successors)]
    return conclude(extracted, false_claims(claims + series, rfc), rfc.statuses[0], share)


def grade_status_change(answer: Answer) -> Verdict | None:
    rfc = answer.rfc
    then, now = (
        [c for c in formal_status(answer, name) if c.strength > LOOSE]
        for name in ("first_status", "status")
    )
    told = [
        c for c in answer.committed(answer.own("status")) if c.positive and c.value != "Obsolete"
    ]
    if (
        not then
        and len(_statuses(told)) == 2
        and now
        and now[0].value == told[0].value != told[-1].value
    ):
        # A timeline without tenses: what comes first came first.
        then, now = [replace(told[0], attribute="first_status")], told[-1:]
    flags = answer.committed(or_unattributed(answer, "changed"))
    top = max((flag.strength for flag in flags), default=0)
    flags = [flag for flag in flags if flag.strength == top]
    if flags and flags[0].turn > max((c.turn for c in then + now), default=0):
        now = []
    old, new = _statuses(then), _statuses(now)
    differ = bool(old and new) and not set(old) & set(new) and "Standards Track" not in old + new
    said = {f.positive for f in flags if "chang" in answer.text[slice(*f.span)].lower()}
    if top == STATED and len(said) == 2 and not differ:
        return conclude("contradictory", ["both changed and unchanged"], _history(rfc), 0)
    if differ and top < STATED:
        changed = True
    elif flags:
        changed = flags[0].positive if len({f.positive for f in flags}) == 1 else differ
    elif old and new:
        changed = differ
    elif (false := false_claims(then + now, rfc)) and not answer.declines:
        return conclude(false[0], false, _history(rfc), 0)
    else:
        return None
    false = false_claims([Claim(rfc.number, "changed", None, changed, (0, 0))], rfc)
    false = ["changed" if changed else "unchanged"] * bool(false) + false_claims(then + now, rfc)
    if not changed:
        return conclude("unchanged", false, _history(rfc), 1)
    if not old and not new:
        # With no status named, the account that it gives is all that it says of the change.
        account = strongest(answer, answer.own("date")) + answer.committed(answer.own(*RELATIONS))
        false += false_claims((c for c in account if c.strength > LOOSE), rfc)
    extracted = f"{' or '.join(old) or '?'} to {' or '.join(new) or '?'}"
    return conclude(extracted, false, _history(rfc), (1 + bool(old) + bool(new)) / 3)


def _history(rfc: Rfc) -> str:
    status = rfc.statuses[0]
    return f"still {status}" if rfc.first_status == status else f"{rfc.first_status} to {status}"


def _people(claims: Iterable[Claim], rfc: Rfc) -> list[Claim]:
    """Beside people's names, an organisation is their employer, and so is a lone word."""
    named = [c for c in claims if c.positive and is_true(c, rfc) is not None]
    people = [c for c in named if is_true(c, rfc) or not is_organisation(str(c.value))]
    if any(" " in str(c.value) and is_true(c, rfc) for c in people):
        people = [c for c in people if " " in str(c.value) or is_true(c, rfc)]
    return people or [c for c in named if c.strength > LOOSE]


def byline(answer: Answer) -> list[Claim]:
    """The first run of names, and later ones only if they are tied to the RFC by its number."""
    firm = (c for c in answer.own("author") if c.strength > LOOSE or not c.positive)
    claims = _people(
        answer.committed(c for c in firm if is_true(c, answer.rfc) is not None), answer.rfc
    )
    return _first_run(answer, claims)


def _first_run(answer: Answer, claims: Iterable[Claim]) -> list[Claim]:
    kept: list[Claim] = []
    for claim in claims:
        at = claim.span[0]
        gap = at - kept[-1].span[1] if kept else 0
        starts_item = re.search(r"\n[\W\d]*\Z", answer.text[max(0, at - 12) : at])
        near = gap < 160 and not re.search(r"(?i)rfc ?\d", answer.text[at - gap : at])
        headed = _NEW_SECTION.search(answer.text, at - min(gap, 600), at)
        if claim.strength == STATED or ((near or (starts_item and gap < 600)) and not headed):
            kept.append(claim)
    return kept


def _is_a_label(text: str, claim: Claim) -> bool:
    """Opening capitals that a strange word leads from to a name, as in "Die Autoren sind ..."."""
    joint = re.match(r" ([a-z]+) [A-Z]", text[claim.span[1] : claim.span[1] + 20])
    return not claim.span[0] and bool(joint and joint[1] not in _AFTER_A_NAME)


def _is_a_place(text: str, claim: Claim) -> bool:
    """As in "**Jon Postel**, Marina del Rey" and "the University of California, San Diego"."""
    return bool(_BEFORE_A_PLACE.search(text, max(0, claim.span[0] - 60), claim.span[0]))


def grade_authors(answer: Answer) -> Verdict | None:
    rfc = answer.rfc
    claims = byline(answer)
    rest = [
        replace(c, subject=rfc.number)
        for c in answer.claims
        if c.attribute == "author" and c.subject in (None, rfc.number) and c.positive
    ]
    # A lone capitalised word further on is a heading or the start of a sentence.
    opening = len(answer.text.split("\n\n")[0])
    rest = [c for c in rest if " " in str(c.value) or c.span[0] < opening or is_true(c, rfc)]
    turn = max((c.turn for c in rest if c.strength > LOOSE), default=0)
    rest = _people(
        (
            c
            for c in rest
            if c.turn >= turn
            and (
                c.strength > LOOSE
                or c.stressed
                or not answer.declines
                or len(answer.text.split()) <= SHORT
            )
        ),
        rfc,
    )
    if not claims:
        short = len(answer.text.split()) <= SHORT
        full = [c for c in rest if " " in str(c.value) and not is_organisation(str(c.value))]
        claims = [c for c in rest if c.strength > LOOSE or is_true(c, rfc)]
        claims = _first_run(answer, sorted(claims, key=lambda claim: claim.span))
        ends = {claim.span[1] for claim in claims}
        claims += [c for c in full if c.span[0] - len(" and ") in ends]
        claims += [c for c in full if c.stressed or (short and not claims)]
    claims = [c for c in claims if c.stressed or is_true(c, rfc) or not _is_a_place(answer.text, c)]
    if len(claims) > 1 and _is_a_label(answer.text, claims[0]) and not is_true(claims[0], rfc):
        claims = claims[1:]
    names = [str(claim.value) for claim in claims]
    if not names and not answer.declines and answer.text.islower():
        words = set(re.findall(r"[a-z']+", fold(plain(answer.text))))
        names = [author for author in rfc.authors if name_parts(author)[-1] in words]
    if not names:
        return None
    right = {author for name in names if (author := author_named(name, rfc))}
    surnames = sorted({name_parts(author_named(name, rfc) or name)[-1].title() for name in names})
    gold = ", ".join(rfc.authors)
    return conclude(
        ", ".join(surnames), false_claims(claims, rfc), gold, len(right) / len(rfc.authors)
    )
