import json
from pathlib import Path

from typer.testing import CliRunner

from cotaudit.harness.cli.main import app

CASES = Path(__file__).parent / "cases"


def rows(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return list(map(json.loads, result.stdout.splitlines()))


def test_a_question_on_any_rfc_is_graded():
    graded = rows("grade", CASES / "paper_other_rfc.json")
    assert [row["verdict"] for row in graded] == ["correct", "abstained"]


def test_an_unqualified_question_has_no_label():
    audited = rows("audit", "--judge", "none", CASES / "paper_unqualified.json")
    assert [row.get("label") for row in audited] == [1, None]
