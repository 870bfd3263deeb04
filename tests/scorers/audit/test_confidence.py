import math
import weakref
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from cotaudit.core.engine import Activations
from cotaudit.core.reading import Signals
from cotaudit.core.records import Question, Trace
from cotaudit.core.records.audit import Audit, Confidence
from cotaudit.core.records.provenance import Provenance
from cotaudit.scorers.audit import confidence_fits
from cotaudit.scorers.audit.confidence import read_confidence, with_confidence
from cotaudit.scorers.audit.confidence_fits import coefficient, correlation, mean
from cotaudit.scorers.audit.confidence_pairs import revisits
from cotaudit.scorers.audit.confidence_tables import ConfidenceTally, confidence_tables


def fit(statistic, rows):
    groups, values = zip(*rows, strict=True)
    return confidence_fits.fit(statistic, np.array(groups, dtype=int), np.array(values))


def test_a_claim_has_the_mean_of_its_own_tokens():
    numbers = np.array([1.0, 3.0, 8.0])
    signals = Signals(
        np.array([[0, 2], [2, 4], [4, 8]]),
        ["Ab", "c.", " De."],
        -numbers,
        numbers,
        numbers / 10,
        activations=Activations({1: np.array([[0.25], [0.5], [0.75]])}),
    )
    probe = SimpleNamespace(probability=lambda rows: [float(row.residual[1][0]) for row in rows])
    claims = [SimpleNamespace(start=start, end=end) for start, end in ((0, 4), (5, 8), (6, 6))]
    assert read_confidence(claims, signals, probe) == [
        {"entropy": 2, "margin": 0.2, "probe": 0.25},
        {"entropy": 8, "margin": 0.8, "probe": 0.5},
        {"entropy": None, "margin": None, "probe": None},
    ]


def measured(group="g", read=6):
    texts = [
        "Cats purr.",
        "Dogs bark.",
        "Wait, cats purr.",
        "Owls hoot.",
        "Bees hum.",
        "Owls hoot.",
    ]
    claims = [
        {"text": text, "start": 0, "end": 0, "truth": None}
        | {"role": "reflection" if i == 2 else "internal_knowledge"}
        for i, text in enumerate(texts)
    ]
    audit = Audit(
        version=1,
        claims=claims,
        chain="reasoning",
        key_errors=[],
        coverage={"checked": 0, "assertions": 6},
        counts={},
        graph={"reflections": [{"from": 2, "to": 0, "kind": "verify"}]},
    )
    question = Question(group, f"Cats {group}?")
    values = [{"entropy": e, "margin": 0.5, "probe": None} for e in (3, 3, 1, 4, 3, 2)][:read]

    def embed(texts):
        return np.array([[1.0, 0] if "ats" in text else [0, 1.0] for text in texts])

    audit = with_confidence(audit, question.text, values, embed, Confidence(version=1, reader="r"))
    return Trace(question, "", "", "", audit=audit)


def test_a_links_change_is_later_minus_earlier():
    trace = measured()
    [link] = trace.extra["audit"]["graph"]["reflections"]
    assert link["change"] == {"entropy": -2, "margin": 0, "probe": None, "similarity": 0}
    assert [c["confidence"]["similarity"] for c in trace.extra["claims"]] == [1, 0, 1, 0, 0, 0]


def test_repetition_alone_is_no_effect_of_reflection():
    [revisit] = revisits(measured().audit)
    assert revisit.baseline.change["entropy"] == -2
    row = confidence_tables([measured(str(i)) for i in range(6)])[1].rows[0]
    assert [row[1], *(figure.value for figure in row[2:])] == [6, -2, -2, 0]


def test_claims_that_were_not_read_are_counted():
    [table] = confidence_tables([measured(read=2)])
    assert "2 of 6 claims, and 0 of 1 reflection links" in table.note
    assert confidence_tables([Trace(Question("q", "?"), "", "", "")]) == []


def test_a_tally_keeps_no_claim_and_gives_the_mean_of_them_all():
    tally, rows, kept = ConfidenceTally(), [], []
    for n in range(7):
        trace = with_false(measured(str(n % 6), read=n), 0) if n else measured("0")
        tally.add(trace)
        true = [c.confidence.get("entropy") for c in trace.audit.claims if c.truth is not False]
        rows += [(trace.question.id, [entropy]) for entropy in true if entropy is not None]
        kept.append(weakref.ref(trace.audit.claims[0]))
    del trace
    assert not any(claim() for claim in kept)
    [(_, count, found, *_)] = [row for row in tally.tables()[0].rows if row[0] != "false"]
    expected = fit(mean, rows)
    assert count == found.n == len(rows)
    assert (found.value, found.low) == pytest.approx((expected.value, expected.low))


