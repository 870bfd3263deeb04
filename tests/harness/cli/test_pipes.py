import json
import os
import subprocess
import sys
import tempfile
import threading

import pytest
from typer.testing import CliRunner

from cotaudit.core.errors import DataError
from cotaudit.harness.cli.main import app

ROWS = "id;response\nrfc3866-obsoletes;RFC 2596.\nrfc3866-obsoletes;It obsoletes RFC 822.\n"


def invoke(*arguments, text=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), input=text, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_stages_chain_through_standard_input_and_leave_no_copy(name, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    graded = invoke("grade", name, text=ROWS)
    # This stage reads its input twice.
    scored = invoke("detect", name, "--detectors", "selfcheck_ngram", text=graded)
    rows = [json.loads(line) for line in scored.splitlines()]
    assert [row["verdict"] for row in rows] == ["correct", "hallucinated"]
    assert all(row["scores"]["selfcheck_ngram"] is not None for row in rows)
    assert not list(tmp_path.glob("cotaudit-*"))


def test_a_named_pipe_gives_what_the_file_gives(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    (file := tmp_path / "rows.csv").write_text(ROWS)
    threading.Thread(target=pipe.write_text, args=[ROWS], daemon=True).start()
    assert invoke("grade", pipe) == invoke("grade", file)


def test_an_empty_pipe_is_an_error():
    with pytest.raises(DataError, match="Nothing came through the pipe"):
        invoke("grade", "-", text="")


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="Needs Linux")
def test_a_redirected_input_is_not_replaced(tmp_path, monkeypatch):
    (file := tmp_path / "rows.csv").write_text(ROWS)
    with file.open() as stream:
        monkeypatch.setattr("sys.stdin", stream)
        with pytest.raises(DataError, match="also an input"):
            app(["grade", "-", "-o", str(file)], standalone_mode=False)
    assert file.read_text() == ROWS


@pytest.fixture
def shell(tmp_path):
    """Runs a line of bash, without pipefail, beside a good file and one whose last row is bad."""
    row = json.dumps({"id": "rfc3866-obsoletes", "response": "RFC 2596."}) + "\n"
    (tmp_path / "good.jsonl").write_text(row * 600)
    (tmp_path / "bad.jsonl").write_text(row * 600 + '{"id": "rfc3866-obsoletes"}\n')
    env = os.environ | {
        "PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"],
        "COTAUDIT_CACHE_DIR": str(tmp_path / "cache"),
        "COTAUDIT_RESUME": "on",
    }

    def shell(line):
        return subprocess.run(
            ["bash", "-c", line], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=200
        )

    return shell


@pytest.mark.parametrize(
    "line",
    [
        "cotaudit grade bad.jsonl | cotaudit summary -",
        "cotaudit grade bad.jsonl -o /dev/stdout | cotaudit summary -",
        "mkfifo f; cotaudit grade bad.jsonl -o f & cotaudit summary f",
        "cotaudit grade good.jsonl <(cotaudit grade bad.jsonl)",
        # The answers have no reasoning to score, which `detect` finds after it has written them.
        "cotaudit detect good.jsonl --detectors length --part reasoning | cotaudit grade -",
    ],
)
def test_a_stage_fails_if_the_one_before_it_did(shell, line):
    done = shell(line)
    assert (done.returncode, done.stdout) == (1, "")
    assert "Nothing came through the pipe" in done.stderr


def test_a_stage_that_is_killed_as_it_hands_over_fails_the_next(shell):
    # The first byte shows that the copy has begun. It cannot end, since nothing more is read.
    done = shell(
        "mkfifo f; cotaudit grade good.jsonl > f & "
        "{ dd bs=1 count=1; kill -9 $!; wait; cat; } < f > part; cat part | cotaudit summary -"
    )
    assert done.returncode == 1
    assert "ended within a trace" in done.stderr


def test_head_ends_a_stage_quietly(shell):
    done = shell("cotaudit grade good.jsonl | head -1; echo ${PIPESTATUS[0]}")
    first, status = done.stdout.splitlines()
    assert (json.loads(first)["verdict"], status) == ("correct", "141")
    assert "cotaudit:" not in done.stderr


def test_a_whole_output_arrives_and_its_saved_work_is_deleted(shell, tmp_path):
    done = shell("cotaudit grade good.jsonl | cotaudit summary - --json")
    assert json.loads(done.stdout)[0]["traces"] == 600
    assert not list((tmp_path / "cache").rglob("*.sqlite"))
