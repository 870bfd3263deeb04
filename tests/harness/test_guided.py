"""Guided search through the real frameworks, on a tiny random model."""

import json
import logging
import runpy
from dataclasses import replace
from pathlib import Path

import inspect_ai
import pytest
import torch
import transformers as tf
from inspect_ai._util.error import PrerequisiteError
from inspect_ai.dataset import Sample
from inspect_ai.solver import SolverSpec
from lm_eval.api.instance import Instance
from lm_eval.api.model import CachingLM

from cotaudit.core.config import ModelConfig
from cotaudit.core.errors import CotauditError
from cotaudit.core.records import Question
from cotaudit.engine.local import LocalEngine
from cotaudit.harness.lmeval.guided import GuidedLM
from cotaudit.harness.lmeval.model import CotauditLM
from cotaudit.harness.sources import read_traces
from cotaudit.harness.sources.lmeval_logs import samples_files
from cotaudit.probes.examples import embedded
from cotaudit.probes.store import save_probe
from cotaudit.probes.training import train
from cotaudit.solvers.search.settings import METHODS
from cotaudit.tasks import registry
from cotaudit.tasks.qa import strategyqa
from cotaudit.tasks.qa.prompts import ANSWER_CUE

TEMPLATE = "{% for m in messages %}{{ m.content }}\n{% endfor %}"
FOREIGN = {
    "task": "sums",
    "dataset_path": "json",
    "test_split": "test",
    "output_type": "generate_until",
    "doc_to_text": "{{question}}",
    "doc_to_target": "{{answer}}",
    "generation_kwargs": {"until": ["a", "e"], "max_gen_toks": 30},
    "repeats": 2,
    "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
}


