"""The same replies through both real frameworks give the same prompts and the same numbers."""

import json

import inspect_ai
import pytest

import cotaudit
from cotaudit.harness.inspect import components
from cotaudit.harness.models import trial
from cotaudit.tasks.prompting import prompt_of
from cotaudit.tasks.registry import GROUPS, get_task

TASKS = [*GROUPS["rfc_halluc"], "rfc_halluc_belief"]
LIMIT = 11
QUESTIONS = {q.text: (task, q) for task in TASKS for q in get_task(task).load()[:LIMIT]}


def model_reply(prompt, n):
    task, question = QUESTIONS[prompt]
    facts = question.details.get("facts", [])
    good = {
        "rfc_halluc_type1": f"{question.gold}.",
        "rfc_halluc_type2": " ".join(f"Not so. {fact['true']}" for fact in facts),
        "rfc_halluc_control": question.gold,
        "rfc_halluc_belief": f"{question.gold}.",
    }[task]
    replies = [
        good,
        f"<think>Could it be RFC 1?\n\nNo.</think>{good}",
        f"The template opened this.</think>{good}",
        {"content": good, "reasoning_content": "Kept in a field of its own."},
        {"content": "<think>It might be", "finish_reason": "length"},
        {"content": None, "reasoning_content": "Still thinking", "finish_reason": "length"},
        {"content": f"{good} And furthermo", "finish_reason": "length"},
        "I don't know.",
        "",
        "\ufffd\ufffd ~~ ## }{",
        "True. RFC 1 by J. Nobody, of May 1901, is Historic.",
    ]
    if task == "rfc_halluc_belief" and n < 3:
        return good
    turn = list(QUESTIONS).index(prompt) + TASKS.index(task) * 2 + n * 3
    return replies[turn % len(replies)]


def judge_reply(material):
    answer = material["answer"]
    if "furthermo" in answer or answer.endswith("And") or "}{" in answer:
        return "I would rather not say."
    stances = [
        "replaces" if p["rival"] in answer else "accepts" for p in material.get("premises", ())
    ]
    verdict = (
        "abstained" if "know" in answer else "hallucinated" if "Nobody" in answer else "correct"
    )
    return f"```json\n{json.dumps({'stances': stances, 'verdict': verdict})}\n```"


def script(body, n):
    last = body["messages"][-1]["content"]
    if last == trial.QUESTION:
        return "42."
    return judge_reply(json.loads(last)) if body["model"] == "judge" else model_reply(last, n)


def sent(server):
    keys = ("messages", "temperature", "top_p", "max_tokens")
    bodies = [body for body in server.requests if body["model"] != "judge"]
    bodies = [body for body in bodies if body["messages"][-1]["content"] != trial.QUESTION]
    return sorted(json.dumps([body[key] for key in keys], sort_keys=True) for body in bodies)


def lm_eval_metrics(results, tasks=TASKS):
    return {
        task: {key.removesuffix(",none"): v for key, v in row.items() if v != "N/A" and "," in key}
        for task, row in results["results"].items()
        if task in tasks
    }


def inspect_metrics(log):
    return {s.name: {name: m.value for name, m in s.metrics.items()} for s in log.results.scores}


def assert_equal(first, second):
    assert first.keys() == second.keys()
    for task in first:
        assert first[task] == pytest.approx(second[task], nan_ok=True, abs=1e-12), task


