"""Numbers and dates, however they are written, and whether two of them are the same."""

import re
from calendar import month_name
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_ORDINALS = (
    "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth "
    "thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth"
)
_TENS = dict(enumerate(("twent", "thirt", "fort", "fift", "sixt", "sevent", "eight", "ninet"), 2))
_CARDINAL = {word: n for n, word in enumerate(_SMALL.split())}
_CARDINAL |= {f"{stem}y": 10 * n for n, stem in _TENS.items()}
_ORDINAL = {word: n for n, word in enumerate(_ORDINALS.split())}
_ORDINAL |= {f"{stem}ieth": 10 * n for n, stem in _TENS.items()}
_ENDINGS = {1: "st", 2: "nd", 3: "rd"}
_PARTS = {"half": 2, "halve": 2, "quarter": 4} | {w: n for w, n in _ORDINAL.items() if 2 < n < 20}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "lakh": 10**5, "million": 10**6}
_SCALES |= {"crore": 10**7, "billion": 10**9, "bn": 10**9, "trillion": 10**12}

# Each unit's spellings, and its size in the first of its kind.
_KINDS = {
    "m": "m meter metre=1, km kilometer kilometre=1e3, cm centimeter centimetre=1e-2, "
    "mm millimeter millimetre=1e-3, μm um micron micrometer micrometre=1e-6, "
    "nm nanometer nanometre=1e-9, mi mile=1609.344, ft foot feet=0.3048, inch inche=0.0254, "
    "yd yard=0.9144",
    "g": "g gram=1, kg kilogram kilo=1e3, mg milligram=1e-3, μg ug mcg microgram=1e-6, "
    "ng nanogram=1e-9, tonne=1e6, lb pound=453.59237, oz ounce=28.349523125",
    "l": "l liter litre=1, dl deciliter=0.1, ml cc milliliter millilitre=1e-3, gallon=3.785411784",
    "s": "s sec second=1, ms millisecond=1e-3, min minute=60, h hr hour=3600, day=86400, "
    "week=604800, month=2629800, yr year=31557600, decade=315576000",
    "m/s": "mph=0.44704, kph=5/18",
    "mol": "mol mole=1, mmol=1e-3, μmol=1e-6",
    "J": "j joule=1, kj kilojoule=1e3, cal=4.184, kcal=4184",
    "W": "w watt=1, kw kilowatt=1e3, megawatt=1e6",
    "Hz": "hz hertz=1, khz=1e3, mhz=1e6, ghz=1e9",
    "Pa": "pa pascal=1, kpa=1e3, atm=101325, mmhg=133.322",
    "B": "byte=1, bit=1/8, kb kilobyte=1e3, mb megabyte=1e6, gb gigabyte=1e9",
    "$": "$ dollar usd=1, cent=0.01",
    "€": "€ euro=1",
    "£": "£=1",
    "%": "% percent pct=1",
    "°C": "°c celsius centigrade=1",
    "°F": "°f fahrenheit=1",
    "K": "kelvin=1",
    "BC": "bc bce=1",
    "AD": "ad ce=1",
    "am": "am=1",
    "pm": "pm=1",
}
_UNITS = {
    name: (kind, Fraction(size))
    for kind, units in _KINDS.items()
    for names, size in (unit.split("=") for unit in units.split(", "))
    for name in names.split()
}
_UNIT = "|".join(map(re.escape, sorted(_UNITS, key=len, reverse=True)))
_WORD, _SCALE, _PART = ("|".join(words) for words in (_CARDINAL, _SCALES, _PARTS))
_SPELT = re.compile(
    rf"""\b(?P<sign>(?:minus|negative)\ )?(?:
      (?:(?P<whole>{_WORD})\ and\ )?(?P<above>{_WORD}|a(?=\ half)|(?<=and\ )a)[ -]
        (?P<below>{_PART})s?\b(?!-)
    | (?P<rank>(?:(?:{"|".join(_TENS.values())})y[ -])?(?:{"|".join(_ORDINAL)}))\b
    | (?P<count>(?:{_WORD}|a(?=\ (?:{_SCALE})\b))\b
        (?:(?:(?<=ty)[ -]|(?<=dred)\ (?:and\ )?|(?:(?<=sand)|(?<=lion)),?\ (?:and\ )?)(?:{_WORD})\b
          |\ (?:{_SCALE})\b){{0,20}})
      (?:\ point(?P<digits>(?:\ (?:{_WORD})\b){{1,9}}))?
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_PRONOUN = re.compile(r"\b(?:the|no|this|that|which|each|any|every|if) $", re.IGNORECASE)
_NUMBER = re.compile(
    rf"""(?<![\w.^/])(?P<sign>(?<![\w)%-])-|minus\ |negative\ )?(?P<money>[$€£])?\ ?(?<![\d.])
    (?:(?:(?P<whole>\d{{1,9}})\ )?(?P<above>\d{{1,30}})\ ?/\ ?(?P<below>[1-9]\d{{0,30}})(?!\.?\d|/)
      |(?P<digits>(?:\d{{1,3}}(?:(?:,\d{{3}}){{1,12}}|(?:\ \d{{3}}){{1,12}})(?!\d)|\d{{1,60}})
        (?:\.\d{{1,60}})?|\.\d{{1,60}}))(?!\d)
    (?:(?:e|\ ?[x×*]\ ?10\ ?\^\ ?\(?)(?P<power>[-+]?\d{{1,2}})(?!\d)\)?)?
    (?P<rank>(?:st|nd|rd|th)\b)?(?:\ ?(?P<scale>{_SCALE})\b)?
    (?:[ -]?(?:degrees?\ )?(?P<area>(?:square|sq|cubic)\ )?(?!(?<=\d{{3}}0)s)(?P<unit>{_UNIT})s?
      (?:\^?(?P<raised>[23]))?(?!\w)(?:(?:/|\ per\ )(?P<per>{_UNIT})s?(?!\w))?)?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_MONTHS = {name[:3].lower(): number for number, name in enumerate(month_name) if name}
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
# A fifth digit after a month is a footnote's mark.
_YEAR = r"(?:,? ?(?:of |in )?(?:the year )?(?P<year>\d{3,4}))"
_DATES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\b(?P<year>\d{4})[-/](?P<month>[01]\d)[-/](?P<day>[0-3]\d)(?!\d)",
        r"\b(?P<day>[0-3]?\d)[-/.](?P<month>[0-3]?\d)[-/.](?P<year>\d{4})\b",
        rf"\b{_DAY}(?: of | |-){_MONTH}-?{_YEAR}?",
        rf"\b{_MONTH} (?:the )?{_DAY}{_YEAR}?",
        rf"\b{_MONTH}{_YEAR}",
    )
]
_PLACES = 3
"""So many significant digits stand for a fraction that has no end as a decimal."""
_LEEWAY = Fraction(1, 20)
"""Rounding to two digits moves a number so far. One digit gets no more: 45 minutes is no hour."""


