"""Extracts the gold facts from the RFC Editor's indexes and the RFC texts."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ....core.errors import DataError
from ....core.storage.rows import read_rows
from ....scorers.rfc.record import RELATIONS, STANDARDS, Rfc
from ....scorers.text.keywords import fold, keywords
from ..facts import Facts
from ..index import Entry, Index, read_index, read_text
from .references import body_lines, read_references, rfcs_named
from .topics import choose_topics

_KEYWORDS = 30
_CATEGORY = re.compile(
    r"^Category: +(Standards Track|Informational|Experimental|Best Current Practice|Historic)",
    re.MULTILINE | re.IGNORECASE,
)


class Built(NamedTuple):
    facts: Facts
    """Of the RFCs that were asked for."""
    catalogue: list[Rfc]
    """Every RFC in the newest index."""
    notes: list[str]
    """On each RFC that is left out or has no text."""


def build_facts(
    indexes: Sequence[Path], texts: Path, numbers: Iterable[int], metadata: Path | None = None
) -> Built:
    if not texts.is_dir():
        raise DataError(f"{texts} is not a folder of RFC texts.")
    newest_first = sorted(map(read_index, indexes), key=lambda index: index.as_of, reverse=True)
    newest = newest_first[0]
    published, abstracts = _read_metadata(metadata) if metadata else ({}, {})
    named = ((re.fullmatch(r"rfc(\d+)\.txt(?:\.gz)?", p.name.lower()), p) for p in texts.iterdir())
    files = {int(match[1]): path for match, path in sorted(named, key=lambda p: p[1]) if match}
    citing: dict[int, set[int]] = {}
    for number, path in files.items():
        for cited in rfcs_named(read_text(path)):
            citing.setdefault(cited, set()).add(number)
    in_titles = Counter(w for entry in newest.entries.values() for w in set(keywords(entry.title)))
    rarity = {word: math.log(1 + len(newest.entries) / n) for word, n in in_titles.items()}

    rfcs, bodies, notes = {}, {}, []
    for number in sorted(set(numbers)):
        if number not in newest.entries:
            notes.append(f"RFC {number} is left out: the index of {newest.as_of} lacks it.")
            continue
        if number not in files:
            notes.append(f"RFC {number} has no text in {texts}: only the index is used.")
        text = read_text(files[number]) if number in files else ""
        listed = _listed(number, newest_first, published.get(number), _header(text), rarity)
        rfcs[number] = _with_text(listed, newest.entries, text, citing.get(number, set()), rarity)
        bodies[number] = " ".join(body_lines(text))
    if not rfcs:
        raise DataError(f"None of the RFCs asked for is in the index of {newest.as_of}.")
    days = [index.as_of for index in newest_first]
    titles = {number: entry.title for number, entry in newest.entries.items()}
    catalogue = [
        replace(rfcs.get(n) or _listed(n, newest_first, published.get(n), "", rarity), topics=words)
        for n, words in choose_topics(titles, abstracts, bodies).items()
    ]
    as_of = {"relations": days[0], "dates": days[-1], "indexes": days}
    return Built(Facts(as_of, rfcs), catalogue, notes)


def _listed(
    number: int,
    indexes: Sequence[Index],
    published: str | None,
    header: str,
    rarity: Mapping[str, float],
) -> Rfc:
    """What the indexes say of an RFC."""
    readings = [index.entries[number] for index in indexes if number in index.entries]
    entry = readings[0]
    return Rfc(
        number=number,
        title=entry.title,
        authors=entry.authors,
        dates=tuple(dict.fromkeys(r.date for r in reversed(readings))),
        statuses=tuple(dict.fromkeys(r.status for r in readings)),
        relations={
            name: tuple(dict.fromkeys(r.relations[name] for r in readings)) for name in RELATIONS
        },
        first_status=_first_status(entry.status, published, header),
        series=tuple(dict.fromkeys(n for r in readings for n in r.also if not n.startswith("RFC"))),
        successors=tuple(sorted(_chain(number, "obsoleted_by", indexes[0].entries))),
        title_weights=_title_weights(entry.title, rarity),
    )


def _with_text(
    rfc: Rfc,
    entries: Mapping[int, Entry],
    text: str,
    cited_by: set[int],
    rarity: Mapping[str, float],
) -> Rfc:
    number, entry = rfc.number, entries[rfc.number]
    references = read_references(text)
    related = {n for name in RELATIONS for n in rfc.ever(name)} | cited_by | rfcs_named(text)
    related |= {*rfc.successors} | _chain(number, "obsoletes", entries)
    related |= {int(name[4:]) for name in entry.also if name.startswith("RFC")}
    if entry.also:
        related |= {n for n, other in entries.items() if set(other.also) & set(entry.also)}
    return replace(
        rfc,
        cites=tuple(n for n in references.rfcs if n in entries and n != number),
        sources=references.sources,
        related=tuple(sorted(n for n in related if n in entries and n != number)) if text else (),
        names=_names(entry.authors, text),
        affiliations=_affiliations(_header(text), entry.authors),
        keywords=_keywords(text, rarity),
    )


def _read_metadata(path: Path) -> tuple[dict[int, str], dict[int, str]]:
    """Each RFC's status at publication, and its listed keywords with its abstract."""
    published, abstracts = {}, {}
    try:
        for row in (row.fields for row in read_rows(path, ("doc_id", "pub_status"))):
            number = int(row["doc_id"].strip()[3:])
            published[number] = row["pub_status"].strip().title()
            abstracts[number] = " ".join([*(row.get("keywords") or ()), row.get("abstract") or ""])
        return published, abstracts
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DataError(
            f"{path} is not RFC metadata, one JSON object a line with doc_id and pub_status "
            f"({error!r})."
        ) from error


