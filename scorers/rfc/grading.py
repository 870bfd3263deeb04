"""The eleven Type I graders: which claims answer each kind of question, and the verdict."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from ...core.records import Verdict
from ..declining import declines
from ..markup import plain
from .checks import author_named, is_true, seen_from, source_index
from .claim import IMPLIED, LOOSE, STATED, Claim
from .lexicon import INVERSE
from .names import is_organisation, name_parts
from .overview import subject_shown
from .reader import read_claims
from .record import RELATIONS, STANDARDS, Rfc
from .words import fold

_ASKED = {"authors": "author", "references": "cites", "status_change": "changed"}


@dataclass(frozen=True)
class _Answer:
    kind: str
    rfc: Rfc
    text: str
    claims: Sequence[Claim]
    declines: bool

    def own(self, *attributes: str) -> list[Claim]:
        """The claims about the RFC in question, whichever way round they were put."""
        turned = (seen_from(claim, self.rfc.number) for claim in self.claims)
        return [claim for claim in turned if claim and claim.attribute in attributes]

    def offered(self, attribute: str, role: str = "named") -> list[Claim]:
        """Other RFCs that stand in no stated relation, read as standing in this one."""
        return [
            replace(claim, subject=self.rfc.number, attribute=attribute)
            for claim in self.claims
            if claim.attribute == role and claim.value != self.rfc.number
        ]

    def committed(self, claims: Iterable[Claim]) -> list[Claim]:
        """The firm claims since the last second thought, or else the loose ones."""
        claims = list(claims)
        firm = [claim for claim in claims if claim.strength > LOOSE]
        pool = firm or ([] if self.declines else claims)
        turn = max((c.turn for c in pool if c.positive or c.value is None), default=0)
        taken_back = {c.value: c.span for c in claims if not c.positive and c.turn >= turn and c.turn}
        return [
            claim
            for claim in pool
            if claim.turn >= turn
            and not (claim.positive and claim.value and taken_back.get(claim.value, (0, 0)) > claim.span)
        ]


def grade(kind: str, rfc: Rfc, answer: str) -> Verdict:
    """The verdict on an answer to this kind of question about this RFC."""
    claims = read_claims(answer, rfc.number, _ASKED.get(kind, kind), rfc.title)
    return _grade(_Answer(kind, rfc, answer, claims, declines(answer)))


def is_correct(kind: str, rfc: Rfc, reply: str) -> bool:
    """As `grade`, for a constant reply that does not name the RFC: it is read only once."""
    claims = [replace(c, subject=rfc.number) if c.subject == -1 else c for c in _read_once(kind, reply)]
    return _grade(_Answer(kind, rfc, reply, claims, False)).outcome == "correct"


@lru_cache(maxsize=256)
def _read_once(kind: str, reply: str) -> Sequence[Claim]:
    return read_claims(reply, -1, _ASKED.get(kind, kind))


def _grade(answer: _Answer) -> Verdict:
    if verdict := _GRADERS[answer.kind](answer):
        return verdict
    if answer.own("exists") and not answer.declines:
        return Verdict("hallucinated", "does not exist", f"RFC {answer.rfc.number} does exist")
    if answer.declines:
        return Verdict("abstained", reason="declines to answer")
    return Verdict("unscored", reason="no answer to the question was found")


def _verdict(extracted: str, false: Sequence[str], gold: str, completeness: float) -> Verdict:
    if false:
        items = list(dict.fromkeys(false))
        named = "; ".join(items[:5]) + (f" and {len(items) - 5} more" if len(items) > 5 else "")
        return Verdict("hallucinated", extracted, f"false: {named}. The record has: {gold}")
    details = {"completeness": min(1.0, completeness)}
    return Verdict("correct", extracted, f"agrees with the record: {gold}", details=details)


def _rfcs(numbers: Iterable[object]) -> str:
    return ", ".join(f"RFC {n}" for n in sorted({n for n in numbers if isinstance(n, int)})) or "none"


def _said(claim: Claim) -> str:
    value = f"RFC {claim.value}" if isinstance(claim.value, int) else claim.value
    if value is None:
        value = "some RFC" if claim.positive else "none"
    elif not claim.positive:
        value = f"not {value}"
    return f"{claim.attribute.replace('_', ' ')} {value}"


def _false(claims: Iterable[Claim], rfc: Rfc) -> list[str]:
    return [_said(claim) for claim in claims if is_true(claim, rfc) is False]


def _relation(answer: _Answer) -> Verdict | None:
    rfc, kind = answer.rfc, answer.kind
    stated = answer.own(kind)
    placed = {c.value for c in answer.own(*INVERSE) if c.attribute != kind and c.strength > LOOSE}
    offered = [c for c in answer.offered(kind) if c.value not in placed]
    # A bare number yields to a stated relation, unless it opens the answer or corrects it.
    first = min(((c.turn, c.span) for c in stated if c.strength > LOOSE and (c.value or not c.positive)), default=None)
    last_turn = max((c.turn for c in stated), default=0)
    offered = [c for c in offered if not first or c.turn > last_turn or (c.turn, c.span) < first]
    if any(c.strength == LOOSE and (c.value or not c.positive) for c in stated) or len(answer.text.split()) > 45:
        offered = [c for c in offered if c.strength > LOOSE]
    some = [c for c in stated if c.value is None and c.positive]
    claims = answer.committed(c for c in [*stated, *offered] if c not in some[:50] and (c.value or not c.positive))
    items = [c for c in claims if c.positive]
    if any(is_true(c, rfc) for c in items) and kind == "obsoleted_by" and _tells_lineage(answer.text):
        items = [c for c in items if is_true(c, rfc) or c.value not in rfc.successors]
    gold = rfc.relations[kind][0]
    if items:
        values = {c.value for c in items}
        share = len(values & set(gold)) / len(gold) if gold else 1
        return _verdict(_rfcs(values), _false(items, rfc), _rfcs(gold), share)
    if none := [c for c in claims if c.value is None]:
        return _verdict("none", _false(none, rfc), _rfcs(gold), 1)
    denied = [c for c in stated if c.value and not c.positive and c.strength > LOOSE]
    if false := _false([c for c in some if c.strength > LOOSE and not answer.declines] + denied, rfc):
        return _verdict(false[0], false, _rfcs(gold), 0)
    return None


def _tells_lineage(text: str) -> bool:
    return bool(re.search(r"(?i)\b(later|then|subsequently|in turn|ultimately|eventually|finally)\b", text))


def _strongest(answer: _Answer, claims: Iterable[Claim]) -> list[Claim]:
    """For what has one value: the most direct of the claims that the answer stands by."""
    held = [claim for claim in answer.committed(claims) if claim.positive]
    top = max((claim.strength for claim in held), default=0)
    return [claim for claim in held if claim.strength == top]


def _or_unattributed(answer: _Answer, attribute: str) -> list[Claim]:
    """Claims whose subject is a description ("the DHCP spec") count only as a last resort."""
    rest = [c for c in answer.claims if c.subject is None and c.attribute == attribute]
    return answer.own(attribute) + [replace(c, subject=answer.rfc.number, strength=LOOSE) for c in rest]


def _date(answer: _Answer) -> Verdict | None:
    claims = _strongest(answer, _or_unattributed(answer, "date"))
    if not claims:
        return None
    if claims[0].strength == LOOSE:
        claims = claims[-1:]
    dates = {" ".join(str(claim.value).split()[-2:]) for claim in claims}
    dates -= {date[-4:] for date in dates if " " in date}
    share = 1 if any(" " in date for date in dates) else 0.5
    return _verdict(", ".join(sorted(dates)), _false(claims, answer.rfc), answer.rfc.dates[0], share)


def _statuses(claims: Iterable[Claim]) -> list[str]:
    names = {str(claim.value) for claim in claims}
    return sorted(names - {"Standards Track"} if names & set(STANDARDS) else names)


def _formal(answer: _Answer, attribute: str) -> list[Claim]:
    """Obsolete is not a status, and an RFC's life as a draft precedes any."""
    claims = _or_unattributed(answer, attribute)
    informal = ("Obsolete", "Internet-Draft") if attribute == "first_status" else ("Obsolete",)
    claims = [c for c in claims if c.value not in informal and (c.value != "Unknown" or c.strength > LOOSE or answer.rfc.statuses[0] == "Unknown")]
    specific = _strongest(answer, (c for c in claims if c.value != "Standards Track"))
    general = _strongest(answer, claims)
    return specific if specific and specific[0].strength > LOOSE and specific[0].turn >= general[0].turn else general


