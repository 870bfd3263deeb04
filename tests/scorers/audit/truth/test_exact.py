from pathlib import Path

import pytest

from cotaudit.core.claims import Chain
from cotaudit.core.records import Question, Trace
from cotaudit.core.statements import split_statements
from cotaudit.scorers.audit.truth.exact import ExactChecker
from cotaudit.tasks.rfc.library import load_library

CHECKER = ExactChecker(load_library())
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


def mark(found):
    return {None: "-", False: "F", True: "P" if found.partial else "T"}[found.truth]


def chains():
    question = ""
    for block in Path(__file__).with_name("cases.txt").read_text().split("\n\n")[1:]:
        lines = block.strip().split("\n")
        if lines[0].startswith("@"):
            question = lines.pop(0)[2:]
        yield pytest.param(question, lines, id=f"{question} {lines[0][2:30]}")


@pytest.mark.parametrize(("question", "lines"), list(chains()))
def test_written_chains(question, lines):
    checks = check("\n".join(line[2:] for line in lines), question)
    assert [f"{mark(c)} {line[2:]}" for c, line in zip(checks, lines, strict=True)] == lines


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


def test_what_is_not_asserted_is_unchecked():
    assert check("RFC 3866 came out in 2003.", asserted=False)[0].truth is None


@pytest.mark.parametrize(
    "piece", ["RFC 3866 obsoletes ", "(", '"', "it was published in 2003, ", "so, ", "Aa Bb ", "1 "]
)
def test_endless_sentences_get_one_check(piece):
    assert len(check("RFC 10 " + piece * 20000, "rfc3866-date")) == 1