def _first_status(now: str, published: str | None, header: str) -> str | None:
    """The metadata's word unless the header contradicts it, else what the header settles."""
    found = _CATEGORY.search(header)
    category = found[1].title() if found else None
    if category == "Standards Track":
        if published in STANDARDS:
            return published
        # Nothing on the track lies below Proposed Standard.
        return now if now == "Proposed Standard" and not published else None
    if category:
        return category if published in (None, category) else None
    # For old RFCs the metadata copies a later "Historic" back to the day of publication.
    return None if published in ("Historic", "Not Issued") else published or None


def _chain(number: int, relation: str, entries: Mapping[int, Entry]) -> set[int]:
    found: set[int] = set()
    waiting = [number]
    while waiting:
        entry = entries.get(waiting.pop())
        new = set(entry.relations[relation]) - found if entry else set()
        found |= new
        waiting += new
    return found


def _header(text: str) -> str:
    return re.split(r"\n\s*\n", text.lstrip()[:3000], maxsplit=1)[0]


def _affiliations(header: str, authors: Sequence[str]) -> tuple[str, ...]:
    column = (re.split(r"\s{2,}", line.rstrip())[-1] for line in header.split("\n"))
    words = {w for cell in column if not re.search(r"\d{4}|:|\b\w\.", cell) for w in keywords(cell)}
    return tuple(sorted(words - set(keywords(" ".join(authors)))))


def _names(authors: Sequence[str], text: str) -> tuple[str, ...]:
    """Names that stand alone on a line, as in the authors' addresses, and end in a surname."""
    surnames = {fold(word) for name in authors for word in name.split() if not word.endswith(".")}
    lines = (re.sub(r"(?i)[ ,(]+(editor|ed\.)\)?$", "", line.strip()) for line in text.split("\n"))
    return tuple(
        dict.fromkeys(
            line
            for line in lines
            if 2 <= len(words := line.split(" ")) <= 4
            and fold(words[-1]) in surnames
            and re.fullmatch(r"(?:[^\W\d_a-z][\w.'-]* )+\S+", line)
        )
    )


def _title_weights(title: str, rarity: Mapping[str, float]) -> dict[str, float]:
    """An acronym and its expansion are one idea, so the expansion shares half its weight."""
    weights = {word: rarity[word] for word in keywords(title)}
    for match in re.finditer(r"\(([A-Z][A-Za-z]{1,9})\d?\)", title):
        before = keywords(title[: match.start()])[-len(match[1]) :]
        start = next((i for i, word in enumerate(before) if word[0] == match[1][0].lower()), None)
        acronym = keywords(match[0])
        if start is not None and acronym and len(weights) > len(before) - start + 1:
            weights |= dict.fromkeys(before[start:], rarity[acronym[0]] / 2 / len(before[start:]))
    return {word: round(weight, 1) for word, weight in weights.items()}


def _keywords(text: str, rarity: Mapping[str, float]) -> tuple[str, ...]:
    """Words that this RFC uses often and that few titles hold."""
    counts = Counter(w for w in keywords(" ".join(body_lines(text))) if not w.isdigit())
    score = {w: math.sqrt(n) * rarity[w] for w, n in counts.items() if n > 1 and w in rarity}
    return tuple(sorted(sorted(score, key=lambda w: (-round(score[w], 6), w))[:_KEYWORDS]))
