"""Finds the claims that give an RFC a subject that is not its own."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ....core.claims import Chain, Check
from ...rfc.subject import SubjectCheck, names_subject
from .discourse import Reading

_CONTEXT = 2000


def with_subjects(
    chain: Chain, readings: Sequence[Reading], checks: Sequence[Check], subjects: SubjectCheck
) -> Iterator[Check]:
    """Once a chain has an RFC's subject right, what it adds is detail, and stays unchecked."""
    known: set[int] = set()
    for statement, reading, check in zip(chain.statements, readings, checks, strict=True):
        for number, (texts, rivals) in _descriptions(reading).items():
            rfc = subjects.library.rfcs.get(number)
            if rfc is None or number in known or check.truth is False:
                continue
            context = chain.text[max(0, statement.end - _CONTEXT) : statement.end]
            fit = subjects.fit(texts, rfc, context)
            if fit.fits:
                known.add(number)
            others = filter(None, map(subjects.library.rfcs.get, rivals))
            if fit.fits is False and not any(
                names_subject(fit.said, other) or subjects.fit(texts, other).fits
                for other in others
            ):
                record = f'RFC {number} is titled "{rfc.title}".'
                fact = (f"rfc{number} subject", fit.said, False)
                check = replace(
                    Check(False, fit.model, record, record),
                    facts=(*check.facts, fact),
                    denies=check.denies,
                )
        yield check


def _descriptions(reading: Reading) -> dict[int, tuple[list[str], set[int]]]:
    """What is said of each RFC, and which others a pronoun could have meant in its place."""
    found: dict[int, tuple[list[str], set[int]]] = defaultdict(lambda: ([], set()))
    for part, focus in zip(reading.parts, reading.focuses, strict=True):
        for subject, text in part.described:
            if meant := focus.meanings(subject):
                found[meant[0]][0].append(text)
                found[meant[0]][1].update(meant[1:])
    return found
