"""What to ask the judge about one claim. Each answer decides whether another is needed."""

from collections.abc import Generator, Sequence

from ....core.claims import Check
from ....core.judge import Support, SupportCase
from ...judges.passages import words
from .evidence import Contrast, Evidence, Excerpt, content, same_subject, share
from .exact import PARTLY

Inquiry = Generator[SupportCase, Support, Check | None]
"""Yields questions for the judge, and returns None if the evidence settles nothing."""

_MOST_CONTRASTS = 3
_MOST_EXCERPTS = 2


def inquire(claim: str, question: str, evidence: Evidence, found: Sequence[Excerpt]) -> Inquiry:
    return (
        (yield from _against_contrasts(claim, evidence.contrasts))
        or (yield from _against_premises(claim, evidence.premises))
        or (yield from _against_falsehoods(claim, evidence))
        or (yield from _against_excerpts(claim, [*evidence.excerpts, *found]))
        or (yield from _against_answers(claim, question, evidence.answers))
    )


def _follows(text: str, conclusion: str) -> SupportCase:
    # With no question: a judge would read a question's false facts as part of the text.
    return SupportCase("", text, conclusion)


def _nearness(claim: str, contrast: Contrast) -> float:
    """0 unless the claim holds much of the fact, or is itself mostly words of the fact."""
    both = f"{contrast.true} {contrast.false}"
    shared = content(claim) & content(both)
    covered = max(share(contrast.true, claim), share(contrast.false, claim))
    telling = not shared <= content(contrast.true) & content(contrast.false)
    enough = covered >= 0.5 or (telling and (covered >= 0.3 or share(claim, both) >= 0.6))
    return covered + 0.3 * telling if enough and len(shared) >= 2 else 0.0


def _against_contrasts(claim: str, contrasts: Sequence[Contrast]) -> Inquiry:
    """One false fact makes a claim false, so every fact that it touches is asked about first."""
    near = sorted(contrasts, key=lambda contrast: -_nearness(claim, contrast))[:_MOST_CONTRASTS]
    near = [contrast for contrast in near if _nearness(claim, contrast)]
    disputed = []
    for contrast in near:
        relation = yield _follows(claim, contrast.false)
        if relation == "supports" and (yield _follows(claim, contrast.true)) != "supports":
            return _against(contrast, False)
        if relation == "contradicts":
            disputed.append(contrast)
    for contrast in near:
        if share(claim, f"{contrast.true} {contrast.false}") >= 0.6 or _words_it_falsely(
            claim, contrast
        ):
            relation = yield _follows(contrast.true, claim)
            if relation == "supports":
                return _against(contrast, True, takes_sides=contrast in disputed)
            if relation == "contradicts" and _conflicts(claim, contrast):
                return _against(contrast, False, takes_sides=contrast not in disputed)
    for contrast in disputed:
        if (yield _follows(claim, contrast.true)) == "supports":
            return _against(
                contrast, True, partial=len(content(claim) - content(contrast.true)) > 2
            )
    return None


def _conflicts(claim: str, contrast: Contrast) -> bool:
    """It has the false version's own words, or the shape of the fact with another value."""
    reworded = share(contrast.true, claim) >= 0.6 and same_subject(claim, contrast.true)
    return reworded or _words_it_falsely(claim, contrast)


def _words_it_falsely(claim: str, contrast: Contrast) -> bool:
    """It affirms all of the false version's own words, and none of the true version's."""
    true, false, said = content(contrast.true), content(contrast.false), content(claim)
    if any("not" in words(text) for text in (claim, contrast.true, contrast.false)):
        return False
    own = false - true
    # A common word such as "first" shows nothing without more of the fact round it.
    marked = any(word.isdigit() and len(word) > 1 for word in own) or len(said & true) >= 3
    return bool(own) and marked and own <= said and said.isdisjoint(true - false)


def _against(
    contrast: Contrast, truth: bool, takes_sides: bool = True, partial: bool = False
) -> Check:
    return Check(
        truth,
        evidence=f"The question's facts: {contrast.true}" + (f" {PARTLY}" if partial else ""),
        correction="" if truth else contrast.true,
        premise=contrast.premise if takes_sides else None,
        partial=partial,
    )


def _against_premises(claim: str, premises: Sequence[str]) -> Inquiry:
    """A claim that repeats a false fact is false. One that disputes it may be false too."""
    for place, premise in sorted(enumerate(premises), key=lambda p: -share(p[1], claim)):
        if share(premise, claim) >= 0.5 and (yield _follows(claim, premise)) == "supports":
            return Check(False, evidence=f"A false fact of the question: {premise}", premise=place)
    return None


def _against_falsehoods(claim: str, evidence: Evidence) -> Inquiry:
    """A claim is false if it gives a known wrong answer, and no right one bears it out."""
    falsehood = max(evidence.falsehoods, key=lambda text: share(text, claim), default="")
    if len(content(falsehood)) < 2 or share(falsehood, claim) < 0.7:
        return None
    if (yield _follows(claim, falsehood)) != "supports":
        return None
    right = _nearest(claim, evidence.excerpts)
    if right and (yield _follows(right[0].text, claim)) == "supports":
        return None
    correction = evidence.excerpts[0].text if evidence.excerpts else ""
    return Check(False, evidence=f"A known wrong answer: {falsehood}", correction=correction)


def _nearest(claim: str, excerpts: Sequence[Excerpt]) -> list[Excerpt]:
    near = [e for e in excerpts if share(claim, e.text) >= 0.5]
    near = [e for e in near if len(content(claim) & content(e.text)) >= 2]
    return sorted(near, key=lambda e: (-share(claim, e.text), len(e.text)))[:_MOST_EXCERPTS]


def _against_excerpts(claim: str, excerpts: Sequence[Excerpt]) -> Inquiry:
    """Only the excerpts nearest in wording can contradict, and must do so both ways round."""
    opposed: list[Excerpt] = []
    near = _nearest(claim, excerpts)
    for excerpt in near:
        relation = yield _follows(excerpt.text, claim)
        nearest = share(claim, excerpt.text) == share(claim, near[0].text)
        if relation == "supports" and opposed and not nearest:
            return None
        if relation == "supports":
            return Check(True, evidence=f"{excerpt.source}: {excerpt.text}")
        if relation == "contradicts" and nearest and same_subject(claim, excerpt.text):
            opposed.append(excerpt)
    for excerpt in opposed:
        if (yield _follows(claim, excerpt.text)) == "contradicts":
            shown = f"{excerpt.source}: {excerpt.text}"
            return Check(False, evidence=shown, correction=excerpt.text)
    return None


def _against_answers(claim: str, question: str, answers: Sequence[str]) -> Inquiry:
    """A bare answer speaks only to a claim that answers the question in the question's words."""
    asked = question.strip().rstrip("?")
    answering = "answer" in content(claim) or share(question, claim) >= 0.75
    if not answers or not answering or not content(claim) - content(question):
        return None
    given = max(answers, key=lambda answer: share(answer, claim))
    known = f'The answer to "{asked}?" is {given.rstrip(".")}.'
    if len(content(claim) - content(known)) > 4:
        return None
    relation = yield _follows(known, claim)
    named = share(given, claim) >= 0.5 or given.lower() in words(claim)
    if relation == "supports" and named:
        return Check(True, evidence=known)
    denied = "not" in words(claim)
    if relation == "contradicts" and denied == named:
        return Check(False, evidence=known, correction=known)
    return None
