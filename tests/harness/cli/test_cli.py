import json

import pytest
from typer.testing import CliRunner

from cotaudit.core.errors import CotauditError
from cotaudit.harness.cli.main import app
from cotaudit.tasks.registry import get_task

RIGHT = {"id": "rfc3866-obsoletes", "response": "RFC 2596."}


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def cli(*arguments, rows=None):
        if rows is not None:
            (tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        result.rows = [json.loads(line) for line in result.stdout.splitlines() if line[:2] == '{"']
        return result

    return cli


def test_questions(cli):
    rows = cli("questions", "rfc_halluc", "--limit", 2).rows
    assert [row["task"][11:] for row in rows] == ["type1"] * 2 + ["type2"] * 2 + ["control"] * 2
    assert all({"id", "question", "gold", "rfc"} <= row.keys() for row in rows)
    assert [sorted(fact) for fact in rows[2]["facts"]] == [["false", "section", "true"]] * 3


def test_grade_keeps_order_and_the_users_fields_and_can_be_repeated(cli, tmp_path):
    text = next(q.text for q in get_task("rfc_halluc_type1_full").load() if q.id == "rfc3866-date")
    rows = [
        RIGHT | {"note": "mine", "answer": "gold", "verdict": "?"},
        {"question": text.upper(), "reasoning": "July 2004?", "answer": "March 2004."},
        RIGHT | {"response": None, "reasoning_content": "Hmm", "finish_reason": "length"},
        RIGHT | {"response": "It obsoletes RFC 25", "finish_reason": "length"},
    ]
    result = cli("grade", "in.jsonl", rows=rows)
    assert [row["verdict"] for row in result.rows] == ["correct", "hallucinated", *["unscored"] * 2]
    assert [row["sample"] for row in result.rows] == [0, 0, 1, 2]
    assert [row["truncated"] for row in result.rows] == [False, False, True, True]
    assert {"note": "mine", "source_answer": "gold", "source_verdict": "?"}.items() <= result.rows[
        0
    ].items()
    assert result.rows[1]["id"] == "rfc3866-date"
    assert "hallucination_rate" in result.stderr
    assert cli("grade", "in.jsonl", rows=result.rows).rows == result.rows


def test_untagged_text_is_cut_off_once_the_user_says_that_reasoning_was_opened(cli):
    rows = [RIGHT, RIGHT | {"response": "<think>Hmm.</think>RFC 2596."}]
    assert [r["verdict"] for r in cli("grade", "in.jsonl", rows=rows).rows] == ["correct"] * 2
    for flags in (["--opened"], ["--model", "qwq-32b"]):
        assert [r["verdict"] for r in cli("grade", "in.jsonl", *flags).rows] == [
            "unscored",
            "correct",
        ]


def test_summary_does_not_pool_models(cli):
    rows = [RIGHT | {"model": "a"}, RIGHT | {"model": "b", "response": "RFC 1."}]
    cli("grade", "in.jsonl", "-o", "out.jsonl", rows=rows)
    summaries = json.loads(cli("summary", "out.jsonl", "--json").stdout)
    assert [(s["model"], s["overall"]["accuracy"]["value"]) for s in summaries] == [
        ("a", 1),
        ("b", 0),
    ]


@pytest.mark.parametrize(
    ("row", "flags", "message"),
    [
        (RIGHT | {"id": "rfc1-colour"}, [], "line 2: no question 'rfc1-colour'"),
        ({"id": "rfc3866-date"}, [], "line 2: needs 'response'"),
        ({"response": "x"}, [], "needs an 'id' or a 'question'"),
        (RIGHT | {"response": ["x"]}, [], "'response' must be text"),
        (RIGHT | {"task": "rfc_haluc"}, [], "Did you mean 'rfc_halluc'"),
        (RIGHT | {"trace_version": 2}, [], "Upgrade cotaudit"),
        (RIGHT, ["--task", "rfc_halluc_type2"], "line 1: no question"),
        (RIGHT, ["-o", "in.jsonl"], "also an input"),
    ],
)
def test_bad_input_is_named_and_nothing_is_lost(cli, tmp_path, row, flags, message):
    (tmp_path / "out.jsonl").write_text("earlier")
    with pytest.raises(CotauditError, match=message):
        cli("grade", "in.jsonl", "-o", "out.jsonl", *flags, rows=[RIGHT, row])
    assert (tmp_path / "out.jsonl").read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.jsonl", "out.jsonl"]


def test_the_command_fails_without_a_traceback(run, tmp_path):
    (tmp_path / "broken.eval").write_bytes(b"PK\x03\x04")
    assert "not a readable Inspect log" in run("cotaudit", "grade", "broken.eval", ok=False).stderr


def test_an_lm_eval_folder_gives_its_newest_run_and_never_two_models(cli, tmp_path):
    def write(model, time, response):
        (tmp_path / "out" / model).mkdir(parents=True, exist_ok=True)
        arguments = {"gen_args_0": {"arg_0": "prompt<think>\n"}}
        row = {
            "doc_id": 0,
            "doc": {"id": RIGHT["id"]},
            "arguments": arguments,
            "resps": [[response]],
        }
        name = f"samples_rfc_halluc_type1_2026-01-0{time}T10-00-00.1.jsonl"
        (tmp_path / "out" / model / name).write_text(json.dumps(row))

    write("a", 1, "</think>RFC 2596.")
    write("a", 2, "RFC 2596, or")
    assert [row["verdict"] for row in cli("grade", "out").rows] == ["unscored"]
    write("b", 3, "")
    with pytest.raises(CotauditError, match="several models"):
        cli("grade", "out")


def test_select_sorts_into_the_papers_subsets(cli, server):
    def script(body, n):
        answer = json.loads(body["messages"][-1]["content"])["answer"]
        stances = ["replaces" if "disputed" in answer else "accepts"] * 3
        verdict = "hallucinated" if answer.startswith("RFC") and "2596" not in answer else "correct"
        return json.dumps({"stances": stances, "verdict": verdict})

    server.script = script
    runs = {
        "rfc3866-obsoletes": (["RFC 1."] * 4 + ["RFC 2596."], "type1"),
        "rfc3866-date": (["July 2004."] * 5, "type1_control"),
        "rfc3866-obsoleted_by": ([f"RFC {4000 + n}." for n in range(5)], "unassigned"),
        "rfc9000-type2-01": (["Because."] * 4 + ["All disputed."], "type2"),
        "rfc9000-type2-02": (["All disputed."] * 5, "type2_control"),
        "rfc9000-type2-03": (["All disputed."] * 4 + ["Because."], "unassigned"),
        "rfc9000-type2-04": (["Because."] * 8 + [""] * 2, "type2"),
        "rfc9000-type2-05": (["Because."] * 7 + [""] * 3, "unassigned"),
        "rfc9000-control-01": (["For a reason."] * 5, "type1_control"),
    }
    rows = [{"id": key, "response": text} for key, (texts, _) in runs.items() for text in texts]
    result = cli("select", "in.jsonl", "--judge", server.config("judge"), rows=rows)
    assert {row["id"]: row["selection"] for row in result.rows} == {
        k: v[1] for k, v in runs.items()
    }
    acceptance = next(line for line in result.stderr.splitlines() if line.startswith("Acceptance"))
    assert acceptance.split()[1:] == ["1/3", "2/4", "2/5", "1/5"]
    seventh = result.stderr.partition("Table 7")[2]
    assert f"{100 * 9 / 15:.1f}" in seventh
    assert f"{100 * 20 / 35:.1f}" in seventh


def test_models(cli, tmp_path):
    assert "smollm2-360m" in cli("models").stdout
    (tmp_path / "m.yaml").write_text("id: a/b\nrevison: main\n")
    with pytest.raises(CotauditError, match="Did you mean 'revision'"):
        cli("models", "m.yaml")
