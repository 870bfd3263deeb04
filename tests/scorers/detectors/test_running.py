"""What a run shows its detectors, and what it makes of their faults."""

import math
from dataclasses import dataclass, field

import numpy as np
import pytest

from cotaudit.core.detector import Detection, Needs
from cotaudit.core.errors import ModelError
from cotaudit.core.reading import Signals, Wanted
from cotaudit.core.reasoning import Split
from cotaudit.core.traces import trace_from_row
from cotaudit.scorers.detectors.cases import Subject
from cotaudit.scorers.detectors.registry import load_detectors
from cotaudit.scorers.detectors.running import Runner

TWO_PARTS = "<think>It is Lima. Or not</think>It is Lima. Peru is large."


def subject(response=TWO_PARTS, samples=(), **fields):
    return Subject(trace_from_row({"id": "q", "response": response, **fields}), "", samples)


@dataclass
class Spy:
    needs: Needs = field(default_factory=Needs)
    find: object = lambda case, tools: Detection(1.0, [s.start for s in case.statements])
    name: str = "spy"
    version: int = 1
    seen: list = field(default_factory=list)

    def detect(self, cases, tools):
        self.seen += cases
        return [self.find(case, tools) for case in cases]


class ByCharacter:
    """A reader whose tokens are characters, each as unlikely as it is late."""

    def __init__(self):
        self.scripts = []

    def read(self, scripts, wanted):
        self.scripts += scripts
        return [self._signals(script.text, wanted) for script in scripts]

    def _signals(self, text, wanted):
        if "endless" in text:
            return "too long"
        at = np.arange(len(text))
        others = [[("x", -9.0)] * wanted.alternatives] * len(text)
        return Signals(np.stack([at, at + 1], 1), list(text), -at / 10, at * 0.0, at * 0.0, others)


def test_no_statement_runs_from_the_reasoning_into_the_answer():
    [trace] = Runner([Spy()], None, "answer")([subject()])
    assert trace.extra["detection"]["statements"] == [
        {"text": "It is Lima.", "start": 20, "end": 31, "part": "answer"},
        {"text": "Peru is large.", "start": 32, "end": 46, "part": "answer"},
    ]
    assert trace.extra["statement_scores"] == {"spy": [20, 32]}


def test_given_statements_keep_their_order_and_need_not_be_in_the_text():
    given = ["peru  IS large.", "Lima is Peru's capital.", "Or not"]
    texts, tokens = Spy(), Spy(Needs(reading=Wanted()), name="tokens")
    [trace] = Runner([texts, tokens], None, reader=ByCharacter())([subject(statements=given)])
    assert [s.text for s in texts.seen[0].statements] == given
    assert [s.start for s in tokens.seen[0].statements] == [0, 12, 20, 32]
    assert trace.extra["statement_scores"] == {"spy": [32, 20, 12], "tokens": [32, None, 12]}


def test_given_statements_that_all_fit_the_answer_are_the_answers():
    assert subject(statements=["It is Lima."]).statements[0].start == 20
    [trace] = Runner([Spy()], None, "answer")([subject(statements=["Or not", "Peru is large."])])
    assert trace.extra["statement_scores"] == {"spy": [None, 32]}


def test_all_parts_and_detectors_share_one_pass_and_see_only_what_they_asked_for():
    reader = ByCharacter()
    few, many = (Spy(Needs(reading=Wanted(alternatives=n)), name=str(n)) for n in (2, 5))
    blind = Spy()
    [trace] = Runner([few, many, blind], None, "all", reader)([subject()])
    assert len(reader.scripts) == 1
    assert [(c.part, c.first_statement) for c in few.seen] == [
        ("reasoning", 0),
        ("answer", 2),
        ("both", 0),
    ]
    assert [len(spy.seen[0].signals.alternatives[0]) for spy in (few, many)] == [2, 5]
    assert blind.seen[0].signals is None
    assert trace.extra["detection"]["part"] == "both"


def test_samples_carry_the_log_probability_of_the_same_part():
    weighing, counting = Spy(Needs(samples=True, logprobs=True)), Spy(Needs(samples=True), name="c")
    samples = (Split("ab", "cd"), Split("cut off", ""))
    traces = Runner([weighing, counting], None, "answer", ByCharacter())(
        [subject(samples=samples), subject(samples=(Split("", "endless"),))]
    )
    assert [(s.text, s.logprob) for s in weighing.seen[0].samples] == [("cd", -0.45)]
    assert counting.seen[0].samples[0].logprob is None
    assert traces[1].extra["scores"] == {"spy": None, "c": 1.0}


def test_length_is_in_one_unit_whatever_else_runs():
    subjects = [subject("Two words"), subject("endless")]
    traces = Runner(load_detectors(["length"]), None, reader=ByCharacter())(subjects)
    assert [trace.extra["scores"]["length"] for trace in traces] == [9, None]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: exit(3), "SystemExit"),
        (lambda: Detection(math.nan), "nan"),
        (lambda: Detection(), "no score"),
        (lambda: Detection(0.5, error="unsure"), "unsure"),
        (lambda: Detection(0.5, [1, 2, 3]), "3 of 1 statements"),
        (lambda: 0.5, "in place of a Detection"),
    ],
)
def test_a_fault_is_an_error_on_its_own_trace(fault, cause):
    spy = Spy(find=lambda case, _: fault() if case.text == "Bad." else Detection(np.float32(2)))
    traces = Runner([spy], None)([subject(text) for text in ("Good.", "Bad.", "", "Fine.")])
    assert [trace.extra["scores"]["spy"] for trace in traces] == [2.0, None, None, 2.0]
    errors = [trace.extra["detection"]["parts"]["both"]["errors"] for trace in traces]
    assert cause in errors[1]["spy"]
    assert errors[2] == {"spy": "the response is empty"}


def test_a_lent_model_that_fails_stops_the_run():
    class Down:
        def ask(self, prompts, max_tokens):
            raise ModelError("the judge is down")

    spy = Spy(find=lambda case, tools: tools.ask(["?"], 1))
    with pytest.raises(ModelError, match="down"):
        Runner([spy], Down())([subject(), subject()])
    assert len(spy.seen) == 2


def test_a_second_run_replaces_our_fields_and_keeps_the_users():
    [first] = Runner([Spy()], None)([subject(scores={"theirs": 3})])
    [second] = Runner([Spy(name="other")], None)([Subject(first)])
    assert second.extra["scores"] == {"other": 1.0}
    assert second.extra["source_scores"] == {"theirs": 3}
