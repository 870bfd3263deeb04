import anyio
import pytest
from inspect_ai.model import ContentReasoning

from cotaudit.harness.inspect import solvers
from cotaudit.harness.inspect.batching import Batcher
from cotaudit.harness.sources.files import read_traces

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BELIEF = "rfc_halluc_belief"


def metrics(log):
    return {name: metric.value for name, metric in log.results.scores[-1].metrics.items()}


def test_reasoning_is_kept_apart_and_each_epoch_has_its_own_seed(server, inspect_run):
    server.script = lambda body, n: "Let me see.</think>False."
    log = inspect_run(BELIEF, f"cotaudit/{server.config()}", limit=1, seed=3)
    output = log.samples[0].output
    assert output.message.content[0] == ContentReasoning(reasoning="Let me see.")
    assert output.completion == "False."
    assert len({body["seed"] for body in server.requests}) == 5


def test_flags_outrank_the_config_which_outranks_the_task(server, inspect_run):
    config = server.config(sampling={"temperature": 0.9, "max_tokens": 99})
    inspect_run(BELIEF, f"cotaudit/{config}", limit=1, temperature=0.6)
    sent = {(body["temperature"], body["max_tokens"], body["top_p"]) for body in server.requests}
    assert sent == {(0.6, 99, 0.95)}


def test_hf_greedy_truncation_and_warnings(inspect_run, monkeypatch):
    warned = []
    monkeypatch.setattr(solvers, "warn_once", warned.append)
    monkeypatch.setattr("cotaudit.harness.inspect.metrics.warn_once", warned.append)
    settings = {"limit": 1, "max_tokens": 3, "temperature": 0, "max_connections": 5}
    log = inspect_run("rfc_halluc_type1", f"hf/{SMALL}", **settings)
    assert metrics(log)["truncation_rate"] == 1
    assert len({sample.output.completion for sample in log.samples}) == 1
    assert any("--max-tokens" in text for text in warned)
    assert not any("chat template" in text for text in warned)
    inspect_run(BELIEF, f"hf/{SMALL}", model_args={"use_chat_template": False}, **settings)
    assert any("use_chat_template=false" in text for text in warned)


def test_our_local_model_draws_different_samples(inspect_run):
    log = inspect_run("rfc_halluc_type1", "cotaudit/smollm2-135m", limit=1, max_tokens=24, seed=0)
    assert len({sample.output.completion for sample in log.samples}) > 1
    assert metrics(log)["n_traces"] == 5


def test_a_run_does_not_borrow_an_earlier_runs_answers(server, inspect_run):
    model, judge = f"cotaudit/{server.config()}", {"judge": server.config("judge")}
    judge["metrics"] = "all"
    inspect_run("rfc_halluc_type2", model, limit=1, task_args=judge)
    assert "pair_accuracy" not in metrics(
        inspect_run("rfc_halluc_control", model, limit=1, task_args=judge)
    )


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_an_unscored_log_can_be_read_and_scored_later(server, inspect_run, run, log_format):
    from pathlib import Path

    server.script = lambda body, n: "<think>Hmm.</think>False." if n else "True."
    log = inspect_run(
        BELIEF, f"cotaudit/{server.config()}", limit=1, score=False, log_format=log_format
    )
    traces = [trace for trace, _ in read_traces([Path(log.location)])]
    assert sorted(trace.sample for trace in traces) == [0, 1, 2, 3, 4]
    assert sorted(trace.reasoning for trace in traces) == ["", *["Hmm."] * 4]
    assert {trace.task for trace in traces} == {BELIEF}
    if log_format == "eval":
        run("inspect", "score", log.location, "--scorer", f"cotaudit/{BELIEF}", "--overwrite")
        assert "80.0" in run("cotaudit", "summary", log.location).stdout


def test_the_command_shows_a_mistake_without_a_traceback(run, tmp_path):
    (tmp_path / "m.yaml").write_text("id: x\nsampling:\n  temprature: 1\n")
    result = run("inspect", "eval", f"cotaudit/{BELIEF}", "--model", "cotaudit/m.yaml", ok=False)
    assert "sampling.temperature" in result.stdout + result.stderr


def test_the_batcher_gathers_calls_and_shares_a_failure():
    batches = []

    def work(items, deliver):
        batches.append(sorted(items))
        if 0 in items:
            deliver(items.index(1), "early")
            raise ValueError("broken")
        return [item * 2 for item in items]

    async def main(items):
        batcher, results = Batcher(work), {}

        async def call(item):
            try:
                results[item] = await batcher(item)
            except ValueError as error:
                results[item] = str(error)

        async with anyio.create_task_group() as group:
            for item in items:
                group.start_soon(call, item)
        return results

    assert anyio.run(main, [1, 2, 3]) == {1: 2, 2: 4, 3: 6}
    assert anyio.run(main, [0, 1, 2]) == {0: "broken", 1: "early", 2: "broken"}
    assert batches == [[1, 2, 3], [0, 1, 2]]
