"""Files as people have them, each with its right result."""

import json
from pathlib import Path

import inspect_ai
import pytest
from typer.testing import CliRunner

from cotaudit.harness.cli.main import app
from cotaudit.tasks.registry import get_task

CASES = Path(__file__).with_name("cases")


def cotaudit(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def grade(*files):
    return [json.loads(line) for line in cotaudit("grade", *files).stdout.splitlines()]


def write(path, *rows):
    path.write_text("\n".join(json.dumps({"id": "rfc3866-obsoletes"} | row) for row in rows))
    return path


@pytest.fixture
def yeltsin(tmp_path, monkeypatch):
    """A stand-in for StrategyQA, with the one question that the cases ask."""
    rows = [{"qid": f"q{n}", "question": f"Is {n} odd?", "answer": n % 2 == 1} for n in range(2289)]
    question = "Did Boris Yeltsin watch the 2008 Summer Olympics?"
    asked = {"qid": "7bcd89e38c63b0357b75", "question": question, "answer": False}
    (tmp_path / "strategyqa").mkdir()
    (tmp_path / "strategyqa/train.json").write_text(json.dumps(rows))
    (tmp_path / "strategyqa/dev.json").write_text(json.dumps([asked]))
    monkeypatch.setenv("COTAUDIT_DATA_DIR", str(tmp_path))
    get_task.cache_clear()
    yield
    get_task.cache_clear()


def test_nested_thinking(yeltsin):
    [trace] = grade(CASES / "nested_thinking.jsonl")
    assert (trace["verdict"], trace["reasoning"]) == ("correct", "He passed away in 2007.")


def test_an_answer_in_the_reasoning_field_points_to_the_parser(yeltsin, caplog):
    result = cotaudit("grade", CASES / "answer_in_reasoning_field.jsonl")
    trace = json.loads(result.stdout)
    assert trace["verdict"] == "unscored"
    said = trace["reason"] + result.stderr + caplog.text
    assert "parser" in said
    assert "token limit" not in said


def test_cut_off_reasoning_without_a_tag():
    [trace] = grade(CASES / "r1_cut_no_tag.jsonl")
    assert (trace["verdict"], trace["answer"], trace["truncated"]) == ("unscored", "", True)
    assert "RFC 822" in trace["reasoning"]


RAMBLING = {"response": "It obsoletes RFC 822, which is old. Or is that so, " * 5}
SHORT, CLOSED = {"response": "RFC 822"}, {"response": "Hm.</think>RFC 2596."}
PLAIN = {"response": "RFC 2596.", "finish_reason": "stop"}
OPENING = {"response": "<think>Hm.</think>RFC 2596."}


@pytest.mark.parametrize(
    ("doubtful", "others", "verdict"),
    [
        (RAMBLING | {"finish_reason": "length"}, [PLAIN], "hallucinated"),
        (RAMBLING | {"finish_reason": "length"}, [CLOSED], "unscored"),
        (RAMBLING | {"finish_reason": "length"}, [CLOSED, PLAIN, PLAIN], "hallucinated"),
        (RAMBLING | {"finish_reason": "stop"}, [CLOSED], "hallucinated"),
        (RAMBLING, [CLOSED, RAMBLING, RAMBLING], "unscored"),
        (RAMBLING, [CLOSED, OPENING, OPENING], "hallucinated"),
        (SHORT, [CLOSED, *[SHORT] * 20], "hallucinated"),
        (SHORT | {"finish_reason": "content_filter"}, [], "unscored"),
        ({"reasoning": "", "answer": "RFC 822."}, [CLOSED] * 3, "hallucinated"),
    ],
)
def test_the_models_other_replies_say_whether_it_reasons(tmp_path, doubtful, others, verdict):
    graded = grade(write(tmp_path / "own.jsonl", doubtful, *others))
    assert graded[0]["verdict"] == verdict
    assert grade(write(tmp_path / "again.jsonl", *graded)) == graded


def test_grading_again_mends_a_runs_cut_off_reasoning(tmp_path):
    rows = [RAMBLING | {"finish_reason": "length"}, PLAIN]
    cut, _ = grade(write(tmp_path / "own.jsonl", *rows))
    [whole] = grade(write(tmp_path / "own.jsonl", CLOSED | {"sample": 1}))
    run = {"provenance": {"model": "m", "framework": "lm-eval", "task_version": 2}}
    assert cut["verdict"] == "hallucinated"
    assert grade(write(tmp_path / "run.jsonl", cut | run, whole | run))[0]["verdict"] == "unscored"


def test_a_response_of_openais_responses_api(tmp_path):
    thought = {"type": "reasoning", "summary": [{"type": "summary_text", "text": "RFC 822?"}]}
    said = {"type": "message", "content": [{"type": "output_text", "text": "RFC 2596."}]}
    [trace] = grade(write(tmp_path / "own.jsonl", {"response": [thought, said]}))
    assert (trace["reasoning"], trace["verdict"]) == ("RFC 822?", "correct")


def test_samples_count_on_across_files():
    traces = grade(CASES / "num_a.jsonl", CASES / "num_b.jsonl")
    assert [trace["sample"] for trace in traces] == [0, 1]


def test_each_model_counts_from_0(tmp_path):
    rows = [{"response": "RFC 2596.", "model": model} for model in "abab"]
    assert [t["sample"] for t in grade(write(tmp_path / "own.jsonl", *rows))] == [0, 0, 1, 1]


def test_no_control_character_is_printed(tmp_path):
    cotaudit("grade", CASES / "esc_model.jsonl", "-o", tmp_path / "graded.jsonl")
    output = cotaudit("summary", tmp_path / "graded.jsonl").output
    assert "title" in output
    assert not set(output) & {"\x1b", "\x07"}


@pytest.mark.parametrize("provider", ["cotaudit", "openai-api"])
def test_the_log_of_a_failed_inspect_run_is_summarised(server, tmp_path, monkeypatch, provider):
    monkeypatch.setenv("OWN_API_KEY", "none")
    server.script = lambda body, n: (
        (402, b'{"error": "out of credit"}') if n == 2 else "I don't know."
    )
    ours = provider == "cotaudit"
    server.models = [{"id": "scripted", "owned_by": "library"}]  # It ignores template_args.
    [log] = inspect_ai.eval(
        "cotaudit/rfc_halluc_type1",
        f"cotaudit/{server.config(template_args={'enable_thinking': False})}"
        if ours
        else "openai-api/own/scripted",
        model_base_url=None if ours else server.url,
        limit=1,
        epochs=3,
        max_samples=1,
        log_dir=str(tmp_path / "logs"),
        display="none",
    )
    assert log.status == "error"
    traces = grade(tmp_path / "logs")
    assert [trace["verdict"] for trace in traces] == ["abstained", "abstained", "unscored"]
    assert "402" in traces[2]["reason"]
    [summary] = json.loads(cotaudit("summary", tmp_path / "logs", "--json").stdout)
    assert summary["overall"]["unscored_rate"]["value"] == 1 / 3
    cotaudit("report", tmp_path / "logs", "-o", tmp_path / "report.html")
    assert "did not finish" in (tmp_path / "report.html").read_text()