@dataclass(frozen=True)
class Number:
    start: int
    end: int
    value: Fraction
    step: Fraction = Fraction(0)
    """What its last digit is worth. A fraction has none."""
    kind: str = ""
    size: Fraction = Fraction(1)
    """Of its unit, in the first of its kind."""
    rank: bool = False

    def __str__(self) -> str:
        whole = self.value.denominator == 1
        return str(self.value.numerator) if whole else f"{float(self.value):.10g}"


@dataclass(frozen=True)
class Date:
    start: int
    end: int
    year: int | None
    month: int | None = None
    day: int | None = None
    swappable: bool = False
    """In 3/4/2001 either may be the month."""

    def __str__(self) -> str:
        month = month_name[self.month].lower() if self.month else None
        return " ".join(str(part) for part in (self.day, month, self.year) if part)


Value = Number | Date


def in_digits(text: str) -> str:
    """The text with digits for the numbers that it spells out."""
    text = re.sub(r"\bper cent\b", "percent", text)
    text = re.sub(r"\b(?<![\w-] )half(?=\.?$)", "1/2", text, flags=re.IGNORECASE)
    text = re.sub(r"(?<=\d) ?([ap])\.m\b\.?", r" \1m", text, flags=re.IGNORECASE)
    return _SPELT.sub(_digits, re.sub(r"(?:° ?|\bdegrees? )(?=[CF]\b)", "°", text))


def _digits(found: re.Match[str]) -> str:
    part = {name: (words or "").lower() for name, words in found.groupdict().items()}
    before = found.string[max(0, found.start() - 12) : found.start()]
    if part["count"] == "one" and (
        _PRONOUN.search(before) or found.string.startswith((" of ", "'s"), found.end())
    ):
        return found[0]
    if part["rank"] == "second" and re.search(rf"(?:\d|\b(?:per|{_WORD}))[ -]$", before):
        return found[0]
    if part["rank"]:
        rank = _total(part["rank"])
        return f"{rank}{_ENDINGS.get(rank if rank < 20 else rank % 10, 'th')}"
    sign = "-" if part["sign"] else ""
    if part["below"]:
        whole = f"{_total(part['whole'])} " if part["whole"] else ""
        return f"{sign}{whole}{_total(part['above'])}/{_PARTS[part['below']]}"
    places = "".join(str(_CARDINAL[word]) for word in part["digits"].split())
    return f"{sign}{_total(part['count'])}{'.' * bool(places)}{places}"


