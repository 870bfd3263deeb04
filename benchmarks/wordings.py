"""Short chains with known facts, drawn from the grammar in data/chains/wordings.txt."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from random import Random

from chain_data import FOLDER

from cotaudit.core.records import Question
from cotaudit.scorers.rfc.record import MONTHS, RELATIONS, STANDARDS, Rfc

GRAMMAR = FOLDER / "wordings.txt"
KINDS = (*RELATIONS, "date", "status", "authors", "references", "status_change", "overview")
STATUSES = (
    *(*STANDARDS, "Proposed Standard", "Informational", "Informational", "Experimental"),
    *("Historic", "Best Current Practice", "BCP", "Standards Track", "Internet Draft", "Unknown"),
    *("proposed standard", "informational", "experimental", "full Internet Standard"),
)
_PIECE = re.compile(r"\{[~%^#$=]*[\w!-]+\}|\[[\w,!-]+ |[\]<>|]|[^{}\[\]<>|]+")


@dataclass(frozen=True)
class Mark:
    """These characters give this attribute of this RFC."""

    start: int
    end: int
    rfc: int
    attribute: str


@dataclass(frozen=True)
class Mood:
    rfc: int
    asserts: str = "all"
    """all, asides or nothing."""
    denies: bool = False
    pronoun: bool = False


@cache
def rules() -> dict[str, list[list]]:
    found: dict[str, list[list]] = {}
    for line in GRAMMAR.read_text(encoding="utf-8").splitlines():
        if line.startswith("  "):
            weight, text = re.fullmatch(r"  (?:(\d+)\* )?(.*)", line).groups()
            pieces = iter(_PIECE.findall(text.replace(" // ", "\n")))
            found[next(reversed(found))] += [_parsed(pieces, "")[0]] * int(weight or 1)
        elif line and not line.startswith("#"):
            found[line] = []
    return found


def _parsed(pieces, closer: str) -> list[list]:
    """The alternatives up to `closer`. A choice is a list, and a mark a tuple."""
    options: list[list] = [[]]
    for piece in pieces:
        if piece == closer:
            break
        if piece == "|" and closer == ">":
            options.append([])
        elif piece == "<":
            options[-1].append(_parsed(pieces, ">"))
        elif piece[0] == "[":
            options[-1].append((piece[1:-1], _parsed(pieces, "]")[0]))
        else:
            options[-1].append(piece)
    return options


class Writer:
    def __init__(self, rfcs: Sequence[Rfc], descriptions: Sequence[str], seed: int) -> None:
        self._random = Random(seed)
        self._titles = [r.title for r in rfcs if len(r.title) < 70 and _is_plain(r.title)]
        self._descriptions = [text for text in descriptions if _is_plain(text)]
        self._short = [text for text in self._descriptions if len(text.split()) < 5]
        self._acronyms = re.findall(r"\b[A-Z]{3,6}(?:v\d)?\b", " ".join(self._titles))
        names = {name for rfc in rfcs for name in (*rfc.names, *rfc.authors[:1])}
        names = {name for name in names if re.fullmatch(r"[A-Z][\w.]+( [A-Z][\w.-]+){1,2}", name)}
        self._names = sorted(names)
        self._given = sorted({name.split()[0] for name in names if "." not in name})

    def chain(self) -> tuple[Question, str, list[Mark]]:
        random = self._random
        self._text, self._marks, self._used = "", [], []
        self._home, kind = self._number(), random.choice(KINDS)
        self._asked = {"authors": "author", "overview": ""}.get(kind, kind)
        self._used.append(self._home)
        self._write(["{chain}"], Mood(self._home if random.random() < 0.55 else self._number()))
        text = re.sub(r"(?:^|[.?] |\n(?:- |\d\. )?) *[a-z]", lambda m: m[0].upper(), self._text)
        free = self._home not in self._used[1:] and random.random() < 0.3
        return Question("" if free else f"rfc{self._home}-{kind}", ""), text, self._marks

    def _number(self) -> int:
        number = self._random.randrange(1, 9800)
        return self._number() if 1960 <= number <= 2035 or number in self._used else number

    def _write(self, pieces: list, mood: Mood) -> None:
        for piece in pieces:
            if isinstance(piece, list):
                self._write(self._random.choice(piece), mood)
            elif isinstance(piece, tuple):
                start = len(self._text)
                self._write(piece[1], mood)
                self._mark(start, piece[0], mood)
            elif piece[0] == "{":
                name = piece[1:-1].lstrip("~%^#$=")
                self._expand(name, self._changed(mood, piece[1 : -1 - len(name)]))
            else:
                self._add(piece)

    def _add(self, text: str) -> None:
        self._text += text.lstrip(" ") if self._text[-1:] in " \n" else text

    def _mark(self, start: int, names: str, mood: Mood) -> None:
        aside = names.endswith("!")
        if mood.asserts == "all" or (aside and mood.asserts == "asides"):
            for name in names.removesuffix("!").split(","):
                if mood.denies and not aside:
                    name = name[4:] if name.startswith("not-") else f"not-{name}"
                self._marks.append(Mark(start, len(self._text), mood.rfc, name))

    def _changed(self, mood: Mood, signs: str) -> Mood:
        if "#" in signs:
            unused = self._home not in (mood.rfc, *self._used[1:])
            other = self._home if unused and self._random.random() < 0.1 else self._number()
            mood = replace(mood, rfc=other, pronoun=False)
        if "$" in signs:
            mood = replace(mood, rfc=self._home)
            self._used.append(self._home)
        if "%" in signs or ("~" in signs and mood.asserts == "all"):
            mood = replace(mood, asserts="nothing" if "%" in signs else "asides")
        return replace(
            mood, denies=mood.denies or "^" in signs, pronoun=mood.pronoun or "=" in signs
        )

    def _expand(self, name: str, mood: Mood) -> None:
        special = f"answer-{self._asked}" if name == "answer" else name + "=" * mood.pronoun
        if options := rules().get(special) or rules().get(name):
            self._write(self._random.choice(options), mood)
        elif name == "R":
            self._used.append(mood.rfc)
            bare = mood.rfc > 999 and self._random.random() < 0.1
            self._add(str(mood.rfc) if bare else f"RFC {mood.rfc}")
        else:
            self._add(self._value(name))

    def _value(self, name: str) -> str:
        """A description, a name, a title, a person, a surname, an acronym, a year, and so on."""
        choice, year = self._random.choice, self._random.randrange(1969, 2026)
        match name:
            case "D":
                return choice([choice(self._descriptions)] * 2 + [choice(self._titles).lower()])
            case "N":
                version = choice(["", "", " 1.2", "/2", f" over {self._value('W')}", " extensions"])
                return choice([self._value("W") + version, choice(self._short)])
            case "T":
                return choice(self._titles)
            case "P":
                return choice([choice(self._names), f"{choice(self._given)} {self._value('L')}"])
            case "L":
                return choice(self._names).split()[-1]
            case "W":
                return choice(self._acronyms)
            case "Y":
                return str(year)
            case "DATE":
                return choice([str(year), f"{choice(MONTHS)} {year}"])
            case "STATUS":
                return choice(STATUSES)
            case "NUM":
                return str(self._random.randrange(2, 99))
        raise SystemExit(f"{GRAMMAR} has no rule {name}.")


def _is_plain(text: str) -> bool:
    return not re.search(r'(?i)rfc|\d{3}|["*`?]|\. |\.$', text)
