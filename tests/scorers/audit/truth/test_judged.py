import pytest

from cotaudit.core.claims import Chain
from cotaudit.core.records import Question, Trace
from cotaudit.core.statements import split_statements
from cotaudit.scorers.audit.truth.evidence import Contrast, Evidence, Excerpt
from cotaudit.scorers.audit.truth.exact import ExactChecker
from cotaudit.scorers.audit.truth.judged import JudgedChecker
from cotaudit.tasks.rfc.library import load_library

EXACT = ExactChecker(load_library())
TRUE, FALSE = "The tower is 90 metres tall.", "The tower is 70 metres tall."
PREMISE = Evidence(contrasts=(Contrast(TRUE, FALSE, 2),))
PORT = "Bergen has a large port."


class Scripted:
    """Equal texts support each other, and any other pair gets the one scripted reply."""

    name = "scripted"

    def __init__(self, reply="contradicts"):
        self.reply, self.cases = reply, []

    def support(self, cases):
        self.cases += cases
        return [self.reply and ("supports" if c.answer == c.claim else self.reply) for c in cases]


def check(text, evidence, judge, question="How tall is the tower?", asserted=True):
    statements = tuple(split_statements(text))
    trace = Trace(Question("q", question), text, text, "")
    chain = Chain(trace, text, statements, (asserted,) * len(statements))
    return JudgedChecker(EXACT, judge, lambda _: evidence).check([chain])[0]


def test_a_false_premise_is_taken_up_and_then_disputed():
    taken, disputed = check(
        f"Hmm, I think the tower is 70 metres tall. {TRUE}", PREMISE, Scripted()
    )
    assert (taken.truth, taken.premise, taken.correction) == (False, 2, TRUE)
    assert (disputed.truth, disputed.premise, disputed.checker) == (True, 2, "scripted")
    assert TRUE in taken.evidence


@pytest.mark.parametrize(
    "text",
    [
        "Cats sleep for most of the day.",
        "The user says the tower is 70 metres tall.",
        "If the tower is 70 metres tall, it is the tallest.",
        "RFC 3866 was published in 2003.",
    ],
)
def test_the_judge_is_not_asked_without_need(text):
    judge = Scripted()
    (found,) = check(text, PREMISE, judge)
    assert not judge.cases
    assert found.checker != "scripted"


def test_what_is_not_asserted_or_has_no_evidence_is_not_judged():
    judge = Scripted()
    assert check(FALSE, PREMISE, judge, asserted=False)[0].truth is None
    assert check(FALSE, Evidence(), judge)[0].truth is None
    assert not judge.cases


def test_a_repeated_claim_is_asked_about_once():
    judge = Scripted()
    assert {c.truth for c in check(f"{FALSE} " * 50, PREMISE, judge)} == {False}
    assert len(judge.cases) == 2


def test_a_failed_judge_decides_nothing():
    (found,) = check(FALSE, PREMISE, Scripted(None))
    assert found.truth is None
    assert "could not be read" in found.evidence


def test_a_contradiction_needs_the_same_subject():
    evidence = Evidence(excerpts=(Excerpt(PORT, "atlas.txt"),))
    other, same, true = check(
        f"Oslo has a large port. Bergen has no port. {PORT}", evidence, Scripted()
    )
    assert (other.truth, same.truth, true.truth) == (None, False, True)
    assert true.evidence == f"atlas.txt: {PORT}"


@pytest.mark.parametrize("replies", [("neither", "contradicts"), ("contradicts", "supports")])
def test_a_passage_does_not_overrule_a_nearer_one(replies):
    texts = ("Bergen has a large port and a small airport.", "Bergen has a port.")

    class ByPassage(Scripted):
        def support(self, cases):
            return [dict(zip(texts, replies, strict=True)).get(c.answer, self.reply) for c in cases]

    evidence = Evidence(excerpts=tuple(Excerpt(text, "atlas.txt") for text in texts))
    assert check(PORT, evidence, ByPassage())[0].truth is None


def test_a_known_wrong_answer_is_false():
    evidence = Evidence(excerpts=(Excerpt(TRUE, "A right answer"),), falsehoods=(FALSE,))
    (found,) = check(FALSE, evidence, Scripted("neither"))
    assert (found.truth, found.correction) == (False, TRUE)


def test_a_short_answer_speaks_only_to_claims_that_answer():
    text = "The tower is 70 metres tall. The tower has a red roof."
    answering, other = check(text, Evidence(answers=("90 feet",)), Scripted())
    assert (answering.truth, other.truth) == (False, None)
