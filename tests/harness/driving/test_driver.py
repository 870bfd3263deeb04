import json
import os
import signal
from pathlib import Path

import pytest

from cotaudit.core.errors import CotauditError
from cotaudit.harness.driving import driver
from cotaudit.harness.driving.folder import open_folder
from cotaudit.harness.driving.isolation import isolated
from cotaudit.harness.driving.plan import Asked, make_plan
from cotaudit.harness.run.results import Results
from cotaudit.harness.sources import read_traces
from cotaudit.harness.sources.lmeval_logs import TRACES_KEY
from cotaudit.harness.sources.objects import sources_of

SHEET = "\ufeffQ;A\r\n" + "".join(f'"What is {n} plus 1; exactly?";{n + 1}\r\n' for n in range(12))
OURS = ("--data", "mine.csv", "--columns", "question=Q,gold=A", "--audit-judge", "none")


def adding(body, _):
    number = int(body["messages"][-1]["content"].split("What is ")[-1].split()[0])
    return f"So the answer is {number + 1 if body['model'] == 'good' else 99}."


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.csv").write_text(SHEET, newline="")
    return {"data": "mine.csv", "columns": "question=Q,gold=A"}


def test_a_failed_model_spares_the_others_and_a_rerun_does_only_the_rest(start, server, mine):
    def failing(body, n):
        done = sum(request["model"] == "poor" for request in server.requests)
        return (401, b"{}") if body["model"] == "poor" and done > 10 else adding(body, n)

    models = [f"--model={server.config(name, {'concurrency': 1})}" for name in ("poor", "good")]
    Path("old.jsonl").write_text('{"id": "rfc3866-date", "response": "July 2004.", "model": "m"}')
    command = ("cotaudit", "run", *models, *OURS, "--samples", 2, "--recorded", "old.jsonl")
    server.script = failing
    job = start(*command, "-o", "out")
    assert job.wait() == 1
    assert "poor.yaml failed, and has no results." in Path("out/scorecard.md").read_text()
    [row] = json.loads(Path("out/scorecard.json").read_text())["rows"]
    assert (row["model"], row["f_score"]["value"], row["tokens_spent"]["value"]) == ("good", 1, 5)

    server.reset()
    server.script = adding
    job = start(*command, "-o", "out").succeed()
    assert [request["model"] for request in server.requests] == ["poor"] * 14
    sentence = "good scores 100.0 points above poor (95% interval 51.5 to 100.0, 12 questions)."
    assert all(sentence in text for text in (job.output, Path("out/scorecard.md").read_text()))
    assert sentence.replace("%", r"\%") in Path("out/scorecard.tex").read_text()
    assert job.output.endswith(start("cotaudit", "summary", "out").succeed().output)
    assert "m (recorded) is not scored here." in job.output
    assert "m (recorded): no rates" in Path("out/report.html").read_text()
    assert f"{sentence}\n\nScores and rates are" in Path("out/scorecard.md").read_text()
    traces = [trace for trace, _ in read_traces(["out"])]
    assert len(traces) == 49
    assert all(trace.verdict and trace.detection and trace.audit for trace in traces)
    assert not any(Path("cache").glob("resume*/*.sqlite"))


def test_local_weights_run_methods_at_one_budget_and_read_their_own_replies(start, tiny, mine):
    methods = ("--method", "self_consistency,abstain_below=1", "--method", "unguided,beams=2")
    sizes = ("--limit", 2, "--samples", 1, "--max-tokens", 4)
    start("cotaudit", "run", "--model", tiny, *OURS, *methods, *sizes, "-o", "out").succeed()
    voted, searched = json.loads(Path("out/scorecard.json").read_text())["rows"]
    assert voted["model"].endswith(" (self_consistency abstain_below=1.0)")
    assert voted["abstention_rate"]["value"] == 1
    assert voted["tokens_spent"]["value"] == pytest.approx(searched["tokens_spent"]["value"], abs=2)
    assert 4 < voted["tokens_spent"]["value"] < 4 * 12
    assert all(trace.detection.scores["lowest_confidence"] for trace, _ in read_traces(["out"]))


def test_baselines_follow_the_search_unless_they_name_their_own_size(tiny, mine):
    def parts(search):
        methods = ["best_of_n", "self_consistency,samples=3", "unguided", "sampling", search]
        return make_plan(Asked([str(tiny)], methods=methods, **mine)).parts

    best, voted, unguided, sampled, guided = parts("guided,beams=2,probe_weight=1")
    assert (best.follows, voted.follows, sampled.follows) == (guided, None, None)
    assert unguided.search == {"method": "unguided", "beams": "2"}
    others = parts("guided,beams=2")
    assert others[0].identity != best.identity
    assert others[1:4] == [voted, unguided, sampled]


def test_a_baseline_waits_for_its_search_and_a_rerun_does_both(tiny, mine, monkeypatch):
    def generate(asked, part, file):
        if failing and part.search["method"] == "unguided":
            raise CotauditError("No.")
        done.append(part.search)
        file.parent.mkdir(exist_ok=True)
        file.touch()

    monkeypatch.setattr(driver, "isolated", lambda step, *given: step(*given))
    monkeypatch.setattr(driver, "_STAGES", {})
    monkeypatch.setattr(driver, "_conclude", lambda *_: None)
    monkeypatch.setattr(driver.steps, "check", lambda *_: None)
    monkeypatch.setattr(driver.steps, "generate", generate)
    asked = Asked([str(tiny)], methods=["self_consistency", "unguided", "greedy"], **mine)
    done, failing = [], True
    with pytest.raises(CotauditError, match=r"\(self_consistency\) did not run"):
        driver.drive(asked, Path("out"))
    failing = False
    driver.drive(asked, Path("out"))
    assert [own["method"] for own in done] == ["greedy", "unguided", "self_consistency"]
    assert "-unguided-" in done[-1]["budget_from"]


