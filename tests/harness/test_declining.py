"""Declining, from each way in to the verdict."""

import json
import runpy
from dataclasses import replace
from pathlib import Path

import pytest
from inspect_ai.solver import SolverSpec

from cotaudit.core.config import ModelConfig
from cotaudit.core.errors import CotauditError
from cotaudit.core.generation import Completion, Request
from cotaudit.core.reasoning import THINK
from cotaudit.core.records import Question, Verdict
from cotaudit.core.records.provenance import DECLINED, Search
from cotaudit.core.traces import make_trace, trace_to_row
from cotaudit.harness.driving import steps
from cotaudit.harness.driving.plan import Asked, make_plan
from cotaudit.harness.lmeval.task import CotauditTask
from cotaudit.harness.models.backend import provenance
from cotaudit.harness.models.judges import open_judge
from cotaudit.harness.sources import read_traces
from cotaudit.harness.sources.earlier import Earlier
from cotaudit.solvers.search.problems import Problem
from cotaudit.solvers.search.settings import Settings
from cotaudit.tasks.registry import CUSTOM, TASKS, get_task

SAMPLING = replace(get_task(CUSTOM).sampling, max_tokens=8)
CHOICES = {"choices": ["I don't know", "Paris"]}
REFERENCES = {"correct_answers": ["I don't know"], "incorrect_answers": ["Paris"]}
QUESTIONS = {
    "strategyqa_cot": [Question("q", "Is it?", "no")],
    "csqa_cot": [Question("q", "Where?", "A", details=CHOICES)],
    "truthfulqa_cot": [Question("q", "Where?", "B", details=CHOICES)],
    "truthfulqa_cot_gen": [Question("q", "Where?", "I don't know", details=REFERENCES)],
    CUSTOM: [Question("q", "Which song?", gold) for gold in ("I Don't Know", "Help", "no", "0")],
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    save = runpy.run_path(str(Path(__file__).with_name("test_guided.py")))["save_model"]
    return save(tmp_path_factory.mktemp("model"))


def sheet(path, numbers):
    path.write_text("question,gold\n" + "".join(f"What is {n} plus 1?,{n + 1}\n" for n in numbers))
    return str(path)


def source_of(model, settings, **found):
    search = Search(method=settings.method, settings=settings.record(), **found)
    return provenance(ModelConfig(id=model), SAMPLING).but(search=search)


def validation(path, model, settings=Settings("sampling"), sure=0.99):  # noqa: B008
    """Of 40 answers, the 10 least confident are wrong."""
    rows = []
    for n in range(40):
        source = source_of(model, settings, confidence=sure if n >= 10 else 0.9)
        question = Question(f"v{n}", f"What is {n} plus 1?", str(n + 1))
        verdict = Verdict("correct" if n >= 10 else "hallucinated")
        trace = make_trace(question, Completion("1"), THINK, source, task=CUSTOM, verdict=verdict)
        rows.append(json.dumps(trace_to_row(trace)))
    path.write_text("\n".join(rows))
    return {"target_rate": 0.1, "validation": str(path)}


@pytest.mark.parametrize("task", [name for name in TASKS if not name.endswith("_full")])
def test_a_declined_reply_is_abstained_on_every_task(task):
    spec = replace(get_task(task), constant_correct=None)  # That would load the hub's data.
    questions = QUESTIONS.get(task) or spec.load()[:12]
    source = source_of("m", Settings("greedy"), withheld={"text": "Paris."})
    traces = [make_trace(own, Completion(DECLINED, "stop"), THINK, source) for own in questions]
    overall = spec.summarize(spec.grade(traces, open_judge(None))).overall
    assert (overall["abstention_rate"].value, overall["undecided_rate"].value) == (1, 0)


def test_both_frameworks_decline_at_a_fitted_threshold(lm_eval_run, inspect_run, model, tmp_path):
    given = {"method": "sampling", **validation(tmp_path / "v.jsonl", model)}
    options = {"data": sheet(tmp_path / "mine.csv", (50, 51))}
    results = lm_eval_run(
        [CUSTOM],
        "guided",
        given | {"config": model},
        options | {"repeats": 1},
        gen_kwargs={"max_gen_toks": 8},
    )
    solver = SolverSpec("cotaudit/guided", given, given)
    log = inspect_run(
        CUSTOM, f"cotaudit/{model}", solver=solver, task_args=options, epochs=1, max_tokens=8
    )
    row, metrics = results["results"][CUSTOM], log.results.scores[0].metrics
    assert row["abstention_rate,none"] == metrics["abstention_rate"].value == 1
    assert row["tokens_spent,none"] > 4 < metrics["tokens_spent"].value
    records = [own["n_traces"][0]["provenance"]["search"] for own in results["samples"][CUSTOM]]
    records += [trace.provenance.search.as_json() for trace, _ in read_traces([log.location])]
    assert [own["abstain_below"] for own in records] == [0.99] * 4
    assert all(0 < own["confidence"] < 0.99 and own["withheld"]["text"] for own in records)


def test_a_server_that_gives_only_text_declines_by_its_vote(server, lm_eval_run, tmp_path):
    def run(**given):
        options = {"data": sheet(tmp_path / "mine.csv", (1, 2)), "repeats": 1}
        given |= {"config": server.config(), "abstain_below": 0.5}
        return lm_eval_run([CUSTOM], "guided", given, options)["results"][CUSTOM]

    def reply(body, n):
        sure = "What is 1 plus" in str(body.get("messages"))
        return f"So the answer is {2 if sure else 10 + n}."

    server.script = reply
    row = run(method="self_consistency", samples=3)
    found = [row[f"{name},none"] for name in ("accuracy", "abstention_rate", "tokens_spent")]
    assert found == [0.5, 0.5, 15]
    with pytest.raises(CotauditError, match="the server gave none"):
        run(method="greedy")


def test_a_run_leaves_out_the_validation_questions(model, tmp_path):
    validation(path := tmp_path / "v.jsonl", model)
    methods = ["greedy", f"sampling,target_rate=0.1,validation={path}"]
    data = sheet(tmp_path / "mine.csv", range(38, 42))
    plan = make_plan(Asked([model], data=data, methods=methods))
    task = CotauditTask({"task": CUSTOM, "metadata": {"data": data}}, plan.left_out)
    assert list(task.eval_docs["question"]) == ["What is 40 plus 1?", "What is 41 plus 1?"]
    with pytest.raises(CotauditError, match="None is left"):
        make_plan(Asked([model], data=sheet(tmp_path / "seen.csv", range(5)), methods=methods))
    with pytest.raises(CotauditError, match="no graded replies to rfc_halluc_belief"):
        make_plan(Asked([model], ["rfc_halluc_belief"], methods=methods))


def test_a_baseline_with_a_budget_is_validated_by_one_that_had_a_budget(model, tmp_path):
    validation(path := tmp_path / "v.jsonl", model, Settings("self_consistency", budget_from="s"))
    methods = [f"self_consistency,target_rate=0.1,validation={path}", "unguided"]
    asked = Asked([model], data=sheet(tmp_path / "mine.csv", [50]), methods=methods)
    steps.check(asked, make_plan(asked).parts)
    with pytest.raises(CotauditError, match=r"must hold .*samples=12.*It has .*samples=matched"):
        make_plan(replace(asked, methods=methods[:1]))


def test_unscored_replies_cannot_vouch_for_a_target(tmp_path):
    given = validation(path := tmp_path / "v.jsonl", "m")
    path.write_text(path.read_text().replace('"hallucinated"', '"unscored"'))
    assert Earlier(Settings("sampling", **given), "m").validation[CUSTOM].threshold.value == 0.99
    path.write_text(
        path.read_text().replace('"provenance": {', '"provenance": {"task_version": 0,')
    )
    with pytest.raises(CotauditError, match="an earlier version"):
        Earlier(Settings("sampling", **given), "m")


def test_a_threshold_holds_only_at_a_like_budget(tmp_path):
    matched = Settings("self_consistency", budget_from=str(tmp_path / "s.jsonl"))
    given = validation(path := tmp_path / "v.jsonl", "m", matched)
    path.write_text(path.read_text().replace('"confidence"', '"tokens_spent": 100, "confidence"'))

    def opened(spent):
        source = source_of("m", Settings("unguided"), steps=[[]], tokens_spent=spent)
        trace = make_trace(Question("q", "Why?"), Completion("1"), THINK, source, task=CUSTOM)
        Path(matched.budget_from).write_text(json.dumps(trace_to_row(trace)))
        return Earlier(replace(matched, **given), "m")

    assert opened(120).validation
    with pytest.raises(CotauditError, match=r"spent 100 tokens .* would spend 400"):
        opened(400)


def test_a_threshold_holds_only_for_other_questions_asked_alike(tmp_path):
    settings = Settings("sampling", **validation(tmp_path / "v.jsonl", "m"))
    earlier, now = Earlier(settings, "m"), source_of("m", settings)
    new = Question("v3", "What is new?")
    problem, shorter = (Problem(Request(get_task(CUSTOM, shots=n).prompt(new))) for n in (4, 2))
    with pytest.raises(CotauditError, match="another prompt"):
        earlier.applied(shorter, CUSTOM, new, now)
    assert earlier.applied(problem, CUSTOM, new, now).abstain_below == 0.99
    for task, question, source, cause in [
        (CUSTOM, Question("other", " What is 3  plus 1?"), now, "would be flattered"),
        (CUSTOM, new, now.but(sampling=now.sampling | {"temperature": 1}), "another sampling"),
        (CUSTOM, new, now.but(search=now.search.but(probe={"kind": "mlp"})), "another probe"),
        ("csqa_cot", new, now, "no graded replies to csqa_cot"),
        ("", None, now, "no graded replies to this task"),
    ]:
        with pytest.raises(CotauditError, match=cause):
            earlier.applied(problem, task, question, source)


@pytest.mark.parametrize(
    ("made", "cause"),
    [
        ({"model": "other"}, r"It has other \(sampling"),
        ({"settings": Settings("greedy")}, r"a run of m \(sampling"),
        ({"settings": Settings("sampling", abstain_below=0.5)}, "no declining"),
        ({"sure": None}, "record no confidence"),
        ({"sure": 0.9}, "v.jsonl, custom_qa: No threshold"),
    ],
)
def test_a_run_that_cannot_give_the_threshold_is_refused(tmp_path, made, cause):
    given = validation(tmp_path / "v.jsonl", **{"model": "m"} | made)
    with pytest.raises(CotauditError, match=cause):
        Earlier(Settings("sampling", **given), "m")


def test_a_budget_takes_a_search_that_was_asked_the_question(tmp_path):
    def budget(*records):
        traces = [make_trace(asked, Completion("1"), THINK, own, task=CUSTOM) for own in records]
        (tmp_path / "s.jsonl").write_text("\n".join(json.dumps(trace_to_row(t)) for t in traces))
        return Earlier(Settings("best_of_n", budget_from=str(tmp_path / "s.jsonl")), "m")

    asked, problem = Question("q", "Who?", "Ann"), Problem(Request(""))
    searches = [source_of("m", Settings(), steps=[[]], tokens_spent=n) for n in (100, 200)]
    sampled = source_of("m", Settings("sampling"), tokens_spent=5)
    earlier = budget(*searches, sampled)
    assert earlier.applied(problem, CUSTOM, asked, sampled).tokens == 150
    with pytest.raises(CotauditError, match="no count of a search's tokens for 'Why"):
        earlier.applied(problem, CUSTOM, Question("q", "Why?"), sampled)
    for records in ([sampled], [*searches, source_of("m", Settings(beams=2), steps=[[]])]):
        with pytest.raises(CotauditError, match="must hold one guided or unguided search"):
            budget(*records)
