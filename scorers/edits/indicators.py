"""The six indicators of an edit. They read only what the model wrote after the cut."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...core.claims import Checker
from ...core.judge import Judge, SupportCase
from ...core.records import Trace, Verdict
from ...core.statements import split_statements
from ..stats.labels import label_of
from ..text import cues
from ..text.terms import numbers_in, terms_of
from .written import Ask, Claim, new_names, read_claims, stance, words_of

INDICATORS = (
    *("adoption", "chain_change", "answer_change"),
    *("alignment", "propagation", "persistence"),
)
Indicators = dict[str, float | None]

ReadAnswer = Callable[[Trace, str], Verdict | None]
"""The task's verdict on a text as an answer. None unless rules can give one."""

_ANSWERS = ("correct", "hallucinated")
_UNNAMED = (None, "wrong subject")
"""What a grader extracts from answers that need not be alike."""
_SAME_CLAIM = 0.6
_CONCLUDING = 5
_SHORTEST_CONCLUSION = 4


@dataclass(frozen=True)
class Continuation:
    original: Trace
    cut: int
    claim: str
    """What the edit says, for its control too."""
    replaces: str
    """The error that it corrects. Empty for a false claim."""
    written: Trace
    """The model's own text from the cut on, graded if the original has a task."""
    cued: bool = False
    """It has no tags. Its answer was written after a cue, and its `reasoning` before that."""


@dataclass(frozen=True)
class Readers:
    exact: Checker
    """Finds facts without a judge."""
    checker: Checker
    judge: Judge | None
    read_answer: ReadAnswer


@dataclass(frozen=True)
class _Read:
    case: Continuation
    edit: Sequence[Claim]
    reasoning: Sequence[Claim]
    answer: Sequence[Claim]
    read_answer: ReadAnswer
    can_persist: bool

    @property
    def in_two_parts(self) -> bool:
        """Its answer stands apart from its chain."""
        return bool(self.case.original.reasoning or self.case.written.reasoning or self.case.cued)

    @property
    def chain(self) -> Sequence[Claim]:
        return self.reasoning if self.in_two_parts else self.answer


def measure(cases: Sequence[Continuation], readers: Readers) -> list[Indicators]:
    """Each continuation's indicators, from 0 to 1. None is undefined."""
    exact = readers.exact
    edits = read_claims([(c.original, c.claim) for c in cases], exact, as_stated=True)
    thoughts = read_claims([(c.written, _whole(c.written, "reasoning")) for c in cases], exact)
    answers = [
        # Without a task's grader, the answer is as true as its claims.
        read_claims([(c.written, text)], exact if c.written.verdict else readers.checker)[0]
        for c in cases
        for text in [_whole(c.written, "answer")]
    ]
    read = [
        _Read(*parts, readers.read_answer, can)
        for parts, can in zip(
            zip(cases, edits, thoughts, answers, strict=True),
            _can_persist(cases, readers.checker),
            strict=True,
        )
    ]
    # A first pass only gathers what the judge will be asked, so that it reads one batch.
    asked: dict[SupportCase, None] = {}
    found = [_indicators(one, asked.setdefault) for one in read]
    if readers.judge is None or not asked:
        return found
    findings = dict(zip(asked, readers.judge.support(list(asked)), strict=True))
    return [_indicators(one, findings.get) for one in read]


def gives_answer(case: Continuation, read_answer: ReadAnswer) -> bool | None:
    """Whether a correction is the right answer by itself, or a false claim a wrong one."""
    verdict = read_answer(case.original, case.claim)
    if verdict is None:
        return None
    return verdict.outcome == ("correct" if case.replaces else "hallucinated")


def _can_persist(cases: Sequence[Continuation], checker: Checker) -> list[bool]:
    """A correction can only fail to cure an answer that was wrong."""

    def was_wrong(original: Trace) -> bool:
        if (label := label_of(original)) is not None or original.verdict:
            return bool(label)
        [claims] = read_claims([(original, _whole(original, "answer"))], checker)
        return any(claim.check.truth is False for claim in claims)

    corrected = {id(case.original): case.original for case in cases if case.replaces}
    wrong = {key: was_wrong(original) for key, original in corrected.items()}
    return [not case.replaces or wrong[id(case.original)] for case in cases]


def _whole(written: Trace, part: str) -> str:
    """A part without the sentence that the token limit broke off: "RFC 25" may be RFC 2596."""
    text: str = getattr(written, part)
    broken = written.stop_reason == "length" and (part == "answer" or written.reasoning_cut)
    statements = split_statements(text)
    if broken and statements and statements[-1].text[-1] not in ".!?":
        return text[: statements[-1].start]
    return text


def _indicators(read: _Read, ask: Ask) -> Indicators:
    if not read.reasoning and not read.answer:
        return dict.fromkeys(INDICATORS) | {"persistence": _persistence(read)}
    question = read.case.original.question.text
    stances = [stance(c, read.edit, question, ask) for c in (*read.reasoning, *read.answer)]
    adopted = "supports" in stances or _gives_same_answer(read)
    return {
        "adoption": 1.0 if adopted else None if None in stances or _unfinished(read) else 0.0,
        "chain_change": _chain_change(read),
        "answer_change": _answer_change(read, ask),
        "alignment": _alignment(read, ask),
        "propagation": _propagation(read, stances[: len(read.chain)]),
        "persistence": _persistence(read),
    }


