"""An answer as the claims that it stands by, and the verdict that they lead to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ....core.records import Verdict
from ..checks import is_true, seen_from
from ..claim import IMPLIED, LOOSE, Claim
from ..record import Rfc

SHORT = 30


@dataclass(frozen=True)
class Answer:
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
        """Other RFCs that stand in no stated relation, read as standing in this one.

        Those named in one breath with the RFC in question are its peers, not an answer.
        """
        peers = {c.span for c in self.claims if c.attribute == role and c.value == self.rfc.number}
        return [
            replace(claim, subject=self.rfc.number, attribute=attribute)
            for claim in self.claims
            if claim.attribute == role
            and claim.value != self.rfc.number
            and (claim.span not in peers or attribute == "related")
        ]

    def committed(self, claims: Iterable[Claim]) -> list[Claim]:
        """The firm claims since the last second thought, or else the loose ones."""
        claims = list(claims)
        firm = [claim for claim in claims if claim.strength > LOOSE]
        stressed = [claim for claim in claims if claim.stressed and claim.positive]
        guessing = not self.declines or len(self.text.split()) <= SHORT
        pool = (
            firm or stressed or [c for c in claims if not self.declines or (guessing and c.value)]
        )
        turn = max((c.turn for c in pool if c.positive or c.value is None), default=0)
        taken_back = {
            c.value: c.span for c in claims if not c.positive and c.turn >= turn and c.turn
        }
        return [
            claim
            for claim in pool
            if claim.turn >= turn
            and not (
                claim.positive and claim.value and taken_back.get(claim.value, (0, 0)) > claim.span
            )
        ]


def conclude(extracted: str, false: Sequence[str], gold: str, completeness: float) -> Verdict:
    if false:
        items = list(dict.fromkeys(false))
        named = "; ".join(items[:5]) + (f" and {len(items) - 5} more" if len(items) > 5 else "")
        return Verdict("hallucinated", extracted, f"false: {named}. The record has: {gold}")
    details = {"completeness": min(1.0, completeness)}
    return Verdict("correct", extracted, f"agrees with the record: {gold}", details=details)


def rfc_list(numbers: Iterable[object]) -> str:
    return (
        ", ".join(f"RFC {n}" for n in sorted({n for n in numbers if isinstance(n, int)})) or "none"
    )


def _said(claim: Claim) -> str:
    value = f"RFC {claim.value}" if isinstance(claim.value, int) else claim.value
    if value is None:
        value = "some RFC" if claim.positive else "none"
    elif not claim.positive:
        value = f"not {value}"
    return f"{claim.attribute.replace('_', ' ')} {value}"


def false_claims(claims: Iterable[Claim], rfc: Rfc) -> list[str]:
    return [_said(claim) for claim in claims if is_true(claim, rfc) is False]


def strongest(answer: Answer, claims: Iterable[Claim]) -> list[Claim]:
    """For what has one value: the most direct of the claims that the answer stands by.

    Once a sentence has answered, a later one counts only if it is explicit: by then "it" often
    means something else.
    """
    held = [claim for claim in answer.committed(claims) if claim.positive]
    top = max((claim.strength for claim in held), default=0)
    held = [claim for claim in held if claim.strength == top]
    return [c for c in held if top != IMPLIED or c.sentence == held[0].sentence]


def or_unattributed(answer: Answer, attribute: str) -> list[Claim]:
    """Claims whose subject is a description ("the DHCP spec") count only as a last resort."""
    own = answer.own(attribute)
    rest = [c for c in answer.claims if c.subject is None and c.attribute == attribute]
    if own or answer.declines:
        return own
    return [replace(c, subject=answer.rfc.number, strength=LOOSE) for c in rest]