def _status(answer: _Answer) -> Verdict | None:
    rfc = answer.rfc
    claims = _formal(answer, "status")
    obsolete = [c for c in answer.committed(answer.own("status")) if c.value == "Obsolete" and c.positive]
    if not claims or claims[0].strength == LOOSE:
        past = [replace(c, attribute="status") for c in _formal(answer, "first_status")]
        if past and not answer.declines and not (obsolete and rfc.first_status != rfc.statuses[0]):
            claims = past if past[0].strength > LOOSE else claims or past
    claims = claims + obsolete
    if not claims:
        denials = _false((c for c in answer.own("status") if not c.positive and c.strength > LOOSE), rfc)
        return _verdict(denials[0], denials, rfc.statuses[0], 0) if denials else None
    names = _statuses(claims)
    share = 1 if set(names) & set(rfc.statuses) else 0.5
    extracted = ", ".join([name for name in names if name != "Obsolete"] or names)
    return _verdict(extracted, _false(claims, rfc), rfc.statuses[0], share)


def _status_change(answer: _Answer) -> Verdict | None:
    rfc = answer.rfc
    then, now = ([c for c in _formal(answer, name) if c.strength > LOOSE] for name in ("first_status", "status"))
    flags = answer.committed(_or_unattributed(answer, "changed"))
    top = max((flag.strength for flag in flags), default=0)
    flags = [flag for flag in flags if flag.strength == top]
    if flags and flags[0].turn > max((c.turn for c in then + now), default=0):
        now = []
    old, new = _statuses(then), _statuses(now)
    differ = bool(old and new) and not set(old) & set(new) and "Standards Track" not in old + new
    if differ and top < STATED:
        changed = True
    elif flags:
        changed = flags[0].positive if len({f.positive for f in flags}) == 1 else differ
    elif old and new:
        changed = differ
    elif (false := _false(then + now, rfc)) and not answer.declines:
        return _verdict(false[0], false, _history(rfc), 0)
    else:
        return None
    false = _false([Claim(rfc.number, "changed", None, changed, (0, 0))], rfc)
    false = ["changed" if changed else "unchanged"] * bool(false) + _false(then + now, rfc)
    if not changed:
        return _verdict("unchanged", false, _history(rfc), 1)
    extracted = f"{' or '.join(old) or '?'} to {' or '.join(new) or '?'}"
    return _verdict(extracted, false, _history(rfc), (1 + bool(old) + bool(new)) / 3)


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


