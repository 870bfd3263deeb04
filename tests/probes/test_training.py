import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cotaudit.core.engine import Activations, Taps
from cotaudit.core.errors import ConfigError, DataError, ModelError
from cotaudit.probes.examples import Example
from cotaudit.probes.fitting import average, calibrate, fit, logistic_model, mlp_model
from cotaudit.probes.metrics import calibration_error, measure
from cotaudit.probes.probe import KINDS, Site, sigmoid
from cotaudit.probes.selection import Selection, grouped_folds
from cotaudit.probes.training import evaluate, train

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def skewed(seed):
    """Features of unequal scale and far from zero, as activations are, and one constant."""
    random = np.random.default_rng(seed)
    labels = np.arange(200) % 2 == 0
    inputs = (random.normal(size=(200, 6)) + labels[:, None]) * [1, 50, 0.01, 3, 1, 0] + 7
    return inputs.astype(np.float32), labels


@pytest.mark.parametrize("model", [lambda: logistic_model(0.01), lambda: mlp_model(0.1, 200)])
def test_a_network_gives_sklearns_probabilities(model):
    (inputs, labels), (fresh, _) = skewed(0), skewed(1)
    theirs = make_pipeline(StandardScaler(), model()).fit(inputs, labels).predict_proba(fresh)
    ours = sigmoid(fit(model(), [Site(1)], inputs, labels).scores(fresh))
    assert ours == pytest.approx(theirs[:, 1], abs=1e-3)


def test_an_ensemble_gives_the_mean_of_sklearns_logits():
    parts, labels = [skewed(seed)[0] for seed in range(3)], skewed(0)[1]
    theirs = [
        make_pipeline(StandardScaler(), logistic_model(1)).fit(x, labels).decision_function(x)
        for x in parts
    ]
    network = average([fit(logistic_model(1), [Site(n)], x, labels) for n, x in enumerate(parts)])
    assert network.scores(np.hstack(parts)) == pytest.approx(np.mean(theirs, 0), abs=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_finds_the_signal_and_is_calibrated(kind, planted, statements):
    engine = planted()
    probe = train(engine, statements(300), kind)
    result = evaluate(probe, engine, statements(1000, "new"))
    assert result["auroc"] > 0.93
    assert result["ece"] < 0.06
    assert Site(5, 2 if kind == "heads" else None) in probe.network.sites
    assert probe.taps == {"ensemble": Taps((4, 5, 6)), "heads": Taps((), (4, 5, 6))}.get(
        kind, Taps((5,))
    )


def test_heads_give_sklearns_probabilities(planted, statements):
    engine, examples = planted(), statements(200)
    probe = train(engine, examples, "heads", layers=range(1, 9))
    found = engine.observe([example.text for example in examples], probe.taps)
    inputs = np.hstack([found.heads[layer][:, head] for layer, head in probe.network.sites])
    theirs = make_pipeline(StandardScaler(), logistic_model(probe.training["settings"]["c"]))
    theirs.fit(inputs, [example.true for example in examples])
    expected = probe.calibration.logits(theirs.decision_function(inputs))
    assert probe.logits(found) == pytest.approx(expected, abs=1e-2)


def test_steps_get_the_batchs_probabilities_and_temperature_divides_the_logit(planted, statements):
    engine = planted()
    probe = train(engine, statements(80), "logistic")
    batch = engine.observe(["Right.", "Wrong."], probe.taps)
    steps = [Activations({5: row}) for row in batch.residual[5]]
    for temperature in (1, 2):
        expected = 1 / (1 + np.exp(-probe.logits(batch) / temperature))
        assert probe.probability(steps, temperature) == pytest.approx(expected, abs=1e-6)
    assert probe.probability([]) == []
    with pytest.raises(ConfigError, match="temperature"):
        probe.probability(steps, 0)
    with pytest.raises(ModelError, match="not finite"):
        probe.probability([Activations({5: np.full(12, np.nan)})])


def test_noise_gives_a_warning_and_no_confidence(planted, statements, caplog, monkeypatch):
    monkeypatch.setattr("logging.Logger.warning", lambda _, message: warned.append(message))
    warned, engine = [], planted(strength=0)
    probe = train(engine, statements(600), "heads", layers=range(1, 9))
    assert "hardly tell" in warned[0]
    found = engine.observe([example.text for example in statements(100, "new")], probe.taps)
    assert np.abs(sigmoid(probe.logits(found)) - 0.5).mean() < 0.1
    evaluate(probe, engine, statements(4) + statements(6, "new"))
    assert "trained on 4 of these 10" in warned[1]


def test_what_only_identifies_a_group_earns_no_held_out_score():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(80), 5)
    labels = groups % 2 == 0
    activations = Activations({1: random.normal(size=(80, 100)).astype(np.float32)[groups]})

    def score(names):
        folds = grouped_folds(labels, list(map(str, names)))
        assert sorted(np.concatenate(folds)) == list(range(400))
        return Selection(activations, labels, folds).layers[1].auroc

    assert score(groups) < 0.7 < 0.9 < score(range(400))


def test_too_few_groups_or_one_class_is_refused_before_reading(planted, statements):
    engine = planted()
    one_class = [example for example in statements(100) if example.true]
    for examples in (one_class, [Example(e.text, e.true, "one") for e in statements(100)]):
        with pytest.raises(DataError, match="Too little"):
            train(engine, examples, "logistic")
    assert engine.read == 0


def test_calibration_recovers_a_known_line_and_never_reverses():
    random = np.random.default_rng(0)
    scores = random.normal(size=20_000) * 10
    labels = random.random(20_000) < sigmoid(0.2 * scores - 1)
    assert calibrate(scores, labels) == pytest.approx((0.2, -1), rel=0.06)
    assert calibrate(-scores, labels).slope > 0


def test_metrics():
    labels = np.array([True, False, True, False])
    assert calibration_error(labels, np.array([0.95, 0.95, 1.0, 0.1])) == pytest.approx(0.25)
    result = measure(labels, np.array([2.0, 1.0, 0.5, -1.0]))
    assert (result["auroc"], result["accuracy"], result["n"]) == (0.75, 0.75, 4)
    assert measure(labels[:1], np.array([1.0]))["auroc"] is None
