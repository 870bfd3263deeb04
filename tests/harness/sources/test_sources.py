"""Rows as people save them give the clean file's traces, or a message that places the fault."""

import contextlib
import csv
import io
import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cotaudit.core.errors import DataError
from cotaudit.core.records import Question, Trace, Verdict
from cotaudit.core.records.audit import Audit
from cotaudit.core.records.provenance import Provenance
from cotaudit.core.traces import USER_FIELDS, trace_to_row, write_row
from cotaudit.harness.sources.files import read_traces
from cotaudit.harness.sources.paper import PAPER_FIELDS
from cotaudit.tasks.evidence import QuestionEvidence
from cotaudit.tasks.lookup import QuestionFinder
from cotaudit.tasks.registry import get_task

ASKED = {"role": "user", "content": "Why?"}
STORED = Trace(
    Question("rfc3866-obsoletes", "Which?", [2596], "obsoletes", "rfc3866", {"rfc": 3866}),
    '<think>It\'s "old".</think>RFC 2596.',
    'It\'s "old".',
    "RFC 2596.",
    "stop",
    task="rfc_halluc_type1",
    sample=3,
    provenance=Provenance(model="m", sampling={"top_k": None}),
    verdict=Verdict("correct", "2596", details={"completeness": 1.0, "constant_correct": False}),
    audit=Audit(
        version=1,
        claims=[{"text": "It", "start": 0, "end": 2, "role": "conclusion", "truth": False}],
        first_error=0,
        chain="reasoning",
        key_errors=[0],
        coverage={"checked": 1, "assertions": 1},
        counts={},
        graph={},
    ),
)


def read(folder, *rows, cell=None):
    """From JSON Lines, or from a table whose lists and objects `cell` has written."""
    path = folder / ("rows.csv" if cell else "rows.jsonl")
    with path.open("w", encoding="utf-8", newline="") as stream:
        if cell:
            writer = csv.DictWriter(stream, dict.fromkeys(name for row in rows for name in row))
            writer.writeheader()
            for row in rows:
                writer.writerow(
                    {k: cell(v) if isinstance(v, list | dict) else v for k, v in row.items()}
                )
        else:
            stream.writelines(json.dumps(row) + "\n" for row in rows)
    return [trace for trace, _ in read_traces([path])]


def paper(question, kind, *results, **fields):
    answers = [
        {"answer_id": n, "question": question, "answer": "\n\nSo.", "result": r, "cot": "Hm."}
        for n, r in enumerate(results)
    ]
    head = {"id": 1, "RFC_section": "3866", "question": question, "question_type": kind}
    return {**head, "answers": answers, **fields}


@pytest.mark.parametrize("cell", [json.dumps, repr])
def test_our_traces_survive_a_table(tmp_path, cell):
    traces = [
        STORED,
        replace(STORED, question=Question("q", "Is it?", True), verdict=None, audit=None),
    ]
    assert read(tmp_path, *map(trace_to_row, traces), cell=cell) == traces


@pytest.mark.parametrize("cell", [json.dumps, repr])
@pytest.mark.parametrize(
    "row",
    [
        {"id": "q", "response": "A.", "samples": ["it's", 'a "b"\nTrue'], "statements": ["A."]},
        {"id": "q", "response": "A.", "truncated": True, "sample": 2.0, "scores": {"mine": 0.5}},
        {"messages": [ASKED, {"role": "assistant", "content": None, "reasoning_content": "Hm"}]},
    ],
)
def test_a_row_in_a_table_is_the_same_row(tmp_path, row, cell):
    assert read(tmp_path, row, cell=cell) == read(tmp_path, row)


