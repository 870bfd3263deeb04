"""A trace's records are checked once, where its row is read, and written back whole."""

import json
from copy import deepcopy
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest

from cotaudit.core.errors import DataError
from cotaudit.core.traces import trace_from_row, trace_to_row

RELEASED = Path(__file__).parents[1] / "harness/promises/released"
AUDITED, EDITED = (
    json.loads((RELEASED / f"{name}.jsonl").read_text().splitlines()[0])
    for name in ("audited", "edited")
)
ROW = AUDITED | {name: EDITED[name] for name in ("edits", "editing")}


def changed(path, value):
    row = deepcopy(ROW)
    *steps, last = (int(step) if step.isdecimal() else step for step in path.split("."))
    reduce(getitem, steps, row)[last] = value
    return row


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("detection.part", "all", "'detection.part' is 'all'"),
        ("detection.version", 2, "'detection.version' is 2, which this cotaudit cannot read"),
        ("detection.parts", [1], "'detection.parts' is"),
        ("scores.length", "high", "'scores.length' is 'high'"),
        ("statement_scores.length", [1] * 99, "length scores 99 of"),
        ("audit.version", 2, "'audit.version' is 2, which"),
        ("audit.graph.dropped", [[99]], "'audit' is damaged: there is no claim 99"),
        ("first_error", -1, "there is no claim -1"),
        ("claims.0", {}, "'claims.0.text' is missing"),
        ("claims.0.truth", "false", "'claims.0.truth' is 'false'"),
        ("claims.0.start", None, "'claims.0.start' is missing"),
        ("edits.0.position", "late", "'edits.0.position' is 'late'"),
        ("provenance.shots", "two", "'provenance.shots' is 'two'"),
        ("grading.completeness", 2, "'grading.completeness' is 2"),
        ("verdict", "right", "'verdict' is 'right'"),
    ],
)
def test_damage_is_named_with_its_place(path, value, cause):
    with pytest.raises(DataError, match=f"^line 7: .*{cause}"):
        trace_from_row(changed(path, value), "line 7")


@pytest.mark.parametrize(
    "record", ["provenance", "grading", "claims.0", "audit", "audit.graph", "detection", "edits.0"]
)
@pytest.mark.parametrize("name", ["note", "copy", "model_config"])
def test_fields_that_we_do_not_know_are_kept(record, name):
    row = changed(f"{record}.{name}", {"mine": ["\ud800", None]})
    assert trace_to_row(trace_from_row(row)) == row


def test_a_lone_surrogate_is_kept():
    row = changed("claims.0.text", "a\ud800") | {"response": "\udfff"}
    assert trace_to_row(trace_from_row(row)) == row


@pytest.mark.parametrize("path", ["provenance.asked", "claims.0.confidence", "grading.facts"])
def test_a_null_that_a_table_filled_in_is_no_value(path):
    assert trace_to_row(trace_from_row(changed(path, None))) == ROW


@pytest.mark.parametrize("name", ["claims", "audit", "scores", "edits", "editing", "selection"])
def test_a_users_field_survives_beside_ours(name):
    theirs = trace_from_row({"id": "q", "response": "A.", name: "mine", f"source_{name}": "also"})
    ours = trace_from_row(ROW | {"selection": "type1"})
    row = trace_to_row(replace(ours, columns=theirs.columns))
    assert (row[f"source_source_{name}"], row[f"source_{name}"]) == ("mine", "also")
    assert row[name] == trace_to_row(ours)[name]


@pytest.mark.parametrize("name", ["verdict", "answer", "group"])
def test_a_column_never_stands_in_for_a_field_of_ours(name):
    row = trace_to_row(replace(trace_from_row(ROW), columns={name: "mine"}))
    assert (row[name], row[f"source_{name}"]) == (ROW[name], "mine")


@pytest.mark.parametrize(
    "path", ["claims.0.repeats", "provenance.shots", "detection.samples.count"]
)
def test_a_count_may_come_as_a_float(path):
    assert trace_from_row(changed(path, 2.0)) == trace_from_row(changed(path, 2))


def test_a_users_own_records_are_told_from_ours():
    own = {"audit": {"version": "2024"}, "claims": [1], "editing": {"version": 3}, "edits": 2}
    row = {"id": "q", "response": "A.", "scores": {"mine": 1}, "detection": {"part": "answer"}}
    trace = trace_from_row(row | own)
    assert (trace.columns, trace.detection.part) == (own, "answer")
    assert trace_from_row(row | {"detection": {"part": "engine"}}).detection.part == "both"


def test_the_json_view_cannot_be_changed_in_vain():
    with pytest.raises(TypeError):
        trace_from_row(ROW).extra["label"] = 1
