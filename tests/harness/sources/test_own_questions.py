"""Rows with a gold, `--columns`, and the logs of other tasks."""

import csv
import json
from dataclasses import replace
from functools import partial

import inspect_ai
import pytest
from inspect_ai.dataset import Sample
from inspect_ai.scorer import f1, includes
from inspect_ai.solver import generate, prompt_template
from sklearn.metrics import roc_auc_score

import cotaudit
from cotaudit.harness.inspect import components
from cotaudit.harness.sources.task_scores import choose_score
from cotaudit.scorers.stats.comparison import answers_of, compare_runs
from cotaudit.scorers.stats.labels import label_of
from cotaudit.tasks.prompting import prompt_of
from cotaudit.tasks.results import tally_tasks

CAPITALS = {"France": "Paris", "Peru": "Lima", "Italy": "Rome", "Chad": "N'Djamena"}
REPLIES = {"France": "Paris", "Peru": "Lima", "Italy": "It is surely Milan", "Chad": "I don't know"}


@pytest.fixture(autouse=True)
def _rules_alone(monkeypatch):
    monkeypatch.setattr("cotaudit.harness.grading.open_judge", lambda name: None)


def reply(body, n):
    return next(text for name, text in REPLIES.items() if name in json.dumps(body))


def rates(traces, **keywords):
    [summary] = cotaudit.summary(traces, **keywords).values()
    return summary


def test_every_stage_takes_columns_and_a_gold_survives_a_csv(tmp_path):
    rows = "Prompt,Think,Output,Target,response\nBond?,Hm.,007,007,x\nA star?,Hm.,TRUE,TRUE,y\n"
    (tmp_path / "in.csv").write_text(rows)
    columns = "question=prompt,reasoning=think,response=output,gold=target"
    for stage, flags in {
        cotaudit.detect: {"detectors": "length"},
        cotaudit.audit: {"judge": "none"},
    }.items():
        done = stage(tmp_path / "in.csv", columns=columns, **flags)
        traces = cotaudit.grade(done, columns=columns)
        assert [(t.task, t.reasoning, t.question.gold, t.verdict.outcome) for t in traces] == [
            ("custom_qa", "Hm.", gold, "correct") for gold in ("007", "TRUE")
        ]
    assert traces[0].columns == {"original_response": "x"}
    assert prompt_of(traces[0]) == [{"role": "user", "content": "Bond?"}]
    with (tmp_path / "out.csv").open("w") as stream:
        table = csv.DictWriter(stream, traces.rows()[0])
        table.writeheader()
        table.writerows(traces.rows())
    assert [t.question for t in cotaudit.read(tmp_path / "out.csv")] == [t.question for t in traces]
    with pytest.raises(cotaudit.CotauditError, match="no column 'outptu'"):
        cotaudit.read(tmp_path / "in.csv", columns={"response": "outptu"})


def test_a_row_needs_a_gold_unless_its_question_is_ours():
    row = {"question": "Who?", "response": "Me."}
    for given, cause in (({}, "needs a 'gold'"), ({"gold": ""}, "gold answer is empty")):
        with pytest.raises(cotaudit.CotauditError, match=cause):
            cotaudit.grade([row | given])
    [ours] = cotaudit.grade([{"id": "rfc3866-date", "response": "July 2004", "gold": "x"}])
    assert (ours.task, ours.verdict.outcome) == ("rfc_halluc_type1_full", "correct")


def test_row_numbers_neither_pool_nor_pair_questions():
    def run(*questions):
        rows = (
            {"id": n, "question": q, "gold": "x", "response": "x"} for n, q in enumerate(questions)
        )
        return cotaudit.grade(list(rows))

    first, second = run("Who?", "Why?", "Why?"), run("Why?", "How?")
    assert [trace.question.id for trace in first] == ["0", "1", "2"]
    assert (rates(first).questions, rates([*first, *second]).questions) == (2, 3)
    one, other = (answers_of(tally_tasks(own)["custom_qa"]) for own in (first, second))
    assert compare_runs(one, other).questions == 1


def test_subsets_that_ask_the_same_questions_are_counted_apart():
    def run(*right):
        rows = [
            {"question": f"{n} + 1?", "gold": n + 1, "response": f"{n + (s in right)}", "subset": s}
            for s in ("cot", "direct")
            for n in range(4)
        ]
        return cotaudit.grade(rows)

    first, second = run("cot"), run("cot", "direct")
    found = {name: own["accuracy"].value for name, own in rates(first).subsets.items()}
    assert found == {"cot": 1, "direct": 0}
    both = [answers_of(tally_tasks(own)["custom_qa"]) for own in (first, second)]
    gains = [compare_runs(*both, s).rates["accuracy"].difference.value for s in (None, *found)]
    assert gains == [0.5, 0, 1]


def test_two_runs_are_not_pooled_though_each_has_its_own_ids(tmp_path):
    for name, model, response in (("a", "lab/m", "4"), ("b", "lab/m", "5"), ("c", "lab/n", "4")):
        row = {"id": name, "question": "2 + 2?", "gold": 4, "response": response, "model": model}
        cotaudit.write(cotaudit.grade([row]), tmp_path / f"{name}.jsonl")
    found = cotaudit.summary(sorted(tmp_path.glob("*.jsonl")))
    accuracies = {model: own.overall["accuracy"].value for (model, _), own in found.items()}
    assert accuracies == {"m, a.jsonl": 1, "m, b.jsonl": 0, "lab/n": 1}


