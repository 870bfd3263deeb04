"""The detectors' NLI classifier, with its real model."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from cotaudit.core.detector import Case, Sample
from cotaudit.core.records import Question, Trace
from cotaudit.core.statements import split_statements
from cotaudit.scorers.detectors.selfcheck import SELFCHECK_NLI
from cotaudit.scorers.detectors.semantic import SEMANTIC_ENTROPY
from cotaudit.scorers.judges.cache import JudgeCache
from cotaudit.scorers.judges.entailment import PINNED, SMALL_NLI, Entailment

WORDS = ["May", "June", "1998", "1999", "big", "large", "", "\ud800"]
PAIRS = [
    *((one, other) for one in WORDS for other in WORDS),
    ("Ada keeps goats on a hill above the town, and sells cheese. " * 3, "Ada has animals."),
    ("Ada keeps goats on a hill above the town, and sells their milk. " * 3, "Ada has no goats."),
]


@pytest.fixture(scope="module")
def nli():
    return Entailment(SMALL_NLI)


def test_it_matches_the_stock_model_on_one_pair_at_a_time(nli):
    name, revision = SMALL_NLI, PINNED[SMALL_NLI]
    tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)
    model = AutoModelForSequenceClassification.from_pretrained(
        name, revision=revision, dtype=torch.float32
    )
    order = [model.config.label2id[label] for label in ("entailment", "neutral", "contradiction")]
    found = np.exp(nli.log_probs(PAIRS))
    for index in (0, 1, 19, 37, -2, -1):
        with torch.no_grad():
            logits = model(**tokenizer(*PAIRS[index], return_tensors="pt")).logits[0]
        assert found[index] == pytest.approx(logits[order].softmax(0).numpy(), abs=0.02)


def test_batch_mates_change_nothing(nli, monkeypatch, tmp_path):
    together = nli.log_probs(PAIRS)[::5]
    monkeypatch.setenv("COTAUDIT_CACHE_DIR", str(tmp_path))
    alone = np.concatenate([nli.log_probs([pair]) for pair in PAIRS[::5]])
    assert np.exp(alone) == pytest.approx(np.exp(together), abs=0.01)


def test_repeats_and_cached_pairs_are_not_computed(nli):
    before = nli.computed
    first = nli.log_probs(PAIRS[:3] * 2)
    assert nli.computed - before == 3
    again = Entailment(SMALL_NLI)
    assert np.array_equal(again.log_probs(PAIRS[:3] * 2), first)
    assert again.log_probs([]).shape == (0, 3)
    assert again.computed == 0


def test_an_interruption_keeps_what_was_read(nli, monkeypatch):
    forward, answers = nli._forward, iter([True, False])

    def interrupted(inputs):
        if not next(answers):
            raise KeyboardInterrupt
        return forward(inputs)

    monkeypatch.setattr(nli, "_forward", interrupted)
    with pytest.raises(KeyboardInterrupt):
        nli.log_probs([PAIRS[0], PAIRS[-1]])
    again = Entailment(SMALL_NLI)
    again.log_probs(PAIRS[:1])
    assert again.computed == 0


def test_an_overlong_pair_is_read_to_its_end(nli):
    premise = "Ferries leave at dawn. " * 110 + "Ada is a doctor."
    [found] = np.exp(nli.log_probs([(premise, "Ada is a doctor.")]))
    assert found.argmax() == 0
    assert found.sum() == pytest.approx(1)


def test_the_detectors_tell_agreement_from_disagreement(nli):
    def case(text):
        trace = Trace(Question("q", "Where was Ada born?"), text, "", text)
        samples = ["Ada was born in Oslo.", "She was born in Oslo."] * 2
        return Case(trace, "both", text, 0, (*split_statements(text),), (*map(Sample, samples),))

    tools = SimpleNamespace(nli=nli.log_probs)
    cases = [case("Ada's birthplace is Oslo."), case("Ada was born in Madrid.")]
    agrees, differs = (finding.score for finding in SELFCHECK_NLI.detect(cases, tools))
    assert agrees < 0.1 < 0.9 < differs
    found = SEMANTIC_ENTROPY.detect(cases, tools)
    assert [finding.score for finding in found] == pytest.approx([0, 0.500402], abs=1e-6)


def test_a_pinned_model_keeps_its_keys_and_a_bare_id_gains_its_commit(nli, monkeypatch, tmp_path):
    name, commit = SMALL_NLI, PINNED[SMALL_NLI]
    assert nli._cache.key(PAIRS[0]) == JudgeCache(f"nli {name} {commit}").key(PAIRS[0])
    keys = set()
    monkeypatch.setattr(Entailment, "check", lambda _: None)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    for commit in ("a" * 40, "b" * 40):
        for path in ("refs/main", f"snapshots/{commit}/config.json"):
            (file := tmp_path / "models--their--nli" / path).parent.mkdir(
                parents=True, exist_ok=True
            )
            file.write_text(commit)
        assert Entailment("their/nli").revision == commit
        keys.add(Entailment("their/nli")._cache.key(PAIRS[0]))
    assert len(keys) == 2
