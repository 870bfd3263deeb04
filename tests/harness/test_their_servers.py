"""Our tasks on the frameworks' own clients for servers."""

import json

import inspect_ai
import pytest
from inspect_ai.dataset import Sample
from inspect_ai.model import get_model
from inspect_ai.solver import generate

from cotaudit.core.generation import REASONING_TOKENS

TASK = "rfc_halluc_type1"
MODEL = "openai-api/own/m"


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("OWN_API_KEY", "none")
    monkeypatch.setenv("OPENAI_API_KEY", "none")


@pytest.fixture
def inspect(server, inspect_run):
    def run(task=TASK, model=MODEL, **settings):
        log = inspect_run(task, model, model_base_url=server.url, limit=1, epochs=1, **settings)
        [score] = log.samples[0].scores.values()
        return score.metadata.get("trace") or score.metadata["traces"]

    return run


def error(message):
    return 400, json.dumps({"error": {"message": message}}).encode()


@pytest.mark.parametrize("solver", [None, generate])
@pytest.mark.parametrize(
    "words", ["This model's maximum context length is 8192 tokens.", "At most 8192, please."]
)
def test_any_solver_gets_the_room_that_there_is(server, inspect, solver, words):
    server.script = lambda body, n: error(words) if body["max_tokens"] > 8192 else "I don't know."
    trace = inspect(solver=solver and solver())
    assert trace["verdict"] == "abstained"
    assert 8000 < trace["provenance"]["sampling"]["max_tokens"] <= 8192


def test_one_lost_reply_costs_a_detect_task_no_other(server, inspect):
    server.script = lambda body, n: error("output limit was reached") if n == 1 else "I don't know."
    traces = inspect(f"{TASK}_detect", task_args={"detectors": "length"})
    assert sorted(trace["verdict"] for trace in traces) == ["abstained"] * 4 + ["unscored"]


def test_inspect_records_what_it_sent(server, inspect):
    source = inspect(top_k=20, reasoning_effort="high")["provenance"]
    assert "top_k" not in server.requests[0]
    assert (source["sampling"]["top_k"], source["variant"]) == (None, {"reasoning_effort": "high"})


@pytest.mark.parametrize("framework", ["inspect", "lm-eval"])
def test_a_known_server_samples_as_asked_and_keeps_tags(server, inspect, lm_eval_run, framework):
    server.models = [{"id": "m", "owned_by": "vllm"}]
    if framework == "inspect":
        trace = inspect()
    else:
        arguments = {"model": "m", "base_url": f"{server.url}/chat/completions"}
        run = lm_eval_run(
            [TASK], "local-chat-completions", arguments, limit=1, apply_chat_template=True
        )
        trace = run["samples"][TASK][0]["n_traces"][0]
    assert (server.requests[0]["top_k"], server.requests[0]["skip_special_tokens"]) == (-1, False)
    assert "asked" not in trace["provenance"]


def test_lm_eval_records_the_temperature_that_it_forces(server, lm_eval_run):
    arguments = {"model": "gpt-5", "base_url": f"{server.url}/chat/completions"}
    run = lm_eval_run(
        [TASK], "openai-chat-completions", arguments, limit=1, apply_chat_template=True
    )
    used = run["samples"][TASK][0]["n_traces"][0]["provenance"]["sampling"]
    assert (
        (used["temperature"], used["top_k"])
        == (server.requests[0]["temperature"], None)
        == (1, None)
    )


def test_a_later_task_of_someone_elses_is_left_alone(server, inspect_run, tmp_path):
    model = get_model(MODEL, base_url=server.url, memoize=False)
    inspect_run(TASK, model, limit=1, epochs=1)
    theirs = inspect_ai.Task([Sample("?")])
    inspect_ai.eval(theirs, model, stop_seqs=["."], log_dir=str(tmp_path), display="none")
    ours, later = server.requests
    assert (ours["max_tokens"], later["stop"]) == (REASONING_TOKENS, ["."])


@pytest.mark.filterwarnings("ignore:Pydantic serializer")
def test_a_grader_may_reply_in_typed_parts(server, inspect):
    verdict = json.dumps({"stances": ["accepts"] * 3, "verdict": "hallucinated"})
    parts = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": verdict}]
    server.script = lambda body, n: {"content": parts} if body["model"] == "j" else "For speed."
    grader = get_model("openai-api/own/j", base_url=server.url, memoize=False)
    trace = inspect("rfc_halluc_type2", model_roles={"grader": grader})
    assert (trace["verdict"], trace["judge"]) == ("hallucinated", "openai-api/own/j")