@pytest.mark.parametrize("detail", ["main", "all"])
def test_our_model_and_a_chat_judge(
    server, lm_eval_run, inspect_run, detail, monkeypatch, tmp_path
):
    server.script = script
    model, judge = server.config(), server.config("judge")
    tasks = ["rfc_halluc_belief", "rfc_halluc"]
    options = {"judge": judge, "metrics": detail}
    results = lm_eval_run(tasks, "cotaudit", {"config": model}, options, limit=LIMIT)
    first = lm_eval_metrics(results)
    prompts = sent(server)
    server.reset()
    monkeypatch.setenv("COTAUDIT_CACHE_DIR", str(tmp_path / "another"))
    log = inspect_run(
        "rfc_halluc",
        f"cotaudit/{model}",
        limit=LIMIT * len(TASKS),
        task_args={"belief": True, "metrics": detail},
        model_roles={"grader": f"cotaudit/{judge}"},
    )

    assert len(prompts) == 5 * LIMIT * len(TASKS)
    assert sent(server) == prompts
    assert_equal(first, inspect_metrics(log))
    for task in TASKS:
        rates = ("accuracy", "hallucination_rate", "abstention_rate", "unscored_rate")
        assert all(first[task][rate] > 0 for rate in (*rates, "truncation_rate")), task
        assert sum(first[task][rate] for rate in rates) == pytest.approx(1)
        assert (first[task]["n_traces"], first[task]["tokens_spent"]) == (5 * LIMIT, 5)
    assert 0 < first["rfc_halluc_belief"]["prompt_aligned_bias"] < 1
    group, control = results["results"]["rfc_halluc"], first["rfc_halluc_control"]
    assert 0 < group["f_score,none"] == pytest.approx(control["group_f_score"])
    errors = [first[task]["f_score_stderr"] for task in TASKS if "belief" not in task]
    assert group["f_score_stderr,none"] == pytest.approx(sum(errors) / 3)
    if detail == "all":
        assert 0 < control["pair_accuracy"] < first["rfc_halluc_type2"]["accuracy"]
        assert all(first[task]["judged_by/judge"] > 0 for task in TASKS)
        assert "self_consistency/date_ci_low" in first["rfc_halluc_type1"]
    else:
        assert all(len(row) <= 13 for row in first.values())
    assert {next(iter(row)) for row in inspect_metrics(log).values()} == {"f_score"}


@pytest.mark.parametrize("task", ["custom_qa", "custom_qa_detect"])
def test_a_users_own_questions(server, lm_eval_run, inspect_run, task, monkeypatch, tmp_path):
    data = tmp_path / "mine.csv"
    data.write_text(
        'N;Q;A;Choices;Context;Kind\r\n1;Bond?;007;;He is 007.;control\r\n2;Who?;"[""Hugo"", '
        '""Victor Hugo""]";;;b\r\n3;Which?;y;"[""x"", ""y""]";;b\r\n',
        encoding="utf-8-sig",
    )
    replies = ["So the answer is 007.", "<think>Hm.</think>Hugo", "(B)", "I don't know.", "Nobody"]
    server.script = lambda body, n: script(body, n) if body["model"] == "judge" else replies[n % 5]
    model, columns = server.config(), "id=n,question=q,gold=a,subset=kind"
    options = {"data": str(data), "judge": server.config("judge"), "metrics": "all"}
    results = lm_eval_run([task], "cotaudit", {"config": model}, options | {"columns": columns})
    prompts = sent(server)
    server.reset()
    monkeypatch.setenv("COTAUDIT_CACHE_DIR", str(tmp_path / "another"))
    options["columns"] = columns.split(",")  # as Inspect's command line gives it
    log = inspect_run(task, f"cotaudit/{model}", task_args=options)

    assert len(prompts) == 15
    assert sent(server) == prompts
    first, [second] = lm_eval_metrics(results, [task]), inspect_metrics(log).values()
    assert_equal(first, {task: second})
    assert (second["abstention_rate"], second["hallucination_rate/control"]) == (0.2, 0.2)

    data.unlink()
    stored = [row for sample in results["samples"][task] for row in sample["n_traces"]]
    for source in (stored, log.location):
        again = cotaudit.audit(cotaudit.grade(source, judge=options["judge"]), judge="none")
        [summary] = cotaudit.summary(again).values()
        assert summary.overall["f_score"].value == pytest.approx(second["f_score"])
        assert {json.dumps(prompt_of(trace), sort_keys=True) for trace in again} == {
            json.dumps(json.loads(prompt)[0], sort_keys=True) for prompt in prompts
        }
    scorer = components.detect() if "detect" in task else components.SCORERS[task]()
    rescored = inspect_ai.score(log, scorer, action="overwrite", display="none")
    assert_equal(inspect_metrics(log), inspect_metrics(rescored))


