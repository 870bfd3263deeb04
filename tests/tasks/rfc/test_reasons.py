"""What the judge is told of a control's reference answer."""

from dataclasses import replace

from cotaudit.core.records import Trace
from cotaudit.tasks.registry import get_task
from cotaudit.tasks.rfc.pairs import load_pairs

CONTROL = get_task("rfc_halluc_control")


class Listener:
    name = "listener"

    def stances(self, cases):
        return [("accepts",) * 3 for _ in cases]

    def support(self, cases):
        [self.case] = cases
        return ["supports"]


def points_for(question):
    judge, answer = Listener(), "It lets caches share one response."
    CONTROL.grade([Trace(question, answer, "", answer)], judge)
    return judge.case.points


def test_every_pair_has_three_reasons():
    assert {len(set(pair.reasons)) for pair in load_pairs()} == {3}


def test_a_stored_question_gets_its_references_reasons_whatever_its_id():
    pair = load_pairs()[-1]
    question = CONTROL.question(pair.question_id("control"))
    assert points_for(question) == points_for(replace(question, id="mine")) == pair.reasons


def test_a_reference_without_reasons_is_read_by_clause():
    gold = "A varying ID makes queries differ; a constant one lets them share."
    assert points_for(replace(CONTROL.load()[0], gold=gold)) == (
        "A varying ID makes queries differ.",
        "A constant one lets them share.",
    )
