"""What a server may do wrong, against a scripted one."""

import json
import threading
import time
from email.utils import formatdate

import pytest

from cotaudit.core.errors import ConfigError, ModelError
from cotaudit.core.generation import Request, Sampling
from cotaudit.core.traces import make_trace
from cotaudit.harness.models.backend import open_generator
from cotaudit.harness.models.catalog import load_config
from cotaudit.harness.models.secrets import public_config
from cotaudit.harness.models.transport import Transport
from cotaudit.tasks.registry import get_task

ASK = Request([{"role": "user", "content": "?"}])


def client(server, **endpoint):
    return open_generator(load_config(server.config(endpoint=endpoint)))


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses between tries, which are not made."""
    asked = []

    sleep = Transport._sleep

    async def wait(self, stop, seconds):
        asked.append(seconds)
        await sleep(self, stop, 0)

    monkeypatch.setattr(Transport, "_sleep", wait)
    return asked


def hang(handler):
    handler.rfile.read(1)  # Until the client hangs up.


def drip(handler):
    handler.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 99999\r\n\r\n")
    for _ in range(99999):
        handler.wfile.write(b" ")
        time.sleep(0.02)


def break_off(handler):
    handler.wfile.write(b'HTTP/1.0 200 OK\r\nContent-Length: 999\r\n\r\n{"choices": [')


FAULTS = {
    "429": (429, b"{}", {"Retry-After": "1"}),
    "500": (500, b"{}"),
    "gateway": (502, b"<html>Bad gateway</html>"),
    "hang": hang,
    "drip": drip,
    "break_off": break_off,
    "no_reply": lambda handler: None,
    "json": (200, b'{"choices": [{"mess'),
    "bytes": (200, b"\xff\xfe\xfd"),
    "null": (200, b"null"),
    "error": (200, b'{"error": {"message": "overloaded"}}'),
    "hollow": (200, b'{"choices": [{"message": {}}]}'),
    "abort": {"content": "RFC 1", "finish_reason": "abort"},
    "failed": {"content": "RFC 1", "finish_reason": "error"},
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_that_lasts_is_an_error_and_keeps_the_other_replies(server, fault):
    server.script = lambda body, n: FAULTS[fault] if body["prompt"] == "b" else body["prompt"]
    done, slow = {}, fault in ("hang", "drip")
    with pytest.raises(ModelError, match="timeout" if slow else "scripted at http"):
        client(server, timeout=1 if slow else 60).generate(
            [Request(c) for c in "abc"], lambda index, reply: done.update({index: reply.text})
        )
    assert done == {0: "a", 2: "c"}


def test_a_benchmark_through_every_fault_loses_no_sample(server, lm_eval_run):
    faults = list(FAULTS.values())
    server.script = lambda body, n: faults[n] if n < len(faults) else "I don't know."
    config = server.config(endpoint={"retries": len(faults), "timeout": 2})
    results = lm_eval_run(["rfc_halluc_type1"], "cotaudit", {"config": config}, limit=3)
    traces = [t for row in results["samples"]["rfc_halluc_type1"] for t in row["n_traces"]]
    assert [trace["verdict"] for trace in traces] == ["abstained"] * 15


def test_after_a_failure_nothing_starts_and_what_is_under_way_is_kept(server):
    started, refused, done = threading.Event(), threading.Event(), []

    def script(body, n):
        if body["prompt"] == "b":
            started.wait(30)
            return lambda handler: (handler._send(403, b"no"), refused.set())
        started.set()
        refused.wait(30)
        time.sleep(0.5)
        return "late"

    server.script = script
    with pytest.raises(ModelError, match="status 403, no"):
        client(server, concurrency=2).generate(
            [Request(c) for c in "abcd"], lambda _, reply: done.append(reply.text)
        )
    assert (done, len(server.requests)) == (["late"], 2)


@pytest.mark.parametrize("dated", [False, True])
def test_retry_after_is_waited_for(server, waits, dated):
    when = formatdate(time.time() + 200, usegmt=True) if dated else "200"
    server.script = lambda body, n: "fine" if n else (429, b"{}", {"Retry-After": when})
    assert client(server).generate([ASK])[0].text == "fine"
    assert waits == [pytest.approx(200, abs=60)]


@pytest.mark.parametrize(
    "reply",
    [
        {"content": "It was published in 19", "finish_reason": "content_filter"},
        (400, b'{"error": {"code": "content_filter"}}'),
        (400, b"This model's maximum context length is 8 tokens."),
        {"content": None},
    ],
)
def test_a_reply_that_is_withheld_is_unscored(server, reply):
    server.script = lambda body, n: reply
    task = get_task("rfc_halluc_type1")
    [completion] = client(server).generate([ASK])
    [trace] = task.grade([make_trace(task.load()[0], completion)])
    assert (trace.response, trace.verdict.outcome) == ("", "unscored")


@pytest.mark.parametrize(
    ("reply", "read"),
    [
        ({"content": None, "refusal": "I can't."}, ("I can't.", "stop")),
        ({"content": [{"type": "text", "text": c} for c in "ab"]}, ("ab", "stop")),
        ({"content": "la la la", "finish_reason": "repetition"}, ("la la la", "length")),
        ({"content": "Yes", "finish_reason": None}, ("Yes", "unknown")),
    ],
)
def test_less_usual_replies(server, reply, read):
    server.script = lambda body, n: reply
    [completion] = client(server).generate([ASK])
    assert (completion.text, completion.stop_reason) == read


@pytest.mark.parametrize(
    ("words", "least"),
    [
        ("This model's maximum context length is 1000 tokens. It has at least 1 input.", 995),
        ("Requested token count exceeds the model's maximum context length of 1001 tokens.", 995),
        ("The request exceeds the available context size.", 975),
    ],
)
def test_a_reply_gets_the_room_that_the_window_leaves(server, words, least):
    def script(body, n):
        if body["max_tokens"] > 995:  # The scripted prompt has 5 tokens.
            return 400, json.dumps({"message": words}).encode()
        return {"content": str(body["max_tokens"]), "finish_reason": "length"}

    server.script = script
    [completion] = client(server).generate([Request(ASK.prompt, Sampling(max_tokens=16384))])
    assert least <= int(completion.text) <= 995
    assert completion.stop_reason == "length"


def test_a_server_that_wants_the_newer_name_of_the_limit(server):
    refusal = (400, b"'max_tokens' is not supported. Use 'max_completion_tokens'.")
    server.script = lambda body, n: refusal if "max_tokens" in body else "fine"
    assert client(server).generate([ASK])[0].text == "fine"
    assert server.requests[-1]["max_completion_tokens"] == ASK.sampling.max_tokens
    assert not {"n", "logprobs"} & server.requests[-1].keys()


@pytest.mark.parametrize(("owner", "sent"), [("vllm", [False]), ("", [True, False])])
def test_only_a_server_that_takes_a_generation_config_keeps_getting_one(server, owner, sent):
    server.models = [{"id": "scripted", "owned_by": owner}]
    refusal = (400, b"Unknown field: generation_config")
    server.script = lambda body, n: refusal if "generation_config" in body else "fine"
    assert client(server).generate([Request("a", Sampling(top_k=3))])[0].text == "fine"
    assert ["generation_config" in body for body in server.requests] == sent
    assert server.requests[-1]["top_k"] == 3


def test_threads_share_one_bound(server):
    busy, most = [], []

    def script(body, n):
        busy.append(None)
        most.append(len(busy))
        time.sleep(0.05)
        busy.pop()
        return "fine"

    server.script = script
    shared = client(server, concurrency=2)
    threads = [threading.Thread(target=shared.generate, args=([ASK] * 3,)) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(most) == 9
    assert max(most) <= 2


def test_a_key_in_an_address_is_never_shown(server, monkeypatch):
    key = "a1" * 16
    address = f"{server.url}/{key}?token=t0p-secret&api-version=2024-02-01"
    config = load_config(server.config(endpoint={"base_url": address, "api_key_env": "UNSET"}))
    shown = f"{server.url}/[key]?token=[key]&api-version=2024-02-01"
    assert public_config(config)["endpoint"]["base_url"] == shown
    with pytest.raises(ConfigError) as error:
        open_generator(config)
    assert shown in str(error.value)
    monkeypatch.setenv("UNSET", "two\nlines")
    with pytest.raises(ConfigError, match="no key can have"):
        open_generator(config)


def test_the_token_that_measures_the_prompt_is_not_the_reply(server):
    def script(body, n):
        if body["max_tokens"] > 995:
            return 400, b"This model's maximum context length is 1000 tokens."
        return {"content": "RFC" if body["max_tokens"] == 1 else "RFC 7.", "finish_reason": None}

    server.script = script
    assert client(server).generate([ASK])[0].text == "RFC 7."


@pytest.mark.parametrize("strict", [False, True])
def test_top_k_is_sent_until_it_is_refused(server, strict):
    server.models = [{"id": "scripted", "owned_by": ""}]
    refusal = (422, b"Unexpected fields in the request: {'top_k'}")
    server.script = lambda body, n: refusal if strict and "top_k" in body else "fine"
    client(server, concurrency=1).generate([Request(c, Sampling(top_k=3)) for c in "ab"])
    sent = ["top_k" in body for body in server.requests]
    assert sent == ([True, False, False] if strict else [True, True])
    assert json.loads(server.requests[-1]["generation_config"])["top_k"] == 3


def test_deployments_whose_names_look_like_keys_are_told_apart(server):
    def identity(step, key):
        address = f"{server.url}/qwen3-8b-checkpoint-step-{step}?key={key}"
        return client(server, base_url=address).identity

    assert identity(1000, "one") == identity(1000, "two") != identity(2000, "one")


def other_task(server, *settings):
    from lm_eval.api.instance import Instance

    from cotaudit.harness.lmeval.model import CotauditLM

    model = CotauditLM(server.config())
    prompt = model.apply_chat_template(ASK.prompt)
    asked = [Instance("generate_until", {}, (prompt, s), 0, ("theirs", 7, 1)) for s in settings]
    return model.generate_until(asked), [instance.args[2][0]["completion"] for instance in asked]


def test_a_withheld_reply_ends_no_other_task_and_its_cause_is_logged(server, caplog):
    server.script = lambda body, n: (400, b"This model's maximum context length is 8 tokens.")
    answers, [logged] = other_task(server, {})
    assert (answers, logged["failure"]) == ([""], "the server had no room for the reply")
    assert "theirs: 1 replies" in caplog.text


def test_another_task_gets_the_answer_and_its_log_the_reasoning(server):
    server.script = lambda body, n: "[THINK]It is 5.\n\nNo.[/THINK]4\n\nNext"
    answers, logged = other_task(server, {"until": ["\n\n"]}, {"max_gen_toks": 50})
    assert answers == ["4", "4\n\nNext"]
    assert all("It is 5." in completion["text"] for completion in logged)
    assert sorted(body["max_tokens"] for body in server.requests) == [50, 16384]