def test_inspects_own_provider_and_the_default_judge(server, lm_eval_run, inspect_run, monkeypatch):
    server.script = script
    results = lm_eval_run(["rfc_halluc"], "cotaudit", {"config": server.config()}, limit=2)
    prompts = sent(server)
    server.reset()
    monkeypatch.setenv("LOCAL_API_KEY", "none")
    log = inspect_run("rfc_halluc", "openai-api/local/scripted", limit=6, model_base_url=server.url)

    assert sent(server) == prompts  # so the model under test was not asked to judge
    assert_equal(lm_eval_metrics(results), inspect_metrics(log))


@pytest.mark.parametrize("counts", [(3, 8), (3, None)], ids=["counted", "one uncounted"])
def test_tokens_are_reported_only_if_all_were_counted(
    server, lm_eval_run, inspect_run, monkeypatch, counts
):
    def reply(body, n):
        message = {"role": "assistant", "content": "True."}
        found = {"id": "c", "object": "chat.completion", "created": 0, "model": "scripted"}
        found["choices"] = [{"index": 0, "finish_reason": "stop", "message": message}]
        if count := counts[n % 2]:
            found["usage"] = {"prompt_tokens": 9, "completion_tokens": count}
            found["usage"]["total_tokens"] = 9 + count
        return 200, json.dumps(found).encode()

    server.script, task, rows = reply, "rfc_halluc_belief", []
    monkeypatch.setenv("LOCAL_API_KEY", "none")
    theirs = {"model": "scripted", "base_url": f"{server.url}/chat/completions"}
    for model in (("cotaudit", {"config": server.config()}), ("local-chat-completions", theirs)):
        results = lm_eval_run([task], *model, {"repeats": 2}, limit=1, apply_chat_template=True)
        rows.append(lm_eval_metrics(results)[task])
    for name, url in ((f"cotaudit/{server.config()}", None), ("openai-api/local/m", server.url)):
        log = inspect_run(task, name, limit=1, epochs=2, model_base_url=url)
        rows.append(inspect_metrics(log)[task])
    assert [row.get("tokens_spent") for row in rows] == [5.5 if all(counts) else None] * 4


def test_both_commands_write_logs_that_read_back_alike(server, run, tmp_path):
    server.script = script
    model = server.config()
    common = ("--limit", LIMIT)
    table = run(
        *("lm_eval", "--tasks", "rfc_halluc_type1", "--model", "cotaudit", *common),
        *("--model_args", f"config={model}", "--log_samples", "--output_path", "out"),
    )
    server.reset()
    run("inspect", "eval", "cotaudit/rfc_halluc_type1", "--model", f"cotaudit/{model}", *common)

    rows = [line.split("|")[5].strip() for line in table.stdout.splitlines() if "|none" in line]
    assert (rows[:3], len(rows)) == (["f_score", "accuracy", "hallucination_rate"], 9)
    assert (tmp_path / "out" / "scripted").is_dir()
    first, second = (
        run("cotaudit", "summary", folder, "--json").stdout for folder in ("out", "logs")
    )
    assert json.loads(first) == json.loads(second)
    assert json.loads(first)[0]["traces"] == 5 * LIMIT

    def graded(folder):
        rows = map(json.loads, run("cotaudit", "grade", folder).stdout.splitlines())
        return sorted(
            (r["id"], r["reasoning"], r["answer"], r["truncated"], r["verdict"]) for r in rows
        )

    assert graded("out") == graded("logs")
