"""Weighs what a response says that RFCs are about, in the light of what it has said already."""

import math
from dataclasses import dataclass, field

from ...rfc.record import Rfc
from ...rfc.subject import FITS, SubjectCheck
from ...text.keywords import keywords
from .reading import ACCOUNTS, Fact
from .verifying import Finding

_DETAIL, _REPEATED = 3.0, -2.0
"""The log-odds needed rise once the subject has been given rightly, and fall for an old error."""
_SAME, _REMEMBERED = 0.5, 8


@dataclass(frozen=True)
class Accounts:
    subjects: SubjectCheck
    asked: frozenset[str]
    """The question's keywords."""
    right: set[int] = field(default_factory=set)
    wrong: dict[int, tuple[str, ...]] = field(default_factory=dict)
    mistaken: set[int] = field(default_factory=set)
    """The RFCs of which anything false has been said."""

    def copy(self) -> "Accounts":
        return Accounts(self.subjects, self.asked, {*self.right}, {**self.wrong}, {*self.mistaken})

    def find(self, fact: Fact, rfc: Rfc) -> Finding:
        """A wrong subject's value is its first wording, so that its repeats are one error."""
        said, record = str(fact.value), f'RFC {rfc.number} is titled "{rfc.title}".'
        odds, foreign = self.subjects.foreignness(said, rfc), None
        if odds is not None and odds <= FITS:
            foreign, said = False, rfc.title
        elif odds is not None:
            cosine, wrong = self.subjects.meanings.cosine, self.wrong.get(rfc.number, ())
            first = next((text for text in wrong if cosine(text, said) >= _SAME), None)
            words = set(keywords(said))
            # The question may tell of a detail that the record lacks.
            detail = rfc.number in self.right or 2 * len(words & self.asked) > len(words)
            if odds >= self.subjects.bar(said, rfc) + _DETAIL * detail + _REPEATED * bool(first):
                foreign, said = True, first or said
        truth = None if foreign is None else foreign != fact.positive
        if truth is False and not fact.positive:
            truth = None  # "It is not the base protocol" is true of an extension.
        return Finding(truth, rfc.number, "subject", said, fact.positive, record, odds != -math.inf)

    def note(self, finding: Finding) -> None:
        self.mistaken.update([finding.rfc] if finding.truth is False else [])
        if finding.positive and finding.attribute in ACCOUNTS and finding.truth:
            self.right.add(finding.rfc)
        elif finding.attribute == "subject" and finding.truth is False:
            wrong = dict.fromkeys((*self.wrong.get(finding.rfc, ()), finding.value))
            self.wrong[finding.rfc] = tuple(wrong)[-_REMEMBERED:]
