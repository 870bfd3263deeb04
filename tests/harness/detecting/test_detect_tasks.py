"""The `_detect` tasks, through both real frameworks."""

import json
import runpy
from pathlib import Path

import pytest
from inspect_ai._util.error import PrerequisiteError
from inspect_ai.solver import SolverSpec
from sklearn.metrics import roc_auc_score

from cotaudit.core.errors import CotauditError
from cotaudit.core.traces import trace_from_row
from cotaudit.engine import local
from cotaudit.harness.lmeval import detect
from cotaudit.harness.sources.files import read_traces
from cotaudit.tasks.prompting import prompt_of
from cotaudit.tasks.registry import GROUPS, get_task

BELIEF = "rfc_halluc_belief_detect"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    runpy.run_path(str(Path(__file__).parents[1] / "test_guided.py"))["save_model"](folder)
    return str(folder)


@pytest.fixture(scope="module")
def parity():
    return runpy.run_path(str(Path(__file__).parents[1] / "test_parity.py"))


def row_of(results, task):
    row = results["results"][task]
    return {key.removesuffix(",none"): v for key, v in row.items() if v != "N/A" and "," in key}


def rows_in(results, task):
    return [row for sample in results["samples"][task] for row in sample["n_traces"]]


def metrics_of(log):
    [scores] = log.results.scores
    return {name: metric.value for name, metric in scores.metrics.items()}


def traces_in(log):
    return [trace for trace, _ in read_traces([Path(log.location)])]


def test_both_frameworks_give_the_same_pooled_auroc(
    server, lm_eval_run, inspect_run, model, parity, monkeypatch, tmp_path
):
    server.script = parity["script"]
    task, served = "rfc_halluc_detect", server.config()
    options = {"judge": server.config("judge"), "reader": model}
    options["detectors"] = "perplexity,selfcheck_ngram"
    results = lm_eval_run([task], "cotaudit", {"config": served}, options, limit=12)
    prompts, first, rows = parity["sent"](server), row_of(results, task), rows_in(results, task)
    server.reset()
    monkeypatch.setenv("COTAUDIT_CACHE_DIR", str(tmp_path / "another"))
    log = inspect_run(task, f"cotaudit/{served}", limit=12, task_args=options)

    assert parity["sent"](server) == prompts
    assert len(prompts) == len(rows) == len(traces_in(log)) == 60
    assert first == pytest.approx(metrics_of(log), nan_ok=True)
    assert {row["task"] for row in rows} == set(GROUPS["rfc_halluc"])
    labelled = [row for row in rows if row["verdict"] in ("correct", "hallucinated")]
    for name in ("perplexity", "selfcheck_ngram", "length"):
        scored = [row for row in labelled if row["scores"][name] is not None]
        labels = [row["verdict"] == "hallucinated" for row in scored]
        scores = [row["scores"][name] for row in scored]
        assert first[f"auroc/{name}"] == pytest.approx(roc_auc_score(labels, scores))
    # An empty response is no sample of the others.
    counts = [trace.extra["detection"]["samples"] for trace in traces_in(log)]
    assert {(found["wanted"], found["count"]) for found in counts} == {(4, 3), (4, 4)}


def test_weights_asked_of_an_api_are_refused_before_any_request(server, lm_eval_run, inspect_run):
    options = {"detectors": "selfcheck_ngram,attention"}
    message = "attention: a reading model's weights are needed"
    api = {"model": "m", "base_url": f"{server.url}/chat/completions"}
    with pytest.raises(CotauditError, match=message):
        lm_eval_run(["rfc_halluc_belief", BELIEF], "cotaudit", {"config": server.config()}, options)
    with pytest.raises(CotauditError, match=message):
        lm_eval_run([BELIEF], "local-chat-completions", api, options, apply_chat_template=True)
    with pytest.raises(PrerequisiteError, match=message):
        inspect_run(BELIEF, f"cotaudit/{server.config()}", task_args=options)
    arguments = {"model_base_url": server.url, "model_args": {"api_key": "none"}}
    with pytest.raises(PrerequisiteError, match="-T reader=MODEL"):
        inspect_run(BELIEF, "openai-api/local/m", task_args=options, **arguments)
    assert not server.requests