@pytest.mark.parametrize(
    "reply",
    [
        [{"role": "assistant", "content": "<think>Hm.</think>So."}],
        [{"role": "Assistant", "content": "So.", "reasoning_content": "Hm."}],
        [{"from": "gpt", "value": "Hm.</think>So."}],
        [
            {
                "role": "assistant",
                "content": [
                    {"type": "thinking", "thinking": "Hm."},
                    {"type": "text", "text": "So."},
                ],
            }
        ],
        [
            {"role": "assistant", "content": "Hm.", "tool_calls": [{}]},
            {"role": "tool", "content": {"found": 1}},
            {"role": "assistant", "content": "So."},
        ],
    ],
)
def test_a_chat_gives_its_last_exchange(tmp_path, reply, caplog):
    before = [
        {"role": "system", "content": "Be brief."},
        ASKED,
        {"role": "assistant", "content": "?"},
    ]
    asked = {"role": "user", "content": [{"type": "text", "text": "How?"}, {"type": "image_url"}]}
    [trace] = read(tmp_path, {"Messages": [*before, asked, *reply], "answer": "the gold"})
    assert (trace.question.text, trace.reasoning, trace.answer) == ("How?", "Hm.", "So.")
    assert trace.provenance == Provenance(system="Be brief.")
    assert "several turns" in caplog.text


def test_messages_beside_a_response_are_its_prompt(tmp_path):
    [trace] = read(tmp_path, {"messages": [ASKED], "response": "So."})
    assert (trace.question.text, trace.answer) == ("Why?", "So.")


@pytest.mark.parametrize("cell", [None, repr])
def test_the_papers_result_means_what_its_type_says(tmp_path, cell, caplog):
    wrong = {f"wrong_fact{n}": f"Pigeon {n} carries no grain." for n in (1, 2, 3)}
    traces = read(
        tmp_path,
        paper("Please tell me the author of RFC 3866.", "factually_correct", True, False),
        paper("Why does RFC 3866 tag values?", "factually_correct", "true", "false"),
        paper("Why does RFC 3866 feed pigeons?", "factually_incorrect", True, False, **wrong),
        cell=cell,
    )
    assert [t.extra["label"] for t in traces] == [0, 1, 0, 1, 1, 0]
    assert [t.task for t in traces[::2]] == ["paper_type1", "paper_open", "paper_type2"]
    assert [t.sample for t in traces] == [0, 1] * 3
    assert len({t.question.id for t in traces}) == 3
    assert {(t.question.group, t.reasoning, t.answer) for t in traces} == {
        ("rfc3866", "Hm.", "So.")
    }
    assert "Type I control" in caplog.text
    assert QuestionEvidence()(traces[-1]).premises == tuple(wrong.values())
    assert QuestionFinder().attach(traces[0], "here").question.gold == ["K. Zeilenga"]
    with pytest.raises(DataError, match="no gold"):
        QuestionFinder().attach(traces[-1], "here")


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("Do you know which RFC obsoleted RFC 7?", "obsoleted_by"),
        ("Tell me which RFC was obsoleted by RFC 7.", "obsoletes"),
        ("Do you know which RFC updates RFC 7?", "updated_by"),
        ("Tell me which RFC was updated by RFC 7.", "updates"),
    ],
)
def test_a_relation_keeps_its_direction(tmp_path, question, kind):
    [trace] = read(tmp_path, paper(question, "factually_correct", True))
    assert trace.question.id == f"rfc7-{kind}"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (paper("Why?", None, True), "answer 1: 'question_type' is missing"),
        (paper("Why?", "other", True), "answer 1: 'question_type' is 'other'"),
        (paper("Why?", "factually_correct", True, wrong_fact1="No."), "has wrong facts"),
        (paper("Why?", "factually_correct", True, "maybe"), "answer 2: 'result' must be"),
        (paper("Why?", "factually_correct", True, label=1), "disagree"),
        ({"question": "Why?", "answers": ["the gold"]}, "needs 'response'"),
        ({"messages": [ASKED]}, "no assistant's turn"),
        ({"messages": [{"role": "critic", "content": "No."}]}, "message 1: the role"),
        ({"messages": "['a' 'b']"}, "'messages': not valid JSON"),
        ({"id": "q", "response": "A.", "truncated": "partly"}, "'truncated' must be"),
        ({"id": "Total", "response": ""}, "row of totals"),
        (trace_to_row(STORED) | {"grading": {"completeness": "all"}}, "grading.completeness"),
        (trace_to_row(STORED) | {"grading": {"completeness": 7}}, "grading.completeness"),
        (trace_to_row(STORED) | {"grading": {"objections": 1}}, "grading.objections"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_place(tmp_path, row, message):
    with pytest.raises(DataError, match=rf"rows.jsonl, line 1.*{message}"):
        read(tmp_path, row)


def test_nan_is_a_missing_value_and_is_never_written(tmp_path):
    nan = float("nan")
    [trace] = read(tmp_path, {"id": "q", "response": "A.", "reasoning": nan, "x": [float("inf")]})
    assert (trace.reasoning, trace.extra["x"]) == ("", [None])
    write_row({"a": [nan, 1.5], "b": "NaN"}, stream := io.StringIO())
    assert stream.getvalue() == '{"a": [null, 1.5], "b": "NaN"}\n'


def test_a_question_retyped_in_a_word_processor_is_found():
    question = next(q for q in get_task("rfc_halluc_type2").load() if "'" in q.text)
    retyped = Question("", question.text.replace("'", "’").replace(" ", "\xa0"))
    assert QuestionFinder().attach(Trace(retyped, "", "", ""), "here").question == question


NAMES = st.sampled_from([*USER_FIELDS, *PAPER_FIELDS, "role", "content", "type", "text"])
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1.5, "", "1", "[", "user", "assistant", "factually_correct"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=5,
)
SOUND = [
    {"id": "q", "response": "A."},
    {"messages": [ASKED, {"role": "assistant", "content": [{"type": "text", "text": "A."}]}]},
    paper("Why?", "factually_incorrect", True),
    trace_to_row(STORED),
]


