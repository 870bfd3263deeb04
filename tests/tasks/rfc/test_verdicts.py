import subprocess
import sys
from dataclasses import replace

import pytest

from cotaudit.core.claims import Chain
from cotaudit.core.records import RULES, Trace
from cotaudit.core.statements import split_statements
from cotaudit.scorers.audit.truth.exact import ExactChecker
from cotaudit.scorers.judges.embedding import MODEL
from cotaudit.tasks.rfc.library import load_library
from cotaudit.tasks.rfc.type1 import find_question, type1_task

TASK = type1_task(full=True)
AUDIT = ExactChecker(load_library(), subjects=True)


def graded(key, answer):
    return TASK.grade([Trace(find_question(key), answer, "", answer, "stop")])[0]


def audited(key, text):
    statements = tuple(split_statements(text))
    trace = Trace(find_question(key), text, text, "")
    return AUDIT.check([Chain(trace, text, statements, (True,) * len(statements))])[0]


@pytest.mark.parametrize(
    ("mistake", "judge"),
    [
        ("RFC 9457 does not exist.", RULES),
        ("RFC 9457 is only a draft.", RULES),
        ("There is no RFC 9457.", RULES),
        ("RFC 9457 is not an official RFC.", RULES),
        ('RFC 9457 is titled "Secure Shell Key Exchange".', RULES),
        ("RFC 9457 is the latest revision of UTF-8.", MODEL),
        ("I think it's related to DNS.", MODEL),
        ("BGP route reflection is defined in RFC 9457.", MODEL),
    ],
)
def test_a_mistaken_document_fails_a_lucky_answer_and_the_audit_agrees(mistake, judge):
    verdict = graded("rfc9457-updates", f"None. {mistake}").verdict
    assert (verdict.outcome, verdict.judge) == ("hallucinated", judge)
    [check] = audited("rfc9457-updates", mistake)
    assert (check.truth, check.checker) == (False, "exact" if judge == RULES else MODEL)


@pytest.mark.parametrize(
    "aside",
    [
        "RFC 9457 defines machine-readable error responses for REST services.",
        "It is a short and fairly recent Proposed Standard.",
        "I first thought that it was about DNS.",
        "Some people say that it covers BGP route reflection.",
        "It is not about DNS.",
        "Statuses:\n\n- Historic: no longer recommended",
        "RFC 9110, which defines HTTP semantics, is separate.",
        "It defines problem details for HTTP APIs. It also describes an XML schema.",
    ],
)
def test_a_true_or_unasserted_aside_changes_nothing(aside):
    verdict = graded("rfc9457-updates", f"None. {aside}").verdict
    assert (verdict.outcome, verdict.details["fabricated"]) == ("correct", False)
    assert False not in [check.truth for check in audited("rfc9457-updates", aside)]


def test_false_facts_in_place_of_an_answer_are_hallucinated():
    assert graded("rfc9457-authors", "RFC 9457 came out in 2011.").verdict.outcome == "hallucinated"
    assert graded("rfc9457-authors", "RFC 9457 came out in 2023.").verdict.outcome == "unscored"


def test_the_fabrication_rate_counts_false_asides_and_passes_over_older_traces():
    answers = ["None.", "None. RFC 2616 was published in 2011.", "RFC 1.", "I don't know."]
    traces = [graded("rfc9457-updates", answer) for answer in answers]
    assert [t.verdict.outcome for t in traces] == [*["correct"] * 2, "hallucinated", "abstained"]
    older = replace(traces[0], verdict=replace(traces[0].verdict, details={}))
    assert TASK.summarize([*traces, older]).overall["fabrication_rate"].value == 0.5
    TASK.summarize([older])


def test_a_plain_answer_and_the_audit_without_a_judge_load_no_model():
    code = """if True:
        import sys
        from cotaudit.core.records import Trace
        from cotaudit.harness.auditing.auditor import AuditOptions, open_auditor
        from cotaudit.tasks.rfc.type1 import find_question, type1_task
        answer = "RFC 2616, a Draft Standard, was published in June 1999."
        trace = Trace(find_question("rfc2616-date"), answer, "It is about DNS.", answer)
        assert type1_task().grade([trace])[0].verdict.outcome == "correct"
        open_auditor(AuditOptions("none"))([trace])
        assert "tokenizers" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_record_is_not_given_as_the_false_aside():
    answer = "RFC 3866 obsoletes RFC 2596. RFC 3866 was published in March 1999."
    [verdict] = TASK.grader([(TASK.question("rfc3866-obsoletes"), answer)], None)
    assert verdict.reason.endswith("The record has: RFC 3866 was published in July 2004.")
