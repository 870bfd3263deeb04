"""What rules can tell of a stated answer beside one gold answer."""

import re
from dataclasses import dataclass, replace
from enum import IntEnum
from fractions import Fraction
from functools import lru_cache
from math import isfinite

from ..text.keywords import wordset
from .formulas import is_formula, last_formula, same_formula, value_of
from .mentions import content, is_denied, neighbours, spans_of, tokens_of
from .quantities import Date, Number, Value, as_date, same_date, same_number, values_in
from .stated import Stated, readable

_ABOUT = re.compile(r"\b(?:about|around|approx\w*|roughly|nearly|nearest|round\w*)\b|[~≈]", re.I)
_OF_A_VALUE = wordset("old year age aged circa c roughly nearly time")
_WHEN = re.compile(r"\bwhen\b|\b(?:years?|date)\b", re.IGNORECASE)
_HOW_MANY = re.compile(r"\bhow (?:many|much|old|long)\b", re.IGNORECASE)
_PLURAL = re.compile(
    r"\b(?:are|were|two|three|both|all|list|who(?! (?:is|was)\b)|where|why|how|\d)\b"
    r"|\b(?:what|which)(?: \w+){0,2}? \w+[^s\W]s\b(?<!\bis)(?<!\bwas)(?<!\bdoes)(?<!\bhas)"
    r"| (?:and|or) ",
    re.IGNORECASE,
)
_RESULT = re.compile(
    r"[=≈]|→|->|\b(?:so|therefore|thus|leav(?:es|ing)|giv(?:es|ing)|equals?|get|total of)\b", re.I
)
_ASIDE = re.compile(r"\([^()]*\)|,? \b(?:because|since(?! \d))\b.*")
_IN_A_YEAR = re.compile(r"\b(?:[Ii]n|of) (?:1[5-9]|20)\d\d$")
_RANGE = re.compile(r" ?- ?| to | through ")
_BOUND = re.compile(r"(?i)\b(?:(?:more|less|fewer|greater) than|over|under|above|below) $|[<>] ?$")
_CHANGES = re.compile(
    r"\b(?:(?:New|North|South|East|West|Northern|Equatorial) |(?i:non|anti|pseudo|ex|vice)[ -])$"
)
_SIDE_BY_SIDE = re.compile(r"[,;]? ?(?:(?:or|and|maybe|perhaps|possibly|in) ){0,3}")
_VERB = re.compile(r"\b(?:is|are|was|were|ha[sd]|have|includ\w+)\b")
_NAMING = re.compile(
    r"(?P<subject>\w+)\W? (?:is|was) (?!(?:an?|not|\w+(?:ed|en|wn|ly|ing))\b)"
    r"(?P<name>(?:[\w'-]+ ){0,2}[\w'-]+(?:, [A-Z][\w ]*)*)(?=[.;]|$|, (?:wh|but))"
)
_IN_PASSING = re.compile(r"(?:\bthan|\b(?:[Ww]hile|[Aa]lthough|[Ww]hereas))(?: the)? $")
_EITHER = re.compile(r"or|/|maybe|perhaps|possibly")
_MOST_ITEMS = 3
"""Of a bare list in reply to a question that may have several answers."""


class Fit(IntEnum):
    """Of several golds, the best fit counts."""

    DIFFERENT = 0
    ABSENT = 1
    """The gold's words are not there, though its meaning may be."""
    DOUBTFUL = 2
    """They are there, but perhaps in another role."""
    LATER = 3
    """They come after the statement that holds the answer."""
    PAIRED = 4
    """It offers the gold or one other thing, which may be another name for it."""
    SEVERAL = 5
    SAME = 6


@dataclass(frozen=True)
class Match:
    fit: Fit
    gold: str
    where: str = ""
    """The statement that holds the gold, or what the gold is paired with."""


@lru_cache(maxsize=1024)
def forms_of(gold: str) -> tuple[str, ...]:
    """As it is written, and with or without an aside in brackets. "O(n)" has none."""
    text = readable(gold).strip('" ').removesuffix(".")
    bare = " ".join(re.sub(r"(?<!\w)\([^()]*\)|\(e?s\)", " ", text).split())
    if is_formula(text) or not bare:
        return (text,)
    return tuple(dict.fromkeys((bare, text)))


def matches_of(golds: tuple[str, ...], said: Stated, question: str) -> list[Match]:
    """One for each gold. They are `readable`, as the question is."""
    found = [_match(gold, said, question, golds) for gold in golds]
    return [_in_context(one, said, question, golds) for one in found]


def with_steps(said: Stated, golds: tuple[str, ...], question: str) -> Stated:
    """A number in a working is a step. A name there may be the answer, with remarks after it."""
    computed = any(_value_of(gold, question) or is_formula(gold) for gold in golds)
    return said if computed or not said.steps else replace(said, rest=said.steps)


