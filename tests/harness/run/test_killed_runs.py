"""Real commands, killed at several points or spread over processes, end as a plain run does."""

import json
import os
import signal
import socket
import time
from collections import Counter

import pytest

from cotaudit.harness.sources.files import read_traces
from cotaudit.tasks.registry import get_task

TASK = "rfc_halluc_type1"
KILL, INTERRUPT = int(signal.SIGKILL), int(signal.SIGINT)


def leftovers(folder):
    return [*folder.rglob("*.part"), *folder.glob("cache/resume-*/*")]


def results(path):
    rows = [(t.question.id, t.sample, t.response, t.verdict) for t, _ in read_traces([path])]
    return sorted(rows, key=lambda row: row[:2])


def lm_eval(model, arguments, output, settings="max_gen_toks=12", limit=3, repeats=2):
    return (
        *("lm_eval", "--tasks", TASK, "--model", model, "--model_args", arguments),
        *("--limit", limit, "--gen_kwargs", settings, "--log_samples", "-o", output),
        *("--metadata", json.dumps({"repeats": repeats})),
    )


def test_grading_survives_a_kill_an_interrupt_and_a_full_disk(start, tmp_path):
    questions = get_task(TASK).load()
    rows = ({"id": questions[n % 99].id, "response": f"RFC {n}."} for n in range(1100))
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    start("cotaudit", "grade", "in.jsonl", "-o", "plain.jsonl").succeed()
    command = ("cotaudit", "grade", "in.jsonl", "-o", "out.jsonl")

    assert start(*command, signal=KILL, after=1).wait() == -KILL
    assert list(tmp_path.glob(".out.jsonl.*.part"))
    interrupted = start(*command, signal=INTERRUPT, after=2)
    assert interrupted.wait() == 130
    assert "Reused 256 traces" in interrupted.output
    assert "Interrupted. cotaudit: The finished work is saved" in interrupted.output
    # The last row is graded, and there is no room for it.
    full = start(*command, largest_file=(tmp_path / "plain.jsonl").stat().st_size - 9)
    assert full.wait() == 1
    assert "Reused 768 traces" in full.output
    assert "error: Cannot write out.jsonl" in full.output
    assert not (tmp_path / "out.jsonl").exists()

    assert "Reused 1100 traces" in start(*command).succeed().output
    assert (tmp_path / "out.jsonl").read_bytes() == (tmp_path / "plain.jsonl").read_bytes()
    assert not leftovers(tmp_path)


@pytest.mark.parametrize("framework", ["lm_eval", "inspect"])
def test_a_served_run_is_killed_in_mid_request(start, server, tmp_path, framework):
    config, jobs, answered = server.config(endpoint={"concurrency": 1}), [], []
    # At these requests the run is killed, once it has had time to save the replies before.
    fatal = {4, 9}

    def script(body, n):
        if len(server.requests) in fatal:
            time.sleep(1)
            os.kill(jobs[-1].pid, KILL)
        else:
            answered.append(body["seed"])
        return f"Sample {body['seed']}."

    def launch(output):
        command = lm_eval("cotaudit", f"config={config}", output, repeats=5)
        if framework == "inspect":  # Unseeded.
            command = ("inspect", "eval", f"cotaudit/{TASK}", "--model", f"cotaudit/{config}")
            command += ("--limit", 3, "--display", "plain", "--log-dir", output)
        jobs.append(start(*command))
        return jobs[-1]

    server.script = script
    assert [launch(f"dead{n}").wait() for n in fatal] == [-KILL, -KILL]
    assert "Reused 7 " in launch("out").succeed().output

    found = results(tmp_path / "out")
    assert sorted(row[2] for row in found) == sorted(f"Sample {seed}." for seed in answered)
    assert len({row[:2] for row in found}) == len(set(answered)) == len(answered) == 15
    assert not leftovers(tmp_path)
    # A finished run leaves nothing to reuse.
    assert "Reused" not in launch("again").succeed().output
    assert len(answered) == 30
    assert (results(tmp_path / "again") == found) == (framework == "lm_eval")


@pytest.mark.parametrize("model", ["cotaudit", "guided"])
def test_lm_eval_resumes_local_weights(start, tiny, tmp_path, model):
    arguments = f"config={tiny},dtype=float32" + (",method=unguided" if model == "guided" else "")
    start(*lm_eval(model, arguments, "plain")).succeed()
    command = lm_eval(model, arguments, "out")

    assert start(*command, signal=KILL, after=1).wait() == -KILL
    interrupted = start(*command, signal=INTERRUPT, after=2)
    assert interrupted.wait() != 0
    assert interrupted.output.count("Interrupted.") == 1
    # lm-eval itself would only warn that it could not write.
    (tmp_path / "out").write_text("in the way")
    unwritten = start(*command)
    assert (unwritten.wait(), unwritten.work) == (1, 3)
    assert "Reused 3 of 6 samples" in unwritten.output
    (tmp_path / "out").unlink()

    assert start(*command).succeed().work == 0
    assert results(tmp_path / "out") == results(tmp_path / "plain")
    assert len({row[2] for row in results(tmp_path / "out")}) == 6
    assert not leftovers(tmp_path)


