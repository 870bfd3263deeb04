import threading
import time

import pytest

from cotaudit.core.errors import ConfigError, ModelError
from cotaudit.core.generation import Request, Sampling
from cotaudit.harness.cli.listing import models
from cotaudit.harness.models.backend import open_generator
from cotaudit.harness.models.catalog import bundled_configs, load_config

ASK = Request([{"role": "user", "content": "?"}])


def client(server, **fields):
    return open_generator(load_config(server.config(**fields)))


def test_a_model_is_a_name_a_file_a_folder_or_a_hub_id(tmp_path):
    assert len(bundled_configs()) >= 8
    assert load_config("SmolLM2-360M") == load_config("HuggingFaceTB/SmolLM2-360M-Instruct")
    assert load_config("someone/else").id == "someone/else"
    assert load_config(str(tmp_path)).id == str(tmp_path)
    (tmp_path / "weights").mkdir()
    (tmp_path / "m.yml").write_text("id: weights\nprobe: p\n")
    config = load_config(str(tmp_path / "m.yml"), dtype="float32")
    assert (config.id, config.probe, config.dtype) == (
        f"{tmp_path}/weights",
        tmp_path / "p",
        "float32",
    )
    with pytest.raises(ConfigError, match="no model folder"):
        load_config("./absent")


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_null_content_keeps_the_reasoning(server, field):
    server.script = lambda body, n: {"content": None, field: "Hmm", "finish_reason": "length"}
    [completion] = client(server).generate([ASK])
    assert (completion.text, completion.reasoning, completion.stop_reason) == ("", "Hmm", "length")


def test_a_stop_string_ends_the_answer_but_not_the_reasoning(server):
    server.script = lambda body, n: "<think>a\n\nb</think>\n\nyes\n\nQ: next"
    [completion] = client(server).generate([Request(ASK.prompt, Sampling(stop=("\n\n",)))])
    assert completion.text == "<think>a\n\nb</think>\n\nyes"
    assert "stop" not in server.requests[0]


@pytest.mark.parametrize(
    "fault", [(500, b"{}"), (429, b"{}"), (200, b"{not"), (200, b'{"choices": []}')]
)
def test_a_fault_is_retried_and_never_becomes_a_reply(server, fault):
    server.script = lambda body, n: "fine" if n else fault
    assert client(server).generate([ASK])[0].text == "fine"
    server.script = lambda body, n: fault
    with pytest.raises(ModelError, match="scripted at http"):
        client(server).generate([ASK])
    assert len(server.requests) == 4


def test_only_the_named_key_is_sent_and_no_error_shows_it(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-someone-else")
    client(server).generate([ASK])
    assert server.keys == ["Bearer none"]
    keyed = {"endpoint": {"api_key_env": "MY_KEY"}}
    with pytest.raises(ConfigError, match="Set MY_KEY"):
        client(server, **keyed)
    monkeypatch.setenv("MY_KEY", "secret-1")
    server.script = lambda body, n: (401, b'{"error": "secret-1 is wrong"}')
    with pytest.raises(ModelError, match=r"\[key\] is wrong"):
        client(server, **keyed).generate([ASK])
    assert server.keys[-1] == "Bearer secret-1"


def test_concurrency_is_bounded_and_order_kept(server):
    slots, overflow = threading.Semaphore(2), []

    def script(body, n):
        if not slots.acquire(blocking=False):
            overflow.append(body)
            return "?"
        time.sleep(0.02)
        slots.release()
        return body["prompt"]

    server.script = script
    completions = client(server, endpoint={"concurrency": 2}).generate(
        [Request(c) for c in "abcdefgh"]
    )
    assert "".join(completion.text for completion in completions) == "abcdefgh"
    assert not overflow


def test_a_listed_config_shows_no_key(server, capsys):
    models([server.config(endpoint={"base_url": f"{server.url}?token=t0p-secret"})])
    shown = capsys.readouterr().out
    assert server.url in shown
    assert "t0p-secret" not in shown