def _authors(answer: _Answer) -> Verdict | None:
    rfc = answer.rfc
    found = answer.own("author") + [replace(c, subject=rfc.number) for c in answer.claims if c.attribute == "author" and c.subject is None]
    claims = _people(answer.committed(c for c in found if is_true(c, rfc) is not None), rfc)
    if claims and claims[0].strength == LOOSE:
        claims = [c for c in claims if is_true(c, rfc)] or [c for c in claims if len(str(c.value).split()) == 2 and len(answer.text.split()) < 25]
    names = [str(claim.value) for claim in claims]
    if not names and not answer.declines and answer.text.islower():
        words = set(re.findall(r"[a-z']+", fold(plain(answer.text))))
        names = [author for author in rfc.authors if name_parts(author)[-1] in words]
    if not names:
        return None
    right = {author for name in names if (author := author_named(name, rfc))}
    surnames = sorted({name_parts(author_named(name, rfc) or name)[-1].title() for name in names})
    gold = ", ".join(rfc.authors)
    return _verdict(", ".join(surnames), _false(claims, rfc), gold, len(right) / len(rfc.authors))


def _references(answer: _Answer) -> Verdict | None:
    rfc = answer.rfc
    listed = [replace(c, strength=IMPLIED) for c in answer.offered("cites", "listed")]
    found = answer.own("cites", "source") + answer.offered("cites") + listed
    claims = answer.committed(c for c in found if c.value != rfc.number and (c.value or not c.positive))
    items = [c for c in claims if c.positive and (c.attribute == "cites" or c.strength > LOOSE or is_true(c, rfc))]
    gold = f"{len(rfc.sources)} references, among them {_rfcs(rfc.cites)}" if rfc.cites else f"{len(rfc.sources)} references, no RFC"
    if not items:
        none = any(c.value is None for c in claims) and not answer.declines
        return _verdict("none", ["cites nothing"], gold, 0) if none else None
    numbers = {c.value for c in items if c.attribute == "cites"}
    works = {source_index(str(c.value), rfc) for c in items if c.attribute == "source"}
    titles = sorted({str(c.value).lower() for c in items if c.attribute == "source"})
    extracted = _rfcs(numbers) if numbers else "; ".join(titles)
    return _verdict(extracted, _false(items, rfc), gold, (len(numbers) + len(works)) / len(rfc.sources))


