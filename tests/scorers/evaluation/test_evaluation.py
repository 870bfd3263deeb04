import json
import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from cotaudit.core.errors import ConfigError, DataError
from cotaudit.core.records import Question, Trace, Verdict
from cotaudit.core.records.parsing import findings_in
from cotaudit.core.traces import trace_from_row
from cotaudit.scorers.evaluation.detectors import evaluate_traces
from cotaudit.scorers.stats.labels import group_of, groups_of, label_of
from cotaudit.scorers.stats.splitting import in_validation


def labelled(label, outcome=None):
    verdict = Verdict(outcome) if outcome else None
    return Trace(Question("q", ""), "", "", "", verdict=verdict, columns={"label": label})


def test_a_label_comes_from_the_row_and_else_from_the_verdict():
    assert {label_of(labelled(v, "correct")) for v in (1, 1.0, True, "1.0", " Yes", "TRUE")} == {1}
    assert {label_of(labelled(v, "hallucinated")) for v in (0, 0.0, False, "0", "no")} == {0}
    outcomes = ("hallucinated", "correct", "abstained", "unscored", None)
    assert [label_of(labelled("", o)) for o in outcomes] == [1, 0, None, None, None]


@pytest.mark.parametrize("label", [2, -1, 0.5, "maybe", [1], math.nan])
def test_any_other_label_is_refused(label):
    with pytest.raises(DataError, match="Trace 'q': the label"):
        label_of(labelled(label))


def test_a_users_group_column_counts():
    rows = [{"id": "a", "group": 7}, {"id": "a", "question": "Q"}, {"question": "Q"}]
    assert [group_of(trace_from_row(r | {"response": "x"})) for r in rows] == ["7", "a", "Q"]


def test_the_split_keeps_groups_whole_and_shares_each_class_when_it_can():
    for mixed, positive, negative in product(range(4), repeat=3):
        kinds = [[1, 0]] * mixed + [[1, 1]] * positive + [[0, 0]] * negative
        labels, groups = np.array(kinds, dtype=bool).ravel(), np.arange(len(kinds)).repeat(2)
        validation = in_validation(labels, groups)
        assert not set(groups[validation]) & set(groups[~validation])
        if mixed + min(positive, negative) >= 2:
            assert set(labels[validation]) == set(labels[~validation]) == {False, True}