def _total(words: str) -> int:
    total = group = 0
    for word in re.findall(r"\w+", words):
        if _SCALES.get(word, 0) > 100:
            total, group = total + group * _SCALES[word], 0
        elif word in _SCALES:
            group *= _SCALES[word]
        else:
            group += 1 if word == "a" else _CARDINAL.get(word, _ORDINAL.get(word, 0))
    return total + group


def values_in(text: str) -> list[Value]:
    """The dates and numbers of a text that is `in_digits`, in order."""
    found: list[Value] = []
    for pattern in _DATES:
        dates = list(filter(None, map(_date, pattern.finditer(text))))
        for date in dates:
            text = text[: date.start] + "#" * (date.end - date.start) + text[date.end :]
        found += dates
    return sorted([*found, *_numbers(text)], key=lambda value: value.start)


def _date(found: re.Match[str]) -> Date | None:
    written, year = found["month"], found["year"] and int(found["year"])
    month = int(written) if written.isdigit() else _MONTHS[written[:3].lower()]
    day = int(found.groupdict().get("day") or 0)
    if month > 12:
        day, month = month, day
    if not 0 < month <= 12 or day > 31:
        return None
    swappable = written.isdigit() and found.start("year") > found.start()
    return Date(*found.span(), year or None, month, day or None, swappable)


def _numbers(text: str) -> Iterator[Number]:
    for found in _NUMBER.finditer(text):
        if digits := re.sub("[, ]", "", found["digits"] or ""):
            value, step = Fraction(digits), Fraction(1, 10 ** len(digits.partition(".")[2]))
        else:
            value = int(found["whole"] or 0) + Fraction(int(found["above"]), int(found["below"]))
            step = Fraction(0)
        scale = Fraction(10) ** int(found["power"] or 0)
        scale *= _SCALES.get((found["scale"] or "").lower(), 1)
        kind, size = _unit(found["money"] or found["unit"])
        if raised := found["raised"] or (found["area"] and 2 + ("c" in found["area"])):
            kind, size = f"{kind}{raised}", size ** int(raised)
        if found["per"]:
            per, per_size = _unit(found["per"])
            kind, size = f"{kind}/{per}", size / per_size
        value *= -scale if found["sign"] else scale
        start = found.start() + found[0].startswith(" ")
        yield Number(start, found.end(), value, step * scale, kind, size, bool(found["rank"]))


def _unit(name: str | None) -> tuple[str, Fraction]:
    return _UNITS.get((name or "").casefold(), ("", Fraction(1)))


def same_number(given: Number, gold: Number, rounded: bool = False) -> bool:
    """Whether it is the gold, to the gold's precision. A bare integer is exact unless `rounded`."""
    if given.kind and gold.kind:
        sizes = [given.size / gold.size] if given.kind == gold.kind else []
    elif "BC" in (given.kind, gold.kind):
        sizes = []
    else:
        share = {given.kind: Fraction(1, 100), gold.kind: Fraction(100)}.get("%")
        sizes = [Fraction(1), share] if share else [Fraction(1)]
    for size in sizes:
        gap = abs(given.value * size - gold.value)
        if not gold.step:
            fine = given.step * size * 10 ** (_PLACES - 1) <= abs(gold.value)
            reach = given.step * size / 2 if fine else Fraction(0)
        elif rounded:
            reach = gold.step / 2
        else:
            exact = gold.step == 1 and not gold.kind
            reach = Fraction(0) if exact else min(gold.step / 2, _LEEWAY * abs(gold.value))
        if not gap or gap < reach:
            return True
    return False


def as_date(value: Value) -> Date | None:
    """A bare number may be a year."""
    if isinstance(value, Date):
        return value
    bare = value.step == 1 and value.kind in ("", "AD") and not value.rank
    year = int(value.value)
    return Date(value.start, value.end, year) if bare and 100 <= year < 2200 else None


def same_date(given: Date, gold: Date) -> bool:
    """Whether they share a part, and agree in each that they share."""
    orders = [(given.month, given.day)]
    if given.swappable or gold.swappable:
        orders.append((given.day, given.month))
    for order in orders:
        both = zip((given.year, *order), (gold.year, gold.month, gold.day), strict=True)
        if (shared := [ours == theirs for ours, theirs in both if ours and theirs]) and all(shared):
            return True
    return False