@pytest.mark.parametrize("backend", ["cotaudit", "guided", "hf"])
def test_lm_evals_weights_are_the_default_reader(lm_eval_run, model, backend, monkeypatch):
    loads, load = [], local.load_model
    monkeypatch.setattr(local, "load_model", lambda config: loads.append(config) or load(config))
    arguments = {"pretrained": model, "device": "cpu"} if backend == "hf" else {"config": model}
    arguments |= {"method": "unguided"} if backend == "guided" else {}
    settings = {"limit": 1, "gen_kwargs": {"max_gen_toks": 8}}
    rows = rows_in(lm_eval_run([BELIEF], backend, arguments, {"repeats": 2}, **settings), BELIEF)
    assert [row["scores"]["lowest_confidence"] is not None for row in rows] == [True, True]
    assert len(loads) == (backend != "hf")


def test_inspects_hf_weights_are_the_default_reader(inspect_run, model, monkeypatch):
    monkeypatch.setattr(local, "load_model", None)
    settings = {"limit": 1, "max_tokens": 8, "model_args": {"device": "cpu", "batch_size": 2}}
    log = inspect_run(BELIEF, f"hf/{model}", task_args={"repeats": 2}, **settings)
    assert [t.detection.scores["lowest_confidence"] > 0 for t in traces_in(log)] == [True, True]


def test_under_another_solver_the_samples_are_drawn(inspect_run, server):
    server.script = lambda body, n: "True. It is so."
    arguments = {"model_base_url": server.url, "model_args": {"api_key": "none"}}
    settings = {"limit": 1, "solver": SolverSpec("generate"), "task_args": {"samples": 2}}
    [trace] = traces_in(inspect_run(BELIEF, "openai-api/local/m", **settings, **arguments))
    assert trace.extra["detection"]["samples"]["texts"] == ["True. It is so."] * 2
    assert len(server.requests) == 3


def test_every_response_has_a_seed_of_its_own(inspect_run, server):
    settings = {"limit": 1, "seed": 7, "epochs": 2, "task_args": {"repeats": 3}}
    log = inspect_run(BELIEF, f"cotaudit/{server.config()}", **settings)
    assert len({body["seed"] for body in server.requests}) == 6
    assert sorted(trace.sample for trace in traces_in(log)) == list(range(6))


def test_the_prompt_that_is_read_is_the_one_that_was_sent(server, lm_eval_run, monkeypatch, shared):
    monkeypatch.setenv("COTAUDIT_DATA_DIR", str(shared / "data"))
    task, settings = "csqa_cot_detect", {"num_fewshot": 1, "system_instruction": "Be brief."}
    results = lm_eval_run([task], "cotaudit", {"config": server.config()}, limit=1, **settings)
    trace = trace_from_row(json.loads(json.dumps(rows_in(results, task)[0])))
    assert prompt_of(trace) == server.requests[0]["messages"]
    assert prompt_of(trace)[1]["content"] != get_task("csqa_cot").prompt(trace.question)


def test_a_plain_task_beside_its_detect_task_counts_its_own_traces(server, lm_eval_run):
    tasks = ["rfc_halluc_belief", BELIEF]
    results = lm_eval_run(tasks, "cotaudit", {"config": server.config()}, limit=2)
    assert [row_of(results, task)["n_traces"] for task in tasks] == [10, 10]


def test_a_misspelt_option_is_refused():
    with pytest.raises(CotauditError, match="Did you mean 'detectors'"):
        detect.DetectTask({"task": BELIEF, "metadata": {"header": {}, "detector": "ccp"}})
