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


def check(text, evidence, judge, question="How tall is the tower?", asserted=True, chat=False):
    statements = tuple(split_statements(text))
    trace = Trace(Question("q", question), text, text, "")
    chain = Chain(trace, text, statements, (asserted,) * len(statements))
    return JudgedChecker(EXACT, judge, lambda _: evidence, chat=chat).check([chain])[0]


@pytest.mark.parametrize("judge", [None, Scripted()])
def test_a_false_premise_is_taken_up_and_then_disputed_with_no_judge_asked(judge):
    taken, disputed = check(f"Hmm, I think the tower is 70 metres tall. {TRUE}", PREMISE, judge)
    assert (taken.truth, taken.premise, taken.correction) == (False, 2, TRUE)
    assert (disputed.truth, disputed.premise, disputed.checker) == (True, 2, "learned")
    assert TRUE in taken.evidence
    assert not (judge and judge.cases)


@pytest.mark.parametrize(
    "text",
    [
        "Cats sleep for most of the day.",
        "The tower has a red roof.",
        "The user says the tower is 70 metres tall.",
        "If the tower is 70 metres tall, it is the tallest.",
        "Is the tower 70 metres tall?",
        "The tower is not 70 metres tall.",
        "The tower is 90 metres tall, not 70.",
    ],
)
def test_a_false_fact_that_is_not_taken_up_is_no_error(text):
    assert check(text, PREMISE, None)[0].truth is not False


def test_each_false_fact_that_statements_share_is_named():
    built = Contrast("The tower was built in 1889.", "The tower was built in 1925.", 0)
    text = "The tower was built in 1925 and is 70 metres tall. " * 2
    found = check(text, Evidence((built, *PREMISE.contrasts)), None)
    assert {(c.truth, c.premise) for c in found} == {(False, 0), (False, 2)}


@pytest.mark.parametrize("fact", [Contrast("", "", 0), Contrast(TRUE, TRUE, 0)])
def test_a_fact_whose_versions_are_alike_makes_nothing_false(fact):
    assert check(TRUE, Evidence((fact,)), None)[0].truth is not False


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
    (found,) = check(text, PREMISE, judge, chat=True)
    assert not judge.cases
    assert found.checker != "scripted"


@pytest.mark.parametrize(
    ("evidence", "text"),
    [
        (Evidence((Contrast(TRUE, FALSE),)), FALSE),
        (Evidence(explanation=(Excerpt(TRUE, "The reference answer"),)), FALSE),
        (Evidence(excerpts=(Excerpt(PORT, "atlas.txt"),)), "Ships find no port at Bergen."),
    ],
)
def test_a_chat_judge_sees_what_an_nli_model_does_not(evidence, text):
    nli = Scripted()
    assert (check(text, evidence, nli)[0].truth, nli.cases) == (None, [])
    (found,) = check(text, evidence, Scripted(), chat=True)
    assert (found.truth, found.checker) == (False, "scripted")


def test_a_chat_judge_has_the_last_word_if_it_takes_a_side():
    (kept,) = check(TRUE, PREMISE, Scripted("neither"), chat=True)
    assert (kept.truth, kept.checker) == (True, "learned")
    (overruled,) = check(TRUE, PREMISE, Scripted("supports"), chat=True)
    assert (overruled.truth, overruled.checker, overruled.premise) == (False, "scripted", 2)


def test_what_is_not_asserted_or_has_no_evidence_is_not_judged():
    judge = Scripted()
    assert check(FALSE, PREMISE, judge, asserted=False, chat=True)[0].truth is None
    assert check(FALSE, Evidence(), judge, chat=True)[0].truth is None
    assert not judge.cases


def test_a_repeated_claim_is_asked_about_once():
    judge = Scripted()
    assert {c.truth for c in check(f"{FALSE} " * 50, PREMISE, judge, chat=True)} == {False}
    assert len(judge.cases) == 1


def test_a_failed_judge_decides_nothing():
    (found,) = check(FALSE, Evidence(falsehoods=(FALSE,)), Scripted(None))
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
