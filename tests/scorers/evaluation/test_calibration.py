import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from cotaudit.core.errors import DataError
from cotaudit.scorers.evaluation.calibration import (
    apply_calibration,
    fit_calibration,
    is_flagged,
    load_calibration,
    save_calibration,
)
from cotaudit.scorers.evaluation.detectors import evaluate_traces
from cotaudit.scorers.stats.labels import fingerprint_of
from cotaudit.scorers.stats.ranking import calibration_error


def draw(seed, n=400):
    rng = np.random.default_rng(seed)
    labels = rng.random(n) < 0.3
    layers = rng.normal(size=(n, 4))
    layers[:, 2] -= 1.5 * labels
    scores = {"perplexity": np.exp(rng.normal(size=n) + 1.5 * labels), "spectral": layers[:, 0]}
    return labels, scores, {"spectral": layers}


@pytest.fixture
def traces(scored):
    labels, scores, layers = draw(0)
    return scored(labels, scores, np.arange(400) // 2, layers, detectors={"perplexity": 1})


@pytest.fixture
def calibration(traces):
    return fit_calibration(traces)


def in_test(traces, calibration):
    marks = [fingerprint_of(trace) for trace in traces]
    return ~np.isin(marks, calibration.fitted_on)


def test_a_saved_calibration_works_on_new_unlabelled_traces(scored, calibration, tmp_path):
    save_calibration(calibration, tmp_path / "c.json")
    loaded = load_calibration(tmp_path / "c.json")
    assert loaded == calibration
    labels, scores, layers = draw(1, 2000)
    applied = apply_calibration(scored([None] * 2000, scores, layers=layers), loaded)
    assert roc_auc_score(labels, [t.extra["scores"]["combined"] for t in applied]) > 0.9
    for name in ("perplexity", "spectral", "combined"):
        chances = [t.extra["detection"]["calibrated"][name]["probability"] for t in applied]
        assert calibration_error(labels, np.array(chances)) < 0.07
        assert np.mean([is_flagged(t, name) for t in applied] == labels) > 0.7


def test_the_test_figures_are_those_of_the_saved_calibration(traces, calibration):
    applied, test = apply_calibration(traces, calibration), in_test(traces, calibration)
    labels, flat = draw(0)[0], evaluate_traces(traces).flat("all")
    for name in calibration.rules:
        right = [is_flagged(trace, name) for trace in applied] == labels
        assert right[test].mean() == pytest.approx(flat[f"test_accuracy/{name}"])
    assert evaluate_traces(applied).flat("all") == flat
    assert evaluate_traces(applied, calibration=calibration).flat("all") == flat


def test_a_given_calibration_is_tested_on_all_new_questions(traces, calibration):
    new = [replace(t, question=replace(t.question, text="New")) for t in traces]
    evaluation = evaluate_traces(new, calibration=calibration)
    assert evaluation.counts["test"] == 400
    assert evaluation.tables()[1].note.startswith("From the calibration")
    assert (
        "Left out: 200 traces" in evaluate_traces(traces, calibration=calibration).tables()[1].note
    )


def test_a_score_that_grows_with_the_samples_gets_no_verdict_at_another_number(scored, caplog):
    labels, scores, _ = draw(0, 40)
    scores = dict.fromkeys(("selfcheck_ngram", "selfcheck_nli"), scores["perplexity"])
    many, few = (scored(labels, scores, samples={"count": count}) for count in (20, 2))
    calibration = fit_calibration(many)
    assert None not in [
        is_flagged(t, "selfcheck_ngram") for t in apply_calibration(many, calibration)
    ]
    for trace in few:
        [applied] = apply_calibration([trace], calibration)
        assert is_flagged(applied, "selfcheck_ngram") is None
        assert is_flagged(applied, "selfcheck_nli") is not None
        assert is_flagged(applied, "combined") is None
    assert caplog.text.count("was fitted with 20.") == 2


def test_nothing_is_learnt_from_the_test_split(scored, traces, calibration):
    labels, scores, layers = draw(0)
    test = in_test(traces, calibration)
    scores["perplexity"][test] = np.nan
    layers["spectral"][test] = 100 * labels[test, None]
    changed = scored(labels, scores, np.arange(400) // 2, layers, detectors={"perplexity": 1})
    assert fit_calibration(changed) == calibration


def test_a_failure_gets_no_verdict(scored, calibration):
    scores = {"perplexity": [np.nan], "spectral": [0.0]}
    (trace,) = apply_calibration(scored([None], scores, layers=draw(0)[2]), calibration)
    assert trace.extra["scores"]["combined"] is None
    assert is_flagged(trace, "perplexity") is is_flagged(trace, "combined") is None
    assert is_flagged(trace, "spectral") is not None


def test_an_uncalibrated_detector_says_how_to_calibrate(scored, calibration, caplog):
    (trace,) = apply_calibration(scored([1], {"perplexity": [2.0], "ccp": [0.5]}), calibration)
    assert "No verdict from ccp" in caplog.text
    assert "it also needs spectral" in caplog.text
    assert "combined" not in trace.extra["scores"]
    with pytest.raises(DataError, match=r"--save-calibration PATH.*--calibration PATH"):
        is_flagged(trace, "ccp")


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("perplexity", {"reader": "big"}, "reading model tiny, but these traces have big"),
        ("perplexity", {"parts": ("answer",)}, "part both, but these traces have answer"),
        ("perplexity", {"detectors": {"perplexity": 2}}, "perplexity at 1, but"),
        ("ccp", {}, "is for perplexity, spectral"),
    ],
)
def test_traces_scored_another_way_are_refused(scored, calibration, name, change, message):
    with pytest.raises(DataError, match=message):
        apply_calibration(scored([1], {name: [1.0]}, **change), calibration)


def test_one_class_cannot_be_calibrated(scored):
    with pytest.raises(DataError, match="9 hold a hallucinated trace and 0 a correct"):
        fit_calibration(scored([1] * 9, {"ccp": np.arange(9.0)}))


def test_damaged_files_are_refused(calibration, tmp_path):
    path, good = tmp_path / "c.json", calibration.model_dump(mode="json")
    with pytest.raises(DataError, match="Cannot read"):
        load_calibration(path)
    rules = good["rules"] | {"spectral": good["rules"]["spectral"] | {"threshold": np.nan}}
    for text, message in [
        (json.dumps(good)[:99], "not a calibration"),
        ("[]", "not a calibration"),
        (json.dumps(good | {"calibration_version": 2}), "version 2"),
        (json.dumps(good | {"combined": None}), "weights are missing"),
        (json.dumps(good | {"rules": rules}), "rules.spectral.threshold"),
    ]:
        path.write_text(text)
        with pytest.raises(DataError, match=message):
            load_calibration(path)


def test_traces_of_two_revisions_of_the_reader_are_not_pooled(scored):
    def one(**settings):
        return scored([1], {"ccp": [1.0]}, reader_settings=settings)

    assert evaluate_traces(one(revision="a") + one() + one(dtype="float16")).counts["traces"] == 3
    with pytest.raises(DataError, match=r"different revision .*\(a and b\)"):
        evaluate_traces(one(revision="a") + one(revision="b"))
