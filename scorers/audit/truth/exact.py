"""Checks claims about an RFC's title, date, authors, status and relations, with no judge."""

from collections.abc import Sequence
from dataclasses import replace

from ....core.claims import Chain, Check
from ...rfc.lexicon import INVERSE
from ...rfc.library import Library
from ...rfc.subject import SubjectCheck
from ...text.keywords import keywords
from .discourse import Reading, read_chain
from .frames import Fact
from .referents import Focus
from .sentence_facts import Part
from .subjects import with_subjects
from .verifying import Finding, look_up

EXACT = "exact"
NOT_ASSERTED = Check(evidence="It asserts nothing.")
NO_EVIDENCE = Check(evidence="No record covers it, and no judge has weighed it.")
PARTLY = "The rest of the claim is unchecked."

_UNCLEAR = Finding(None, 0, "", "", True, "It is not clear which RFC is meant.")
_SUBSTANTIAL = 3


class ExactChecker:
    def __init__(self, library: Library, subjects: bool = False) -> None:
        """With `subjects` it checks what an RFC is said to be about, which may load a model."""
        self._library = library
        self._subjects = SubjectCheck(library) if subjects else None

    def check(self, chains: Sequence[Chain]) -> list[list[Check]]:
        return list(map(self._check_chain, chains))

    def _check_chain(self, chain: Chain) -> list[Check]:
        readings = list(read_chain(chain))
        checks = [
            self._check(reading) if asserted else NOT_ASSERTED
            for reading, asserted in zip(readings, chain.asserted, strict=True)
        ]
        if self._subjects:
            return list(with_subjects(chain, readings, checks, self._subjects))
        return checks

    def _check(self, reading: Reading) -> Check:
        findings = [
            finding
            for part, focus in zip(reading.parts, reading.focuses, strict=True)
            for finding in _weigh_alternatives(part, [self._find(f, focus) for f in part.facts])
        ]
        decided = [finding for finding in findings if finding.truth is not None]
        if not decided:
            return Check(evidence=_records(findings)) if findings else NO_EVIDENCE
        facts = [(f.topic, f.value, f.truth is True) for f in decided if f.positive]
        denies = [(f.topic, f.value) for f in decided if not f.positive]
        check = Check(
            True,
            EXACT,
            _records(decided),
            facts=tuple(dict.fromkeys(facts)),
            denies=tuple(dict.fromkeys(denies)),
        )
        if wrong := [finding for finding in decided if not finding.truth]:
            return replace(check, truth=False, correction=_records(wrong))
        return self._qualified(check, findings, reading.parts)

    def _find(self, fact: Fact, focus: Focus) -> Finding:
        """A claim that is false of the likeliest RFC and true of a rival is left unchecked."""
        subjects = focus.meanings(fact.subject, fact.attribute)
        values: Sequence[int | str | None] = [fact.value]
        if isinstance(fact.value, int) and fact.value < 0:
            values = focus.meanings(fact.value, fact.attribute)
        pairs = [(subject, value) for subject in subjects for value in values]
        # An RFC is said to obsolete itself only where no other can be meant.
        pairs = [pair for pair in pairs if pair[0] != pair[1]] or pairs
        meant = (_facing(replace(fact, subject=s, value=v), focus.home) for s, v in pairs)
        readings = [look_up(each, self._library) for each in meant]
        if not readings or (readings[0].truth is False and any(r.truth for r in readings[1:])):
            return _UNCLEAR
        return readings[0]

    def _qualified(self, check: Check, findings: Sequence[Finding], parts: Sequence[Part]) -> Check:
        """Weighs what else a claim says, once all that could be checked has proved true."""
        numbers = {f.rfc for f in findings} | {
            int(f.value) for f in findings if f.attribute in INVERSE and f.value != "any"
        }
        rfcs = [self._library.rfcs[number] for number in numbers if number in self._library.rfcs]
        rest = frozenset[str]().union(*(part.rest for part in parts))
        foreign = rest - {word for rfc in rfcs for word in (*keywords(rfc.title), *rfc.keywords)}
        undecided = [finding for finding in findings if finding.truth is None]
        if (
            any(not finding.minor for finding in undecided)
            or any(part.passed_over or not numbers.issuperset(part.named) for part in parts)
            or len(foreign) > max(_SUBSTANTIAL, 0.75 * len(rest))
        ):
            evidence = f"Part of it is true: {check.evidence} {PARTLY}"
            return replace(check, truth=None, checker="", evidence=evidence, partial=True)
        if undecided or len(rest) >= _SUBSTANTIAL:
            return replace(check, evidence=f"{check.evidence} {PARTLY}", partial=True)
        return check


def _facing(fact: Fact, home: int | None) -> Fact:
    """A relation as seen from the question's RFC, so that both ways to say it share a topic."""
    return fact.turned() if fact.value == home and home not in (None, fact.subject) else fact


def _weigh_alternatives(part: Part, findings: list[Finding]) -> list[Finding]:
    """An either-or is false if each side is, and is no firm claim if one side is true."""
    offered = [found for found in findings if found.positive and part.alternatives]
    mixed = {a.topic for a in offered for b in offered if a.topic == b.topic and a.truth != b.truth}
    return [replace(f, truth=None, minor=False) if f.topic in mixed else f for f in findings]


def _records(findings: Sequence[Finding]) -> str:
    return " ".join(dict.fromkeys(finding.record for finding in findings))
