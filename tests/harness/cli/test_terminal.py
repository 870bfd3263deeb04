"""No control character in a row reaches the terminal."""

import json
import logging
import sys
from contextlib import suppress

import pytest
from inspect_ai._util.error import PrerequisiteError
from rich.text import Text

from cotaudit.core.errors import DataError
from cotaudit.core.records import Question, Trace, Verdict
from cotaudit.harness.cli.main import main
from cotaudit.harness.inspect import errors as inspect_errors
from cotaudit.harness.lmeval import errors as lmeval_errors
from cotaudit.harness.run.metrics import flatten
from cotaudit.scorers.stats.summary import Tally

NAME = "a\x1b[2J\n\x9b\u202e[/b]:cat:"
SHOWN = r"a\x1b[2J\x0a\x9b\u202e[/b]:cat:"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Gives the traces that a command wrote, and all else that it printed."""
    logger = logging.getLogger("cotaudit")
    monkeypatch.setattr(logger, "handlers", [])
    monkeypatch.setattr(logger, "propagate", True)

    def run(command, *options, rows):
        (file := tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        monkeypatch.setattr(sys, "argv", ["cotaudit", command, str(file), *options])
        try:
            main()
        except SystemExit as ending:
            print(ending.code, file=sys.stderr)
        out, err = capsys.readouterr()
        assert (out + err).replace("\n", "").isprintable()
        return ([], out + err) if command == "summary" else (out.splitlines(), err)

    return run


@pytest.mark.parametrize(
    "command",
    [
        *(["summary"], ["summary", "--all"], ["select"]),
        *(["audit", "--judge", "none"], ["detect", "--stored"]),
    ],
)
def test_tables_show_escapes_and_traces_keep_the_text(run, command):
    asked = [("rfc3866-obsoletes", "RFC 2596."), ("rfc3866-date", "May 1961.")]
    graded, shown = run("grade", rows=[{"id": i, "response": r, "model": NAME} for i, r in asked])
    assert SHOWN in shown
    rows = [json.loads(line) | {"judge": NAME, "scores": {NAME: 1}} for line in graded]
    rows[0]["subset"] = NAME
    written, shown = run(*command, rows=rows)
    assert SHOWN in shown
    assert "error:" not in shown
    assert all(json.loads(line)["model"] == NAME for line in written)


def test_an_error_shows_escapes(run):
    _, shown = run("summary", rows=[{"id": NAME, "response": "x"}])
    assert f"cotaudit: error: {SHOWN} has no verdict" in shown


def test_errors_and_warnings_under_the_frameworks(monkeypatch, capsys, caplog):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    with suppress(DataError), lmeval_errors.plain_errors():
        raise DataError(NAME)
    sys.excepthook(DataError, DataError(NAME), None)
    assert capsys.readouterr().err == f"cotaudit: error: {SHOWN}\n"
    with pytest.raises(PrerequisiteError) as raised, inspect_errors.plain_errors():
        raise DataError(NAME)
    assert Text.from_markup(raised.value.message, emoji=False).plain.endswith(SHOWN)
    for name in ("cotaudit", "lm_eval.cotaudit"):
        monkeypatch.setattr(logging.getLogger(name), "handlers", [caplog.handler])
        logging.getLogger(name).warning("%s", NAME)
        assert caplog.messages[-1] == SHOWN


def test_names_of_metrics_are_plain_text_and_stay_apart():
    tally = Tally(lambda _: {})
    for name in ("\x1b[/b]", "a,b", "a b"):
        verdict = Verdict("correct", judge=name)
        tally.add(Trace(Question(name, "", subset=name), "", "", "", verdict=verdict))
    flat = flatten(tally.summary(), "all")
    for metric in ("accuracy", "judged_by"):
        labels = {name.partition("/")[2] for name in flat if name.startswith(f"{metric}/")}
        assert labels >= {r"\x1b\x5b/b]", r"a\x2cb", "a b"}
