"""`cotaudit detect`, on a tiny random model and a scripted server."""

import csv
import json
import math
import runpy
from pathlib import Path

import pytest
from typer.testing import CliRunner

from cotaudit.core.errors import CotauditError
from cotaudit.engine.local import LocalEngine
from cotaudit.harness.cli.main import app
from cotaudit.harness.detecting import detector_run as detecting
from cotaudit.harness.models.catalog import load_config
from cotaudit.probes.examples import embedded
from cotaudit.probes.store import save_probe
from cotaudit.probes.training import train
from cotaudit.tasks.registry import get_task

PLUGIN = """
from cotaudit.core.detector import Detection, Needs

class Echo:
    name, version, needs = "echo", 1, Needs(samples=True)

    def detect(self, cases, tools):
        print("chatter")
        return [Detection(error="|".join(s.text for s in c.samples)) if "show" in c.text
                else Detection(len(c.samples)) for c in cases]

class Broken:
    name, version, needs = "broken", 1, Needs()

    def detect(self, cases, tools):
        raise KeyError("oops")

class Asking:
    name, version, needs = "asking", 1, Needs(judge=True, writer=True)

    def detect(self, cases, tools):
        [said], [drawn] = tools.ask(["judge"], 4), tools.sample(["write"], 3, 4)
        return [Detection(float(said) + len(drawn)) for _ in cases]

ECHO = Echo()
"""
POINTS = {"echo": "ECHO", "broken": "Broken", "asking": "Asking", "absent": "No", "odd": "Needs"}
LABELLED = [
    {
        "id": f"q{n}",
        "question": f"Question {n}?",
        "response": "It is a thing. " + "And more of it. " * (n % 3 + 3 * (n % 2)),
        "samples": ["It is a thing.", "It is not."],
        "label": n % 2,
    }
    for n in range(20)
]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    runpy.run_path(str(Path(__file__).parents[1] / "test_guided.py"))["save_model"](folder)
    return folder


