"""The top-level functions give what the commands give, from whatever holds the rows."""

import inspect
import json
import pickle
from dataclasses import replace
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest
import typer.main
from typer.testing import CliRunner

import cotaudit
from cotaudit.core.storage.outputs import cache_folder
from cotaudit.harness.cli.main import app

RELEASED = Path(__file__).parents[1] / "harness/promises/released"
ROWS = [
    {"id": "rfc3866-obsoletes", "response": f"<think>RFC 3866 obsoletes RFC {n}.</think>RFC {n}."}
    | {"batch": n}
    for n in (2596, 822)
]


def command(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def file(tmp_path):
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    return tmp_path / "rows.jsonl"


@pytest.mark.parametrize(
    "held",
    [
        str,
        lambda path: [path],
        cotaudit.read,
        lambda _: ROWS,
        lambda _: iter(ROWS),
        lambda _: [row | {"batch": np.int64(row["batch"])} for row in ROWS],
        lambda _: pd.DataFrame(ROWS),
        lambda _: pd.DataFrame(ROWS).convert_dtypes().set_index("id"),
        lambda _: datasets.Dataset.from_list(ROWS),
    ],
)
def test_any_input_gives_the_commands_output(held, file, tmp_path):
    command("grade", file, "-o", graded := tmp_path / "graded.jsonl")
    traces = cotaudit.audit(cotaudit.grade(held(file)), judge="none")
    assert [(t.verdict.outcome, t.audit.first_error) for t in traces] == [
        ("correct", None),
        ("hallucinated", 0),
    ]
    cotaudit.write(traces, str(tmp_path / "out.jsonl"))
    assert (tmp_path / "out.jsonl").read_text() == command("audit", graded, "--judge", "none")
    assert cotaudit.summary(traces).as_json() == json.loads(command("summary", graded, "--json"))
    assert not list(cache_folder().glob("resume-*/*"))


@pytest.mark.parametrize("name", ["grade", "detect", "audit", "edit"])
def test_keywords_are_the_commands_flags_with_their_defaults(name):
    flags = {own.name: own.default for own in typer.main.get_command(app).commands[name].params}
    _, *keywords = inspect.signature(getattr(cotaudit, name)).parameters.values()
    assert {own.name for own in keywords} == flags.keys() - {"files", "output"}
    for own in keywords:
        assert own.default in (flags[own.name], own.empty)


@pytest.mark.parametrize("name", ["audited.jsonl", "edited.jsonl", "searched.jsonl"])
def test_traces_come_back_from_a_data_frame_and_a_pickle(name):
    traces = cotaudit.read(RELEASED / name)
    assert cotaudit.read(pd.DataFrame(traces.rows())) == traces
    assert pickle.loads(pickle.dumps(traces)) == traces


def test_traces_come_back_from_a_frame_that_guessed_their_types(tmp_path):
    traces = cotaudit.grade({"id": "rfc3866-date", "response": "2004"})
    pd.DataFrame(traces.rows()).to_csv(tmp_path / "t.csv", index=False)
    frame = pd.read_csv(tmp_path / "t.csv")
    assert cotaudit.read(frame) == cotaudit.read(frame.iloc[0]) == traces


def test_scores_and_labels_can_be_set_in_python(tmp_path):
    traces = [
        replace(trace, columns={"label": np.int64(n), "scores": {"mine": np.float32(n)}})
        for n, trace in enumerate(cotaudit.read(ROWS))
    ]
    assert "mine" in repr(cotaudit.detect(traces, stored=True))
    cotaudit.write([*traces, RELEASED / "edited.jsonl"], tmp_path / "t.jsonl")
    assert cotaudit.read(tmp_path / "t.jsonl")[1].detection.scores == {"mine": 1}


def test_each_call_warns_of_its_guesses(caplog):
    rows = [{"id": "a", "response": "Hm.</think>So."}, {"id": "b", "response": "Hm"}]
    for _ in range(2):
        cotaudit.read(rows)
    assert caplog.text.count("only a closing tag") == 2


def test_a_stage_splits_what_was_read_without_its_flag():
    traces = cotaudit.read({"id": "rfc3866-obsoletes", "response": "Maybe RFC 2596, or"})
    assert cotaudit.grade(traces, opened=True)[0].verdict.outcome == "unscored"


def test_detectors_are_evaluated_and_calibrated(tmp_path):
    path = str(tmp_path / "calibration.json")
    source = RELEASED / "audited.jsonl"
    traces = cotaudit.detect(source, detectors=["selfcheck_ngram"], save_calibration=path)
    assert "raw AUROC" in repr(traces)
    flagged = cotaudit.detect(traces, calibration=path)
    assert {trace.detection.calibrated["selfcheck_ngram"].flagged for trace in flagged} == {0, 1}


def test_an_error_after_the_work_keeps_the_work():
    rows = [{"question": "Why?", "response": text} for text in ("So.", "Thus.")]
    with pytest.raises(cotaudit.CotauditError, match="scored no trace") as raised:
        cotaudit.detect(rows, part="reasoning")
    assert [trace.answer for trace in raised.value.traces] == ["So.", "Thus."]


def test_results_show_as_tables_in_which_text_stays_text():
    hostile = {"response": "<img src=x> \x1b[31m [red]RFC 2596.", "model": "<b>$m$</b>"}
    traces = cotaudit.grade([ROWS[0] | hostile] * 12)
    for result in (traces, cotaudit.summary(traces)):
        page, text = result._repr_html_(), repr(result)
        assert "<td>hallucination_rate</td>" in page
        assert "&lt;b&gt;$m$" in page
        assert "<img" not in page
        assert "\x1b" not in page + text
    assert "[red]" in repr(traces)
    assert "The first 10 are shown" in repr(traces)


def test_a_report_takes_several_runs_and_replaces_no_input(file, tmp_path):
    one, other = (cotaudit.grade([row | {"model": m} for row in ROWS]) for m in ("one", "other"))
    cotaudit.report([one, other], tmp_path / "out.html", tables=str(tmp_path / "tables"))
    assert any((tmp_path / "tables").glob("*comparison*.csv"))
    for save in (cotaudit.report, cotaudit.write):
        with pytest.raises(cotaudit.CotauditError, match="also an input"):
            save(file, file)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (None, "Give a path"),
        ([], "holds no responses"),
        ("absent.csv", "no file or folder absent.csv"),
        ([[ROWS[0], 5]], r"traces\[1\]: expected a trace or a row, not int"),
        ([ROWS[0] | {"seen": {1}}], "holds a set"),
        ([{"id": "a", "output": "b"}], "needs 'response'"),
        (pd.DataFrame([[1, 2]], columns=["id", "id"]), "Two columns"),
        (datasets.DatasetDict(test=datasets.Dataset.from_list(ROWS)), "give one split"),
    ],
)
def test_bad_input_is_named(given, cause):
    with pytest.raises(cotaudit.CotauditError, match=cause):
        cotaudit.read(given)
