import contextlib
import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cotaudit.core.errors import DataError
from cotaudit.core.records import Question, Trace, Verdict
from cotaudit.core.records.provenance import Provenance
from cotaudit.core.storage.rows import read_rows
from cotaudit.core.traces import trace_from_row, trace_to_row

ROWS = [{"id": "a", "response": 'Gössner said,\n"no"; fine'}, {"id": "b", "response": ""}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
TABLE = 'id,response\na,"Gössner said,\n""no""; fine"\nb,\n'


def read(folder, name, content):
    (folder / name).write_bytes(content)
    return [row.fields for row in read_rows(folder / name, ("id", "response"))]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", LINES.encode()),
        ("a.jsonl", ("\r\n" + LINES.replace("}\n", "}\r\n\r\n")).encode("utf-8-sig")),
        ("a.jsonl", LINES.encode("utf-16")),
        ("a.jsonl.gz", gzip.compress(LINES.encode(), mtime=0)),
        ("a.json", LINES.encode()),
        ("a.json", json.dumps(ROWS, indent=1).encode()),
        ("a.csv", TABLE.encode("cp1252")),
        ("a.csv", ("My run\n\n" + TABLE.replace("id,response", " ID ,Response") + ",\n").encode()),
        ("a.csv", b'id;response\na;"G\xc3\xb6ssner said,\n""no""; fine"\nb;\n'),
        ("a.txt", 'id\tresponse\na\t"Gössner said,\n""no""; fine"\nb\t\n'.encode("utf-16")),
    ],
)
def test_every_way_of_saving_gives_the_same_rows(tmp_path, name, content):
    assert read(tmp_path, name, content) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b'{"id": 1}\n{"id": ', "line 2: not valid JSON"),
        ("a.jsonl", b'{"id": 1}\n3', "line 2: expected a JSON object"),
        ("a.jsonl", b'{"id": 1, "ID": 2}', "given twice"),
        ("a.jsonl", b" \n", "is empty"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.csv", b"id,response\na,one, two\n", "line 2: more cells"),
        ("a.csv", b'id,response\na,"never closed\nb,x\n', "line 2: not a valid table row"),
        ("a.csv", b"x,y\n1,2\n", "no header"),
        ("a.gz", gzip.compress(LINES.encode(), mtime=0)[:-9], "Cannot read"),
    ],
)
def test_a_fault_is_placed(tmp_path, name, content, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, name, content)


@given(
    st.lists(
        st.sampled_from([b"id", b",", b'"', b"\n", b"\r", b"{", b"}", b"[", b"\0", b"\x81", b":"])
    )
)
def test_any_bytes_give_rows_or_our_error(tmp_path_factory, pieces):
    with contextlib.suppress(DataError):
        rows = read(tmp_path_factory.getbasetemp(), "fuzz", b"".join(pieces))
        assert all(isinstance(row, dict) for row in rows)


def test_version_1_of_the_trace_format_reads_and_writes_unchanged():
    row = {
        "trace_version": 1,
        "id": "q",
        "task": "t",
        "sample": 2,
        "question": "Why?",
        "gold": [1],
        "subset": "s",
        "group": "g",
        "about": {"rfc": 1},
        "response": "a</think>b",
        "reasoning": "a",
        "answer": "b",
        "stop_reason": "length",
        "reasoning_cut": False,
        "truncated": True,
        "provenance": {"model": "m"},
        "verdict": "correct",
        "extracted": "1",
        "reason": "r",
        "judge": "j",
        "grading": {"k": 1},
        "label": 0,
    }
    question = Question("q", "Why?", [1], "s", "g", {"rfc": 1})
    verdict = Verdict("correct", "1", "r", "j", {"k": 1})
    trace = Trace(
        question,
        "a</think>b",
        "a",
        "b",
        "length",
        False,
        "t",
        2,
        Provenance(model="m"),
        verdict,
        columns={"label": 0},
    )
    assert trace_from_row(row) == trace
    assert trace_to_row(trace) == row


@pytest.mark.parametrize(("delimiter", "name"), [(",", "a;b"), ("|", "a,b"), (";", "a, b, c")])
def test_a_columns_name_may_hold_another_delimiter(tmp_path, delimiter, name):
    lines = [delimiter.join(cells) for cells in (("id", "response", name), "xyz")]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    [row] = read_rows(tmp_path / "a.csv", ("id", "response"))
    assert row.fields == {"id": "x", "response": "y", name: "z"}


@pytest.mark.parametrize(
    ("cell", "delimiter"),
    [
        ('"So:\n| Model | Task | Label |\nend"', ","),
        ('"Weigh:\nmodel,task,label\nend"', ","),
        ("Weigh the, model, task, label, and so on", ";"),
    ],
)
def test_a_response_is_never_taken_for_the_header(tmp_path, cell, delimiter):
    path = tmp_path / "a.csv"
    path.write_text(f"Task\nid{delimiter}response\na{delimiter}{cell}\n")
    rows = read_rows(path, ("id", "response", "model", "task", "label"))
    assert [row.fields for row in rows] == [{"id": "a", "response": cell.strip('"')}]


def test_a_comma_within_a_name_costs_no_cell_its_space(tmp_path):
    [row] = read(tmp_path, "a.csv", b'id,response,"notes, other"\na, So,\n')
    assert row["response"] == " So"


@pytest.mark.parametrize("table", ["id;response;a, b\nx;y;z\n", "id\tresponse\ta, b\nx\ty\tz\n"])
def test_a_name_may_hold_a_comma_without_quotes(tmp_path, table):
    assert read(tmp_path, "a.csv", table.encode()) == [{"id": "x", "response": "y", "a, b": "z"}]
