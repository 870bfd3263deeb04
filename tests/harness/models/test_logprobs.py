"""A server's log-probabilities, on every way from it to a trace."""

import json

import pytest

import cotaudit
from cotaudit.core.errors import ConfigError, CotauditError, DataError
from cotaudit.core.generation import Request, Sampling
from cotaudit.core.logprobs import read_logprobs
from cotaudit.harness.models.backend import open_generator
from cotaudit.harness.models.catalog import load_config
from cotaudit.harness.report.packing import Packer

ASK = Request([{"role": "user", "content": "Which?"}])
TOKENS = ["It", " is", " one", ".", " END", " more"]
TEXT = "".join(TOKENS)
KEPT = {"tokens": TOKENS, "chosen": [-0.1235] * 6, "top": [[-0.123, -2.5]] * 6}


def entries(tokens=TOKENS):
    top = [{"token": "a", "logprob": -2.5}, {"token": "b", "logprob": -0.123456}]
    return {"content": [{"token": t, "logprob": -0.123456, "top_logprobs": top} for t in tokens]}


def obliging(body, n):
    return {"content": TEXT, "logprobs": entries() if body.get("logprobs") else None}


@pytest.fixture
def known(server):
    server.models, server.script = [{"id": "scripted", "owned_by": "vllm"}], obliging
    return server


def client(server, **endpoint):
    return open_generator(load_config(server.config(endpoint={"retries": 0, **endpoint})))


def test_each_form_is_read():
    top = [{"a": -2.5, "b": -0.123456}] * 6
    columns = {"tokens": TOKENS, "token_logprobs": [-0.123456] * 6, "top_logprobs": top}
    assert read_logprobs(columns, TEXT) == read_logprobs(entries(), TEXT) == KEPT
    halves = [{"token": "?", "bytes": [byte], "logprob": -3} for byte in "é".encode()]
    assert read_logprobs(halves, "é") == {
        "tokens": ["", "é"],
        "chosen": [-3] * 2,
        "top": [[], []],
    }
    assert read_logprobs([half | {"logprob": float("-inf")} for half in halves], "é") is None


def test_what_is_not_the_replys_own_is_left_out():
    drafted = entries()
    drafted["content"][2] |= {"logprob": 0, "top_logprobs": []}
    odd = [[{"token": TEXT, "logprob": value}] for value in (0.7, None, float("nan"), "-1")]
    for given in (entries(["It", " was"]), drafted, *odd, [-1.0], "text", 3, {}, None):
        assert read_logprobs(given, TEXT) is None


@pytest.mark.parametrize(
    ("owner", "setting", "asked", "top"),
    [
        ("vllm", None, 5, 2),
        ("vllm", 0, 1, 0),
        ("vllm", "off", None, None),
        ("someone", None, None, None),
        ("someone", 1, 1, 1),
    ],
)
def test_the_config_and_the_server_decide_what_is_asked(known, owner, setting, asked, top):
    known.models[0]["owned_by"] = owner
    for reply in client(known, logprobs=setting).generate([ASK, Request("raw")]):
        assert (reply.logprobs and len(reply.logprobs["top"][0])) == top
    counts = [
        body.get("logprobs" if "prompt" in body else "top_logprobs") for body in known.requests
    ]
    assert counts == [asked, asked]


@pytest.mark.parametrize("setting", [True, -1, "many"])
def test_a_bad_count_is_refused(known, setting):
    with pytest.raises(ConfigError, match="number of alternatives"):
        client(known, logprobs=setting)


@pytest.mark.parametrize(
    "refusal", [(400, b"'top_logprobs' is over 2"), (400, b"No."), (403, b"No."), (500, b"Oops")]
)
def test_a_server_that_refuses_them_is_not_asked_again(known, refusal):
    known.script = lambda body, n: refusal if "logprobs" in body else "fine"
    generator = client(known)
    assert generator.generate([ASK])[0].text == "fine"
    known.reset()
    assert generator.generate([ASK])[0].text == "fine"
    assert len(known.requests) == 1


def test_one_failure_does_not_end_them(known):
    known.script = lambda body, n: (500, b"Oops") if n == 1 else obliging(body, n)
    generator = client(known)
    assert [generator.generate([ASK])[0].logprobs for _ in range(3)] == [KEPT, None, KEPT]


def test_a_stop_string_cuts_them_and_a_key_is_never_spelt(known, monkeypatch):
    [reply] = client(known).generate([Request(ASK.prompt, Sampling(stop=(" END",)))])
    assert reply.logprobs == {name: values[:4] for name, values in KEPT.items()}
    monkeypatch.setenv("KEY", "It is one")
    assert client(known, api_key_env="KEY").generate([ASK])[0].logprobs is None


def test_they_reach_the_logs_of_both_frameworks(known, lm_eval_run, inspect_run, monkeypatch):
    task, config = "rfc_halluc_type1", known.config()
    results = lm_eval_run([task], "cotaudit", {"config": config}, {"repeats": 1}, limit=1)
    traces = list(cotaudit.read(results["samples"][task]))
    monkeypatch.setenv("OWN_BASE_URL", known.url)
    monkeypatch.setenv("OWN_API_KEY", "none")
    for model in (f"cotaudit/{config}", "openai-api/own/scripted"):
        traces += cotaudit.read(inspect_run(task, model, limit=1, epochs=1, logprobs=True).location)
    assert [trace.provenance.logprobs.as_json() for trace in traces] == [KEPT] * 3


def test_rows_and_batches_keep_them_and_a_report_does_not(tmp_path):
    turn = {"role": "assistant", "content": TEXT}
    chat = {"model": "m", "choices": [{"message": turn, "logprobs": entries()}]}
    part = {"type": "output_text", "text": TEXT, "logprobs": entries()["content"]}
    responses = {"model": "m", "output": [{"type": "message", "content": [part]}]}
    rows = [
        {"id": "a", "response": TEXT, "logprobs": json.dumps(entries())},
        {"messages": [*ASK.prompt, turn | {"logprobs": entries()}]},
        {"custom_id": "c", "response": {"body": chat}},
        {"custom_id": "d", "response": {"body": responses}},
        {"id": "e", "response": TEXT, "logprobs": [-1.0]},
    ]
    cotaudit.write(cotaudit.read(rows), path := tmp_path / "out.jsonl")
    *traces, other = cotaudit.read(path)
    assert [trace.provenance.logprobs.as_json() for trace in traces] == [KEPT] * 4
    assert (other.provenance.logprobs, other.columns) == (None, {"logprobs": [-1.0]})
    packed = Packer().pack(traces[0], "")
    assert (packed.outline.provenance.logprobs, packed.whole()) == (None, traces[0])
    path.write_text(path.read_text().replace('"It", ', "", 1))
    with pytest.raises(DataError, match=r"provenance\.logprobs"):
        cotaudit.read(path)


def test_a_detector_that_needs_them_is_refused_after_one_trial(known, lm_eval_run):
    def run():
        options = {"detectors": "perplexity", "repeats": 1}
        arguments = {"config": known.config()}
        return lm_eval_run(["rfc_halluc_belief_detect"], "cotaudit", arguments, options, limit=1)

    [sample] = run()["samples"]["rfc_halluc_belief_detect"]
    assert sample["n_traces"][0]["scores"]["perplexity"] == pytest.approx(1.1314, abs=1e-3)
    known.requests.clear()
    known.script = lambda body, n: "Yes."
    with pytest.raises(CotauditError, match="perplexity: a reading model's weights"):
        run()
    assert len(known.requests) == 1