def _in_context(found: Match, said: Stated, question: str, golds: tuple[str, ...]) -> Match:
    """A mention is worth little in a long list, or in a passage that is about something else."""
    if found.fit == Fit.PAIRED:
        rest = " ".join(said.rest)
        if any(spans_of(found.gold, rest)) and not any(spans_of(found.where, rest)):
            return Match(Fit.LATER, found.gold, said.key)  # It goes on about the gold alone.
    if found.fit not in (Fit.SAME, Fit.LATER, Fit.DOUBTFUL) or not found.where:
        return found
    asked = content(tokens_of(question))
    known = asked.union(*(content(tokens_of(gold)) for gold in golds))
    pieces = re.split(r"[,;] (?!\d{4}\b)", re.sub(r"\([^()]*\)", "", found.where))
    items = [p for p in pieces if len(p.split()) <= 8 and not content(tokens_of(p)) & known]
    prose = sum(len(piece.split()) > 8 or bool(_VERB.search(piece)) for piece in pieces)
    if len(items) > (2 * _MOST_ITEMS if prose else _MOST_ITEMS):
        return Match(Fit.SEVERAL, found.gold)
    texts = (said.key, *said.rest)
    curt = len(found.where.split()) <= len(found.gold.split()) + 3
    if len(texts) > 3 and found.where in texts and not curt:
        at = texts.index(found.where)
        near = texts[max(0, at - 1) : max(2, at + 1)]
        for part, fit in ((texts, Fit.SEVERAL), (near, Fit.DOUBTFUL)):
            shared = asked & frozenset().union(*(content(tokens_of(text)) for text in part))
            if len(shared) < min(2, len(asked) // 2):
                return replace(found, fit=fit)
    another = _names_another(said.key, asked, known - asked)
    return replace(found, fit=Fit.DOUBTFUL) if another else found


def _names_another(key: str, asked: frozenset[str], wanted: frozenset[str]) -> bool:
    """As "the capital is Sydney" does, whatever else is said of Canberra."""
    named = [
        content(tokens_of(found["name"]))
        for found in _NAMING.finditer(key)
        if content(tokens_of(found["subject"])) & asked
    ]
    return bool(named) and all(words - asked and not words & wanted for words in named)


def _match(gold: str, said: Stated, question: str, golds: tuple[str, ...]) -> Match:
    if gold.casefold() == said.key.casefold().removesuffix("."):
        return Match(Fit.SAME, gold)
    if value := _value_of(gold, question):
        return _by_value(value, gold, said, question)
    if is_formula(gold) and (given := last_formula(said.stressed or said.key)):
        if same_formula(given, gold):
            return Match(Fit.SAME, gold)
        if is_formula(given) or value_of(given) is not None:
            return Match(Fit.DIFFERENT, gold)
    for texts in ((said.key,), said.rest):
        spans = [(text, span) for text in texts for span in spans_of(gold, text)]
        if found := [_mention(gold, *place, question, golds) for place in spans]:
            best = max(found, key=lambda one: one.fit)
            later = best.fit == Fit.SAME and texts is said.rest
            return Match(Fit.LATER, gold, best.where) if later else best
    return Match(Fit.ABSENT, gold)


def _mention(
    gold: str, text: str, span: tuple[int, int], question: str, golds: tuple[str, ...]
) -> Match:
    if is_denied(text, *span):
        return Match(Fit.DIFFERENT, gold, text)
    asked, own = content(tokens_of(question)), content(tokens_of(gold))
    others = content(tokens_of(text)) - own
    items, joints = neighbours(text, *span)
    accepted = {content(tokens_of(other)) for other in golds}
    worded = {item: content(tokens_of(item)) for item in items}
    rivals = [
        item
        for item, words in worded.items()
        if not any(known and known <= words for known in accepted)
        and (own <= asked or not words <= asked | own)
    ]
    if rivals and _EITHER.search(joints):
        one = len(rivals) == 1
        return Match(Fit.PAIRED, gold, rivals[0]) if one else Match(Fit.SEVERAL, gold)
    bare = len(others.difference(asked, *worded.values())) <= 1
    if _too_many(len(rivals), joints, bare, question):
        return Match(Fit.SEVERAL, gold)
    before = text[max(0, span[0] - 16) : span[0]]
    # "O(n log n)" starts as "O(n)" does.
    runs_on = re.search(r"\w\(.*\)$", gold) and re.match(r"[^()]+\)", text[span[1] :])
    if (
        runs_on
        or (own <= asked and others)
        or _CHANGES.search(before)
        or _IN_PASSING.search(before)
    ):
        return Match(Fit.DOUBTFUL, gold, text)
    return Match(Fit.SAME, gold, text)


def _too_many(rivals: int, joints: str, bare: bool, question: str) -> bool:
    """Up to three items with commas alone may be an address."""
    if _PLURAL.search(question):
        return rivals > (_MOST_ITEMS if bare else 2 * _MOST_ITEMS)
    most = _MOST_ITEMS if not bare else 0 if re.search("and|;|&", joints) else 2
    return rivals > most


def _value_of(gold: str, question: str) -> Value | None:
    """The gold as one number or date, if it is no more than that and a word for its unit."""
    values = values_in(gold)
    if len(values) != 1 or is_formula(re.sub(r"[x×] ?10\^-?\d+|(?<=m)\^[23]", "", gold)):
        return None
    value = values[0]
    before, after = (content(tokens_of(s)) for s in (gold[: value.start], gold[value.end :]))
    units = after - _OF_A_VALUE - content(tokens_of(question))
    if before - _OF_A_VALUE or len(units) > bool(_HOW_MANY.search(question)):
        return None
    if re.match(r"s\b", gold[value.end :]):
        return None
    year = _WHEN.search(question) and not _HOW_MANY.search(question) and as_date(value)
    return year or value


def offered_values(text: str, question: str, dates: bool, rank: bool = False) -> list[Value]:
    """Those that may be its answer: after any working, and not denied or the question's own."""
    values = [v for v in values_in(text) if not is_denied(text, v.start, v.end)]
    if dates:
        values = [date for date in map(as_date, values) if date]
    else:
        values = [v for v in values if isinstance(v, Number)] or values
        values = [v for v in values if isinstance(v, Number) and v.rank == rank] or values
        values = [v for v in values if not _IN_A_YEAR.search(text[: v.end][-9:])] or values
        results = [r.end() for r in _RESULT.finditer(_ASIDE.sub(lambda m: " " * len(m[0]), text))]
        last = max((at for at in results if values and at <= values[-1].start), default=0)
        # "351, as 391 - 40 = 351" and "391 - 40 = 351" end alike.
        values = [v for v in values if v.start >= last]
    given = {str(value) for value in values_in(question)}
    return [v for v in values if str(v) not in given] or values


def _by_value(wanted: Value, gold: str, said: Stated, question: str) -> Match:
    rounded = bool(_ABOUT.search(f"{gold} {question}"))

    def same(value: Value) -> bool:
        if isinstance(wanted, Date):
            return isinstance(value, Date) and same_date(value, wanted)
        if isinstance(value, Date):
            return value.year == wanted.value
        return same_number(value, wanted, rounded)

    dates = isinstance(wanted, Date)
    rank = isinstance(wanted, Number) and wanted.rank
    key = said.stressed if offered_values(said.stressed, question, dates) else said.key
    found = [(text, offered_values(text, question, dates, rank)) for text in (key, *said.rest)]
    found = [(text, values) for text, values in found if values]
    if not found:
        denied = any(map(same, values_in(key)))
        return Match(Fit.DIFFERENT if denied or key.strip("-.").isdigit() else Fit.ABSENT, gold)
    text, values = found[0]
    if not dates:
        values = _worked_out(text, values)
    if hits := list(filter(same, values)):
        return Match(_value_fit(hits[0], values, hits, text, question, wanted), gold, text)
    later = next((text for text, values in found[1:] if any(map(same, values))), "")
    if not later:
        return Match(Fit.DIFFERENT, gold)
    return Match(Fit.LATER if dates else Fit.DOUBTFUL, gold, later)


def _worked_out(text: str, values: list[Value]) -> list[Value]:
    """The value of a closing formula such as 2^5, in place of the numbers in it."""
    formula = re.split("[=≈]", last_formula(text))[-1].strip()
    start = text.rfind(formula)
    inside = [value for value in values if start <= value.start < start + len(formula)]
    if not inside or inside[0].end - inside[0].start >= len(formula) or not is_formula(formula):
        return values
    if (value := value_of(formula)) is None or not isfinite(value.real):
        return values
    whole = Number(start, start + len(formula), Fraction(value.real).limit_denominator(10**6))
    return [*(other for other in values if other not in inside), whole]


def _value_fit(
    hit: Value, values: list[Value], hits: list[Value], text: str, question: str, wanted: Value
) -> Fit:
    rivals = [value for value in values if value not in hits]
    gaps = [text[min(hit.end, v.end) : max(hit.start, v.start)] for v in rivals]
    joined = [gap for gap in gaps if _SIDE_BY_SIDE.fullmatch(gap)]
    if joined and (len(rivals) > 1 or "or" in joined[0]) and not _converted(hit, rivals):
        return Fit.SEVERAL
    if any(map(_RANGE.fullmatch, gaps)) or joined or _BOUND.search(text[: hit.start]):
        return Fit.DOUBTFUL
    if isinstance(hit, Date) and isinstance(wanted, Date):
        if wanted.year and not hit.year:
            return Fit.DOUBTFUL
        for part in ("day", "month"):
            asked = re.search(
                rf"\b(?:what|which|exact) (?:{part}|date)\b|\b{part}(?:,| and)|and {part}\b",
                question,
                re.IGNORECASE,
            )
            if asked and getattr(wanted, part) and not getattr(hit, part):
                return Fit.DIFFERENT
    echoed = str(hit) in map(str, values_in(question)) and len(values) > 1
    if echoed or (hit is not values[0] and not _converted(hit, values[:1])):
        return Fit.DOUBTFUL
    return Fit.SAME


def _converted(hit: Value, others: list[Value]) -> bool:
    """Whether the others measure it in other units, as in "330 m (1,083 ft)"."""
    return isinstance(hit, Number) and all(
        isinstance(other, Number)
        and hit.kind
        and other.kind
        and (other.kind, other.size) != (hit.kind, hit.size)
        for other in others
    )
