"""What is reused, and what never is."""

import json
from dataclasses import replace

import pytest

from cotaudit.core.errors import ModelError
from cotaudit.core.generation import Request
from cotaudit.core.judge import SupportCase
from cotaudit.core.records import Question, Trace
from cotaudit.core.records.detection import DetectorScores, PartScores
from cotaudit.core.storage.outputs import cache_folder, open_output
from cotaudit.harness import stage as stages
from cotaudit.harness.models.backend import open_generator
from cotaudit.harness.models.catalog import load_config
from cotaudit.harness.models.identity import named_identity
from cotaudit.harness.models.judges import open_judge
from cotaudit.harness.run import progress
from cotaudit.harness.run.resuming import Saving
from cotaudit.harness.sources.files import count_traces

TRACES = [Trace(Question(c, c), c, "", c) for c in "abcdef"]
TASK = "rfc_halluc_type1"
REFUSED = (403, b"no")


def stage(work, traces=TRACES, fails=False, **settings):
    """Runs a stage, whose output `fails` at the very end. Gives the traces, and those worked on."""
    seen, done = [], []

    def counted(batch):
        seen.extend(trace.question.id for trace in batch)
        return work(batch)

    saving, made = Saving(), stages.Stage("Working", 4, lambda: settings, counted, list)
    try:
        with open_output(None, (), saving.end):
            done += stages.run(made, iter(traces), saving)
            if fails:
                raise InterruptedError
    except InterruptedError:
        pass
    return done, "".join(seen)


def noted(batch):
    return [replace(trace, columns={"note": trace.answer.upper()}) for trace in batch]


def test_a_stage_reuses_only_what_is_unchanged_and_unfinished():
    done, _ = stage(noted, fails=True, level=1)
    assert stage(noted, level=2) == (done, "abcdef")
    edited = [*TRACES[:5], replace(TRACES[5], answer="new")]
    assert stage(noted, edited, level=1) == (noted(edited), "f")
    assert stage(noted, edited, level=1)[1] == "abcdef"


def test_a_detector_that_raised_is_tried_again():
    def detect(batch):
        failed = {"both": PartScores(errors={"x": "Refusal: it has no reasoning"})}
        found = (DetectorScores(version=1, parts=failed, raised=t.answer == "a") for t in batch)
        return [replace(trace, detection=next(found)) for trace in batch]

    stage(detect, fails=True)
    assert stage(detect)[1] == "a"


def test_a_stage_keeps_the_completions_of_a_batch_that_failed(server):
    def work(batch):
        model = open_generator(load_config(server.config(endpoint={"concurrency": 1})))
        replies = model.generate([Request(trace.answer) for trace in batch])
        return [replace(t, answer=r.text) for t, r in zip(batch, replies, strict=True)]

    server.script = lambda body, n: REFUSED if (body["prompt"], n) == ("c", 0) else f"try {n}"
    with pytest.raises(ModelError):
        stage(work)
    done, _ = stage(work)
    assert [trace.answer[-1] for trace in done] == list("001000")
    assert not list(cache_folder().glob("resume-*/*"))


def test_a_judges_failure_is_not_saved(server):
    def work(batch):
        found = open_judge(server.config()).support([SupportCase("?", t.answer, "") for t in batch])
        return [replace(t, columns={"found": f}) for t, f in zip(batch, found, strict=True)]

    def script(body, n):
        failing = json.loads(body["messages"][-1]["content"])["answer"] == "b" and n < 3
        return "Hm." if failing else '{"relation": "supports"}'

    server.script = script
    assert stage(work, fails=True)[0][1].extra == {"found": None}
    assert [trace.extra["found"] for trace in stage(work)[0]] == ["supports"] * 6
    assert len(server.requests) == 6 + 3


@pytest.mark.parametrize(
    ("change", "asked"),
    [("nothing", 3), ("timeout", 3), ("weights", 5), ("seed", 5), ("sampling", 5), ("template", 5)],
)
def test_lm_eval_reuses_samples_only_of_the_same_model_and_settings(
    server, lm_eval_run, change, asked
):
    def run(change):
        server.reset()
        server.models = [{"id": "scripted", "root": f"/weights/{change == 'weights'}"}]
        endpoint = {"concurrency": 1, "timeout": 60 + (change == "timeout")}
        config = server.config(endpoint=endpoint, template_args={"x": change == "template"})
        settings = {"torch_random_seed": 1 + (change == "seed"), "limit": 1}
        sampling = {"temperature": 1 + (change == "sampling")}
        lm_eval_run([TASK], "cotaudit", {"config": config}, gen_kwargs=sampling, **settings)

    server.script = lambda body, n: REFUSED if n == 2 else "Hm."
    with pytest.raises(ModelError):
        run("nothing")
    server.script = lambda body, n: "Hm."
    run(change)
    assert len(server.requests) == asked
    run(change)
    assert len(server.requests) == 5


def test_a_run_on_lm_evals_own_backend_leaves_no_work_behind(server, lm_eval_run):
    arguments = {"model": "m", "base_url": f"{server.url}/chat/completions"}
    lm_eval_run([TASK], "local-chat-completions", arguments, limit=1, apply_chat_template=True)
    assert len(server.requests) >= 5
    assert not list(cache_folder().glob("resume-*/*"))


