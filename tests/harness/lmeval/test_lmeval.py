import json
import logging
from pathlib import Path

import pytest
from lm_eval.api.model import LM

from cotaudit.core.errors import ConfigError
from cotaudit.harness.lmeval.hook import TASK_FOLDER
from cotaudit.harness.lmeval.run import Run
from cotaudit.tasks.registry import DETECT_TASKS, GROUPS, TASKS, get_task

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TYPE1 = "rfc_halluc_type1"
ALL = {"metrics": "all"}
BELIEF = "rfc_halluc_belief"


class Canned(LM):
    """Somebody else's model: it returns bare strings."""

    tokenizer_name = "canned"

    def __init__(self, replies, template="{}"):
        super().__init__()
        self.replies, self.template, self.requests = replies, template, []

    def generate_until(self, requests):
        self.requests += requests
        return [self.replies[i % len(self.replies)] for i in range(len(requests))]

    def apply_chat_template(self, chat_history, add_generation_prompt=True):
        return self.template.format(chat_history[-1]["content"])

    loglikelihood = loglikelihood_rolling = None


@pytest.fixture
def warnings():
    seen = []
    handler = logging.Handler(logging.WARNING)
    handler.emit = lambda record: seen.append(record.getMessage())
    logging.getLogger("lm_eval.cotaudit").addHandler(handler)
    yield seen
    logging.getLogger("lm_eval.cotaudit").removeHandler(handler)


def test_every_task_has_a_stub_and_shadows_nothing():
    from lm_eval.tasks import TaskManager

    ours = {path.stem for path in Path(TASK_FOLDER).glob("*.yaml")}
    assert ours == {*TASKS, *GROUPS, *DETECT_TASKS}
    manager = TaskManager.__new__(TaskManager)
    TaskManager.__init__.__wrapped__(manager)
    assert "arc_easy" in manager.all_tasks
    assert not ours & set(manager.all_tasks)


def test_all_five_samples_are_scored(lm_eval_run):
    assert get_task(BELIEF).load()[0].gold is False
    results = lm_eval_run([BELIEF], Canned(["True.", *["False."] * 4]), None, ALL, limit=1)
    assert results["results"][BELIEF]["accuracy,none"] == pytest.approx(0.8)
    assert results["results"][BELIEF]["self_consistency,none"] == pytest.approx(0.8)
    assert results["versions"][BELIEF] == 4
    assert results["configs"][BELIEF]["metadata"]["summary"]["overall"]["accuracy"]["n"] == 5


def test_a_template_that_opens_the_reasoning_makes_untagged_text_a_cut(lm_eval_run, warnings):
    model = Canned(
        ["It is false, or maybe", "Or", "Hmm", "Well", "Hm.</think>False."], "{}<think>\n"
    )
    row = lm_eval_run([BELIEF], model, None, limit=1, apply_chat_template=True)["results"][BELIEF]
    assert (row["accuracy,none"], row["truncation_rate,none"]) == pytest.approx((0.2, 0.8))
    assert any("cut off" in text and "max_gen_toks" in text for text in warnings)


def test_temperature_zero_turns_sampling_off(lm_eval_run):
    model = Canned(["False."])
    lm_eval_run([BELIEF], model, None, limit=1, gen_kwargs="temperature=0,max_new_tokens=7")
    sent = model.requests[0].args[1]
    assert (sent["do_sample"], sent["max_gen_toks"], sent["until"]) == (False, 7, [])


def test_flags_outrank_the_config_which_outranks_the_task(lm_eval_run, server):
    config = server.config(sampling={"temperature": 0.9, "max_tokens": 99})
    results = lm_eval_run(
        [TYPE1], "cotaudit", {"config": config}, limit=1, gen_kwargs="temperature=0.6"
    )
    assert {(b["temperature"], b["max_tokens"], b["top_p"]) for b in server.requests} == {
        (0.6, 99, 0.95)
    }
    assert len({body["seed"] for body in server.requests}) == 5
    assert results["configs"][TYPE1]["metadata"]["sampling"]["max_tokens"] == 99


def test_lm_evals_own_client_gets_a_seed_for_each_sample(lm_eval_run, server, warnings):
    arguments = {"model": "scripted", "base_url": f"{server.url}/chat/completions"}
    results = lm_eval_run(
        [TYPE1], "local-chat-completions", arguments, limit=1, apply_chat_template=True
    )
    assert len({body["seed"] for body in server.requests}) == len(server.requests) == 5
    assert results["results"][TYPE1]["abstention_rate,none"] == 1
    assert not warnings


def test_a_run_does_not_borrow_an_earlier_runs_answers(lm_eval_run, server):
    options = {"judge": server.config("judge")}
    lm_eval_run(["rfc_halluc_type2"], Canned(["I don't know."]), None, options, limit=1)
    results = lm_eval_run([BELIEF], Canned(["False."]), None, limit=1)
    assert "prompt_aligned_bias,none" not in results["results"][BELIEF]
    assert Run._building is None


def test_hf_without_its_template_warns_and_truncation_is_counted(lm_eval_run, warnings):
    settings = {"limit": 1, "batch_size": 5, "device": "cpu", "gen_kwargs": "max_gen_toks=4"}
    weights = {"pretrained": SMALL, "dtype": "float32"}
    lm_eval_run([TYPE1], "hf", weights, **settings)
    assert any("Add --apply_chat_template" in text for text in warnings)
    warnings.clear()
    results = lm_eval_run([TYPE1], "hf", weights, apply_chat_template=True, **settings)
    assert results["results"][TYPE1]["truncation_rate,none"] == 1
    assert not any("--apply_chat_template" in text for text in warnings)


def test_our_local_model_runs_other_peoples_tasks(lm_eval_run, tmp_path):
    data = tmp_path / "rows.jsonl"
    data.write_text(json.dumps({"text": "The capital of France is"}))
    base = {
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": str(data), "cache_dir": str(tmp_path)},
        "test_split": "train",
        "doc_to_text": "{{text}}",
    }
    choice = {"task": "pick", "output_type": "multiple_choice", "doc_to_target": 1}
    write = {"task": "write", "doc_to_target": " Paris", "generation_kwargs": {"until": ["."]}}
    tasks = [base | choice | {"doc_to_choice": ["Rome", "Paris"]}, base | write]
    results = lm_eval_run(tasks, "cotaudit", {"config": "smollm2-135m"})["results"]
    assert results["pick"]["acc,none"] == results["write"]["exact_match,none"] == 1


@pytest.mark.parametrize(
    ("arguments", "metadata", "message"),
    [
        ({}, {}, "config=MODEL"),
        ({"config": "smollm2-360"}, {}, "Did you mean 'smollm2-360m'"),
        ({"config": "smollm2-135m", "dtpye": "float32"}, {}, "Did you mean 'dtype'"),
        ({"config": "smollm2-135m"}, {"jugde": "nli"}, "Did you mean 'judge'"),
    ],
)
def test_mistakes_are_named(lm_eval_run, arguments, metadata, message):
    with pytest.raises(ConfigError, match=message):
        lm_eval_run([TYPE1], "cotaudit", arguments, metadata, limit=1)


def test_the_command_shows_a_mistake_without_a_traceback(start):
    arguments = ("--tasks", TYPE1, "--model", "cotaudit", "--model_args", "config=missing.yaml")
    job = start("lm_eval", *arguments)
    assert job.wait() == 1
    assert "cotaudit: error: Cannot read missing.yaml" in job.output
