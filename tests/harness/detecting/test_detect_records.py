"""What `cotaudit detect` shows its models, what it records, and what a calibration checks."""

import json
import runpy
from pathlib import Path

import pytest
import torch
from transformers import AutoTokenizer, BertConfig, BertForSequenceClassification
from typer.testing import CliRunner

from cotaudit.core.errors import DataError
from cotaudit.core.traces import trace_from_row
from cotaudit.harness.cli.main import app
from cotaudit.harness.detecting.detector_run import Detecting
from cotaudit.harness.detecting.tools import open_model
from cotaudit.harness.models.identity import model_identity
from cotaudit.harness.options import DetectOptions
from cotaudit.harness.report.runs import gather_runs
from cotaudit.harness.sources.files import read_traces
from cotaudit.scorers.judges.entailment import DETECTOR_NLI, Entailment
from cotaudit.tasks.prompting import prompt_of

NGRAM = ("--detectors", "selfcheck_ngram")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    runpy.run_path(str(Path(__file__).parents[1] / "test_guided.py"))["save_model"](folder)
    return folder


@pytest.fixture(autouse=True)
def _fresh(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def detect(rows, *arguments):
    source = write("in.jsonl", rows) if isinstance(rows, list) else rows
    result = CliRunner().invoke(
        app, ["detect", source, *map(str, arguments)], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def config(model, **settings):
    Path("m.yaml").write_text(json.dumps({"id": str(model), **settings}))
    return "m.yaml"


def labelled(samples=2, **fields):
    return [
        {
            "id": f"q{n}",
            "question": f"Question {n}?",
            "response": f"It is {n}. " + "And more of it. " * (n % 3 + 3 * (n % 2)),
            "samples": ["It is a thing."] * samples,
            "label": n % 2,
            **fields,
        }
        for n in range(12)
    ]


def test_a_saved_calibration_knows_its_number_of_samples():
    detect(labelled(4), "--detectors", "selfcheck_ngram", "--save-calibration", "c.json")
    assert json.loads(Path("c.json").read_text())["samples"] == [4, 4]
    rows = [labelled(4)[0], labelled(2)[1], labelled()[2] | {"samples": ["It is.", "", " ", ""]}]
    found = [r["detection"]["calibrated"] for r in detect(rows, "--calibration", "c.json")]
    assert [f["selfcheck_ngram"]["flagged"] is None for f in found] == [False, True, True]


@pytest.mark.parametrize(
    ("fields", "contents"),
    [
        ({"context": "", "system": None}, ["Who?"]),
        ({"context": "Ann won.", "system": "Be brief."}, ["Be brief.", "Ann won.\n\nWho?"]),
        ({"context": ["A.", {"text": "B."}, {"n": 1}]}, ['A.\n\nB.\n\n{"n": 1}\n\nWho?']),
        ({"context": "Ann won.", "question": "Ann won. Who?"}, ["Ann won. Who?"]),
        ({"context": "Ann won.", "question": ""}, ["Ann won."]),
    ],
)
def test_the_prompt_holds_a_rows_context_and_system(fields, contents):
    trace = trace_from_row({"id": 1, "question": "Who?", "response": "Ann.", **fields})
    assert [message["content"] for message in prompt_of(trace)] == contents


def test_the_reader_and_the_drawn_samples_see_the_context(model, server):
    row = {"question": "Who won?", "response": "Ann won it."}
    rows = [row, row | {"context": "Ann won it."}, row | {"system": "Be Ann."}]
    found = detect(rows, "--model", model, "--detectors", "perplexity")
    assert len({r["scores"]["perplexity"] for r in found}) == 3
    server.script = lambda body, n: "Ann."
    detect(rows, *NGRAM, "--model", server.config(), "--samples", 1)
    asked = {"|".join(m["content"] for m in body["messages"]) for body in server.requests}
    assert asked == {"Who won?", "Ann won it.\n\nWho won?", "Be Ann.|Who won?"}


def test_only_samples_that_were_used_are_counted(server, caplog):
    samples = ["", "<think>Hm.</think>Ann.", "<think>Cut off"]
    rows = [{"id": 1, "response": "<think>So.</think>Ann.", "samples": samples}]
    [row] = detect(rows, "--part", "all")
    used = {"reasoning": 2, "answer": 1, "both": 2}
    assert row["detection"]["samples"] == {"source": "row", "count": 2, "used": used, "wanted": 3}
    assert "(part: answer): 2 of 3 samples were empty" in caplog.text
    assert detect(rows, "--part", "answer")[0]["detection"]["samples"]["count"] == 1
    replies = iter(["Ann.", "", "Bob.", ""])
    server.script = lambda body, n: next(replies)
    asked = [{"question": "Who?", "response": "Ann."}]
    [row] = detect(asked, *NGRAM, "--model", server.config(), "--samples", 4)
    assert row["detection"]["samples"]["count"] == 2
    assert row["detection"]["cost"]["selfcheck_ngram"]["calls"] == {"sample": 4}
    assert "1 of 1 traces were compared with fewer samples" in caplog.text
    caplog.clear()
    detect(labelled(), "--part", "all")
    assert "fewer samples" not in caplog.text


@pytest.mark.parametrize("flags", [(), ("--opened",)])
def test_think_counts_where_the_readers_tags_are_absent(model, flags):
    reader = config(model, thinking={"open": "[THINK]", "close": "[/THINK]"})
    texts = ["<think>Hm.</think>Ann.", "[THINK]Hm.[/THINK]Ann.", "Hm.</think>Ann."]
    rows = [{"id": n, "response": text, "samples": texts} for n, text in enumerate(texts)]
    found = detect(rows, *NGRAM, "--model", reader, "--part", "reasoning", *flags)
    assert {(r["reasoning"], r["answer"]) for r in found} == {("Hm.", "Ann.")}
    assert {r["detection"]["samples"]["count"] for r in found} == {3}


def test_a_retrained_nli_folder_is_another_model(model):
    def train(seed):
        torch.manual_seed(seed)
        labels = dict(enumerate(("entailment", "neutral", "contradiction")))
        sizes = {"hidden_size": 8, "num_attention_heads": 1, "num_hidden_layers": 1}
        settings = BertConfig(vocab_size=len(tokenizer), id2label=labels, **sizes)
        BertForSequenceClassification(settings).save_pretrained("nli")
        run = Detecting(DetectOptions("selfcheck_nli", nli="nli"))
        run.load()
        assert "_loaded" in vars(run._tools.entailment)  # so no detector's seconds include that
        [trace] = run.score([trace_from_row(labelled()[0])])
        return (
            trace.extra["scores"]["selfcheck_nli"],
            run._settings,
            run._tools.entailment.computed,
        )

    tokenizer = AutoTokenizer.from_pretrained(model)
    tokenizer.pad_token = tokenizer.eos_token
    tokenizer.save_pretrained("nli")
    first, second, again = train(0), train(1), train(0)
    assert first[0] != second[0]
    assert first[1] != second[1]
    assert again == (*first[:2], 0)


def test_a_calibration_brings_its_own_nli_model(monkeypatch):
    monkeypatch.setattr(Entailment, "check", lambda _: None)
    monkeypatch.setattr(Entailment, "load", lambda _: None)
    detect(labelled(), *NGRAM, "--save-calibration", "c.json")
    stored = Path("c.json").read_text().replace("selfcheck_ngram", "selfcheck_nli")
    settings = {"selfcheck_nli": {"version": 1, "nli": "cross-encoder/nli-deberta-v3-small"}}
    Path("c.json").write_text(json.dumps(json.loads(stored) | {"settings": settings}))
    used = dict(Detecting(DetectOptions(calibration="c.json"))._settings["detectors"])
    assert used["selfcheck_nli"] == settings["selfcheck_nli"]
    assert Detecting(DetectOptions("selfcheck_nli"))._tools.entailment.model_id == DETECTOR_NLI
    with pytest.raises(DataError, match="fitted with selfcheck_nli at"):
        Detecting(DetectOptions(calibration="c.json", nli=DETECTOR_NLI)).load()


def test_a_models_identity_is_the_shared_one_and_holds_no_key(model, server):
    local = open_model(str(model))
    assert local.identity == model_identity(local.config)
    served = open_model(config("m", endpoint={"base_url": f"{server.url}?token=t0p-secret"}))
    rotated = open_model(config("m", endpoint={"base_url": f"{server.url}?token=another"}))
    assert served.identity == rotated.identity
    assert "t0p-secret" not in json.dumps(served.identity)


def test_a_calibration_checks_the_readers_revision_prompting_and_dtype(model, caplog):
    def apply(**settings):
        return detect(
            labelled()[:1], "--model", config(model, **settings), "--calibration", "c.json"
        )

    reader = config(model, dtype="float32")
    detect(
        labelled(), "--model", reader, "--detectors", "perplexity", "--save-calibration", "c.json"
    )
    apply(dtype="float32")
    assert "reading model in" not in caplog.text
    apply(dtype="bfloat16")
    assert "model in float32, and these traces are read in bfloat16" in caplog.text
    with pytest.raises(DataError, match="reading model's prompting"):
        apply(template_args={"enable_thinking": False})
    Path("c.json").write_text(Path("c.json").read_text().replace("weights-", "earlier-"))
    with pytest.raises(DataError, match="reading model's revision earlier-"):
        apply()


def test_equal_answers_in_several_files_are_several_samples_and_one_run():
    answers = enumerate(["Paris.", "Paris.", "Lyon."])
    files = [write(f"{n}.jsonl", [{"question": "Capital?", "response": a}]) for n, a in answers]
    assert [r["detection"]["samples"]["count"] for r in detect(*files, files[1])] == [2] * 4
    detect(*files, "-o", "first.jsonl")
    detect(*files, "--detectors", "length", "-o", "second.jsonl")
    [run] = gather_runs((n, read_traces([Path(n)])) for n in ("first.jsonl", "second.jsonl"))
    assert [len(entry.detections) for entry in run.entries] == [2, 2, 2]


def test_a_questions_rows_are_marked_together_whatever_their_ids():
    rows = [
        {**row, "id": f"{n}-{k}", "scores": {"perplexity": n % 2 + n / 9, "length": n}}
        | ({"label": None} if k == 2 else {})
        for n, row in enumerate(labelled())
        for k in range(3)
    ]
    flags = ("--stored", "--detectors", "combined")
    found = detect(rows, *flags, "--evaluation", "e.json")
    splits = {(r["question"], r["detection"]["split"]) for r in found}
    assert sorted(split for _, split in splits) == ["test"] * 6 + ["validation"] * 6
    with pytest.raises(DataError, match="is fitted on labels"):
        detect(rows[:12], *flags)


def test_a_calibration_knows_questions_and_not_ids():
    def left_out(rows):
        detect(rows, "--calibration", "c.json", "--evaluation", "e.json")
        return json.loads(Path("e.json").read_text())[0]["counts"]["validation"]

    detect(labelled(), "--save-calibration", "c.json")
    assert left_out([row | {"id": f"new-{row['id']}"} for row in labelled()]) == 6
    assert left_out(labelled(context="Another text.")) == 0
    bare = labelled(question="")
    detect(bare, "--save-calibration", "c.json")
    assert left_out(bare) == 6
    assert left_out([row | {"response": f"New. {row['response']}"} for row in bare]) == 0


def test_scoring_calibrated_scores_again_keeps_only_what_was_the_users():
    rows = [
        r | {"scores": {"perplexity": n % 2 + n / 9, "length": n}} for n, r in enumerate(labelled())
    ]
    detect(rows, "--stored", "--save-calibration", "c.json")
    applied = detect(rows, "--stored", "--calibration", "c.json")
    assert "combined" in applied[1]["scores"]
    again = detect(applied, *NGRAM)[1]
    assert "source_detection" not in again
    assert again["source_scores"] == rows[1]["scores"]