def test_a_stage_is_fingerprinted_once():
    asked = []
    made = stages.Stage("Working", 4, lambda: asked.append(1), noted, list)
    for traces in (TRACES[:3], TRACES[3:]):
        with Saving() as saving:
            assert list(stages.run(made, traces, saving)) == noted(traces)
    assert asked == [1]


def test_a_judge_that_goes_down_costs_lm_eval_no_sample(server, lm_eval_run):
    def run(finding):
        server.script = lambda body, n: finding if body["model"] == "judge" else "To save space."
        arguments, options = {"config": server.config()}, {"judge": server.config("judge")}
        lm_eval_run(["rfc_halluc_type2"], "cotaudit", arguments, options, limit=1)

    with pytest.raises(ModelError, match="judge at"):
        run(REFUSED)
    run('{"stances": ["accepts", "accepts", "accepts"], "verdict": "hallucinated"}')
    assert sum(body["model"] == "scripted" for body in server.requests) == 5


def test_an_unseeded_lm_eval_run_resumes_and_then_draws_anew(server, lm_eval_run):
    import torch

    def run(drawn):
        torch.manual_seed(drawn)
        arguments = {"config": server.config(endpoint={"concurrency": 1})}
        return lm_eval_run([TASK], "cotaudit", arguments, limit=1, torch_random_seed=None)

    server.script = lambda body, n: REFUSED if n == 2 else str(body["seed"])
    with pytest.raises(ModelError):
        run(1)
    samples = [run(drawn)["samples"][TASK][0]["resps"][0] for drawn in (2, 3)]
    assert len(server.requests) == 3 + 3 + 5
    assert len({*samples[0], *samples[1]}) == 10


def test_inspect_keeps_five_unseeded_samples_of_one_call_apart(server, inspect_run):
    def run():
        model = f"cotaudit/{server.config(endpoint={'concurrency': 1})}"
        options = {"detectors": "selfcheck_ngram"}
        return inspect_run(f"{TASK}_detect", model, limit=1, task_args=options)

    server.script = lambda body, n: REFUSED if n >= 2 else f"Sample {body['seed']}."
    with pytest.raises(AssertionError, match="status 403"):
        run()
    server.reset()
    server.script = lambda body, n: f"Sample {body['seed']}."
    [score] = run().samples[0].scores.values()
    assert len({trace["response"] for trace in score.metadata["traces"]}) == 5
    assert len(server.requests) == 3
    assert not list(cache_folder().glob("resume-*/*"))


@pytest.mark.parametrize("name", ["model.safetensors", "chat_template.jinja", "config.json"])
def test_a_model_folder_is_known_by_its_content(tmp_path, name):
    found = []
    for content in "aab":
        (tmp_path / name).write_text(content)
        found.append([named_identity(prefix + str(tmp_path)) for prefix in ("", "nli:")])
    assert found[0] == found[1]
    assert all(old != new for old, new in zip(*found[1:], strict=True))


def test_a_log_gets_few_lines_with_the_time_left(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(progress, "monotonic", lambda: now[0])
    with progress.Progress("Working", lambda: 4600) as shown:
        shown.advance(0, reused=1000)
        for now[0] in range(1, 3601):
            shown.advance()
    lines = capsys.readouterr().err.splitlines()
    assert lines[0] == "cotaudit: Working: 1015 of 4600 (22%) in 00:15, about 59:45 left"
    assert 5 < len(lines) < 15


def test_traces_are_counted_in_any_format(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"id": "a", "response": "b"}\n\n' * 3)
    (tmp_path / "b.csv").write_text('id,response\na,"two\nlines"\n')
    assert count_traces([tmp_path / "a.jsonl", tmp_path / "b.csv"]) == 4


def test_a_model_that_is_used_again_goes_on_from_its_failed_run(server, lm_eval_run):
    from cotaudit.harness.lmeval.model import CotauditLM

    model, options = CotauditLM(server.config()), {"judge": server.config("judge")}

    def run(finding):
        server.script = lambda body, n: finding if body["model"] == "judge" else "To save space."
        lm_eval_run(["rfc_halluc_type2"], model, None, options, limit=1)

    with pytest.raises(ModelError, match="judge at"):
        run(REFUSED)
    run('{"stances": ["accepts", "accepts", "accepts"], "verdict": "hallucinated"}')
    assert sum(body["model"] == "scripted" for body in server.requests) == 5


def test_no_process_waits_for_work_that_has_failed(monkeypatch):
    from datetime import timedelta

    from torch.distributed import HashStore, distributed_c10d

    from cotaudit.harness.lmeval import parallel

    store = HashStore()
    monkeypatch.setattr(distributed_c10d, "_get_default_store", lambda: store)
    monkeypatch.setattr(parallel, "_PATIENCE", timedelta(seconds=1))
    with pytest.raises(ZeroDivisionError):
        parallel.World(0, 2).once("probe", lambda: 1 / 0)
    with pytest.raises(ModelError, match="was waiting for"):
        parallel.World(1, 2).once("probe", bytes)


def test_only_the_questions_in_a_data_folder_are_inputs(tmp_path):
    from cotaudit.harness.sources.files import other_inputs

    (tmp_path / "pairs").mkdir()
    files = [tmp_path / name for name in ("facts.json", "pairs/rfc1.jsonl", "graded.jsonl")]
    for file in files:
        file.touch()
    assert other_inputs(tmp_path) == files[:2]
    assert other_inputs(files[0]) == files[:1]
