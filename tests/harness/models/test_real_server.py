"""The benchmark and the client against `transformers serve`, on loopback."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from cotaudit.core.config import Endpoint, ModelConfig, SamplingDefaults
from cotaudit.core.generation import Request, Sampling
from cotaudit.harness.models.backend import open_generator

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]
    log = tmp_path_factory.mktemp("serve") / "log"
    command = [Path(sys.executable).with_name("transformers"), "serve", MODEL]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu"]
    command += ["--dtype", "float32"]  # Many CPUs only emulate the checkpoint's.
    with log.open("w") as stream:
        process = subprocess.Popen(command, stdout=stream, stderr=stream)
    try:
        for _ in range(1200):
            assert process.poll() is None, log.read_text()
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.25)
        endpoint = Endpoint(base_url=f"http://127.0.0.1:{port}/v1", concurrency=2, retries=1)
        yield ModelConfig(id=MODEL, endpoint=endpoint, sampling=SamplingDefaults(max_tokens=24))
    finally:
        process.kill()
        process.wait()


def test_a_reply_and_its_stop_reason(config):
    prompt = [{"role": "user", "content": "What is the capital of France?"}]
    requests = [Request(prompt, Sampling(temperature=0, max_tokens=n)) for n in (40, 2)]
    whole, cut = open_generator(config).generate(requests)
    assert "Paris" in whole.text
    assert (whole.stop_reason, cut.stop_reason) == ("stop", "length")


def test_the_benchmark_gets_samples_that_differ(config, lm_eval_run, tmp_path):
    # Left to itself, the server is greedy with this model, and refuses a `top_k`.
    sampling = SamplingDefaults(max_tokens=12, temperature=1.5, top_k=40)
    served = config.model_copy(update={"sampling": sampling})
    (tmp_path / "served.yaml").write_text(served.model_dump_json())
    arguments = {"config": str(tmp_path / "served.yaml")}
    results = lm_eval_run(["rfc_halluc_type1"], "cotaudit", arguments, {"repeats": 2}, limit=2)

    traces = [t for row in results["samples"]["rfc_halluc_type1"] for t in row["n_traces"]]
    assert [trace["sample"] for trace in traces] == [0, 1, 0, 1]
    assert all(t["response"] and t["stop_reason"] in ("stop", "length") for t in traces)
    assert len({trace["response"] for trace in traces}) == 4
    cut = sum(trace["stop_reason"] == "length" for trace in traces)
    assert results["results"]["rfc_halluc_type1"]["truncation_rate,none"] == cut / 4
