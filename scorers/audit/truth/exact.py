"""Checks claims about an RFC's title, date, authors, status and relations, with no judge."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ....core.claims import Chain, Check
from ....core.records import Question
from ...rfc.record import RELATIONS
from ...rfc.words import keywords
from .asserting import asserted_part
from .findings import Finding, look_up
from .frames import Fact
from .library import Library
from .reading import Part, read_sentence
from .referents import Focus

EXACT = "exact"
NOT_ASSERTED = Check(evidence="It asserts nothing.")
NO_EVIDENCE = Check(evidence="No evidence speaks to it.")
PARTLY = "The rest of the claim is unchecked."

_RFC = re.compile(r"\brfc[ #-]{0,2}(\d{1,5})\b", re.IGNORECASE)
_ASKED = {**{name: name for name in (*RELATIONS, "date", "status")}, "authors": "author"}
_ASKED |= {"references": "cites"}
_ITEM = re.compile(r"(?:^|\n)[ \t]*(?:[-*+•]|\d{1,3}[.)])[ \t*]*$")
_LONGEST = 2000
_SUBSTANTIAL = 3


class ExactChecker:
    def __init__(self, library: Library) -> None:
        self._library = library

    def check(self, chains: Sequence[Chain]) -> list[list[Check]]:
        return [list(self._check_chain(chain)) for chain in chains]

    def _check_chain(self, chain: Chain) -> Iterator[Check]:
        home, asked = asked_about(chain.trace.question)
        if home is None and "rfc" not in chain.text.lower():
            yield from (NO_EVIDENCE if asserted else NOT_ASSERTED for asserted in chain.asserted)
            return
        focus = Focus(home, home)
        for (text, said), asserted in zip(_sentences(chain, asked), chain.asserted, strict=True):
            parts = read_sentence(said, asked) if asserted else ()
            findings: list[Finding] = []
            inner = focus
            for part in parts:
                findings += _weigh_alternatives(part, [self._find(f, inner) for f in part.facts])
                inner = inner.after(part)
            yield self._verdict(findings, parts) if asserted else NOT_ASSERTED
            # What is only asked or supposed still changes the subject.
            for part in read_sentence(text, asked):
                focus = focus.after(part)

    def _find(self, fact: Fact, focus: Focus) -> Finding:
        """A claim that is false of the likeliest RFC and true of a rival is left unchecked."""
        subjects = focus.meanings(fact.subject, fact.attribute)
        values: Sequence[int | str | None] = [fact.value]
        if isinstance(fact.value, int) and fact.value < 0:
            values = focus.meanings(fact.value, fact.attribute)
        readings = [
            look_up(replace(fact, subject=subject, value=value), self._library)
            for subject in subjects
            for value in values
            if subject != value or len(subjects) == len(values) == 1
        ]
        if not readings or (readings[0].truth is False and any(r.truth for r in readings[1:])):
            return Finding(None, "", "", True, "It is not clear which RFC is meant.")
        return readings[0]

    def _verdict(self, findings: Sequence[Finding], parts: Sequence[Part]) -> Check:
        decided = [finding for finding in findings if finding.truth is not None]
        if not decided:
            return Check(evidence=_records(findings)) if findings else NO_EVIDENCE
        check = Check(
            True,
            EXACT,
            _records(decided),
            facts=tuple(
                dict.fromkeys((f.topic, f.value, f.truth is True) for f in decided if f.positive)
            ),
            denies=tuple(dict.fromkeys((f.topic, f.value) for f in decided if not f.positive)),
        )
        if wrong := [finding for finding in decided if not finding.truth]:
            return replace(check, truth=False, correction=_records(wrong))
        rest = {word for part in parts for word in part.rest}
        foreign = rest - self._subject_words(decided, parts)
        undecided = len(decided) < len(findings)
        if undecided or (len(foreign) > _SUBSTANTIAL and len(foreign) > 0.75 * len(rest)):
            evidence = f"Part of it is true: {check.evidence} {PARTLY}"
            return replace(check, truth=None, checker="", evidence=evidence, partial=True)
        if len(rest) >= _SUBSTANTIAL or any(part.passed_over for part in parts):
            return replace(check, evidence=f"{check.evidence} {PARTLY}", partial=True)
        return check

    def _subject_words(self, findings: Sequence[Finding], parts: Sequence[Part]) -> set[str]:
        numbers = {int(finding.topic.split()[0][3:]) for finding in findings}
        numbers |= {number for part in parts for number in part.named}
        rfcs = [self._library.rfcs[number] for number in numbers if number in self._library.rfcs]
        return {word for rfc in rfcs for word in (*keywords(rfc.title), *rfc.keywords)}


def rfcs_in(text: str) -> list[int]:
    return [int(number) for number in _RFC.findall(text)]


def asked_about(question: Question) -> tuple[int | None, str]:
    """The question's RFC, and the attribute that it asks for."""
    if form := re.fullmatch(r"rfc(\d{1,5})-(\w+)(-.*)?", question.id):
        return int(form[1]), _ASKED.get(form[2], "")
    numbers = set(rfcs_in(question.text))
    return numbers.pop() if len(numbers) == 1 else None, ""


def _sentences(chain: Chain, asked: str) -> Iterator[tuple[str, str]]:
    """Each statement as a whole sentence, and the part of that which is asserted."""
    lead = ""
    for index, statement in enumerate(chain.statements):
        text = statement.text[:_LONGEST]
        if len(cells := text.strip("| ").split("|")) == 2:
            text = ":".join(cells)
        bare = _is_bare(text)
        if lead and bare:
            text = f"{lead} {text}"
        elif not _ITEM.search(chain.text[max(0, statement.start - 12) : statement.start]):
            lead = ""
        if bare and asked and len(chain.statements) == 1 and not index:
            text = f"The answer is {text}"
        if text.rstrip("*_ ").endswith(":") and len(text) < _LONGEST / 10:
            lead = text
        yield text, asserted_part(text)


def _is_bare(text: str) -> bool:
    """A value with no sentence round it, as a list's item is."""
    opening = re.split(r"[:(\"]| - ", text.strip("*_ "), maxsplit=1)[0]
    words = [w for w in re.findall(r"[^\W_]+", opening) if w not in ("and", "of", "van", "de")]
    labelled = ":" in text and not _RFC.match(opening)
    return bool(words) and not labelled and not any(word.islower() for word in words)


def _weigh_alternatives(part: Part, findings: list[Finding]) -> list[Finding]:
    """ "2003 or 2004" is false if both are, and is no firm claim if one is true."""
    offered = [found for fact, found in zip(part.facts, findings, strict=True) if fact.alternative]
    if len({found.truth for found in offered}) < 2:
        return findings
    return [replace(found, truth=None) if found in offered else found for found in findings]


def _records(findings: Sequence[Finding]) -> str:
    return " ".join(dict.fromkeys(finding.record for finding in findings))