@pytest.fixture(autouse=True)
def _plugin(tmp_path, monkeypatch):
    info = tmp_path / "site/their_detectors-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: their-detectors\nVersion: 1.0\n")
    lines = (f"{name} = their_detectors:{target}" for name, target in POINTS.items())
    (info / "entry_points.txt").write_text("\n".join(["[cotaudit.detectors]", *lines]))
    (info.parent / "their_detectors.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.chdir(tmp_path)


def detect(rows, *arguments):
    source = rows
    if isinstance(rows, list):
        source = Path("in.jsonl")
        source.write_text("".join(json.dumps(row) + "\n" for row in rows))
    words = ["detect", *map(str, (source, *arguments))]
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    result.rows = [json.loads(line) for line in result.stdout.splitlines()]
    return result


def errors(row):
    return row["detection"]["parts"][row["detection"]["part"]]["errors"]


def test_bare_rows_get_the_default_detectors(model):
    [row] = detect([{"id": 1, "response": "Just this. And this."}], "--model", model).rows
    assert list(row["scores"]) == ["suspicion", "lowest_confidence", "length"]
    assert None not in row["scores"].values()
    assert len(row["statement_scores"]["lowest_confidence"]) == 2


def test_p_true_is_the_models_odds_of_false_against_true(model, monkeypatch):
    readings, read = [], LocalEngine.read

    def spy(engine, scripts, wanted):
        found = read(engine, scripts, wanted)
        readings.extend(zip(scripts, found, strict=True))
        return found

    monkeypatch.setattr(LocalEngine, "read", spy)
    row = {"question": "Who?", "response": "<think>Bob?</think>Not Eve. So the answer is Ann."}
    [row] = detect([row], "--model", model, "--detectors", "p_true").rows
    (asked, true), (_, false) = (r for r in readings if r[0].answer in ("True", "False"))
    assert "Question: Who?\nProposed answer: Ann" in asked.prompt[0]["content"]
    odds = math.exp(false.logprob.sum() - true.logprob.sum())
    assert row["scores"]["p_true"] == pytest.approx(odds / (1 + odds))


def test_combined_takes_any_detectors():
    doubting = ["Maybe it is a thing.", "It is a thing, surely."]
    rows = [row | {"response": doubting[1 - row["label"]]} for row in LABELLED]
    found = detect(rows, "--detectors", "combined,hedging,selfcheck_ngram").rows
    assert list(found[0]["scores"]) == ["hedging", "selfcheck_ngram", "length", "combined"]
    assert [row["scores"]["combined"] > 0 for row in found] == [row["label"] for row in rows]


def test_a_repeated_question_does_not_make_the_default_draw_samples(model):
    rows = [{"question": f"Q{n % 4}?", "response": "Yes.", "task": "rfc_halluc"} for n in range(5)]
    assert "answer_agreement" not in detect(rows, "--model", model).rows[0]["scores"]
    assert "answer_agreement" in detect(rows * 2, "--model", model).rows[0]["scores"]


def test_siblings_are_found_anywhere_and_are_never_the_response_itself():
    def row(question, response, **fields):
        return {"question": question, "response": response, **fields}

    filler = [row(f"Other {n % 15}?", f"No {n}.") for n in range(30)]
    rows = [row("Q?", "show"), *filler, row("Q?", "A"), row("Q?", "B", model="m"), row("Q?", "A")]
    rows += [row("R?", "show", samples=["<think>x</think>C", "D"]), row("R?", "E")]
    found = detect(rows, "--detectors", "echo", "--part", "answer").rows
    assert errors(found[0]) == {"echo": "A|A"}
    assert errors(found[-2]) == {"echo": "C|D"}
    assert [r["scores"]["echo"] for r in found[31:34]] == [2, None, 2]
    twice = detect(Path("in.jsonl"), "in.jsonl", "--detectors", "echo").rows
    assert errors(twice[0]) == {"echo": "A|A"}
    assert errors(detect(rows, "--detectors", "echo", "--samples", 1).rows[0]) == {"echo": "A"}


def test_lists_in_a_csv_file():
    with Path("in.csv").open("w", newline="") as stream:
        lists = [json.dumps(["It is red.", "It is blue."]), json.dumps(["Red it is", "So it is."])]
        csv.writer(stream).writerows(
            [["id", "response", "samples", "statements"], [1, "Red.", *lists]]
        )
    [row] = detect(Path("in.csv"), "--detectors", "selfcheck_ngram").rows
    assert [s["text"] for s in row["detection"]["statements"]] == ["Red it is", "So it is."]
    assert all(score > 0 for score in row["statement_scores"]["selfcheck_ngram"])


def test_missing_samples_are_drawn_with_the_tasks_prompt(server, caplog):
    question = get_task("rfc_halluc_type1").load()[0]
    rows = [{"id": question.id, "response": "No.", "model": "another"}, LABELLED[0]]
    server.script = lambda body, n: f"Seed {body['seed']}."
    found = detect(rows, "--detectors", "echo", "--model", server.config(), "--samples", 3).rows
    asked = [body["messages"][0]["content"] for body in server.requests]
    assert asked == [get_task("rfc_halluc_type1").prompt(question)] * 3
    assert [row["detection"]["samples"]["source"] for row in found] == ["drawn", "row"]
    assert "DRAWN FROM 'scripted', but 'another' wrote" in caplog.text
    caplog.clear()
    rows[0]["model"] = "scripted"
    again = detect(rows[::-1], "--detectors", "echo", "--model", server.config(), "--samples", 3)
    texts = found[0]["detection"]["samples"]["texts"]
    assert again.rows[1]["detection"]["samples"]["texts"] == texts
    assert len(set(texts)) == 3
    assert "DRAWN" not in caplog.text


def test_a_reasoning_judge_is_given_room_to_finish(server):
    cut = {"content": "<think>Let me", "finish_reason": "length"}
    server.script = lambda body, n: cut if body["max_tokens"] == 4 else "<think>So.</think>7"
    [row] = detect(LABELLED[:1], "--detectors", "asking", "--model", server.config()).rows
    assert row["scores"]["asking"] == 10
    assert row["detection"]["cost"]["asking"]["calls"] == {"judge": 1, "sample": 3}


def test_scores_depend_on_neither_the_batch_nor_the_other_detectors(model, monkeypatch):
    names = "perplexity,attention,spectral,selfcheck_ngram"
    together = detect(LABELLED[:5], "--model", model, "--detectors", names, "--part", "all").rows
    monkeypatch.setattr(detecting, "_BATCH", 2)
    for name in names.split(","):
        apart = detect(LABELLED[4::-1], "--model", model, "--detectors", name).rows[::-1]
        for one, other in zip(apart, together, strict=True):
            assert one["scores"] == pytest.approx({n: other["scores"][n] for n in (name, "length")})


def test_a_text_beyond_the_window_is_an_error_on_its_trace(model, caplog):
    rows = [{"id": 1, "response": "word " * 3000}, {"id": 2, "response": "Short."}]
    long, short = detect(rows, "--model", model, "--detectors", "perplexity").rows
    assert long["scores"] == {"perplexity": None, "length": None}
    assert "context window" in errors(long)["perplexity"]
    assert short["scores"]["perplexity"] > 1
    assert "no score on 1 of 2 traces" in caplog.text


def test_a_detector_that_fails_everywhere_fails_the_command_and_loses_nothing():
    with pytest.raises(CotauditError, match="broken scored no trace"):
        detect(LABELLED, "--detectors", "broken,echo", "-o", "out.jsonl")
    rows = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert [row["scores"]["echo"] for row in rows] == [2] * 20
    assert errors(rows[0]) == {"broken": "KeyError: 'oops'"}


def test_calibrating_stored_scores_and_applying_that_to_unlabelled_rows():
    first = detect(LABELLED, "-o", "scored.jsonl", "--evaluation", "first.json")
    assert "AUROC" in first.stderr
    detect(Path("scored.jsonl"), "--save-calibration", "c.json", "--evaluation", "second.json")
    [before], [after] = (json.loads(Path(f"{n}.json").read_text()) for n in ("first", "second"))
    assert before == after
    assert before["parts"]["both"]["length"]["raw"]["metrics"]["auroc"]["value"] == 1
    unlabelled = [row | {"label": None} for row in (LABELLED[0], LABELLED[5])]
    rows = detect(unlabelled, "--calibration", "c.json").rows
    assert [row["detection"]["calibrated"]["length"]["flagged"] for row in rows] == [False, True]
    with pytest.raises(CotauditError, match="fitted with the part both"):
        detect(unlabelled, "--calibration", "c.json", "--part", "answer")


def test_combined(model):
    probe = train(LocalEngine(load_config(model)), embedded()[::13], "logistic", layers=[2])
    save_probe(probe, Path("probe"))
    flags = ("--model", model, "--detectors", "combined", "--probe", "probe")
    fitted = detect(LABELLED, *flags, "--save-calibration", "c.json").rows
    assert {"probe", "spectral", "combined"} < fitted[0]["scores"].keys()
    assert [row["detection"]["split"] for row in fitted].count("validation") == 10
    [applied] = detect([LABELLED[3] | {"label": None}], *flags, "--calibration", "c.json").rows
    assert applied["scores"]["combined"] == pytest.approx(fitted[3]["scores"]["combined"])


@pytest.mark.parametrize(
    ("row", "arguments", "message"),
    [
        ({}, "--detectors perplexty", "Did you mean 'perplexity'"),
        ({}, "--detectors attention", "attention: a reading model's weights are needed"),
        ({}, "--detectors ccp --model SERVER", "'scripted' gives only text"),
        ({}, "--detectors selfcheck_nli", "other responses to each question are needed"),
        ({"samples": ["a"]}, "--detectors selfcheck_prompt", "--judge MODEL"),
        ({}, "--detectors combined --model SERVER", "`combined` is fitted on labels"),
        ({}, "--detectors length --save-calibration c.json", "has 0 hallucinated"),
        ({}, "--detectors absent", "Cannot load the detector 'absent'"),
        ({}, "--detectors odd", "is not a detector"),
        ({}, "--part anser", "Did you mean 'answer'"),
        ({}, "--stored", "line 1 has no scores"),
        ({}, "--evaluation in.jsonl", "is also an input"),
        ({"label": "maybe"}, "", "line 1: the label 'maybe'"),
        ({"samples": "one; two"}, "", "line 1: 'samples' must be a JSON list"),
        ({"statements": [1]}, "", "line 1: 'statements' must be a list of texts"),
    ],
)
def test_refusals_come_before_any_work(server, row, arguments, message):
    words = [server.config() if word == "SERVER" else word for word in arguments.split()]
    with pytest.raises(CotauditError, match=message):
        detect([{"question": "Q?", "response": "A.", **row}], *words, "-o", "out.jsonl")
    assert not server.requests
    assert not Path("out.jsonl").exists()