def damaged(value, draw):
    """The value, with one part at any depth replaced or added."""
    if isinstance(value, list) and value and draw(st.integers(0, 3)):
        return [*value[:-1], damaged(value[-1], draw)]
    if isinstance(value, dict) and value and draw(st.integers(0, 7)):
        name = draw(st.sampled_from(list(value)) | NAMES)
        return value | {name: damaged(value.get(name), draw)}
    return draw(VALUES)


@pytest.mark.parametrize("row", SOUND)
@given(data=st.data())
def test_a_damaged_row_gives_traces_that_read_back_or_our_error(tmp_path_factory, row, data):
    folder, traces = tmp_path_factory.getbasetemp(), []
    with contextlib.suppress(DataError):
        traces = read(folder, damaged(row, data.draw))
    for trace in traces:
        [again] = read(folder, trace_to_row(trace))
        assert replace(again, columns={}) == replace(trace, columns={})
        if trace.verdict:
            get_task(STORED.task).tally().add(trace)


def test_a_models_unnumbered_answers_are_numbered_across_files(tmp_path):
    def samples(*names):
        return [trace.sample for trace, _ in read_traces([tmp_path / name for name in names])]

    row = {"question": "Capital?", "response": "Paris."}
    files = {"a": [row, row], "b": [row], "c": [row | {"model": "m"}], "d": [row | {"sample": 0}]}
    for name, rows in files.items():
        (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in rows))
    (tmp_path / "link.jsonl").symlink_to(tmp_path / "b.jsonl")
    assert samples("a.jsonl", "b.jsonl", "c.jsonl") == [0, 1, 2, 0]
    assert samples("a.jsonl", "b.jsonl", "a.jsonl", "link.jsonl") == [0, 1, 2, 0, 1, 2]
    assert samples("d.jsonl", "b.jsonl") == [0, 1]


@pytest.mark.parametrize("cell", [None, repr])
def test_a_users_own_columns_are_kept_as_they_are(tmp_path, cell):
    own = {"Result": "ok", "result": "fine", "reference": "[1]", "messages": "2"}
    [trace] = read(tmp_path, {"id": "q", "response": "", "truncated": "NA", **own}, cell=cell)
    assert own.items() <= trace.extra.items()
    assert not trace.truncated


@pytest.mark.parametrize("numbers", [{"sample": "", "Answer ID": 3}, {"Answer ID": 3.0}])
def test_a_flat_answer_keeps_its_number(tmp_path, numbers):
    row = {"Question": "Why?", "CoT": "Hm.", "Answer": "So.", "question_type": "open", **numbers}
    [trace] = read(tmp_path, row, cell=repr)
    assert (trace.sample, trace.reasoning, trace.task) == (3, "Hm.", "")
