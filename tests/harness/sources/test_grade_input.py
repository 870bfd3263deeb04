"""Rows and flags that could give a plausible wrong number."""

import json

import pytest

ID = "rfc3866-obsoletes"


@pytest.fixture
def rows(tmp_path):
    def write(*items):
        (tmp_path / "in.jsonl").write_text("".join(json.dumps(item) + "\n" for item in items))
        return "in.jsonl"

    return write


def verdicts(result):
    return [json.loads(line)["verdict"] for line in result.stdout.splitlines()]


def test_a_gold_column_is_not_taken_for_the_response(run, rows):
    file = rows({"id": ID, "answer": "RFC 2596", "output": "RFC 1234"})
    assert "needs 'response'" in run("cotaudit", "grade", file, ok=False).stderr


def test_opened_mends_traces_that_were_graded_without_it(run, rows):
    responses = ("<think>Hm.</think>RFC 2596.", "It is RFC 1234.")
    run(
        "cotaudit",
        "grade",
        rows(*({"id": ID, "response": r} for r in responses)),
        "-o",
        "graded.jsonl",
    )
    for command in ("grade", "select"):
        mended = run("cotaudit", command, "graded.jsonl", "--opened")
        assert verdicts(mended) == ["correct", "unscored"]


def test_what_a_cut_leaves_of_a_name_or_a_number_is_no_claim(run, rows):
    file = rows(
        {"id": "rfc3866-authors", "response": "It is by Kurt D. Zeil", "finish_reason": "length"},
        {"id": ID, "response": "It obsoletes RFC 25", "truncated": True},
    )
    assert verdicts(run("cotaudit", "grade", file)) == ["unscored", "unscored"]


def test_models_are_kept_apart_and_a_run_given_twice_counts_once(run, rows):
    file = rows(*({"id": ID, "response": "RFC 2596.", "Model": name} for name in "ab"))
    assert "no verdict yet" in run("cotaudit", "summary", file, ok=False).stderr
    run("cotaudit", "grade", file, "-o", "graded.jsonl")
    result = run("cotaudit", "summary", "graded.jsonl", "graded.jsonl", "--json")
    found = [(row["model"], row["traces"]) for row in json.loads(result.stdout)]
    assert found == [("a", 1), ("b", 1)]


@pytest.mark.parametrize("revision", ["0123456", "1.10", "2024-13-45"])
def test_a_revision_that_yaml_would_alter_is_refused(run, tmp_path, revision):
    (tmp_path / "m.yaml").write_text(f"id: a/b\nrevision: {revision}\n")
    assert "in quotes" in run("cotaudit", "models", "m.yaml", ok=False).stderr