@pytest.fixture
def run(scored):
    rng = np.random.default_rng(0)
    labels = rng.random(300) < 0.4
    layers = rng.normal(size=(300, 8))
    layers[:, 5] -= 1.5 * labels
    scores = {
        "length": rng.poisson(5, 300) * 1.0,
        "perplexity": np.exp(rng.normal(size=300) + 1.5 * labels),
        "attention": layers[:, 0],
        "ccp": np.where(np.arange(300) < 60, np.nan, rng.normal(size=300)),
    }
    subsets = ["even", "odd"] * 150
    parts = ("answer", "both")
    traces = scored(labels, scores, np.arange(300) // 3, {"attention": layers}, subsets, parts)
    return labels, scores, traces


def test_raw_figures_are_sklearns_on_the_rows_that_were_scored(run):
    labels, scores, traces = run
    evaluation = evaluate_traces(traces, against=["length", "ccp"])
    flat, results = evaluation.flat(), evaluation.parts["both"]
    for name in ("length", "perplexity", "attention"):
        assert flat[f"auroc/{name}"] == pytest.approx(roc_auc_score(labels, scores[name]))
        assert flat[f"auroc/{name}/answer"] == flat[f"auroc/{name}"]
    late = {name: roc_auc_score(labels[60:], values[60:]) for name, values in scores.items()}
    assert flat["auroc/ccp"] == pytest.approx(late["ccp"])
    assert flat["n_failed/ccp"] == flat["n_failed"] == 60
    raw = results["perplexity"].raw
    assert raw.differences["ccp"].value == pytest.approx(late["perplexity"] - late["ccp"])
    assert raw.differences["ccp"].n == 240
    odd = roc_auc_score(labels[1::2], scores["perplexity"][1::2])
    assert raw.subsets["odd"]["auroc"].value == pytest.approx(odd)
    false, true = np.array(results["length"].raw.roc).T
    assert np.trapezoid(true, false) == pytest.approx(flat["auroc/length"])
    assert (raw.beats_length, raw.includes_chance) == (True, False)
    assert (results["ccp"].raw.beats_length, results["ccp"].raw.includes_chance) == (False, True)


def test_layer_and_sign_are_found_and_combined_beats_its_signals(run):
    evaluation = evaluate_traces(run[2])
    results, flat = evaluation.parts["both"], evaluation.flat()
    assert (results["attention"].rule.layer, results["attention"].rule.sign) == (5, -1)
    best = max(flat["test_auroc/attention"], flat["test_auroc/perplexity"])
    assert flat["test_auroc/combined"] > best > 0.8
    assert results["attention"].test["accuracy"].value > 0.7
    assert "auroc/combined" not in flat
    assert results["combined"].cost == results["perplexity"].cost
    assert results["combined"].cost.calls == {"read": 300}


def test_the_order_of_the_rows_moves_nothing(run):
    forward, backward = (evaluate_traces(run[2][::step]).as_json() for step in (1, -1))
    assert json.dumps(forward, allow_nan=False) == json.dumps(backward)


def test_noise_stays_at_chance_with_thirty_layers_to_choose_from(scored):
    rng = np.random.default_rng(0)
    found = []
    for _ in range(25):
        layers = rng.normal(size=(60, 30))
        scores = {"spectral": layers[:, 0], "length": rng.normal(size=60)}
        traces = scored(rng.random(60) < 0.5, scores, layers={"spectral": layers})
        results = evaluate_traces(traces).parts["both"]
        found.append([results[name].test["auroc"].value for name in ("spectral", "combined")])
    # Choosing the layer on the test rows would give 0.7.
    assert np.mean(found, axis=0) == pytest.approx([0.5, 0.5], abs=0.06)


def test_a_few_unlucky_rows_do_not_turn_a_detector(scored):
    rng = np.random.default_rng(0)
    labels = np.arange(16) < 8
    runs = [scored(labels, {"ccp": rng.normal(size=16) + 0.5 * labels}) for _ in range(30)]
    assert {evaluate_traces(t).parts["both"]["ccp"].rule.sign for t in runs} == {1}


def test_noise_does_not_beat_a_length_that_points_the_other_way(scored):
    rng = np.random.default_rng(0)
    labels = rng.random(300) < 0.5
    scores = {"length": rng.normal(size=300) - 2 * labels, "ccp": rng.normal(size=300) + labels}
    raw = evaluate_traces(scored(labels, scores)).parts["both"]["ccp"].raw
    assert raw.differences["length"].low > 0
    assert raw.beats_length is False


@pytest.mark.parametrize("labels", [[1] * 8, [1] + [0] * 7, [None] * 8])
def test_too_few_labels_give_the_same_names_undefined(scored, labels):
    scores = {"length": np.arange(8.0), "perplexity": np.arange(8.0)}
    evaluation = evaluate_traces(scored(labels, scores))
    flat = evaluation.flat("all")
    assert flat.keys() == evaluate_traces(scored([0, 1] * 4, scores)).flat("all").keys()
    assert all(math.isnan(value) for name, value in flat.items() if not name.startswith("n_"))
    assert flat["n_unlabelled"] == labels.count(None)
    json.dumps(evaluation.as_json(), allow_nan=False)


def test_no_traces():
    evaluation = evaluate_traces([])
    assert (evaluation.flat()["n_labelled"], evaluation.tables()) == (0, [])


def test_tasks_become_subsets_and_plain_scores_are_read():
    rows = [
        {"id": i, "task": "ab"[i % 2], "response": "x", "label": i > 5, "scores": {"mine": i}}
        for i in range(12)
    ]
    raw = evaluate_traces(map(trace_from_row, rows)).parts["both"]["mine"].raw
    assert {name: (f.n, f["auroc"].value) for name, f in raw.subsets.items()} == {
        "a": (6, 1),
        "b": (6, 1),
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reader": "other"}, "different reading models"),
        ({"part": "answer"}, "different parts"),
    ],
)
def test_scores_that_cannot_be_pooled_are_refused(run, change, message):
    first, *rest = run[2]
    odd = replace(
        first, **findings_in(first.extra | {"detection": first.extra["detection"] | change})
    )
    with pytest.raises(DataError, match=message):
        evaluate_traces([odd, *rest])


