import importlib.util
import json
from pathlib import Path

import inspect_ai
import pytest
from inspect_ai._util.error import PrerequisiteError
from inspect_ai.dataset import Sample

from cotaudit.core.errors import DataError
from cotaudit.harness.cli.stages import audit
from cotaudit.harness.inspect import components
from cotaudit.harness.sources.files import read_traces
from cotaudit.scorers.judges.nli import NliJudge

WRONG = "RFC 3866 was published in 2003."
REPLY = f"<think>Let me see. {WRONG} Yes, that's right.</think>In 2003."


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_any_rows_are_audited_in_order(run, tmp_path):
    rows = [
        {"id": "rfc3866-date", "response": REPLY},
        {"question": "Why do cats purr?", "response": "Nobody knows.", "task": "pets"},
        {"id": 7, "response": ""},
        {"question": "Tell me of RFC 3866, would you?", "response": WRONG},
    ]
    result = run("cotaudit", "audit", write(tmp_path / "in.jsonl", rows))
    audited = [json.loads(line) for line in result.stdout.splitlines()]
    assert [row["first_error"] for row in audited] == [1, None, None, 0]
    assert [row["gold"] for row in audited] == ["July 2004", None, None, None]
    assert "Table 2" in result.stderr


def test_a_row_that_is_not_of_the_named_task_is_refused(tmp_path):
    source = write(tmp_path / "in.jsonl", [{"id": "mine", "response": WRONG}])
    with pytest.raises(DataError, match="line 1"):
        audit([source], judge="none", task="rfc_halluc_type1", output=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_row_whose_id_and_question_disagree_is_refused(tmp_path):
    row = {"id": "rfc3866-date", "question": "When was RFC 9014 published?", "response": WRONG}
    with pytest.raises(DataError, match="rfc9014-date"):
        audit([write(tmp_path / "in.jsonl", [row])], judge="none", output=tmp_path / "out")


def test_the_default_judge_gives_each_false_fact_of_an_ungraded_row_a_fate(monkeypatch, tmp_path):
    stances = [("accepts", "replaces", "denies")]
    monkeypatch.setattr(NliJudge, "stances", lambda self, cases: stances * len(cases))
    source = write(tmp_path / "in.jsonl", [{"id": "rfc9000-type2-01", "response": "Because."}])
    audit([source], output=tmp_path / "out")
    row = json.loads((tmp_path / "out").read_text())
    assert row["audit"]["premises"] == ["adopted", "corrected", "rejected"]
    assert "verdict" not in row


def test_the_scorer_on_a_task_that_is_not_ours(server, tmp_path):
    server.script = lambda body, n: f"{REPLY} {WRONG}"
    samples = [Sample("How old is RFC 3866?", metadata={"task": ["theirs"]})]
    task = inspect_ai.Task(samples, scorer=components.audit(judge="none", metrics="all"), epochs=2)
    [log] = inspect_ai.eval(
        task, f"cotaudit/{server.config()}", log_dir=str(tmp_path), display="none"
    )
    assert log.status == "success", log.error
    metrics = {name: metric.value for name, metric in log.results.scores[0].metrics.items()}
    assert (metrics["n_traces"], metrics["false_claims"], metrics["reflections"]) == (2, 1, 1)
    assert [t.extra["first_error"] for t, _ in read_traces([Path(log.location)])] == [1, 1]
    assert "False claims in the final answer" in log.samples[0].scores["audit"].explanation


@pytest.mark.parametrize(("action", "graded"), [("append", True), ("overwrite", False)])
def test_the_scorer_on_our_log(server, inspect_run, action, graded):
    server.script = lambda body, n: REPLY
    log = inspect_run("rfc_halluc_type1", f"cotaudit/{server.config()}", limit=1, epochs=1)
    scored = inspect_ai.score(log, components.audit(judge=None), action=action, display="none")
    row = scored.samples[0].scores["audit"].metadata["trace"]
    assert (row["first_error"], "verdict" in row) == (1, graded)
    assert row["gold"] is not None


def test_lm_eval_reports_the_signs_of_reflection(server, lm_eval_run):
    server.script = lambda body, n: "<think>Maybe 1990? Hmm. No, that's wrong.</think>1996."
    task, model = "rfc_halluc_type1", {"config": server.config()}
    results = lm_eval_run([task], "cotaudit", model, {"metrics": "all"}, limit=1)["results"]
    found = {name.partition(",")[0]: value for name, value in results[task].items()}
    names = ("hedging_words", "hesitation_words", "self_questions", "reflections")
    assert [found[name] for name in names] == [1, 1, 1, 1]


def test_a_misspelt_setting_is_refused():
    with pytest.raises(PrerequisiteError, match="no setting 'source'"):
        components.audit(source="texts")


def test_real_traces(shared, tmp_path, monkeypatch):
    script = Path(__file__).parents[3] / "benchmarks/audit_speed.py"
    monkeypatch.syspath_prepend(script.parent)
    spec = importlib.util.spec_from_file_location("audit_speed", script)
    spec.loader.exec_module(speed := importlib.util.module_from_spec(spec))
    rows = list(speed.real_rows(shared / "data/traces"))
    chosen = [*rows[::25], max(rows, key=lambda row: len(row.get("reasoning", "")))]
    audit([write(tmp_path / "in.jsonl", chosen)], judge="none", output=tmp_path / "out")
    audited = [trace for trace, _ in read_traces([tmp_path / "out"])]
    assert len(audited) == len(chosen)
    for trace in audited:
        chain = getattr(trace, trace.extra["audit"]["chain"])
        assert all(chain[c["start"] : c["end"]] == c["text"] for c in trace.extra["claims"])