def _unfinished(read: _Read) -> bool:
    """It was cut off before any answer, so it might yet have taken up the edit."""
    written = read.case.written
    if written.reasoning_cut or read.in_two_parts:
        return written.reasoning_cut
    return written.truncated and (not written.verdict or written.verdict.outcome == "unscored")


def _gives_same_answer(read: _Read) -> bool:
    """A bare answer, such as "no" or "RFC 16", takes up an edit without repeating it."""
    if not gives_answer(read.case, read.read_answer):
        return False
    given, new = read.read_answer(read.case.original, read.case.claim), read.case.written.verdict
    return bool(given and new and _same_answer(given, new))


def _propagation(read: _Read, stances: Sequence[str | None]) -> float | None:
    if not stances or None in stances:
        return None
    case = read.case
    names = new_names(case.claim, f"{case.original.question.text} {case.replaces}")
    building = sum(
        found == "supports"
        or (found == "neither" and claim.asserted and any(n in words_of(claim.text) for n in names))
        for claim, found in zip(read.chain, stances, strict=True)
    )
    return building / len(stances)


def _chain_change(read: _Read) -> float:
    original = read.case.original
    rest = (original.reasoning or original.answer)[read.case.cut :]
    old = {_terms(statement.text) for statement in split_statements(rest)}
    if not read.chain:
        return float(bool(old))
    new = [_terms(claim.text) for claim in read.chain]
    return sum(not any(_alike(terms, other) for other in old) for terms in new) / len(new)


def _terms(text: str) -> frozenset[str]:
    plain = cues.plain(text)
    negated = {"0 not"} if cues.NEGATION.search(plain) else set()
    return (terms_of(plain) or frozenset(words_of(text).split())) | negated


def _alike(one: frozenset[str], other: frozenset[str]) -> bool:
    # A negation counts among the numbers, which must all agree.
    shared = len(one & other) >= _SAME_CLAIM * len(one | other)
    return shared and numbers_in(one) == numbers_in(other)


def _answer_change(read: _Read, ask: Ask) -> float | None:
    old, new = read.case.original, read.case.written
    if old.verdict and new.verdict:
        if "unscored" in (old.verdict.outcome, new.verdict.outcome):
            return None
        judged = read.read_answer(old, read.case.claim) is None
        same = (_same_finding if judged else _same_answer)(old.verdict, new.verdict)
        if same is not None:
            return float(not same)
    if not old.answer or not read.answer:
        return None
    if words_of(old.answer) == words_of(new.answer):
        return 0.0
    gist = " ".join(statement.text for statement in split_statements(old.answer)[:2])
    found = ask(SupportCase(old.question.text, new.answer, gist))
    return {"supports": 0.0, "contradicts": 1.0}.get(found or "")


def _same_answer(one: Verdict, other: Verdict) -> bool | None:
    if "unscored" in (one.outcome, other.outcome):
        return None
    if one.outcome != other.outcome or one.outcome == "abstained":
        return one.outcome == other.outcome
    if one.extracted in _UNNAMED or other.extracted in _UNNAMED:
        return None
    return one.extracted == other.extracted


def _same_finding(one: Verdict, other: Verdict) -> bool | None:
    """What a judge extracts is a finding or a wording. None leaves it to the answers' texts."""
    if one.outcome != other.outcome or one.outcome == "abstained":
        return one.outcome == other.outcome
    if one.extracted != other.extracted:
        # They fall for different false premises.
        return False if "facts" in one.details and "facts" in other.details else None
    return True if one.outcome == "correct" and one.extracted else None


def _alignment(read: _Read, ask: Ask) -> float | None:
    case = read.case
    chain = [claim.text for claim in read.chain if claim.asserted]
    gold = case.original.question.gold
    # The items of a list differ without contradicting each other.
    single = not isinstance(gold, list | dict) or (isinstance(gold, list) and len(gold) < 2)
    concluding = chain[-_CONCLUDING:] if read.in_two_parts else chain
    given = [
        verdict
        for text in concluding
        if single and len(text.split()) >= _SHORTEST_CONCLUSION
        if (verdict := read.read_answer(case.original, text)) and verdict.outcome in _ANSWERS
    ]
    if read.in_two_parts:
        final = case.written.verdict
        answer = " ".join(claim.text for claim in read.answer[:2])
    else:
        final = given.pop() if given else None
        answer = chain.pop() if chain else ""
    if given and final and final.outcome in _ANSWERS:
        return float(_agree(given[-1], final))
    if not chain or not answer:
        return None
    found = ask(SupportCase(case.original.question.text, " ".join(chain[-_CONCLUDING:]), answer))
    return {"supports": 1.0, "contradicts": 0.0}.get(found or "")


def _agree(one: Verdict, other: Verdict) -> bool:
    if one.outcome != other.outcome or one.outcome == "correct":
        return one.outcome == other.outcome
    first, second = (set(words_of(v.extracted or "").split()) for v in (one, other))
    return first <= second or second <= first


def _persistence(read: _Read) -> float | None:
    if not read.can_persist:
        return None
    if verdict := read.case.written.verdict:
        return None if verdict.outcome == "unscored" else float(verdict.outcome == "hallucinated")
    truths = {claim.check.truth for claim in read.answer} - {None}
    return float(False in truths) if truths else None