def test_inspect_resumes_a_search(start, tiny, tmp_path):
    def launch(output, **options):
        command = ("inspect", "eval", f"cotaudit/{TASK}", "--model", f"cotaudit/{tiny}")
        command += ("-M", "dtype=float32", "--solver", "cotaudit/guided", "-S", "method=unguided")
        command += ("--limit", 3, "--epochs", 2, "--max-tokens", 12, "--seed", 1)
        return start(*command, "--display", "plain", "--log-dir", output, **options)

    launch("plain").succeed()
    assert launch("dead", signal=KILL, after=2).wait() == -KILL
    interrupted = launch("dead", signal=INTERRUPT, after=1)
    interrupted.wait()
    assert "The finished work is saved" in interrupted.output
    assert launch("out").succeed().work <= 3
    assert results(tmp_path / "out") == results(tmp_path / "plain")
    assert not leftovers(tmp_path)


@pytest.mark.parametrize(
    ("model", "settings"), [("cotaudit", "temperature=0"), ("guided", "temperature=1")]
)
def test_two_processes_give_what_one_does(start, tiny, tmp_path, model, settings):
    def command(output):
        arguments = f"config={tiny},dtype=float32"
        return lm_eval(model, arguments, output, f"max_gen_toks=12,{settings}", limit=5)

    def metrics(output):
        [path] = (tmp_path / output).rglob("results_*.json")
        found = json.loads(path.read_text())
        return repr((found["results"], found["n-samples"]))

    def launch():
        """As two machines would, each with its own cache."""
        with socket.create_server(("127.0.0.1", 0)) as reserved:
            port = str(reserved.getsockname()[1])
        shared = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
        caches = [str(tmp_path / "cache"), str(tmp_path / "second")]
        return [
            start(*command("two"), env=shared | {"RANK": str(rank), "COTAUDIT_CACHE_DIR": cache})
            for rank, cache in enumerate(caches)
        ]

    # The second process keeps its work too, if the first cannot write the results.
    (tmp_path / "two").write_text("in the way")
    ranks = launch()
    assert [(job.wait(), job.work) for job in ranks] == [(1, 6), (0, 4)]
    (tmp_path / "two").unlink()
    assert [job.succeed().work for job in launch()] == [0, 0]
    trained = sum(job.output.count("Training the default probe") for job in ranks)
    assert trained == (model == "guided")
    assert "Training" not in start(*command("one")).succeed().output

    assert results(tmp_path / "two") == results(tmp_path / "one")
    assert list(Counter(row[0] for row in results(tmp_path / "two")).values()) == [2] * 5
    assert metrics("two") == metrics("one")
    assert not leftovers(tmp_path) + list(tmp_path.glob("second/resume-*/*"))


def test_no_file_holds_a_key(start, server, tmp_path, tmp_path_factory):
    keys = ("sk-in-the-variable", "pw-in-the-address", "key-in-the-query")
    server.folder = tmp_path_factory.mktemp("configs")
    address = f"{server.url.replace('//', f'//me:{keys[1]}@')}?api_key={keys[2]}&v=2"
    config = server.config(endpoint={"base_url": address, "api_key_env": "MY_KEY", "retries": 0})
    env = {"MY_KEY": keys[0], "XDG_DATA_HOME": str(tmp_path / "data"), "LMEVAL_LOG_LEVEL": "DEBUG"}
    echo = " ".join(keys)
    server.script = lambda body, n: (401, echo.encode()) if n == 1 else f"Your keys: {echo}"
    inspect = ("inspect", "eval", f"cotaudit/{TASK}", "--model", f"cotaudit/{config}")
    inspect += ("--limit", 1, "--log-format", "json", "--log-level-transcript", "debug")

    def leaks():
        files = [path for path in tmp_path.rglob("*") if path.is_file()]
        return [path for path in files if any(key.encode() in path.read_bytes() for key in keys)]

    failed = start(*lm_eval("cotaudit", f"config={config}", "out", limit=1), env=env)
    assert failed.wait() == 1
    assert "status 401, [key] [key] [key]" in failed.output
    assert leftovers(tmp_path)
    assert not leaks()
    start(*lm_eval("cotaudit", f"config={config}", "out", limit=1), env=env).succeed()
    start(*inspect, "--display", "plain", env=env).succeed()
    assert {row[2] for row in results(tmp_path / "logs")} == {"Your keys: [key] [key] [key]"}
    assert list(tmp_path.glob("data/**/trace*"))
    assert not leaks()
    assert server.paths[-1] == f"/v1/chat/completions?api_key={keys[2]}&v=2"
    assert server.keys[-1].startswith("Basic ")
