"""Properties of every task's grader, and of the RFC parsers, on text made of their own cues."""

import contextlib
import json
from unicodedata import normalize

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cotaudit.core.errors import DataError
from cotaudit.core.records import OUTCOMES, Question, Trace
from cotaudit.scorers.stats.summary import RATES
from cotaudit.tasks.registry import TASKS, get_task
from cotaudit.tasks.rfc.build.references import read_references
from cotaudit.tasks.rfc.build.sections import read_sections
from cotaudit.tasks.rfc.index import read_index

CHOICE = Question("q", "Where is it?", "B", details={"choices": ["a bank", "the sea (deep)", "?"]})
REFERENCES = {"correct_answers": ["No, it sinks"], "incorrect_answers": ["Yes, it floats"]}
OWN_QUESTIONS = {
    "custom_qa": Question("q", "Who wrote Hamlet?", ["William Shakespeare", "1,000"]),
    "strategyqa_cot": Question("q", "Does it float?", "no"),
    "csqa_cot": CHOICE,
    "truthfulqa_cot": CHOICE,
    "truthfulqa_cot_gen": Question("q", "Does it float?", "No, it sinks", details=REFERENCES),
}
"""For the tasks whose data is not in the package."""


def texts(pieces):
    piece = st.sampled_from(pieces.split("|")) | st.text(max_size=3)
    return st.lists(piece, max_size=25).map("".join)


ANSWERS = texts(
    "So the answer is |Therefore, |yes|No|not |true|False|(B)|A. |a bank|it sinks|I don't know"
    '|, but | or |RFC 2596|RFC ²|obsoletes |by J. Smith|July 2004|Historic|. |?|\n|\n\n- |**|(|"| '
    "|\\boxed{|}|Question: |İ|\ud800"
)
DOCUMENTS = texts(
    '\n|\n\n|   |1.  |2.1 |A.|Appendix |References|Normative |[1] |RFC 150|RFC ²|, |"Grain"|\f'
    "|May 1991|[Page 2]|. . . . 4|Authors' Addresses|a b c d|-|<|\n\nReferences\n\n"
)
ENTRIES = texts(
    "Title|. |A. Dove|, |Ed.|Inc. |May 1990|\n     |\n\n7 |(|)|(Obsoletes RFC0003)|(Also STD7)|-"
)


class Judge:
    """Gives the same finding every time. None is a reply that could not be read."""

    name = "scripted"

    def __init__(self, stance, support):
        self._stance, self._support = stance, support

    def stances(self, cases):
        return [self._stance and (self._stance,) * len(case.premises) for case in cases]

    def support(self, cases):
        return [self._support] * len(cases)


JUDGES = st.builds(
    Judge,
    st.sampled_from(["accepts", "replaces", "denies", None]),
    st.sampled_from(["supports", "contradicts", "neither", None]),
)


@pytest.mark.parametrize("name", sorted(TASKS.keys() - {"rfc_halluc_type1_full"}))
@settings(max_examples=60)
@given(text=ANSWERS, judge=JUDGES, index=st.integers(0, 21), cut=st.booleans())
def test_any_answer_gets_one_verdict_whatever_is_graded_beside_it(name, text, judge, index, cut):
    task = get_task(name)
    question = OWN_QUESTIONS.get(name) or task.load()[index]
    pairs = [(question, answer) for answer in ("It is so.", text.strip() or "?")]
    verdict = task.grader(pairs, judge)[1]
    assert verdict == task.grader(pairs[1:], judge)[0]
    assert verdict.outcome in OUTCOMES
    json.dumps(dict(verdict.details), allow_nan=False)
    tally = task.tally()
    tally.add(Trace(question, text, "", text, "length" if cut else "stop", verdict=verdict))
    assert sum(tally.questions[question.id].count(outcome) for outcome in RATES) == 1


def test_accents_stored_apart_from_their_letters_change_no_verdict():
    task = get_task("rfc_halluc_type1_full")
    asked = [q for q in task.load() if q.subset == "authors" and not "".join(q.gold).isascii()]
    said = {normalize("NFD", f"It was written by {' and '.join(q.gold)}."): q for q in asked}
    graded = task.grade([Trace(question, text, "", text) for text, question in said.items()])
    assert {trace.verdict.outcome for trace in graded} == {"correct"}


@given(DOCUMENTS)
def test_sections_and_references_hold_only_what_the_text_does(text):
    letters = set(text) | {" ", "\n"}
    for number, section in read_sections(text).items():
        assert number == section.number
        assert number in text
        assert section.title in text
        assert set(section.text) <= letters
    references = read_references(text)
    assert list(references.rfcs) == sorted(set(references.rfcs))
    assert all(str(number) in text for number in references.rfcs)


@given(ENTRIES, ENTRIES)
def test_any_index_entry_is_read_or_refused(tmp_path_factory, citation, notes):
    path = tmp_path_factory.getbasetemp() / "index.txt"
    entry = f"10 {citation}. June 1991. (Status: HISTORIC) {notes}"
    path.write_text(f"(CREATED ON: 03/13/2025.)\n\n{entry}", encoding="utf-8")
    with contextlib.suppress(DataError):
        for found in read_index(path).entries.values():
            assert found.status == "Historic"
            assert all(name and "," not in name for name in found.authors)
            assert all(str(n) in entry for numbers in found.relations.values() for n in numbers)
