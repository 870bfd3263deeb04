import json
from dataclasses import replace

import pytest
import torch
import transformers as tf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from typer.testing import CliRunner

import cotaudit
from cotaudit.core.config import ModelConfig
from cotaudit.core.engine import Fork
from cotaudit.core.errors import CotauditError
from cotaudit.core.generation import Completion, Request, Sampling
from cotaudit.core.records import Question, Verdict
from cotaudit.core.traces import make_trace, trace_to_row
from cotaudit.engine.local import LocalEngine
from cotaudit.harness.auditing.confidence import add_confidence
from cotaudit.harness.cli.main import app
from cotaudit.harness.probing import read_examples
from cotaudit.probes.default import probe_for
from cotaudit.probes.examples import Example, embedded
from cotaudit.probes.seen import refuse_seen
from cotaudit.probes.store import load_probe
from cotaudit.tasks import registry
from cotaudit.tasks.spec import TaskSpec


def save_model(folder, seed):
    vocabulary = ["</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    bytewise = Tokenizer(models.BPE({token: i for i, token in enumerate(vocabulary)}, []))
    bytewise.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bytewise.decoder = decoders.ByteLevel()
    tf.PreTrainedTokenizerFast(tokenizer_object=bytewise, eos_token="</s>").save_pretrained(folder)
    torch.manual_seed(seed)
    config = tf.LlamaConfig(
        vocab_size=len(vocabulary),
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=3,
        num_attention_heads=2,
        eos_token_id=0,
    )
    tf.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("model"), 0)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs `cotaudit probe` beside files whose labels show in each statement's last character."""
    monkeypatch.chdir(tmp_path)
    for name in "abc":
        rows = [f"{name} {i}{'?!'[i % 2]},{i % 2}\n" for i in range(20)]
        (tmp_path / f"{name}.csv").write_text("statement,label\n" + "".join(rows))

    def cli(*arguments):
        result = CliRunner().invoke(app, ["probe", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return cli


def questions(split):
    return [Question(f"{split}{i}", f"Is {split} {i} so?") for i in range(12)]


def parity_task(split="test"):
    """A task whose even questions are always answered correctly."""
    return TaskSpec(
        "parity",
        1,
        load=lambda: questions(split),
        load_all=lambda: questions("train") + questions("test"),
        grader=lambda asked, _: [
            Verdict("hallucinated" if int(q.id[-1]) % 2 else "correct") for q, _ in asked
        ],
        sampling=Sampling(temperature=1, max_tokens=30),
    )


@pytest.fixture
def parity(monkeypatch, tmp_path):
    """Registers that task, and gives a function that writes graded traces of a split."""
    monkeypatch.setitem(registry.TASKS, "parity", (".spec", "parity_task", {}))
    monkeypatch.setattr("cotaudit.tasks.spec.parity_task", parity_task, raising=False)
    # A random model writes no English.
    monkeypatch.setattr("cotaudit.tasks.spec.foreign_language", lambda _: None)

    def write(split, graded=True):
        traces = [make_trace(q, Completion(f"It is {q.id}. So yes.")) for q in questions(split)]
        traces = parity_task().grade(traces)
        rows = [trace_to_row(t if graded else replace(t, verdict=None)) for t in traces]
        (tmp_path / "traces.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return "traces.jsonl"

    yield write
    registry.get_task.cache_clear()


def test_train_then_eval_on_several_files(cli, model, tmp_path):
    trained = cli(
        "train", "--data", "a.csv", "b.csv", "--model", model, "-o", "p", "--layers", "all"
    )
    assert trained.stdout == ""
    assert [point["layer"] for point in load_probe(tmp_path / "p").training["sweep"]] == [1, 2, 3]
    assert load_probe(tmp_path / "p").training["held_out"]["n"] == 40
    result = json.loads(cli("eval", "p", "--data", "c.csv").stdout)
    assert result == {"auroc": 1.0, "accuracy": 1.0, "ece": pytest.approx(0, abs=0.1), "n": 20}
    assert (
        json.loads(cli("eval", "p", "--data=a.csv", "b.csv", "--data", "c.csv").stdout)["n"] == 60
    )
    (tmp_path / "one.jsonl").write_text('{"statement": "So!", "label": 1}')
    assert json.loads(cli("eval", "p", "--data", "one.jsonl").stdout)["auroc"] is None
    with pytest.raises(CotauditError, match="trained for the model"):
        cli("eval", "p", "--data", "c.csv", "--model", save_model(tmp_path / "other", 1))


@pytest.mark.parametrize("kind", ["logistic", "heads"])
def test_a_trained_probe_scores_the_steps_of_a_search(cli, model, kind):
    cli("train", "--data", "a.csv", "--model", model, "-o", "p", "--kind", kind)
    engine = LocalEngine(ModelConfig(id=str(model)))
    probe = probe_for(engine, "p")
    [prefix] = engine.start([Request("Say", Sampling(temperature=1))])
    steps = engine.extend([Fork(prefix, seed) for seed in range(3)], probe.taps, max_tokens=20)
    assert len({p for p in probe.probability([s.activations for s in steps]) if 0 < p < 1}) == 3


def test_without_data_it_trains_as_the_default_is_trained(cli, model, monkeypatch):
    few = embedded()[::27]
    own = [Example(f"It is {n}.", n % 2 == 0, f"question {n}") for n in range(10)]
    monkeypatch.setattr("cotaudit.probes.default.embedded", lambda: few)
    monkeypatch.setattr("cotaudit.probes.default.own_statements", lambda *_: own)
    cli("train", "--model", model, "-o", "p")
    engine = LocalEngine(ModelConfig(id=str(model)))
    assert probe_for(engine, "p").digest == probe_for(engine).digest
    assert probe_for(engine).training["held_out"]["n"] == len(few) + len(own)


def test_training_on_the_models_own_steps(cli, model, parity, tmp_path):
    cli("train", "--model", model, "--task", "parity", "--limit", 10, "-o", "asked")
    assert load_probe(tmp_path / "asked").training["groups"] == 10
    cli("train", "--model", model, "--data", parity("train"), "-o", "p")
    assert load_probe(tmp_path / "p").training["held_out"]["n"] == 24
    assert json.loads(cli("eval", "p", "--data", parity("test")).stdout)["n"] == 24


def test_an_audits_checked_claims_have_their_own_truth(cli, model, tmp_path):
    dates = [q for q in registry.get_task("rfc_halluc_type1").load() if q.subset == "date"][:6]
    said = "RFC {} was published in {}.".format
    rows = [
        {
            "id": q.id,
            "reasoning": f"Let me think. {said(q.details['rfc'], 'March 1961')}",
            "answer": said(q.details["rfc"], q.gold),
        }
        for q in dates[:5]
    ]
    cotaudit.write(cotaudit.audit(rows, judge="none"), "a.jsonl")
    examples = read_examples([tmp_path / "a.jsonl"], ModelConfig(id=str(model)), training=True)
    assert [(e.context.prefill, e.text, e.true) for e in examples[:2]] == [
        ("<think>Let me think. ", said(dates[0].details["rfc"], "March 1961"), False),
        (f"<think>{rows[0]['reasoning']}</think>", rows[0]["answer"], True),
    ]
    cli("train", "--model", model, "--data", "a.jsonl", "-o", "p")
    probe = load_probe(tmp_path / "p")
    assert probe.training["held_out"]["n"] == 10
    refuse_seen(probe, dates[5])
    with pytest.raises(CotauditError, match="was trained on answers to"):
        refuse_seen(probe, replace(dates[0], text="Who wrote it?"))
    with pytest.raises(CotauditError, match="was trained on answers to"):
        add_confidence(cotaudit.read("a.jsonl"), None, probe)


def test_evaluated_and_ungraded_traces_are_refused(cli, model, parity, tmp_path):
    train = ("train", "--model", model, "-o", "p")
    with pytest.raises(CotauditError, match="line 1: test0 is not in the training split"):
        cli(*train, "--data", parity("test"))
    with pytest.raises(CotauditError, match="cotaudit grade"):
        cli(*train, "--data", parity("train", graded=False))
    assert not (tmp_path / "p").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--task", "rfc_halluc_type1"], "no training split"),
        (["--task", "truthfulqa_cot"], "no training split"),
        (["--kind", "logistc"], "Did you mean 'logistic'"),
        (["--layers", "3-1"], "--layers takes"),
        (["--layers", "0"], "1 to 3"),
        (["--layers", "2-4"], "1 to 3"),
        (["--data", "a.csv", "lost.csv"], "no file or folder lost.csv"),
        (["-o", "a.csv/p"], "not a writable folder"),
        (["--model", "served.yaml"], "needs local weights"),
    ],
)
def test_bad_arguments(cli, model, server, arguments, message):
    server.config("served")
    with pytest.raises(CotauditError, match=message):
        cli("train", "--model", model, "-o", "p", *arguments)


def test_training_on_an_inspect_log(cli, model, server, shared, inspect_run, tmp_path, monkeypatch):
    monkeypatch.setenv("COTAUDIT_DATA_DIR", str(shared / "data"))
    server.script = lambda body, n: "It may well be. So the answer is yes."
    served = server.config()
    log = inspect_run(
        "strategyqa_cot", f"cotaudit/{served}", task_args={"split": "train"}, limit=20, epochs=1
    )
    cli("train", "--model", model, "--data", log.location, "-o", "p")
    assert load_probe(tmp_path / "p").training["held_out"]["n"] == 40


def test_a_probe_is_not_used_on_the_users_questions_that_it_learnt(cli, model, tmp_path):
    rows = [
        {
            "question": f"Is {n} odd?",
            "gold": "yes",
            "response": f"It is {n}. {('No', 'Yes')[n % 2]}.",
        }
        for n in range(13)
    ]
    *learnt, other = cotaudit.grade(rows)
    cotaudit.write(learnt, tmp_path / "own.jsonl")
    cli("train", "--data", "own.jsonl", "--model", model, "-o", "p", "--kind", "logistic")
    flags = {"detectors": "probe", "model": model, "probe": tmp_path / "p"}
    assert cotaudit.detect(other, **flags)[0].detection.scores["probe"] is not None
    with pytest.raises(cotaudit.CotauditError, match="trained on answers to 'Is 0 odd"):
        cotaudit.detect(learnt, **flags)