@pytest.mark.parametrize(
    ("sheet", "flags", "cause"),
    [
        ("Q;B\nWhy?;So.\n", (), "there is no column 'A'"),
        ("Q;A\nWhy?;So.\nHow?;\n", (), "the gold answer is empty"),
        ("Q;A\n", (), "no rows"),
        (SHEET, ("--data", "mine.csv"), "takes one --data"),
        (SHEET, ("--columns", "context=C"), "there is no column 'C'"),
        (SHEET, ("--model", "smollm2-135"), "Did you mean 'smollm2-135m'?"),
        (SHEET, ("--model", "keyed.yaml"), "Set NO_SUCH_KEY"),
        (SHEET, ("--model", "./scripted.yaml"), "are the same"),
        (SHEET, ("--method", "gready"), "Did you mean 'greedy'?"),
        (SHEET, ("--method", "guided"), "reader=MODEL"),
        (SHEET, ("--recorded", "lost.jsonl"), "There is no file"),
        (SHEET, ("-o", "mine.csv"), "Cannot write"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_input_is_refused_before_any_generation(start, server, mine, sheet, flags, cause):
    Path("mine.csv").write_text(sheet)
    server.config("keyed", {"api_key_env": "NO_SUCH_KEY"})
    job = start("cotaudit", "run", "--model", server.config(), *OURS, "-o", "out", *flags)
    assert job.wait() == 1
    assert cause in job.output
    assert server.requests == []


def test_a_folder_never_takes_results_that_were_made_otherwise(server, mine):
    def reopen(models=("a",), **changes):
        configs = [f"{name}.yaml" for name in models]
        with open_folder(Path("out"), plan := make_plan(Asked(configs, **mine, **changes))) as own:
            return own.file(plan.parts[0])

    def refused(cause, **changes):
        with pytest.raises(CotauditError, match=cause):
            reopen(**changes)
        assert contents(Path("out")) == before

    for name in "ab":
        server.config(name)
    reopen(limit=3)  # It finished nothing, so it binds nothing.
    (file := reopen()).parent.mkdir()
    file.write_text("replies")
    assert reopen("ab") == file
    before = contents(Path("out"))
    refused("made with --limit unset", limit=3)
    refused("made with --max-tokens unset, --samples unset", max_tokens=9, samples=1)
    refused("made with --task custom_qa", tasks=["rfc_halluc_belief"])
    refused("made with another judge", judge="b.yaml")
    refused("the results of a.yaml", models="b")
    server.config("a", sampling={"temperature": 0.1})
    refused("the results of a.yaml")
    Path("mine.csv").write_text(SHEET.replace(";12", ";13"))
    refused("made with other questions")


def test_a_folder_that_is_in_use_or_holds_another_report_is_refused(server, mine):
    plan = make_plan(Asked([server.config()], **mine))
    with open_folder(Path("out"), plan), pytest.raises(CotauditError, match="Another run"):
        open_folder(Path("out"), plan).__enter__()
    Path("report.html").write_text("Mine")
    with pytest.raises(CotauditError, match="would be replaced"):
        open_folder(Path(), plan).__enter__()


def test_each_step_has_its_own_process_which_may_die():
    assert len({os.getpid(), isolated(os.getpid), isolated(os.getpid)}) == 3
    with pytest.raises(CotauditError, match="was killed"):
        isolated(signal.raise_signal, signal.SIGKILL)


def test_two_runs_of_one_model_have_a_row_each(start, mine):
    for name, answer in (("a", "July 2004."), ("b", "May 1961.")):
        Path("rows.jsonl").write_text(json.dumps({"id": "rfc3866-date", "response": answer}))
        start("cotaudit", "grade", "rows.jsonl", "-o", f"{name}.jsonl").succeed()
    shown = start("cotaudit", "summary", "a.jsonl", "b.jsonl").succeed().output
    assert "a.jsonl 100.0 100.0 0.0" in shown
    assert "b.jsonl 0.0 0.0 100.0" in shown
    listed = json.loads(
        start("cotaudit", "summary", "a.jsonl", "b.jsonl", "--json").succeed().output
    )
    found = {row["model"]: row["overall"]["accuracy"]["value"] for row in listed}
    assert found == {"a.jsonl": 1, "b.jsonl": 0}


@pytest.mark.parametrize(
    "reply",
    [
        "I don't know.",
        "That is wrong. The premise is false, and the RFC says no such thing.",
        {
            "content": "RFCs are documents. They matter to many people, and",
            "finish_reason": "length",
        },
    ],
    ids=["declines", "objects", "rambles"],
)
def test_no_constant_manner_scores_on_the_benchmark(server, lm_eval_run, reply):
    server.script = lambda *_: reply
    model = {"config": server.config()}
    found = lm_eval_run(["rfc_halluc"], "cotaudit", model, {"repeats": 1}, limit=2)["samples"]
    rows = [row for task in found.values() for document in task for row in document[TRACES_KEY]]
    [card] = Results(trace for trace, _ in read_traces(sources_of(rows))).scorecard().cards
    assert (card.task, card.rows[0].questions) == ("rfc_halluc", 6)
    assert card.rows[0].metrics["f_score"].value < 0.05