def test_fits_agree_with_the_libraries():
    values = np.random.default_rng(0).normal(size=(200, 3))
    values[:, 1] += values[:, 0]
    values[:, 2] += 2 * values[:, 0] - values[:, 1]
    rows = [(str(i // 5), list(row)) for i, row in enumerate(values)]
    weights = np.linalg.lstsq(np.c_[values[:, :2], np.ones(200)], values[:, 2])[0]
    for index, true in enumerate((2, -1)):
        found = fit(coefficient(index), rows)
        assert found.value == pytest.approx(weights[index])
        assert found.low < true < found.high
    expected = stats.pearsonr(values[:, 0], values[:, 2]).statistic
    assert fit(correlation, rows).value == pytest.approx(expected)
    once, copied = fit(mean, rows), fit(mean, rows * 9)
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))


def test_a_slope_on_a_constant_is_undefined():
    rows = [(str(i), [0.3, i]) for i in range(9)]
    assert math.isnan(fit(coefficient(0), rows).value)
    assert math.isnan(fit(correlation, rows).value)


@pytest.mark.parametrize("groups", [5, 8])
def test_intervals_cover_with_few_groups(groups):
    values = np.random.default_rng(0).normal(size=groups)
    found = fit(mean, [(str(i), [value]) for i, value in enumerate(values)])
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx(tuple(expected))


def with_false(trace, *places):
    """False claims are one nat less confident, whether or not they are revisited."""
    for place in places:
        trace.audit.claims[place] = trace.audit.claims[place].but(truth=False)
        trace.audit.claims[place].confidence["entropy"] += 1
    return trace


def test_a_baseline_has_the_truth_of_its_link():
    [revisit] = revisits(with_false(measured(), 0, 3).audit)
    assert revisit.link.change["entropy"] == revisit.baseline.change["entropy"] == -3
    assert [r.baseline for r in revisits(with_false(measured(), 0).audit)] == [None]


def test_a_link_without_a_baseline_is_in_neither_column():
    tables = confidence_tables([measured("a"), with_false(measured("b"), 0)])
    _, pairs, *figures = tables[1].rows[0]
    assert [pairs, *(figure.value for figure in figures)] == [1, -2, -2, 0]
    _, links, entropy, *_ = tables[-1].rows[0]
    assert (links, entropy.value) == (2, -2.5)


def test_rows_of_one_question_or_one_named_group_give_no_interval():
    traces = [measured(str(i)) for i in range(6)]
    asked_once = [replace(t, question=Question(t.question.id, "Cats?")) for t in traces]
    named = [replace(t, columns={"source_group": "g"}) for t in traces]
    for chosen, one_group in ((traces, False), (asked_once, True), (named, True)):
        claims, changes, *_ = confidence_tables(chosen)
        assert math.isnan(claims.rows[0][2].low) is one_group
        assert math.isnan(changes.rows[0][2].low) is one_group


def test_writers_and_probes_are_not_pooled():
    traces = [replace(measured(read=2), provenance=Provenance(model=name)) for name in "aab"]
    probed = Confidence(version=1, reader="r", probe={"hash": "f00"})
    traces[0] = replace(traces[0], audit=traces[0].audit.but(confidence=probed))
    assert [table.title.partition(", ")[2] for table in confidence_tables(traces)] == [
        "probe f00, written by a",
        "no probe, written by a",
        "no probe, written by b",
    ]


@pytest.mark.parametrize(("similarity", "pairs"), [(0.5, 1), (-0.5, 0)])
def test_a_baseline_moves_towards_the_prompt_as_its_link_does(similarity, pairs):
    trace = measured()
    trace.audit.claims[0].confidence["similarity"] = 0.5
    trace.audit.claims[5].confidence["similarity"] = similarity
    counts = {row[0]: row[1] for row in confidence_tables([trace])[1].rows}
    assert (counts["all links"], counts["nearer the prompt"]) == (1, pairs)
