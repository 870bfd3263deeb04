import gzip

import pytest

from cotaudit.core.errors import DataError
from cotaudit.core.records import Question, Trace
from cotaudit.tasks.lookup import QuestionFinder
from cotaudit.tasks.registry import get_task
from cotaudit.tasks.rfc.catalogue import NAME, Catalogue
from cotaudit.tasks.rfc.facts import EMBEDDED

FINDER = QuestionFinder()


def attached(key, answer=""):
    question = Question("", key) if " " in key else Question(key, "")
    return FINDER.attach(Trace(question, answer, "", answer), "row 1")


def test_the_whole_index_is_embedded_in_under_3_mb():
    assert len(Catalogue(EMBEDDED)) == 9830
    assert sum((EMBEDDED / name).stat().st_size for name in (NAME, "facts.json")) < 3e6


@pytest.mark.parametrize(
    ("key", "answer", "expected"),
    [
        ("rfc1364-date", "September 1992.", "correct"),
        ("When was RFC 1364 published?", "In 1993.", "hallucinated"),
        ("rfc2616-authors", "Roy Fielding and Tim Berners-Lee.", "correct"),
        ("rfc2251-obsoleted_by", "None.", "hallucinated"),
        ("rfc5321-overview", "It specifies the Simple Mail Transfer Protocol.", "correct"),
    ],
)
def test_any_rfc_is_graded(key, answer, expected):
    trace = attached(key, answer)
    assert get_task(trace.task).grade([trace])[0].verdict.outcome == expected


@pytest.mark.parametrize(
    ("key", "why"),
    [("rfc1364-references", "takes the RFC's text"), ("rfc99999-date", "not in the index")],
)
def test_a_question_that_the_index_cannot_answer(key, why):
    with pytest.raises(DataError, match=f"row 1: .*{why}"):
        attached(key)


@pytest.mark.parametrize("content", [b"", b"text", gzip.compress(b'{"format": 2}\n', mtime=0)])
def test_a_damaged_catalogue(tmp_path, content):
    (tmp_path / NAME).write_bytes(content)
    with pytest.raises(DataError, match="Write it with `cotaudit build`"):
        Catalogue(tmp_path).get(1)
