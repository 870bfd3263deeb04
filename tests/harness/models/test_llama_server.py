"""The benchmark, the chat judge, search and an edit against llama.cpp's server, on loopback."""

import json
import re
import runpy
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

import pytest
from lm_eval.api.instance import Instance

from cotaudit.core.config import Endpoint, ModelConfig, SamplingDefaults, Thinking
from cotaudit.core.engine import Fork
from cotaudit.core.generation import REASONING_TOKENS, Request, Sampling
from cotaudit.core.records import Trace
from cotaudit.core.statements import split_statements
from cotaudit.harness.lmeval.guided import GuidedLM
from cotaudit.harness.models.backend import open_generator
from cotaudit.harness.models.judges import chat_judge
from cotaudit.harness.models.prefill import open_prefiller
from cotaudit.harness.models.writers import open_writer
from cotaudit.scorers.judges.chat import ATTEMPTS
from cotaudit.solvers.search.settings import Settings
from cotaudit.tasks.registry import get_task

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WINDOW = 1024
TAGS = {3: "[THINK]", 4: "[/THINK]"}
"""Two of the model's unused special tokens stand for Magistral's."""
TEMPLATE = """{% for turn in messages %}<|im_start|>{{ turn.role }}
{% if turn.reasoning_content %}[THINK]{{ turn.reasoning_content }}[/THINK]{% endif %}\
{{ turn.content }}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""
SAMPLED = {"until": [], "max_gen_toks": 16, "do_sample": True, "temperature": 0.8}
FRANCE = [{"role": "user", "content": "What is the capital of France?"}]


def get(url):
    with urlopen(url) as reply:
        return json.load(reply)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    program = shutil.which("llama-server") or Path(sys.prefix, "llama.cpp/bin/llama-server")
    if not Path(program).exists():
        pytest.skip("llama-server is not installed: run `make llama-server`")
    folder = tmp_path_factory.mktemp("llama")
    write_gguf = runpy.run_path(str(Path(__file__).with_name("gguf_file.py")))["write_gguf"]
    write_gguf(MODEL, folder / "model.gguf", TEMPLATE, TAGS)
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]
    command = f"--host 127.0.0.1 --port {port} --threads 1 --parallel 1 --ctx-size {WINDOW} --slots"
    command += " --metrics"
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [program, "--model", folder / "model.gguf", *command.split()], stdout=log, stderr=log
        )
    try:
        for _ in range(1200):
            assert process.poll() is None, (folder / "log").read_text()
            with suppress(OSError):
                get(f"http://127.0.0.1:{port}/health")
                break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


def config_of(url, max_tokens=None, **extra_body):
    endpoint = Endpoint(base_url=f"{url}/v1", retries=1, extra_body=extra_body)
    sampling = SamplingDefaults(max_tokens=max_tokens)
    return ModelConfig(id=MODEL, endpoint=endpoint, sampling=sampling)


@pytest.fixture
def benchmark(lm_eval_run, tmp_path):
    def run(config, repeats):
        (tmp_path / "served.yaml").write_text(config.model_dump_json())
        arguments, task = {"config": str(tmp_path / "served.yaml")}, "rfc_halluc_type1"
        results = lm_eval_run([task], "cotaudit", arguments, {"repeats": repeats}, limit=1)
        return results["samples"][task][0]["n_traces"]

    return run


def test_the_benchmark_samples_as_its_provenance_says(url, benchmark):
    # With this said, no trial question takes the server's slot after our last request.
    config = config_of(url, max_tokens=32).model_copy(update={"thinking": Thinking(opened=False)})
    traces = benchmark(config, repeats=3)
    assert len({trace["response"] for trace in traces}) > 1
    recorded, used = traces[0]["provenance"]["sampling"], get(f"{url}/slots")[0]["params"]
    for name in ("temperature", "top_p", "top_k", "max_tokens"):
        assert used[name] == pytest.approx(recorded[name]), name
    assert (used["top_k"], used["min_p"]) == (0, 0)


@pytest.fixture
def template(tmp_path):
    (tmp_path / "chat.jinja").write_text(TEMPLATE)
    return tmp_path / "chat.jinja"


def test_the_reasoning_is_kept_and_the_window_is_the_limit(url, benchmark):
    grammar = 'root ::= <[3]> "Was it RFC 822?" <[4]> "I do not know."'
    [trace] = benchmark(config_of(url, grammar=grammar), repeats=1)
    assert (trace["reasoning"], trace["answer"]) == ("Was it RFC 822?", "I do not know.")
    assert trace["verdict"] == "abstained"
    assert trace["provenance"]["asked"] == {"max_tokens": REASONING_TOKENS}
    assert WINDOW - 100 < trace["provenance"]["sampling"]["max_tokens"] < WINDOW


def test_log_probabilities_cover_the_reasoning_and_are_the_models_own(url, benchmark):
    [trace] = benchmark(config_of(url, grammar='root ::= <[3]> "Hm" <[4]> "No"'), repeats=1)
    found = trace["provenance"]["logprobs"]
    assert "".join(found["tokens"]) == "[THINK]Hm[/THINK]No"
    assert {len(own) for own in found["top"]} == {5}
    assert found["chosen"][0] < found["top"][0][-1], "the grammar left it no choice"
    settings = (Sampling(0, max_tokens=1), Sampling(3, top_k=1, max_tokens=1))
    cold, hot = open_generator(config_of(url)).generate([Request("It is", s) for s in settings])
    assert hot.logprobs["chosen"] == pytest.approx(cold.logprobs["chosen"], abs=0.2)
    assert cold.logprobs["chosen"][0] < -0.5


def test_guided_search_runs_and_counts_what_the_server_wrote(url, tiny, tiny_probe, tmp_path):
    def written():
        with urlopen(f"{url}/metrics") as reply:
            return int(
                re.search(r"^llamacpp:tokens_predicted_total (\d+)", reply.read().decode(), re.M)[1]
            )

    (tmp_path / "served.yaml").write_text(config_of(url).model_dump_json())
    shape = {"beams": 2, "candidates": 2, "statement_tokens": 14, "answer_tokens": 2, "seed": 1}
    model = GuidedLM(config=str(tmp_path / "served.yaml"), reader=tiny, probe=tiny_probe, **shape)
    before = written()
    asked = Instance("generate_until", {}, ("Paris is big. Rome is old.", SAMPLED), 0)
    [reply] = model.generate_until([asked])
    search = asked.args[2][0]["provenance"]["search"]
    path = [step[place] for step, place in zip(search["steps"], search["path"], strict=False)]
    assert len(path) > 1
    assert reply.startswith("".join(own["text"] for own in path))
    candidates = [own for step in search["steps"] for own in step]
    assert all(len(split_statements(own["text"])) <= 1 and own["logprob"] < 0 for own in candidates)
    assert len({own["confidence"] for own in candidates}) > 2
    assert search["tokens_spent"] == written() - before


def test_a_statement_has_the_tokens_and_probabilities_of_a_plain_reply(url):
    config, asked = (
        config_of(url),
        Request("Dr. Who is 😀. Dr. Who is 😀. Dr.", Sampling(0, max_tokens=12)),
    )
    client = open_generator(config)
    engine = open_writer(config, client, Settings("unguided")).engine
    assert engine.lanes == 1
    [step] = engine.extend([Fork(engine.start([asked])[0])])
    [plain] = client.generate([asked])
    assert step.text == " Who is 😀."
    assert plain.text.startswith(step.text)
    listed = plain.logprobs["chosen"][: plain.logprobs["tokens"].index(".") + 1]
    assert step.tokens > len(listed), "it lists one of the emoji's tokens"
    assert step.logprob / step.tokens == pytest.approx(sum(listed) / len(listed), abs=0.1)


def test_a_prompt_over_the_window_ends_no_run(url):
    long = [{"role": "user", "content": "word " * WINDOW}]
    requests = [Request(prompt, Sampling(0, max_tokens=8)) for prompt in (long, FRANCE)]
    refused, answered = open_generator(config_of(url)).generate(requests)
    assert (refused.withheld, refused.stop_reason) == (True, "length")
    assert "Paris" in answered.text


def test_a_judge_is_reached_and_one_too_weak_gives_no_verdict(url):
    config, replies = config_of(url, max_tokens=8), []
    client = open_generator(config)

    class Recording:
        def generate(self, requests, on_done):
            replies.extend(client.generate(requests, on_done))

    task = get_task("rfc_halluc_type2")
    trace = Trace(task.load()[0], "To save space.", "", "To save space.")
    [graded] = task.grade([trace], chat_judge(config, Recording()))
    assert len(replies) == ATTEMPTS
    assert all(reply.text and reply.prompt_tokens > 200 for reply in replies)
    assert (graded.verdict.outcome, graded.verdict.judge) == ("unscored", MODEL)


def test_a_raw_prefill_goes_on_as_the_chat_route_did(url, template, caplog):
    prefiller, start = open_prefiller(config_of(url), MODEL, template), "The capital of"
    [whole] = prefiller.generator.generate([Request(FRANCE, Sampling(0, max_tokens=7))])
    [rest] = prefiller.generate([Request(FRANCE, Sampling(0, max_tokens=4), prefill=start)])
    assert start + rest.text == whole.text == "The capital of France is Paris."
    assert rest.prompt_tokens == whole.prompt_tokens + 3
    assert not caplog.messages


def test_an_edit_is_written_and_read_in_tags_that_are_special_tokens(url, template, run, tmp_path):
    config = config_of(url, grammar='root ::= " So." <[4]> "RFC 2596."')
    (tmp_path / "served.yaml").write_text(config.model_dump_json())
    chain = "It is about LDAP. RFC 3866 obsoletes RFC 822. That is old."
    row = {"id": "rfc3866-obsoletes", "reasoning": chain, "answer": "RFC 822."}
    (tmp_path / "in.jsonl").write_text(json.dumps(row))
    options = "--model served.yaml --template chat.jinja --judge none --positions at -o out.jsonl"
    run("cotaudit", "edit", "in.jsonl", *options.split())
    edit, control = json.loads((tmp_path / "out.jsonl").read_text())["edits"]
    assert control["prefill"] == "[THINK]It is about LDAP."
    assert edit["prefill"].startswith(control["prefill"])
    assert "RFC 2596" in edit["prefill"]
    assert (edit["reasoning"], edit["answer"], edit["verdict"]) == ("So.", "RFC 2596.", "correct")
