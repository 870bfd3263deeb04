import json
import os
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
