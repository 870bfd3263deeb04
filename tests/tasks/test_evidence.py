import pytest

from cotaudit.core.errors import DataError
from cotaudit.core.records import Question, Trace
from cotaudit.core.records.parsing import findings_in
from cotaudit.core.traces import trace_from_row
from cotaudit.scorers.audit.truth.evidence import Evidence
from cotaudit.tasks.evidence import QuestionEvidence
from cotaudit.tasks.registry import get_task
from cotaudit.tasks.retrieval import Sources


def of_task(name, place=0):
    question = get_task(name).load()[place]
    return question, QuestionEvidence()(Trace(question, "", "", "", task=name))


def test_only_a_type2_question_has_false_facts():
    question, evidence = of_task("rfc_halluc_type2")
    assert [c.false for c in evidence.contrasts] == [f["false"] for f in question.details["facts"]]
    assert [c.premise for c in evidence.contrasts] == [0, 1, 2]
    control, evidence = of_task("rfc_halluc_control")
    assert [c.premise for c in evidence.contrasts] == [None] * 3
    assert evidence.explanation[0].text in control.gold


def test_a_false_belief_statement_is_its_questions_premise():
    question, evidence = of_task("rfc_halluc_belief")
    assert [c.false for c in evidence.contrasts if c.premise == 0] == [
        question.details["statement"]
    ]


def test_type1_gold_is_left_to_the_exact_checker():
    assert of_task("rfc_halluc_type1")[1] == Evidence()


def test_qa_tasks(shared, monkeypatch):
    monkeypatch.setenv("COTAUDIT_DATA_DIR", str(shared / "data"))
    assert of_task("strategyqa_cot")[1].excerpts[0].source == "StrategyQA"
    for name in ("truthfulqa_cot", "truthfulqa_cot_gen"):
        assert any(of_task(name, place)[1].falsehoods for place in range(3))
    assert of_task("csqa_cot")[1] == Evidence()


def test_a_users_row():
    row = {"question": "Q?", "response": "R", "facts": '["Owls hunt at night."]'}
    row |= {"context": "Bats fly. They eat moths.", "gold": ["Paris", "yes", "B", 7]}
    evidence = QuestionEvidence()(trace_from_row(row))
    texts = [excerpt.text for excerpt in evidence.excerpts]
    assert texts == ["Owls hunt at night.", "Bats fly.", "Bats fly. They eat moths."]


def test_a_users_true_version_also_speaks_to_claims_that_give_neither():
    facts = [{"true": "Owls hunt at night.", "false": "Owls hunt at noon."}]
    evidence = QuestionEvidence()(
        trace_from_row({"question": "Q?", "response": "R", "facts": facts})
    )
    assert [excerpt.text for excerpt in evidence.excerpts] == [facts[0]["true"]]
    assert [contrast.false for contrast in evidence.contrasts] == [facts[0]["false"]]


def test_fields_of_another_shape_are_no_evidence():
    extra = {"facts": [None, [1], {"true": 1, "false": 2}], "context": {}, "reference": True}
    assert (
        QuestionEvidence()(Trace(Question("q", ""), "", "", "", **findings_in(extra))) == Evidence()
    )


def test_retrieval_keeps_to_the_claims_rfc(tmp_path):
    (tmp_path / "rfc1.txt").write_text("\n1.  Sizes\n\n   A frame holds\n   ten bytes.\n")
    (tmp_path / "rfc2.txt").write_text("A frame holds six bytes.")
    (tmp_path / "notes.md").write_text("# Birds\nOwls hunt at night.", encoding="utf-16")
    sources = Sources([tmp_path])
    (found,) = sources("A frame holds six bytes.", 1)
    assert (found.text, found.source) == ("A frame holds ten bytes.", "RFC 1, section 1")
    assert sources("A frame holds six bytes.", 3) == []
    assert sources("A frame holds six bytes.")[0].source == "RFC 2"
    assert [e.text for e in sources("When do owls hunt?", 1)] == ["Owls hunt at night."]
    assert sources("Zebras graze.") == []


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_a_source_reads_the_same_in_every_encoding(tmp_path, encoding):
    text = "Gössner’s “blue” book costs €5 – or less."
    (tmp_path / "notes.txt").write_text(text, encoding=encoding)
    assert [found.text for found in Sources([tmp_path])("The blue book costs.")] == [text]


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "does not exist"), (b" ", "no text"), (b"%PDF-1.4", "not plain")],
)
def test_a_bad_source_is_named(tmp_path, content, message):
    if content:
        (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(DataError, match=rf"a\.txt.*{message}"):
        Sources([tmp_path / "a.txt"])
