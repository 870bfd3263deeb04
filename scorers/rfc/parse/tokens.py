"""Cuts text into words and the values that claims are made of: RFCs, dates, statuses, titles."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

from ..lexicon import COUNTED, CUES, NOT_AN_RFC_AFTER, YEAR_AFTER
from ..record import MONTHS


@dataclass(frozen=True)
class Token:
    kind: str
    """word, mark, rfc, number (an RFC without the prefix), date, status, series or title."""
    raw: str
    start: int
    end: int
    word: str = ""
    """Lower case, for words and marks only."""
    value: str = ""
    numbers: tuple[int, ...] = ()

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end


_MONTH = r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"  # noqa: E501
_YEAR = r"(?:19|20)\d\d"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_STATUSES = {
    "Standards Track": r"(?:internet[ -])?(?:standards?|std)[ -]track",
    "Proposed Standard": r"proposed[ -](?:internet )?standard|(?-i:PS)",
    "Draft Standard": r"draft[ -](?:internet )?standard|(?-i:DS)",
    "Internet Standard": r"(?:full[ -])?internet[ -]standard|full[ -]standard|(?-i:STD)",
    "Best Current Practice": r"best[ -](?:current|common)[ -]practices?|bcp",
    "Informational": "informational",
    "Experimental": "experimental",
    "Historic": "historic(?:al)?",
    "Unknown": "unknown|no (?:assigned|formal|official|defined) (?:status|category)",
    "Internet-Draft": "internet[ -]draft",
}
_STATUS = "|".join(_STATUSES.values()).replace(" ", r"\ ")
_TOKEN = re.compile(
    rf"""
      (?P<url>(?:https?://|www\.|\b10\.17487/)[^\s<>()\[\]"]*[^\s<>()\[\]".,;:])
    | (?P<title>"[^"\n]{{1,300}}"|(?<!\w)'(?-i:[A-Z])[^'\n]{{3,200}}'(?!\w))
    | (?P<rfc>(?:\brfc(?:s|'s)?|request\ for\ comments(?:\ \(rfc\))?)[ \t#:-]{{0,6}}
        (?:(?:no\.?|number)\ {{0,4}})?\d{{1,6}}(?!\d|\.\d|name\b))
    | (?P<series>\b(?:std|bcp)[ -]{{0,3}}\d{{1,4}}\b)
    | (?P<date>\b(?:(?:{_DAY}[ -](?:of\ )?)?{_MONTH}(?:\ {_DAY}\b)?,?[ -]{{1,5}}(?:of\ )?
        (?:{_YEAR}|'\d\d)|{_YEAR}[-/](?:0[1-9]|1[0-2])(?:[-/]\d\d)?|(?:\d\d?[/.]){{1,2}}{_YEAR}
        |{_YEAR},?\ (?:in\ )?(?-i:(?=[A-Z])){_MONTH}(?!\ {_YEAR}))\b|(?<!\w)'\d\d\b)
    | (?P<status>\b(?:{_STATUS})\b)
    | (?P<word>(?-i:(?:[A-Z]-?)?[A-Z]\.(?=\ ?[A-Z]|[,;])(?<!IP\.)(?<!ID\.)(?<!OK\.)(?<!PS\.)
        |[A-Z]\.(?!\d))
        |\b(?:it|that|there)'s\b|\b(?:e\.g|i\.e|vs|eds?|jr|dr|mr|ms|prof|inc|al|cf|approx|sec)\.
        |\d+(?=-(?:rfc|\d)|/(?:rfc|\d{{3}}))|\w+(?:(?:[.'/]|-(?!rfc|19\d\d|20\d\d))\w+(?<!'s))*)
    | (?P<mark>'s\b|-{{1,2}}>|=>|[→⟶➔,;:.!?()&/|…-])
    """,
    re.IGNORECASE | re.VERBOSE,
)
_QUOTED_FACT = re.compile(
    rf"""\s*(?:(?:{_STATUS}|obsoleted?|none|standard)[\s.,]*$|rfc\ ?\d+[\s.,]*$|{_MONTH}\ {_YEAR}
    |(?:obsolete[sd]|update[sd]|supersede[sd])(?:[ -]by)?\s*(?:[:,.]|$|rfc|\d)
    |(?:category|status)\s*:|\w+\ references|this\ (?:document|memo)\ )""",
    re.IGNORECASE | re.VERBOSE,
)
_SAME = {"->": "→", "-->": "→", "=>": "→", "⟶": "→", "➔": "→", "&": "and", "…": ","}
_SAME |= {"thats": "that's", "cant": "can't", "dont": "don't", "cannot": "can't"}
_LONGEST_RANGE = 20


def tokenize(
    text: str, start: int, end: int, about: int | None, years_are_rfcs: bool
) -> list[Token]:
    """`years_are_rfcs` settles a bare 2012 where the words around it do not."""
    tokens = list(_scan(text, start, end))
    return _join_lists([_number(tokens, i, about, years_are_rfcs) for i in range(len(tokens))])


def word_at(tokens: Sequence[Token], i: int) -> str:
    return tokens[i].word if 0 <= i < len(tokens) else ""


def last_word(tokens: Sequence[Token]) -> str:
    return tokens[-1].word if tokens else ""


def names_rfc(tokens: Sequence[Token]) -> bool:
    return any(token.numbers for token in tokens)


def place_of(words: Container[str], tokens: Sequence[Token], start: int = 0) -> int:
    """Of the first of these words from `start` on, or else the number of tokens."""
    return next((i for i in range(start, len(tokens)) if tokens[i].word in words), len(tokens))


def _scan(text: str, start: int, end: int) -> Iterator[Token]:
    for match in _TOKEN.finditer(text, start, end):
        kind, raw = match.lastgroup or "", match[0]
        token = Token(kind, raw, match.start(), match.end())
        if kind in ("rfc", "url"):
            if found := re.search(r"(?i)(?:rfc|comments)\D{0,20}(\d{1,6})", raw):
                yield replace(token, kind="rfc", numbers=(int(found[1]),))
        elif kind == "title" and _QUOTED_FACT.match(raw[1:-1]):
            yield from _scan(text, token.start + 1, token.end - 1)
        elif kind == "title":
            yield replace(token, value=raw[1:-1].strip(" ,."))
            if raw[-2] in ",.":
                yield Token("mark", raw[-2], token.end - 2, token.end - 1, raw[-2])
        elif kind == "date":
            yield replace(token, value=_date(raw))
        elif kind == "status":
            name = next(n for n, p in _STATUSES.items() if re.fullmatch(p, raw, re.IGNORECASE))
            yield replace(token, value=name)
        elif kind == "series":
            yield replace(token, value=f"{raw[:3].upper()} {int(raw[3:].strip(' -'))}")
        elif found := re.fullmatch(r"(?i)un-?(updated|obsoleted|amended|superseded|replaced)", raw):
            yield from (replace(token, word=word) for word in ("never", found[1].lower()))
        else:
            yield replace(token, word=_SAME.get(raw.lower(), raw.lower()))


def _date(raw: str) -> str:
    """As the index writes it: "1 April 1990", "July 2004" or "2004"."""
    digits = re.findall(r"'?\d+", raw)
    year = next(d for d in digits if len(d) == 4 or d[0] == "'")
    rest = [int(d) for d in digits if d != year]
    if year[0] == "'":
        year = ("19" if year[1:] > "60" else "20") + year[1:]
    month = next((m for m in MONTHS if m[:3].lower() in raw.lower()), "")
    if not month and rest:
        if len(rest) == 2 and (rest[0] > 12 or "." in raw):
            rest.reverse()
        month = MONTHS[rest[0] - 1] if 1 <= rest[0] <= 12 else ""
        rest = rest[1:] if month else []
    return " ".join(filter(None, [str(rest[0]) if rest else "", month, year]))


def _number(tokens: Sequence[Token], i: int, about: int | None, years_are_rfcs: bool) -> Token:
    """Decides whether bare digits are a year, an RFC or neither."""
    token = tokens[i]
    if not re.fullmatch(r"[0-9]{3,5}", token.word):
        return token
    before, after = word_at(tokens, i - 1), word_at(tokens, i + 1)
    acronym = i > 0 and tokens[i - 1].kind == "word" and re.search(r"[A-Z]{2}", tokens[i - 1].raw)
    number = int(token.word)
    if before in NOT_AN_RFC_AFTER or (after in COUNTED and not 1960 <= number <= 2035):
        return token
    if 1960 <= number <= 2035:
        named = before in CUES or (before in ("by", ":") and word_at(tokens, i - 2) in CUES)
        named |= before == ":" and word_at(tokens, i - 2) == "by"
        alone = after in ("", ".", "?", "and", ",") and before not in YEAR_AFTER
        if not (
            named or (number == about and before not in YEAR_AFTER) or (years_are_rfcs and alone)
        ):
            return replace(token, kind="date", word="", value=token.word)
    elif acronym and before != "rfcs":
        return token
    return replace(token, kind="number", word="", numbers=(number,))


def _join_lists(tokens: Sequence[Token]) -> list[Token]:
    """Makes one token of "RFCs 1234, 1235 and 1240", and spells ranges out."""
    joined: list[Token] = []
    i = 0
    while i < len(tokens):
        first = last = tokens[i]
        i += 1
        numbers = list(first.numbers)
        opened = not joined or joined[-1].word not in (
            "from",
            "unlike",
            "like",
            "to",
            "under",
            "per",
        )
        while numbers:
            gap = [word_at(tokens, i), word_at(tokens, i + 1)]
            if not joined and word_at(tokens, i + (gap[0] == ",")) in ("together", "along"):
                at = i + (gap[0] == ",") + 2
                if at < len(tokens) and tokens[at].numbers:
                    numbers += tokens[at].numbers
                    last, i = tokens[at], at + 1
                    continue
            step = 2 if gap in ([",", "and"], [",", "or"]) else 1
            if i + step >= len(tokens):
                break
            item, following = tokens[i + step], word_at(tokens, i + step + 1)
            bare = item.raw.isascii() and item.raw.isdigit() and len(item.raw) < 6
            number = int(item.raw) if bare else item.numbers[0] if item.numbers else 0
            if (
                gap[0] in ("-", "to", "through", "thru")
                and 0 < number - numbers[-1] <= _LONGEST_RANGE
            ):
                if gap[0] == "to" and joined and joined[-1].word == "from":
                    break
                numbers += range(numbers[-1] + 1, number + 1)
            elif gap[0] in (",", "and", "or", "/") and number and following not in COUNTED:
                lone = gap[0] == "," and step == 1 and following not in (",", "and")
                if lone and not item.numbers and not first.raw.lower().startswith("rfcs"):
                    break
                if _starts_clause(following, joined, gap[0] == "," and (step == 2 or not opened)):
                    break
                numbers.append(number)
            else:
                break
            last, i = item, i + step + 1
        joined.append(replace(first, end=last.end, numbers=tuple(numbers)) if numbers else first)
    return joined


def _starts_clause(following: str, before: Sequence[Token], comma: bool) -> bool:
    """In "A updates B, and C updates A", C is not part of a list with B."""
    singular = following in ("is", "was", "has", "does", "also", "later", "then", "itself")
    if not (singular or following in CUES):
        return False
    is_object = bool(before) and (before[-1].word in CUES or before[-1].word in ("by", "of", "to"))
    return is_object or (comma and bool(before) and before[-1].word not in ".:;,")
