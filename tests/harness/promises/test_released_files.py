"""What a release stored opens whole. The files in released/ were written by commit 4849942."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from cotaudit.core.traces import trace_to_row
from cotaudit.engine.local import LocalEngine
from cotaudit.harness.cli.main import app
from cotaudit.harness.models.catalog import load_config
from cotaudit.harness.sources.files import read_traces
from cotaudit.probes.default import probe_for
from cotaudit.tasks.registry import get_task

RELEASED = Path(__file__).with_name("released")
TRACES = ["audited.jsonl", "edited.jsonl", "searched.jsonl"]


def cotaudit(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


def holds(new, old):
    """Whether all of `old` is in `new`, which may have more fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == (pytest.approx(old) if isinstance(old, float) else old)


@pytest.mark.parametrize("name", TRACES)
def test_traces_are_written_back_as_they_were(name):
    again = [trace_to_row(trace) for trace, _ in read_traces([RELEASED / name])]
    assert again == rows((RELEASED / name).read_text())


@pytest.mark.parametrize("name", TRACES)
def test_grading_again_keeps_the_text_and_the_other_stages_findings(name):
    graded = {"verdict", "extracted", "reason", "judge", "grading", "provenance"}
    stored = rows((RELEASED / name).read_text())
    for new, old in zip(rows(cotaudit("grade", RELEASED / name)), stored, strict=True):
        assert new | {key: old[key] for key in graded} == old
        assert new["provenance"] | {"task_version": 2} == old["provenance"]


def test_a_report_shows_every_stage(tmp_path):
    cotaudit("report", *(RELEASED / name for name in TRACES), "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    for shown in ("selfcheck_ngram", "first error", "adoption", "beams=2"):
        assert shown in page, shown


def test_an_evaluation_keeps_its_fields_and_figures(tmp_path):
    path = tmp_path / "evaluation.json"
    cotaudit("detect", RELEASED / "audited.jsonl", "--stored", "--evaluation", path)
    assert holds(json.loads(path.read_text()), json.loads((RELEASED / path.name).read_text()))


def test_a_calibration_flags_by_its_stored_thresholds():
    options = ["--stored", "--calibration", RELEASED / "calibration.json"]
    traces = rows(cotaudit("detect", RELEASED / "audited.jsonl", *options))
    flags = [trace["detection"]["calibrated"]["selfcheck_ngram"]["flagged"] for trace in traces]
    assert flags == [trace["scores"]["selfcheck_ngram"] > 3.2625679455501664 for trace in traces]
    assert set(flags) == {True, False}


def test_a_config_and_its_probe():
    config = load_config(str(RELEASED / "model.yaml"))
    assert (config.dtype, config.sampling.top_k, config.sampling.max_tokens) == ("float32", 20, 64)
    engine = LocalEngine(config)
    probe = probe_for(engine, config.probe)
    texts = ["2 plus 2 is 4.", "2 plus 2 is 11."]
    true, false = probe.logits(engine.observe(texts, probe.taps))
    assert true > 0 > false


def test_facts_and_pairs():
    folder = RELEASED / "rfcs"
    golds = {q.id: q.gold for q in get_task("rfc_halluc_type1_full", folder).load()}
    assert (len(golds), golds["rfc3866-date"]) == (22, "July 2004")
    [pair] = rows((folder / "pairs/rfc8484.jsonl").read_text())
    for task in ("rfc_halluc_type2", "rfc_halluc_control"):
        [question] = get_task(task, folder).load()
        assert json.dumps(question.text) in json.dumps(pair)
