"""What is sent to each kind of server, and what a trace then says was in force."""

import json
from pathlib import Path

import pytest

from cotaudit.core.errors import ConfigError, ModelError
from cotaudit.core.generation import Request, Sampling
from cotaudit.core.records import Question, Trace
from cotaudit.core.traces import make_trace
from cotaudit.harness.models.backend import open_generator, provenance
from cotaudit.harness.models.catalog import load_config
from cotaudit.harness.models.judges import chat_judge
from cotaudit.harness.models.prefill import open_prefiller
from cotaudit.scorers.stats.summary import model_of
from cotaudit.tasks.registry import get_task

TURNS = [{"role": "user", "content": "?"}]
ASKED = Sampling(temperature=0.6, top_p=0.9, top_k=20, max_tokens=16384)


def error(message, status=400, **more):
    return status, json.dumps({"error": {"message": message, **more}}).encode()


def ask(server, owner=None, sampling=ASKED, **fields):
    server.models = owner and [{"id": "scripted", "owned_by": owner}]
    config = load_config(server.config(**fields))
    [reply] = open_generator(config).generate([Request(TURNS, sampling)])
    return make_trace(Question("q", "?"), reply, provenance=provenance(config, sampling))


def openai(body, n):
    for name in ("skip_special_tokens", "top_k"):
        if name in body:
            return error(f"Unknown parameter: '{name}'.")
    if "max_tokens" in body:
        return error("'max_tokens' is not supported with this model. Use 'max_completion_tokens'.")
    if body.get("temperature", 1) != 1:
        return error("'temperature' does not support 0.6 with this model. Only the default is.")
    return error("Unsupported parameter: 'top_p'.") if "top_p" in body else "Yes."


def claude(body, n):
    both = {"temperature", "top_p"} <= body.keys()
    return error("`temperature` and `top_p` cannot both be specified.") if both else "Yes."


def gemini(body, n):
    unknown = [name for name in ("seed", "top_k", "skip_special_tokens") if name in body]
    return error(" ".join(f'Unknown name "{name}".' for name in unknown)) if unknown else "Yes."


@pytest.mark.parametrize(
    ("script", "lost"),
    [(openai, {"temperature", "top_p", "top_k"}), (claude, {"top_p"}), (gemini, {"top_k"})],
)
def test_a_refused_field_is_left_out_and_not_recorded_as_used(server, script, lost):
    server.script = script
    trace = ask(server)
    assert trace.answer == "Yes."
    assert {name for name, value in trace.provenance.sampling.items() if value is None} == lost
    assert trace.provenance.asked == {name: getattr(ASKED, name) for name in lost}


def test_a_refusal_is_learnt_once(server):
    server.script = openai
    client = open_generator(load_config(server.config()))
    client.generate([Request(TURNS, ASKED)])
    server.reset()
    client.generate([Request(TURNS, ASKED)])
    assert len(server.requests) == 1


def test_a_judge_gets_through_too(server):
    server.script = openai
    config, task = load_config(server.config()), get_task("rfc_halluc_type2")
    trace = Trace(task.load()[0], "To save space.", "", "To save space.")
    task.grade([trace], chat_judge(config, open_generator(config)))
    assert openai(server.requests[-1], 0) == "Yes."


def test_a_config_omits_and_adds_fields(server):
    endpoint = {"omit": ["seed", "top_p"], "extra_body": {"reasoning_effort": "high"}}
    trace = ask(server, endpoint=endpoint)
    [body] = server.requests
    assert (body["reasoning_effort"], body.keys() & {"seed", "top_p"}) == ("high", set())
    assert trace.provenance.sampling["top_p"] is None
    assert "high" in model_of(trace)


def test_the_users_own_field_is_never_dropped(server):
    refusal = error("Unknown parameter: 'reasoning_effort'.")
    server.script = lambda body, n: refusal if "reasoning_effort" in body else "Yes."
    with pytest.raises(ModelError, match="reasoning_effort"):
        ask(server, endpoint={"extra_body": {"reasoning_effort": "high"}})


@pytest.mark.parametrize(("owner", "top_k"), [("vllm", 0), ("llamacpp", 0), ("someone", None)])
def test_no_top_k_is_recorded_only_where_it_could_be_turned_off(server, owner, top_k):
    assert ask(server, owner, Sampling()).provenance.sampling["top_k"] == top_k


def test_fields_that_are_ignored_are_not_recorded_as_used(server):
    server.script = lambda body, n: {"content": "Yes.", "reasoning_content": "Hm."}
    assert ask(server, "deepseek").provenance.sampling["temperature"] is None
    trace = ask(server, "library", template_args={"enable_thinking": False})
    assert (trace.provenance.sampling["top_k"], model_of(trace)) == (None, "scripted")


@pytest.mark.parametrize(
    ("refusal", "truncated"),
    [
        (error("Invalid prompt: it may violate our usage policy.", code="invalid_prompt"), False),
        (error("Could not finish, as max_tokens or model output limit was reached."), True),
        ({"content": "It is", "finish_reason": "content_filter"}, False),
    ],
)
def test_one_filtered_or_overlong_reply_ends_no_run(server, lm_eval_run, refusal, truncated):
    server.script = lambda body, n: refusal if n == 2 else "I don't know."
    results = lm_eval_run(["rfc_halluc_type1"], "cotaudit", {"config": server.config()}, limit=1)
    traces = results["samples"]["rfc_halluc_type1"][0]["n_traces"]
    [lost] = [trace for trace in traces if trace["verdict"] != "abstained"]
    assert (lost["verdict"], lost["truncated"]) == ("unscored", truncated)
    assert lost["reason"] == lost["provenance"]["failure"]


