import pytest

from cotaudit.core.claims import Chain
from cotaudit.core.errors import CotauditError
from cotaudit.core.records import Question, Trace
from cotaudit.core.statements import split_statements
from cotaudit.core.traces import trace_from_row
from cotaudit.harness.auditing.checking import open_checker
from cotaudit.scorers.audit.auditing import audit_traces
from cotaudit.scorers.judges.entailment import Entailment


def truths(checker, text):
    statements = tuple(split_statements(text))
    trace = Trace(Question("q", "Q?"), text, text, "")
    chain = Chain(trace, text, statements, (True,) * len(statements))
    return [found.truth for found in checker.check([chain])[0]]


@pytest.mark.parametrize(
    "name",
    [
        "rfc-index.txt",
        "rfc-index-2025-03.txt.gz",
        "rfc-index.parsed.jsonl.gz",
        "rfc-metadata-2024-01.jsonl.gz",
    ],
)
def test_each_format_of_index(shared, name):
    text = """RFC 2616 was published in June 1999. It was published in 2002.
        It obsoletes RFC 2068. RFC 2616 was written by Roy Fielding.
        RFC 2616 is titled "Hypertext Transfer Protocol -- HTTP/2".
        RFC 9110 replaced RFC 2616. RFC 99999 is Historic."""
    checker = open_checker("none", shared / "data/rfc" / name)
    assert truths(checker, text) == [True, False, True, True, False, None, None]


def test_the_default_judge_is_not_loaded_without_evidence(monkeypatch):
    monkeypatch.setattr(Entailment, "log_probs", lambda *_: pytest.fail("the judge was asked"))
    assert truths(open_checker(), "Owls hunt. RFC 3866 came out in 2003.") == [None, False]


@pytest.mark.parametrize("content", [None, "", "notes", '{"number": 1}', "{"])
def test_a_bad_index_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "index").write_text(content)
    with pytest.raises(CotauditError, match=str(tmp_path)):
        open_checker("none", tmp_path / "index")


def test_folders_without_their_files(tmp_path):
    for option in ({"index": tmp_path}, {"sources": [tmp_path]}, {"rfc_data": tmp_path}):
        with pytest.raises(CotauditError, match=str(tmp_path)):
            open_checker(**option)


def test_sources_need_a_judge(tmp_path):
    (tmp_path / "a.txt").write_text("Owls hunt at night.")
    with pytest.raises(CotauditError, match="read by a judge"):
        open_checker("none", sources=[tmp_path])


def test_a_rows_own_false_facts_are_found_with_no_judge():
    facts = [{"true": "The Eiger is 3967 metres high.", "false": "The Eiger is 4200 metres high."}]
    row = {"question": "Why is it hard?", "response": facts[0]["false"], "facts": facts}
    (audited,) = audit_traces([trace_from_row(row)], open_checker("none"))
    assert audited.audit.claims[0].correction == facts[0]["true"]


def test_no_benchmark_data_is_read_with_no_judge(monkeypatch):
    monkeypatch.setattr("cotaudit.tasks.evidence.read", lambda *_: pytest.fail("it was read"))
    trace = Trace(Question("q", "Q?"), "Owls hunt.", "", "Owls hunt.", task="strategyqa_cot")
    assert audit_traces([trace], open_checker("none"))[0].audit.claims[0].truth is None
