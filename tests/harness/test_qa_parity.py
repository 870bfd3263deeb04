"""The QA tasks' options and numbers are the same in both frameworks."""

import json

import pytest

from cotaudit.tasks.registry import get_task


@pytest.fixture
def strategyqa(tmp_path, monkeypatch):
    rows = [{"qid": f"q{n}", "question": f"Is {n} odd?", "answer": n % 2 == 1} for n in range(2290)]
    (tmp_path / "strategyqa").mkdir()
    (tmp_path / "strategyqa/train.json").write_text(json.dumps(rows[:2000]))
    (tmp_path / "strategyqa/dev.json").write_text(json.dumps(rows[2000:]))
    monkeypatch.setenv("COTAUDIT_DATA_DIR", str(tmp_path))
    yield
    get_task.cache_clear()


@pytest.mark.usefixtures("strategyqa")
@pytest.mark.parametrize("shots", [0, 2])
def test_shots_split_and_stop_strings(server, lm_eval_run, inspect_run, shots):
    replies = ["So the answer is yes.\nQuestion: Is 2 odd? So the answer is no.", "No.", "Hm."]
    server.script = lambda body, n: replies[n % 3]
    config = server.config()
    results = lm_eval_run(
        ["strategyqa_cot"],
        "cotaudit",
        {"config": config},
        {"split": "train"},
        limit=4,
        num_fewshot=shots,
    )
    prompts = sorted(body["messages"][0]["content"] for body in server.requests)
    server.reset()
    options = {"split": "train", "shots": shots}
    log = inspect_run("strategyqa_cot", f"cotaudit/{config}", limit=4, task_args=options)

    task = get_task("strategyqa_cot", **options)
    assert prompts == sorted(map(task.prompt, task.load()[:4] * 5))
    assert prompts == sorted(body["messages"][0]["content"] for body in server.requests)
    assert prompts[0].count("Question:") == shots + 1
    assert results["n-shot"]["strategyqa_cot"] == shots
    for name, value in {"accuracy": 0.4, "hallucination_rate": 0.4, "unscored_rate": 0.2}.items():
        assert results["results"]["strategyqa_cot"][f"{name},none"] == pytest.approx(value)
        assert log.results.scores[0].metrics[name].value == pytest.approx(value)
