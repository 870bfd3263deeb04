"""Batch files: a judge's requests and results, and results as a model's responses."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import cotaudit
from cotaudit.harness.cli.main import app

ROWS = [
    {"id": "rfc3866-obsoletes", "response": "RFC 2596."},
    {"id": "rfc3866-date", "response": "RFC 3866 于 1999 年发布。"},
    {"id": "rfc9000-type2-01", "response": "None of that is so."},
    {"id": "rfc9000-control-01", "response": "For a reason."},
]


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def result(name, *texts, ending="stop", model="big"):
    choices = [{"message": {"content": text}, "finish_reason": ending} for text in texts]
    response = {"status_code": 200, "body": {"model": model, "choices": choices}}
    return {"id": "b", "custom_id": name, "response": response, "error": None}


def requests(*flags):
    words = ["requests", save("in.jsonl", ROWS * 2), "--judge", "big", *flags]
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    return [json.loads(line) for line in done.stdout.splitlines()]


def judged(request):
    material = json.loads(request["body"]["messages"][-1]["content"])
    stance = "denies" if "None" in material["answer"] else "accepts"
    verdict = "hallucinated" if "发布" in material["answer"] else "correct"
    found = {"stances": [stance, stance, "accepts"], "reason": "So.", "verdict": verdict}
    return result(request["custom_id"], json.dumps(found))


def test_a_judge_grades_every_task_through_files():
    asked = requests()
    assert [(r["url"], r["body"]["model"]) for r in asked] == [("/v1/chat/completions", "big")] * 4
    assert "Language Tag" in asked[0]["body"]["messages"][-1]["content"]
    traces = cotaudit.grade(ROWS, judge=f"batch:{save('out.jsonl', map(judged, asked[::-1]))}")
    assert [(t.verdict.outcome, t.verdict.judge) for t in traces] == [
        (outcome, "big") for outcome in ("correct", "hallucinated", "hallucinated", "correct")
    ]
    assert traces[0].verdict.details["completeness"] == 1
    assert traces[2].verdict.details["facts"] == ["rejected", "rejected", "adopted"]


def test_what_the_results_lack_is_unscored_and_asked_again(caplog):
    first, second, third, _ = asked = requests()
    failed = {"custom_id": third["custom_id"], "response": None, "error": {"message": "expired"}}
    rows = [judged(first), result(second["custom_id"], "Hm."), failed]
    traces = cotaudit.grade(ROWS, judge=f"batch:{save('out.jsonl', rows)}")
    assert [t.verdict.outcome for t in traces] == ["correct", *["unscored"] * 3]
    for told in ("cotaudit requests", "could not be read", "failed: expired", "not in the file"):
        assert told in caplog.text
    assert requests("--results", "out.jsonl") == asked[1:]
    save("out.jsonl", [*rows, *map(judged, asked[1:]), result(first["custom_id"], "Sorry.")])
    assert requests("--results", "out.jsonl") == []


def test_results_are_not_taken_for_a_models_name():
    with pytest.raises(cotaudit.CotauditError, match="--results"):
        requests("--judge", "batch:out.jsonl")


@pytest.mark.parametrize(
    ("name", "cause"), [("in.jsonl", "not a batch's result"), ("no", "Cannot")]
)
def test_other_files_are_no_results(name, cause):
    save("in.jsonl", requests())
    with pytest.raises(cotaudit.CotauditError, match=cause):
        cotaudit.grade(ROWS, judge=f"batch:{name}")


def test_results_are_responses_and_a_failure_counts_for_the_same_model():
    refused = {"status_code": 400, "body": {"error": {"message": "too long"}}}
    output = [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "LDAP."}]},
        {"type": "message", "content": [{"type": "output_text", "text": "July 2004."}]},
    ]
    rows = [
        {"custom_id": "rfc3866-obsoletes#2", "response": refused, "error": None},
        result("rfc3866-obsoletes#0", "It replaced RFC 2596.", "<think>Hm.</think>RFC 1."),
        result("rfc3866-authors", "<think>Perhaps", ending="length"),
        {"custom_id": "rfc3866-date", "response": {"body": {"model": "big", "output": output}}},
    ]
    errors = [{"custom_id": "rfc3866-status", "response": None, "error": {"message": "expired"}}]
    traces = cotaudit.grade([save("out.jsonl", rows), save("errors.jsonl", errors)])
    assert [(t.sample, t.verdict.outcome, t.reasoning) for t in traces] == [
        (2, "unscored", ""),
        (0, "correct", ""),
        (1, "hallucinated", "Hm."),
        (0, "unscored", "Perhaps"),
        (0, "correct", "LDAP."),
        (0, "unscored", ""),
    ]
    assert {trace.provenance.model for trace in traces} == {"big"}
    assert "too long" in traces[0].verdict.reason


def test_a_row_that_only_has_a_custom_id_is_ones_own():
    [trace] = cotaudit.read({"id": "q", "custom_id": "c", "response": "A."})
    assert (trace.answer, trace.columns) == ("A.", {"custom_id": "c"})
    with pytest.raises(cotaudit.CotauditError, match="no reply of a batch"):
        cotaudit.read({"custom_id": "c", "response": {"text": "A."}})
