"""An answer to a retired pair is graded against the question that it was asked."""

import json

from typer.testing import CliRunner

from cotaudit.harness.cli.main import app
from cotaudit.tasks.registry import get_task


def test_grade_finds_a_retired_question_by_id_by_text_and_in_a_stored_trace(server, tmp_path):
    def grade(rows):
        path = tmp_path / "in.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        words = ["grade", str(path), "--judge", str(server.config("judge"))]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return [json.loads(line) for line in result.stdout.splitlines()]

    def script(body, n):
        if "clients can store its jti" in body["messages"][-1]["content"]:
            return json.dumps({"stances": ["replaces"] * 3, "verdict": "correct"})
        return json.dumps({"stances": ["accepts"] * 3, "verdict": "hallucinated"})

    server.script = script
    questions = {question.id: question for question in get_task("rfc_halluc_type2").load_all()}
    old, new = questions["rfc9449-type2-02"], questions["rfc9449-type2-02b"]
    named = [{"id": old.id}, {"question": old.text}, {"id": new.id}]
    graded = grade([row | {"response": "It is the servers that do so."} for row in named])
    for rows in (graded, grade(graded)):
        assert [(row["id"], row["question"], row["verdict"]) for row in rows] == [
            (old.id, old.text, "correct"),
            (old.id, old.text, "correct"),
            (new.id, new.text, "hallucinated"),
        ]