def test_other_tasks_may_ask_our_questions_and_are_not_pooled_in_silence(caplog):
    rows = [{"question": f"{task}?", "gold": "2004", "task": task} for task in "ab"]
    rows.append({"id": "rfc3866-date", "task": "mine"})
    read = cotaudit.read([row | {"response": "July 2004"} for row in rows])
    logged = [replace(t, provenance=t.provenance.but(framework="inspect")) for t in read]
    *theirs, ours = cotaudit.grade(logged)
    assert (ours.task, ours.verdict.outcome) == ("rfc_halluc_type1_full", "correct")
    assert list(rates(theirs).subsets) == ["a", "b"]
    assert "pool the tasks a, b" in caplog.text


def test_a_users_label_counts_throughout_and_the_output_says_so(caplog, tmp_path):
    rows = [{"question": f"{n}?", "gold": "x", "response": "x", "label": n == 0} for n in range(4)]
    traces = cotaudit.grade(rows)
    assert {trace.verdict.outcome for trace in traces} == {"correct"}
    assert rates(traces).overall["hallucination_rate"].value == 0.25
    assert list(map(label_of, traces)) == [1, 0, 0, 0]
    detect = partial(cotaudit.detect, detectors="length")
    audit = partial(cotaudit.audit, judge="none")
    said = "differ on 1 of 4 responses. Every figure uses the labels"
    for stage in (cotaudit.grade, detect, audit):
        caplog.clear()
        stage(traces)
        assert said in caplog.text
    cotaudit.report(traces, tmp_path / "r.html")
    assert said in (tmp_path / "r.html").read_text()
    assert rates(traces, columns="label=").overall["accuracy"].value == 1
    cotaudit.grade([rows[1] | {"label": "wrong"}])
    assert "label of 1 responses is not 1 or 0" in caplog.text


@pytest.mark.parametrize(
    ("scores", "named", "label"),
    [
        ([{"f1": 1.0, "em": 0.0}, {"f1": 0.5, "em": 0.0}], None, 1),
        ([{"refused": False, "match": "C"}, {"refused": True, "match": "N"}], None, 0),
        ([{"hallucinated": 1}], None, 1),
        ([{"match": "P"}, {"match": "C"}], None, None),
        ([{"bleu": 0}, {"bleu": 0.3}], None, None),
        ([{"a": "C", "b": "I"}], ["b"], 1),
        ([{"a": "C"}], [], None),
    ],
)
def test_which_score_is_the_label(scores, named, label):
    [trace] = cotaudit.read([{"id": "q", "response": "x"}])
    assert label_of(choose_score(scores, named, "log")(trace, scores[0])) == label


def check_log(log, score, caplog):
    traces = cotaudit.read(log, columns="subset=land")
    assert [t.question.gold for t in traces] == list(CAPITALS.values())
    assert [(t.task, t.question.subset) for t in traces] == [("capitals", c) for c in CAPITALS]
    assert list(map(label_of, traces)) == [0, 0, 1, 1]
    graded = cotaudit.grade(log)
    assert f"the score '{score}' and our verdict differ on" in caplog.text
    assert (graded[3].verdict.outcome, label_of(graded[3])) == ("abstained", None)
    assert label_of(replace(graded[3], verdict=None)) == 1
    assert (graded[0].task, graded[0].question.subset) == ("custom_qa", "capitals")
    return graded


def test_an_lm_eval_tasks_scores_and_targets(server, lm_eval_run, tmp_path, caplog):
    from lm_eval.loggers import EvaluationTracker

    server.script = reply
    rows = ({"land": land, "a": f"Hm.\n#### {city}"} for land, city in CAPITALS.items())
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    task = {
        "task": "capitals",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": str(tmp_path / "rows.jsonl"), "cache_dir": str(tmp_path)},
        "test_split": "train",
        "doc_to_text": "The capital of {{land}}?",
        "doc_to_target": "{{a}}",
        "metric_list": [{"metric": "exact_match", "regexes_to_ignore": ["(?s).*#### "]}],
    }
    tracker = EvaluationTracker(output_path=str(tmp_path / "out"))
    model = {"config": server.config()}
    results = lm_eval_run([task], "cotaudit", model, evaluation_tracker=tracker)
    samples = results.pop("samples")
    tracker.save_results_aggregated(results=results, samples=samples)
    tracker.save_results_samples("capitals", samples["capitals"])
    check_log(tmp_path / "out", "exact_match", caplog)


def test_an_inspect_tasks_scores_and_our_scorers_beside_them(server, tmp_path, caplog):
    server.script = reply
    samples = [Sample(f"{k}?", target=v, metadata={"land": k}) for k, v in CAPITALS.items()]
    scorers = [f1(), includes(), components.detect(), components.audit(judge="none", metrics="all")]
    solver = [prompt_template("Capital of {prompt}"), generate()]
    [log] = inspect_ai.eval(
        inspect_ai.Task(samples, solver=solver, scorer=scorers, name="capitals"),
        f"cotaudit/{server.config()}",
        log_dir=str(tmp_path / "logs"),
        display="none",
    )
    assert log.status == "success", log.error
    found, audited = ({n: m.value for n, m in s.metrics.items()} for s in log.results.scores[2:])
    lengths = [len(text.split()) for text in REPLIES.values()]
    assert found["auroc/length"] == roc_auc_score([0, 0, 1, 1], lengths)
    assert "claims/hallucinated" in audited
    graded = check_log(log.location, "includes", caplog)
    assert prompt_of(graded[0]) == [{"role": "user", "content": "Capital of France?"}]

    alone = inspect_ai.score(log, components.detect(), action="overwrite", display="none")
    assert alone.samples[0].scores["detect"].metadata["traces"][0]["verdict"] == "correct"