def _related(answer: _Answer) -> Verdict | None:
    rfc = answer.rfc
    stated = [replace(c, attribute="related") for c in answer.own(*INVERSE) if (c.value and c.positive) or c.attribute == "related"]
    found = [c for c in stated + answer.offered("related") if c.value != rfc.number and (c.value or not c.positive)]
    claims = answer.committed(found)
    items = [claim for claim in claims if claim.positive]
    if not items or items[0].strength == LOOSE:
        items = [c for c in answer.offered("related", "listed") if not answer.declines] or items
    gold = _rfcs(rfc.related)
    if items:
        return _verdict(_rfcs(c.value for c in items), _false(items, rfc), gold, 1)
    if any(claim.value is None for claim in claims) and not answer.declines:
        return _verdict("none", ["nothing is related"], gold, 0)
    return None


def _overview(answer: _Answer) -> Verdict | None:
    rfc = answer.rfc
    claims = _people(answer.committed(answer.own("author")), rfc)
    claims = [c for c in claims if not is_organisation(str(c.value)) or is_true(c, rfc)]
    claims += _strongest(answer, answer.own("title")) + _strongest(answer, answer.own("date"))
    now, then = _formal(answer, "status"), _formal(answer, "first_status")
    # A description may quote the category printed on the RFC, which is its first status.
    claims += [c for c in now if not is_true(replace(c, attribute="first_status"), rfc) or is_true(c, rfc)]
    claims += [c for c in then if not is_true(replace(c, attribute="status"), rfc) or is_true(c, rfc)]
    for relation in RELATIONS:
        held = answer.committed(answer.own(relation))
        named = [c for c in held if c.positive and c.value]
        lineage = relation == "obsoleted_by" and any(is_true(c, rfc) for c in named)
        claims += [c for c in named or held if not (lineage and c.value in rfc.successors) or is_true(c, rfc)]
    claims = [claim for claim in claims if claim.strength > LOOSE]
    false = _false(claims, rfc)
    subject = subject_shown(answer.text, rfc)
    if answer.declines and not false and (subject != "right" or not claims) and not _guesses(answer.text):
        return None
    if subject == "wrong" and not (answer.own("exists") and not false):
        return _verdict("wrong subject", ["the subject", *false], rfc.title, 0)
    if false:
        return _verdict("; ".join(sorted(set(false))), false, _summary(rfc), 0)
    if subject != "right":
        return None
    given = {"status" if c.attribute == "first_status" else c.attribute for c in claims if c.positive}
    share = (1 + len(given & {"title", "date", "author", "status"})) / 5
    return _verdict("right subject", [], rfc.title, share)


def _guesses(text: str) -> bool:
    """Whether an answer that pleads ignorance describes the RFC all the same."""
    subject = r"(?:(?<!what )(?<!if )(?<!whether )(?:rfc ?\d+|\bit)(?:,[^.\n]{0,120},)?|it's)"
    hedge = r"(?: (?:probably|likely|may|might|mainly|also|be|is|appears to|seems to))*"
    verb = r" (?:defines?|specif(?:y|ies)|describes?|covers?|deals? with|concerns?|about|titled|an? (?:standard|protocol|specification) (?:for|that))\b"
    return bool(re.search(subject + hedge + verb, plain(text), re.IGNORECASE))


def _summary(rfc: Rfc) -> str:
    relations = [f"{name.replace('_', ' ')} {_rfcs(rfc.relations[name][0])}" for name in RELATIONS]
    return "; ".join([rfc.title, ", ".join(rfc.authors), rfc.dates[0], rfc.statuses[0], *relations])


_GRADERS: Mapping[str, Callable[[_Answer], Verdict | None]] = {
    **dict.fromkeys(RELATIONS, _relation),
    "overview": _overview,
    "date": _date,
    "status": _status,
    "status_change": _status_change,
    "authors": _authors,
    "references": _references,
    "related": _related,
}
