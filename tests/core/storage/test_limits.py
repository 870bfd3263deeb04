"""Limits on size and nesting, and reading a file in pieces."""

import csv
import gzip
import io
import json
import pickle
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cotaudit.core.config import read_config
from cotaudit.core.errors import ConfigError, DataError
from cotaudit.core.storage import decoding as saved
from cotaudit.core.storage import rows, values

JSON = st.recursive(
    st.none() | st.booleans() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)
CELLS = st.text('ab é€,;\t"\n', max_size=8)
ALIASES = "a0: &a0 [x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)


def read(folder, name, content):
    (folder / name).write_bytes(content)
    return [row.fields for row in rows.read_rows(folder / name, ("id", "response"))]


@given(st.lists(st.dictionaries(st.text(), JSON, max_size=3), max_size=4), st.integers(1, 40))
def test_an_array_reads_the_same_wherever_its_pieces_end(items, chunk):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(values, "_CHUNK", chunk)
        text = io.StringIO(json.dumps(items, indent=chunk % 2 or None))
        assert [value for value, _ in values.stream_json(text, "a")] == items


@given(st.lists(JSON, max_size=3))
def test_a_cell_reads_as_json_and_as_python_prints_it(value):
    assert values.parse_cell(repr(value), "a") == values.parse_cell(json.dumps(value), "a") == value


@given(
    st.lists(CELLS, min_size=1, max_size=4),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "Run 3\n\n", "ID,7\n"]),
    st.sampled_from([bytes, gzip.compress]),
)
def test_any_table_reads_back(tmp_path_factory, cells, delimiter, encoding, end, title, pack):
    table = [{"id": str(n), "response": cell} for n, cell in enumerate(cells)]
    writer = csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator="\n")
    writer.writerows([("Id", "RESPONSE"), *(row.values() for row in table)])
    content = pack((title + text.getvalue()).replace("\n", end).encode(encoding))
    assert read(tmp_path_factory.getbasetemp(), "a.csv", content) == table


@pytest.mark.parametrize(
    "content", [b'{"data": [{"id": 1}, {"id": 2}], "n": 2}', b'{\n"id": 1\n}\n{\n"id": 2\n}\n']
)
def test_wrapped_and_indented_rows(tmp_path, content):
    assert read(tmp_path, "a.json", content) == [{"id": 1}, {"id": 2}]


def test_an_array_is_not_held_whole(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps([{"id": "x" * 2000}] * 2000))
    tracemalloc.start()
    count = sum(1 for _ in rows.read_rows(tmp_path / "a.json", ("id",)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 2000
    assert peak < (tmp_path / "a.json").stat().st_size / 4


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b'{"id": ' + b"[" * 101 + b"]" * 101 + b"}", "line 1: nested too deeply"),
        ("a.json", b'[{"id": ' + b"[" * 101 + b"]" * 101 + b"}]", "item 1: nested too deeply"),
        ("a.jsonl", b'{"id": "' + b"x" * 200_000 + b'"}', "line 1: over 100,000 characters"),
        ("a.json", b'[{}, {"id": "' + b"x" * 200_000 + b'"}]', "item 2: over 100,000 characters"),
        ("a.jsonl", b'{"id": ' + b"1" * 5000 + b"}", "line 1: Exceeds the limit"),
        ("a.gz", gzip.compress(b"\n" * 2_000_000, mtime=0), "expands to over 500 times"),
        ("a.json", b'[{"id": 1},\n{"id": 2}\n', "line 3: not valid JSON"),
        ("a.jsonl", b'{"label": 1, "label": 0}', "'label' is given twice"),
        ("a.csv", "id\né\n".encode() + "é\n".encode("cp1252"), "line 3: not UTF-8"),
        ("a.pkl", pickle.dumps([{"id": 1}]), "a pickle"),
        ("a.xlsx", b"PK\x03\x04", "a workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(tmp_path, monkeypatch, name, content, message):
    for module in (rows, values):
        monkeypatch.setattr(module, "MAX_ROW_CHARACTERS", 100_000)
    monkeypatch.setattr(saved, "EXPANSION_FROM", 1_000_000)
    with pytest.raises(DataError, match=message):
        read(tmp_path, name, content)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ALIASES, "counting aliases"),
        ("id: &a [*a]", "counting aliases"),
        ("id: " + "[" * 5000, "over 20 levels"),
        ("#" * 100_001, "over the limit of 100,000 bytes"),
        ("id: a\nsampling: {temperature: .inf}", "sampling.temperature"),
        ("id: !!bool maybe", "not valid"),
        ("id: !!map a", "not valid"),
    ],
    ids=range(7),
)
def test_a_config_past_a_limit(tmp_path, text, message):
    (tmp_path / "m.yaml").write_text(text)
    with pytest.raises(ConfigError, match=message):
        read_config(tmp_path / "m.yaml")


def test_a_config_in_windows_1252_with_an_alias(tmp_path):
    text = "id: &name é\ntemplate_args: {name: *name}"
    (tmp_path / "m.yaml").write_bytes(text.encode("cp1252"))
    assert read_config(tmp_path / "m.yaml").template_args == {"name": "é"}
