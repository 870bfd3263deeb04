import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from cotaudit.core.detector import Case, Sample
from cotaudit.core.errors import ModelError
from cotaudit.core.records import Question, Trace
from cotaudit.core.statements import split_statements
from cotaudit.scorers.detectors.bertscore import BertScore

ENCODER, LAYER = "sentence-transformers/all-MiniLM-L6-v2", 3
TEXT = "Ada was born in Oslo. She keeps forty goats on a hill."
SAMPLES = ["Ada comes from Oslo. She is a baker.", "Her birthplace is Bergen, in the west."]


def case(text, samples):
    trace = Trace(Question("q", ""), text, "", text)
    return Case(trace, "both", text, 0, tuple(split_statements(text)), tuple(map(Sample, samples)))


@pytest.fixture(scope="module")
def detector():
    return BertScore(ENCODER, LAYER)


def test_it_matches_the_definition(detector):
    model, tokenizer = AutoModel.from_pretrained(ENCODER), AutoTokenizer.from_pretrained(ENCODER)

    @torch.no_grad()
    def embed(text):
        output = model(**tokenizer(text, return_tensors="pt"), output_hidden_states=True)
        return output.hidden_states[LAYER][0]

    def matched(one, other):
        return np.mean([torch.cosine_similarity(token, other, -1).max() for token in one[1:-1]])

    def f1(*texts):
        one, other = map(embed, texts)
        return 2 / (1 / matched(one, other) + 1 / matched(other, one))

    expected = [
        1 - np.mean([max(f1(s.text, o.text) for o in split_statements(x)) for x in SAMPLES])
        for s in split_statements(TEXT)
    ]
    [finding] = detector.detect([case(TEXT, SAMPLES)], None)
    assert finding.statements == pytest.approx(expected, abs=1e-5)
    assert finding.score == pytest.approx(np.mean(expected), abs=1e-5)


def test_batching_changes_nothing_and_a_sentence_is_embedded_once(detector):
    cases = [case(TEXT, SAMPLES), case("Ferries sail. " * 9, ["No."]), case(SAMPLES[0], [TEXT])]
    alone = [detector.detect([each], None)[0].score for each in cases]
    before = detector.calls["encoder"]
    assert [f.score for f in detector.detect(cases, None)] == pytest.approx(alone, abs=1e-5)
    assert detector.calls["encoder"] - before == 7


def test_the_end_of_a_long_sentence_is_read(detector):
    start = "and " * 510
    same, other = detector.detect(
        [case(f"{start}Oslo", [start + w]) for w in ("Oslo", "tea")], None
    )
    assert 0 <= same.score < 1e-5 < 1e-4 < other.score


def test_no_samples_is_an_error_that_loads_nothing():
    [finding] = BertScore("/nowhere", 1).detect([case(TEXT, [" "])], None)
    assert finding.score is None
    assert "no other sample" in finding.error


def test_a_wrong_encoder_is_refused_by_the_check(tmp_path):
    with pytest.raises(ModelError, match="Cannot load"):
        BertScore(str(tmp_path), 1).check()
    with pytest.raises(ModelError, match="layer 7"):
        BertScore(ENCODER, 7).check()
