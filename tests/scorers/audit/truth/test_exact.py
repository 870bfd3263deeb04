import pytest

from cotaudit.core.claims import Chain
from cotaudit.core.records import Question, Trace
from cotaudit.core.statements import split_statements
from cotaudit.scorers.audit.auditing import audit_traces
from cotaudit.scorers.audit.truth.exact import ExactChecker
from cotaudit.tasks.rfc.library import load_library

CHECKER = ExactChecker(load_library())
BY_MEANING = ExactChecker(load_library(), subjects=True)
WRONG = (
    "was published in 1961",
    "obsoletes RFC 99",
    "is updated by RFC 2",
    'is titled "Zebra Yak Grooming"',
)


def check(text, question="free", checker=CHECKER, asserted=True):
    statements = tuple(split_statements(text))
    trace = Trace(Question(question, ""), text, text, "")
    return checker.check([Chain(trace, text, statements, (asserted,) * len(statements))])[0]


def test_a_false_claim_has_evidence_facts_and_a_true_correction():
    (found,) = check("RFC 3866, by Kurt Zeilenga, came out in 2003 and does not update RFC 5.")
    assert (found.truth, found.checker) == (False, "exact")
    assert ("rfc3866 date", "2003", False) in found.facts
    assert found.denies == (("rfc3866 updates", "5"),)
    assert found.correction == "RFC 3866 was published in July 2004."
    assert found.correction in found.evidence


def test_both_directions_of_a_relation_share_a_topic():
    one, other = check("RFC 3866 replaced RFC 5. RFC 5 was replaced by RFC 3866.", "rfc3866-date")
    assert one.facts == other.facts == (("rfc3866 obsoletes", "5", False),)


def test_no_correction_is_itself_found_false():
    for number in list(load_library().rfcs)[:314:5]:
        wrong = [f"RFC {number} {said}." for said in WRONG]
        for found in check("\n".join(wrong)):
            assert found.truth is False, wrong
            assert False not in [c.truth for c in check(found.correction)], found.correction


@pytest.mark.parametrize("checker", [CHECKER, BY_MEANING])
def test_an_aside_is_checked_inside_a_supposition_and_the_supposition_is_not(checker):
    text = "Maybe it is DNS. Maybe it replaced RFC 6455, which defines BGP. Or RFC 793 (TCP)?"
    supposed, wrong, right = check(text, "rfc3866-date", checker, asserted=False)
    assert (supposed.truth, wrong.truth, right.truth) == (None, False, None)
    assert wrong.correction == 'RFC 6455 is titled "The WebSocket Protocol".'


def test_a_wrong_subject_is_one_error_in_any_words_and_the_right_one_shares_its_topic():
    found = check(
        "RFC 3866 is about DNS security. RFC 3866 defines the DNS security extensions. "
        "RFC 3866 is about BGP route reflection. RFC 3866 covers language tags in LDAP.",
        checker=BY_MEANING,
    )
    assert [c.truth for c in found] == [False, False, False, True]
    first, again, another, right = (c.facts[0] for c in found)
    assert first == again != another
    assert {first[0], another[0], right[0]} == {"rfc3866 subject"}


def test_an_answer_repeats_its_reasonings_error():
    reasoning, answer = "RFC 3866 is about DNS security.", "RFC 3866 defines DNS security keys."
    trace = Trace(Question("rfc3866-overview", ""), "", reasoning, answer)
    for audited in audit_traces([trace, trace], BY_MEANING):
        assert [c.truth for c in audited.audit.answer_claims] == [False]
        assert audited.audit.claims[0].fate == "adopted"


def test_an_rfc_that_was_never_issued_has_no_facts():
    text = "RFC 3399 was published in 2002. RFC 3399 does not exist. RFC 99999 does not exist."
    assert [c.truth for c in check(text)] == [False, True, None]


def test_a_statement_is_read_alike_in_any_batch():
    text = "RFC 3866 came out in 2003."
    assert check(text + " Some much longer remark follows it here." * 100)[0] == check(text)[0]


@pytest.mark.parametrize(
    "piece", ["RFC 3866 obsoletes ", "(", '"', "it was published in 2003, ", "so, ", "Aa Bb ", "1 "]
)
def test_endless_sentences_get_one_check(piece):
    assert len(check("RFC 10 " + piece * 20000, "rfc3866-date")) == 1


def test_an_answers_check_does_not_depend_on_what_was_checked_before():
    reasoning = 'RFC 3866 is titled "Language Tags and Ranges in LDAP".'
    answer = "RFC 3866 defines the Border Gateway Protocol for routing."
    trace = Trace(Question("q", "Describe RFC 3866."), "", reasoning, answer)
    first, last = (
        Chain(trace, t, tuple(split_statements(t)), (True,)) for t in (reasoning, answer)
    )
    alone = ExactChecker(load_library()).check([last])
    assert ExactChecker(load_library()).check([first, last])[1:] == alone