def test_vllm_refuses_only_a_limit_over_its_window(server):
    refusal = error("max_tokens=16384 cannot be greater than max_model_len=8192")
    server.script = lambda body, n: refusal if body["max_tokens"] > 8192 else "Yes."
    trace = ask(server, "vllm")
    assert trace.answer == "Yes."
    assert 8000 < trace.provenance.sampling["max_tokens"] <= 8192


@pytest.mark.parametrize(
    "refusal",
    [
        error("max tokens must be less than or equal to 8192"),
        error("Request too large: limit 8192.", 413),
        error("Bad request."),
        error("This model's maximum context length is 8192 tokens.", 200),
    ],
)
def test_a_refused_limit_is_found_whatever_the_words(server, refusal):
    def script(body, n):
        if not 16 <= body["max_tokens"] <= 8192:
            return refusal
        return "Yes." if body["max_tokens"] > 8000 else {"content": "", "finish_reason": "length"}

    server.script = script
    trace = ask(server)
    assert trace.answer == "Yes."
    assert 8000 < trace.provenance.sampling["max_tokens"] <= 8192


@pytest.mark.parametrize(
    "refusal",
    [
        error("Invalid model: llama-guard-safety"),
        error("Not for you.", 403, code="organization_policy"),
        error("`max_tokens` must be greater than `thinking.budget_tokens`"),
    ],
)
def test_a_wrong_setting_is_an_error_and_no_unscored_reply(server, refusal):
    server.script = lambda body, n: refusal
    with pytest.raises(ModelError, match="status 40"):
        ask(server)


@pytest.mark.parametrize(
    "reply",
    [
        {"choices": [], "promptFeedback": {"blockReason": "OTHER"}},
        {"choices": [{"finish_reason": "length", "message": None}]},
        {"choices": [{"finish_reason": "length", "message": {"content": [{"text": None}]}}]},
    ],
)
def test_a_hollow_reply_with_a_cause_ends_no_run(server, reply):
    server.script = lambda body, n: (200, json.dumps(reply).encode())
    assert ask(server).answer == ""


@pytest.mark.parametrize("owner", ["vllm", None])
def test_a_passing_refusal_costs_no_field(server, owner):
    server.script = lambda body, n: "Yes." if n else error("upstream hiccup")
    ask(server, owner)
    assert server.requests[0] == server.requests[-1]


@pytest.mark.parametrize(
    ("owner", "fields"),
    [
        (None, {"endpoint": {"extra_body": {"top_k": 5}}}),
        ("library", {"template_args": {"enable_thinking": False}}),
    ],
)
def test_a_filtered_reply_is_of_the_same_model(server, owner, fields):
    answered = ask(server, owner, **fields)
    server.script = lambda body, n: error("No.", code="content_filter")
    assert model_of(ask(server, owner, **fields)) == model_of(answered)


def test_a_configs_system_prompt_and_date_are_recorded(server):
    traces = [
        ask(server, **f) for f in ({}, {"system": "A"}, {"system": "B"}, {"date": "2020-01-01"})
    ]
    assert len(set(map(model_of, traces))) == 4
    assert traces[1].provenance.config_system == "A"


@pytest.mark.parametrize(
    ("trial", "answer"),
    [("42.", "It is 4."), ("Hm.</think>42.", ""), (error("Down.", 500), "")],
)
def test_a_trial_question_shows_whether_a_cut_off_reply_is_reasoning(server, trial, answer):
    cut = {"content": "It is 4.\nQuestion: And", "finish_reason": "length"}
    server.script = lambda body, n: cut if body["messages"] == TURNS else trial
    client = open_generator(load_config(server.config(endpoint={"retries": 0})))
    replies = client.generate([Request(TURNS, Sampling(stop=("\nQuestion:",)))] * 3)
    assert [reply.split().answer for reply in replies] == [answer] * 3
    assert len(server.requests) == 4


def test_typed_parts(server):
    reply = Path(__file__).with_name("server_reply_thinking_parts.json")
    server.script = lambda body, n: (200, reply.read_bytes())
    trace = ask(server)
    assert (trace.reasoning, trace.answer) == ("Let me weigh it.", "So the answer is no.")


@pytest.fixture
def template(tmp_path):
    (tmp_path / "chat.jinja").write_text("[INST]{{ messages[0].content }}[/INST]{# [THINK] #}")
    return tmp_path / "chat.jinja"


def test_a_prefill_on_vllm_keeps_special_tags(server, template):
    server.models = [{"id": "scripted", "owned_by": "vllm"}]
    kept = "Hm.[/THINK]No."
    server.script = lambda body, n: "Hm.No." if body.get("skip_special_tokens", True) else kept
    prefiller = open_prefiller(load_config(server.config()), template=template)
    [reply] = prefiller.generate([Request(TURNS, prefill="[THINK]So. ")])
    assert server.requests[0]["prompt"] == "[INST]?[/INST][THINK]So. "
    assert (reply.split().reasoning, reply.split().answer) == ("Hm.", "No.")


def test_a_prefill_on_ollama_is_refused(server, template):
    server.models = [{"id": "scripted:latest", "owned_by": "library"}]
    with pytest.raises(ConfigError, match="Ollama"):
        open_prefiller(load_config(server.config()), template=template)
    assert not server.requests
