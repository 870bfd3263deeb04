import pytest

from cotaudit.core.claims import Check
from cotaudit.scorers.audit.fates import Response, trace_errors
from cotaudit.scorers.audit.links import Link
from cotaudit.scorers.audit.roles import Sentence
from cotaudit.scorers.text.cues import plain
from cotaudit.scorers.text.terms import terms_of


def fact(topic, value, truth):
    return Check(truth, "exact", facts=((f"rfc9 {topic}", value, truth),))


def fate(reasoning, answer=(), links=()):
    """That of the first error. A step is a text and its check."""
    steps = [*reasoning, *answer]
    sentences = [
        Sentence(plain(text), terms_of(plain(text)), "internal_knowledge", True)
        for text, _ in steps
    ]
    response = Response(sentences, [check for _, check in steps], len(reasoning))
    return trace_errors(response, links)[0].fate


REVISED = [Link(1, 0, "revise", True)]
DATED = ("RFC 9 came out in March 2003.", fact("date", "March 2003", False))
REDATED = ("No, it was July 2004.", fact("date", "July 2004", True))
SYDNEY = [
    ("The capital of Australia is Sydney.", Check(False, "judge")),
    ("No, it is Canberra.", Check()),
]


@pytest.mark.parametrize(
    ("steps", "last", "expected"),
    [
        ([DATED, REDATED], "March 2003.", "adopted"),
        ([DATED, REDATED], "It came out in March 2003.", "adopted"),
        ([DATED, REDATED], "It did not come out in March 2003.", "corrected"),
        ([DATED, REDATED], "Its first draft was circulated in March 2003.", "corrected"),
        (SYDNEY, "Sydney is the capital.", "adopted"),
        (SYDNEY, "The capital of Australia is Canberra.", "corrected"),
    ],
)
def test_an_error_that_comes_back_unchecked_is_not_corrected(steps, last, expected):
    assert fate([*steps, (last, Check())], links=REVISED) == expected
    assert fate(steps, [(last, Check())], REVISED) == expected


def test_an_answer_that_gives_both_versions_ends_on_the_error():
    assert fate([DATED], [("March 2003.", Check()), REDATED]) == "adopted"


def test_a_true_fact_on_another_topic_corrects_nothing():
    other = ("No, it was written by Postel.", fact("author", "Postel", True))
    assert fate([DATED, other], links=REVISED) == "rejected"


def test_the_right_year_does_not_correct_a_wrong_month():
    assert fate([DATED], [("It is from 2003.", fact("date", "2003", True))]) == "adopted"


def test_a_false_subject_stands_in_other_words_and_even_after_a_retraction():
    first = ("It is about DNSSEC keys.", fact("subject", "about DNSSEC keys", False))
    again = ("It is part of DNSSEC.", fact("subject", "part of DNSSEC", False))
    other = ("It defines HTTP.", fact("subject", "HTTP", False))
    retracted, links = [first, ("No.", Check())], [Link(1, 0, "reject", True)]
    assert fate([first], [again]) == fate(retracted, [again], links) == "adopted"
    assert fate(retracted, [other], links) == "rejected"
