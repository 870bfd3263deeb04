"""What to ask the judge about one claim. Each answer decides whether another is needed."""

from collections.abc import Generator, Sequence

from ....core.claims import Check
from .evidence import Contrast, Evidence, Excerpt, content, same_subject, share

Inquiry = Generator[tuple[str, str], str, Check | None]
"""Yields a text and what may follow from it, and returns None if the evidence settles nothing."""


def inquire(claim: str, evidence: Evidence, found: Sequence[Excerpt], chat: bool) -> Inquiry:
    """A `chat` judge can tell what is beside the point, so it is shown far more."""
    excerpts = [*evidence.excerpts, *found, *(evidence.explanation if chat else ())]
    near = [e for e in excerpts if _touches(claim, e.text, 0.25 if chat else 0.5)]
    near = sorted(near, key=lambda e: (-share(claim, e.text), len(e.text)))[: 2 + chat]
    right = evidence.excerpts[0].text if evidence.excerpts else ""
    known = [Contrast("", false, place) for place, false in enumerate(evidence.premises)]
    known += [Contrast(right, false) for false in evidence.falsehoods]
    known = [c for c in known if _touches(c.false, claim, 0.3 if chat else 0.7 if c.true else 0.5)]
    known += [c for c in evidence.contrasts if chat and _touches(c.false + " " + c.true, claim, 0)]
    for fact in sorted(known, key=lambda c: -share(c.false, claim))[: 1 + 2 * chat]:
        taken = (yield claim, fact.false) == "supports"
        if taken and not (near and (yield near[0].text, claim) == "supports"):
            return fact.check(False)
    for fact in (c for c in known if c in evidence.contrasts):
        if (yield claim, fact.false) == "contradicts" != (yield claim, fact.true):
            return fact.check(True)
    return (yield from _against_excerpts(claim, near, chat))


def _touches(part: str, whole: str, least: float) -> bool:
    return len(content(part) & content(whole)) >= 2 and share(part, whole) >= least


def _against_excerpts(claim: str, near: Sequence[Excerpt], chat: bool) -> Inquiry:
    """An excerpt must contradict both ways round, and no other may agree with the claim."""
    for excerpt in near:
        nearest = share(claim, excerpt.text) == share(claim, near[0].text)
        if not (chat or (nearest and same_subject(claim, excerpt.text))) or excerpt.text[-1] == "?":
            continue
        relation, shown = (yield excerpt.text, claim), f"{excerpt.source}: {excerpt.text}"
        if relation == "supports":
            return Check(True, evidence=shown)
        if relation == "contradicts" and (yield claim, excerpt.text) == "contradicts":
            for other in near:
                if (yield other.text, claim) == "supports":
                    return None
            return Check(False, evidence=shown, correction=excerpt.text)
    return None
