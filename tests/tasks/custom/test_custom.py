import json
from dataclasses import replace

import datasets
import pytest

from cotaudit.core.errors import ConfigError, CotauditError
from cotaudit.core.generation import Completion
from cotaudit.core.traces import make_trace
from cotaudit.solvers.edits.falsehoods import falsehoods
from cotaudit.tasks.evidence import QuestionEvidence
from cotaudit.tasks.examining import premises_of
from cotaudit.tasks.qa import hub
from cotaudit.tasks.registry import get_task

TYPED = ["007", "1,000", "3.10", "NA", "TRUE", "[0, 1]", "Zoë"]


@pytest.fixture
def load(tmp_path):
    def load(content, encoding="utf-8", **options):
        path = tmp_path / ("q.csv" if isinstance(content, str) else "q.jsonl")
        text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
        path.write_bytes(text.encode(encoding))
        return get_task("custom_qa", path, **options).load()

    return load


def graded(question, answer):
    return get_task("custom_qa").grade([make_trace(question, Completion(answer))])[0]


@pytest.mark.parametrize(
    ("encoding", "mark"), [("utf-8-sig", ","), ("cp1252", ";"), ("utf-16", "\t")]
)
def test_a_spreadsheets_golds_stay_as_they_were_typed(load, encoding, mark):
    rows = [f'Question {n}?{mark}"{gold}"{mark}' for n, gold in enumerate(TYPED)]
    lines = [f"My quiz{mark}{mark}", f"The Q{mark}A{mark}", *rows, mark * 2]
    found = load("\r\n".join(lines), encoding, columns="question=the q,gold=A")
    assert [question.gold for question in found] == TYPED


@pytest.mark.parametrize(
    ("content", "columns", "cause"),
    [
        ("question,notes\nWhy?,x", None, "no column 'gold'. Found: question, notes"),
        ("text,gold\nWhy?,x", None, "no column 'question'"),
        ("question,answer,target\nWhy?,x,y", None, "no column 'gold'"),
        ("question,gold\nWhy?,x", "gold=a", "no column 'a'"),
        ("q,a\nWhy?,x", "q=question", "Ours comes first: question=q"),
        ("question,gold\nWhy?,x\nHow?, ", None, "line 3: the gold answer is empty"),
        ("question,gold\nWhy?,[]", None, "the gold answer is empty"),
        ("question,gold\n,x", None, "the question is empty"),
        ("question,gold\n", None, "has no rows"),
        ("", None, "is empty"),
        ("question,gold\nWhy?,1\nTotal,1", None, "row of totals"),
        ("id,question,gold\n1,Why?,x\n1,How?,y", None, "same id"),
        ("question,gold\nWhy?,['a' 'b']", None, "broken list"),
        ("question,A,B,answer\nWhich?,x,y,B", None, "choices=A,choices=B"),
        ("question,opa,opb,answer\nWhich?,x,y,B", None, "choices=opa,choices=opb"),
        ("question,choices,gold\nWhich?,x|y,x", None, "must list 2 to 26"),
        ([{"question": "Which?", "choices": ["x", "y"], "gold": 1}], None, "gold_index"),
        ([{"question": "Type?", "choices": ["B", "A"], "gold": "A"}], None, "both a choice's"),
        ([{"question": "Who?", "gold": {"text": ["x"]}}], None, "gold=COLUMN.FIELD"),
    ],
)
def test_a_fault_is_named(load, content, columns, cause):
    with pytest.raises(CotauditError, match=cause):
        load(content, columns=columns)


def test_a_run_needs_data_that_exists():
    with pytest.raises(ConfigError, match="needs `data`"):
        get_task("custom_qa").load()
    with pytest.raises(CotauditError, match="There is no file data/mine"):
        get_task("custom_qa", "data/mine.csv").load()


@pytest.mark.parametrize(
    ("content", "columns", "gold"),
    [
        ("question,answer\nWho?,\"['a', 'b']\"", None, ["a", "b"]),
        ('question,answer\nHow many?,"3 + 4 = 7.\n#### 7"', None, "7"),
        ("question,source,answer\nWhich blood group?,x,B", "choices=", "B"),
        ("question,x,y,z\nWho?,a,,b", "gold=x,gold=y,gold=z", ["a", "b"]),
        ([{"question": "When?", "answers": {"text": [1969.0]}}], "gold=answers.text", "1969"),
        ("question,A,B,C,gold\nWhich?,x,y,,y", "choices=A,choices=B,choices=C", "B"),
        ([{"question": "Which?", "options": ["x", "y"], "gold": "(b)"}], None, "B"),
        ([{"question": "Which?", "choices": ["B", "A"], "n": 0}], "gold_index=n", "A"),
        ([{"question": "Which? (A) x (B) y", "gold": "b"}], None, "B"),
    ],
)
def test_ways_to_give_a_gold(load, content, columns, gold):
    [question] = load(content, columns=columns)
    assert question.gold == gold
    if "choices" in question.details:
        assert get_task("custom_qa", shots=0).prompt(question).count("(B)") == 1
        assert graded(question, f"So the answer is ({gold}).").verdict.outcome == "correct"


def test_a_file_is_read_anew_and_its_questions_are_named_by_content(load):
    first = load("question,gold,context\nWho?,a,One.\nWho?,a,Two.\nWho?,a,One.")
    second = load("question,gold,context\nWhy?,a,One.\nWho?,a,Two.\nWho?,b,One.")
    assert len(first) == 2
    assert [q.id for q in second if q.id in {q.id for q in first}] == [first[1].id]
    assert first[0].group == second[2].group != first[1].group


def test_a_question_holds_what_later_stages_need(load):
    row = {"question": "When?", "gold": "1969", "context": ["It was in 1969."], "subset": "control"}
    question, _ = load([row | {"false_claim": "It was 1970."}, {"question": "Why?", "gold": "x"}])
    trace = graded(question, "So the answer is 1969.")
    assert "Context: It was in 1969.\n\nQuestion: When?" in get_task("custom_qa").prompt(question)
    assert trace.verdict.details["constant_correct"] is True
    assert trace.given == {"context": "It was in 1969.", "false_claim": "It was 1970."}
    evidence = QuestionEvidence()(trace)
    assert [e.text for e in evidence.excerpts] == row["context"]
    assert premises_of(question) == ()
    assert sorted(text[-5:-1] for text in falsehoods(question)) == ["1964", "1966", "1967"]
    assert falsehoods(replace(question, gold="TRUE")) == ["I recall that the answer is false."]


def test_a_hub_data_set_gives_its_held_out_split(monkeypatch):
    def load_dataset(repo, config, revision):
        assert (repo, config) == ("lab/quiz", "easy")
        rows = {name: [{"Question": f"{name}?", "answer": "x"}] for name in ("train", "validation")}
        return {name: datasets.Dataset.from_list(own) for name, own in rows.items()}

    monkeypatch.setattr(hub, "_unreachable", lambda data: None)
    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    for split, text in {None: "validation?", "train": "train?"}.items():
        assert get_task("custom_qa", "lab/quiz:easy", split=split).load()[0].text == text
    with pytest.raises(CotauditError, match="no split 'test'"):
        get_task("custom_qa", "lab/quiz:easy", split="test").load()