def test_an_unknown_rival_is_refused(run):
    with pytest.raises(ConfigError, match="Did you mean 'perplexity'"):
        evaluate_traces(run[2], against=["perplexty"])


def test_the_threshold_lies_in_the_gap_between_separate_classes(scored):
    scores = np.concatenate([np.linspace(0, 100, 80), np.linspace(110, 111, 20)])
    result = evaluate_traces(scored(scores > 105, {"ccp": scores})).parts["both"]["ccp"]
    assert 100 < result.rule.threshold < 110
    assert result.test["accuracy"].value == 1


def test_rows_that_share_an_id_or_a_question_are_one_group():
    rows = [
        *({"id": i, "question": q} for i, q in ("cX", "cY", "bY", "aX", "dZ")),
        {"id": "e", "question": "Z", "context": "Another text"},
        {"id": "f", "question": "Z", "group": "mine"},
        {"id": "g"},
        {"id": "h"},
    ]
    traces = [trace_from_row(row | {"response": "x"}) for row in rows]
    assert groups_of(traces) == groups_of(traces[::-1])[::-1] == [*"aaaade", "mine", *"gh"]


def test_an_id_for_each_sample_does_not_narrow_the_intervals():
    rng = np.random.default_rng(0)
    rows = [
        {"question": f"Q{q}", "response": "x", "label": q % 2, "scores": {"mine": score}}
        for q, score in enumerate(rng.normal(size=24))
        for _ in range(5)
    ]
    plain = evaluate_traces(map(trace_from_row, rows))
    named = evaluate_traces(trace_from_row(row | {"id": i}) for i, row in enumerate(rows))
    assert named.flat()["auroc/mine_stderr"] == pytest.approx(
        plain.flat()["auroc/mine_stderr"], 0.1
    )


def test_subsets_have_every_metric_and_combined_names_its_signals(run):
    labels, scores, traces = run
    evaluation = evaluate_traces(traces)
    result = evaluation.parts["both"]["perplexity"]
    odd = average_precision_score(labels[1::2], scores["perplexity"][1::2])
    assert result.raw.subsets["odd"]["average_precision"].value == pytest.approx(odd)
    right = sum(part["accuracy"].value * part.n for part in result.test.subsets.values())
    assert right == pytest.approx(result.test["accuracy"].value * result.test.n)
    assert "combined is made of perplexity, attention, length." in evaluation.tables()[1].note


def test_one_instruction_over_several_contexts_is_several_groups():
    rows = [{"question": "Sum it up.", "context": text, "response": "x"} for text in "ABAC"]
    groups = groups_of([trace_from_row(row) for row in rows])
    assert [groups.index(group) for group in groups] == [0, 1, 0, 3]


def test_a_subsets_cell_is_a_figure_with_its_count(run):
    labels, scores, traces = run
    table = [t for t in evaluate_traces(traces).tables() if t.title.endswith("by subset")][-1]
    cell = {row[0]: row for row in table.rows}["ccp"][table.columns.index("odd")]
    assert cell.value == pytest.approx(roc_auc_score(labels[61::2], scores["ccp"][61::2]))
    assert cell.n == 120
    assert table.note == (
        "Traces: 150 in even, 150 in odd. Failed: ccp on 30 in even, ccp on 30 in odd."
    )


def test_declining_the_most_suspect_removes_wrong_answers(scored):
    labels = [1, 1, 0, 1, 0, 0, 1, 0]
    scores = {"sorted": np.arange(8.0)[::-1], "tied": np.zeros(8)}
    evaluation = evaluate_traces(scored(labels, scores))
    ordered, tied = (evaluation.parts["both"][name].raw for name in scores)
    assert {k: e.value for k, e in ordered.removed.items()} == {0.1: 0.2, 0.25: 0.5, 0.5: 0.75}
    assert [e.value for e in tied.removed.values()] == pytest.approx([0.1, 0.25, 0.5])
    curve = evaluation.as_json()["parts"]["both"]["sorted"]["raw"]["risk_coverage"]
    assert curve[:5] == [[1, 1 / 2], [7 / 8, 3 / 7], [6 / 8, 2 / 6], [5 / 8, 2 / 5], [4 / 8, 1 / 4]]
    [table] = (table for table in evaluation.tables() if "declining" in table.title)
    assert [cell.value for cell in table.rows[0][1:]] == [0.2, 0.5, 0.75]