def save_model(folder, seed=0):
    """It writes only letters, spaces and full stops."""
    tiny = runpy.run_path(str(Path(__file__).parents[1] / "engine/conftest.py"))
    tokenizer = tiny["make_tokenizer"](TEMPLATE)
    torch.manual_seed(seed)
    config = tf.LlamaConfig(**tiny["SIZES"] | {"max_position_embeddings": 2048})
    model = tf.AutoModelForCausalLM.from_config(config)
    with torch.no_grad():
        model.model.embed_tokens.weight[:, 0] = 40
        model.lm_head.weight[:, 0] = -5
        model.lm_head.weight[tokenizer.encode("abcdeXY .", add_special_tokens=False), 0] = 0
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def probe(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("probe") / "probe"
    examples = embedded()[::13]
    engine = LocalEngine(ModelConfig(id=model, dtype="float32"))
    save_probe(train(engine, examples, "logistic", layers=[2]), folder)
    return str(folder)


@pytest.fixture(autouse=True)
def _questions(monkeypatch):
    questions = tuple(Question(f"q{n}", f"Is {n} odd?", ["no", "yes"][n % 2]) for n in range(3))
    monkeypatch.setattr(strategyqa, "_load", lambda split: questions)
    registry.get_task.cache_clear()
    yield
    registry.get_task.cache_clear()


@pytest.fixture
def batches(monkeypatch):
    """How many different prompts each call of `extend` had."""
    sizes, extend = [], LocalEngine.extend

    def counted(self, forks, *arguments, **options):
        sizes.append(len({str(fork.prefix.request.prompt) for fork in forks}))
        return extend(self, forks, *arguments, **options)

    monkeypatch.setattr(LocalEngine, "extend", counted)
    return sizes


def guided(**arguments):
    return SolverSpec("cotaudit/guided", arguments, arguments)


def check_search(response, provenance, beams):
    search = provenance["search"]
    steps = search["steps"]
    assert sum(candidate["copies"] for candidate in steps[0]) == beams * 3
    assert all(0 < candidate["confidence"] < 1 for candidate in steps[0])
    path = [step[place]["text"] for step, place in zip(steps, search["path"], strict=False)]
    assert response.startswith("".join(path) + search["forced"]["text"])
    assert ANSWER_CUE in search["forced"]["text"]
    assert search["tokens_spent"] > sum(c["tokens"] for step in steps for c in step)
    assert search["probe"]["layers"] == [2]


def lm_eval_traces(lm_eval_run, **arguments):
    results = lm_eval_run(
        ["strategyqa_cot"],
        "guided",
        arguments | {"dtype": "float32"},
        {"repeats": 1},
        gen_kwargs={"max_gen_toks": 32},
        apply_chat_template=True,
    )
    assert results["results"]["strategyqa_cot"]["truncation_rate,none"] == 1
    return [trace for row in results["samples"]["strategyqa_cot"] for trace in row["n_traces"]]


def test_lm_eval_keeps_the_search_in_each_trace(lm_eval_run, model, probe, batches):
    traces = lm_eval_traces(lm_eval_run, config=model, probe=probe, beams=2)
    assert len(traces) == max(batches) == 3
    for trace in traces:
        check_search(trace["response"], trace["provenance"], 2)


@pytest.mark.parametrize("method", [method for method in METHODS if method != "guided"])
def test_both_frameworks_run_each_baseline(lm_eval_run, inspect_run, model, probe, method):
    arguments = {"method": method} | ({"probe": probe} if method == "best_of_n" else {})
    log = inspect_run(
        "strategyqa_cot",
        f"cotaudit/{model}",
        model_args={"dtype": "float32"},
        solver=guided(**arguments),
        epochs=1,
        max_tokens=32,
    )
    theirs = [trace for trace, _ in read_traces([log.location])]
    ours = lm_eval_traces(lm_eval_run, config=model, **arguments)
    for source in [trace.provenance.as_json() for trace in theirs] + [
        row["provenance"] for row in ours
    ]:
        assert source["search"]["method"] == method
        assert (source["sampling"]["temperature"] == 0) == (method == "greedy")
    if method == "greedy":
        assert [trace.response for trace in theirs] == [row["response"] for row in ours]


def test_inspect_searches_alike_over_both_providers(
    inspect_run, model, probe, batches, monkeypatch
):
    def responses(name, **model_args):
        settings = {"solver": guided(probe=probe, beams="2"), "epochs": 2, "seed": 1}
        log = inspect_run("strategyqa_cot", name, model_args=model_args, max_tokens=32, **settings)
        traces = [trace for trace, _ in read_traces([log.location])]
        for trace in traces:
            check_search(trace.response, trace.provenance.as_json(), 2)
        spent = sum(trace.provenance.search.tokens_spent for trace in traces)
        assert [usage.output_tokens for usage in log.stats.model_usage.values()] == [spent]
        return {(trace.question.id, trace.sample): trace.response for trace in traces}

    ours = responses(f"cotaudit/{model}", dtype="float32")
    assert len(set(ours.values())) == 6
    assert max(batches) == 3
    # The hf provider has loaded the weights already.
    monkeypatch.setattr("cotaudit.engine.local.load_model", None)
    assert responses(f"hf/{model}", device="cpu") == ours


def test_inspect_searches_on_a_task_that_is_not_ours(model, probe, tmp_path):
    task = inspect_ai.Task([Sample("Count.")])
    settings = {"max_tokens": 40, "stop_seqs": ["a"], "log_dir": str(tmp_path), "display": "none"}
    [log] = inspect_ai.eval(task, f"cotaudit/{model}", solver=guided(probe=probe), **settings)
    assert log.status == "success", log.error
    [(trace, _)] = read_traces([log.location])
    assert "a" not in trace.response
    assert trace.provenance.search.steps


def test_lm_eval_searches_on_a_task_that_is_not_ours(run, model, probe, tmp_path):
    (tmp_path / "sums.jsonl").write_text('{"question": "1+1=", "answer": "2"}\n')
    data = {"dataset_kwargs": {"data_files": {"test": str(tmp_path / "sums.jsonl")}}}
    (tmp_path / "sums.yaml").write_text(json.dumps(FOREIGN | data))
    result = run(
        *("lm_eval", "--tasks", "sums", "--include_path", tmp_path, "--model", "guided"),
        *("--model_args", f"config={model},probe={probe}", "--log_samples", "-o", "out"),
    )
    assert "needs samples that differ" in result.stderr
    [path] = samples_files(tmp_path / "out")
    traces = [trace for trace, _ in read_traces([path])]
    assert len(traces) == 2
    for trace in traces:
        search = trace.provenance.search.as_json()
        assert not {"a", "e"} & set(trace.response)
        path = zip(search["steps"], search["path"], strict=False)
        assert trace.response.startswith("".join(step[place]["text"] for step, place in path))


def test_lm_evals_cache_still_finds_a_searched_reply(model, tmp_path, batches):
    asked = Instance("generate_until", {}, ("Go", {"until": [], "max_gen_toks": 8}), 0)
    cached = CachingLM(GuidedLM(config=model, method="unguided"), str(tmp_path / "cache.db"))
    first = cached.generate_until([replace(asked)])
    batches.clear()
    assert cached.generate_until([replace(asked)]) == first
    assert not batches


def test_log_likelihoods_pass_through_with_a_note_and_no_probe(model, caplog, monkeypatch):
    monkeypatch.setattr("cotaudit.probes.default.probe_for", None)
    asked = [Instance("loglikelihood", {}, ("A cab", " faced"), 0)]
    with caplog.at_level(logging.WARNING, "cotaudit"):
        scores = GuidedLM(config=model).loglikelihood(asked)
    assert scores == CotauditLM(config=model).loglikelihood(asked)
    assert "does not affect log-likelihood" in caplog.text


def test_a_served_model_without_a_reader_is_refused_before_any_request(server, inspect_run):
    with pytest.raises(CotauditError, match="reader=MODEL"):
        GuidedLM(config=server.config())
    for name, why in ((f"cotaudit/{server.config()}", "reader=MODEL"), ("mockllm/model", "hf/ID")):
        with pytest.raises(PrerequisiteError, match=why):
            inspect_run("strategyqa_cot", name, solver=guided())
    assert not server.requests


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"beams": 0}, "beams must be"),
        ({"candidate": 2}, "Did you mean 'candidates'"),
        ({"probe": "absent"}, "no probe at 'absent'"),
        ({"method": "greedy", "probe": "."}, "uses no probe"),
    ],
)
def test_bad_arguments_stop_both_frameworks(inspect_run, model, arguments, message):
    with pytest.raises(CotauditError, match=message):
        GuidedLM(config=model, **arguments)
    with pytest.raises(PrerequisiteError, match=message):
        inspect_run("strategyqa_cot", f"cotaudit/{model}", solver=guided(**arguments))


def test_another_models_probe_is_refused_at_the_start(inspect_run, probe, tmp_path):
    other = save_model(tmp_path / "other", seed=1)
    with pytest.raises(CotauditError, match="trained"):
        GuidedLM(config=other, probe=probe)
    with pytest.raises(PrerequisiteError, match="trained"):
        inspect_run("strategyqa_cot", f"cotaudit/{other}", solver=guided(probe=probe))
