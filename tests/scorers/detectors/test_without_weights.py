"""Detectors that need only text, or the log-probabilities that a server gave."""

import math

import pytest

import cotaudit
from cotaudit.core.errors import ConfigError
from cotaudit.scorers.evaluation.detectors import evaluate_traces

WHO = "Who wrote Middlemarch?"


def scores(rows, name, **flags):
    return [t.detection.scores[name] for t in cotaudit.detect(rows, detectors=name, **flags)]


@pytest.mark.parametrize(
    ("question", "response", "samples", "expected"),
    [
        (WHO, "So the answer is George Eliot.", ["**George Eliot** wrote it.", "Jane Austen"], 0.5),
        (WHO, "Answer: George Eliot", ["Answer: Eliot"], 1 / 3),
        (WHO, "George Eliot", ["George Sand", "Not George Eliot"], 1),
        (WHO, "George Eliot", ["I don't know.", "George Eliot"], 0.5),
        (WHO, "<think>Austen?</think>Eliot", ["<think>Eliot?</think>Austen"], 1),
        (WHO, "Eliot", ["<think>Austen, or", "Eliot"], 0),
        ("How many legs has a spider?", "It has eight legs.", ["8", "Answer: 8 legs"], 0),
        ("When did it open?", "On 12 May 1999.", ["May 12, 1999", "3 May 1999"], 0.5),
        ("Is a whale a fish?", "No, it is a mammal.", ["The answer is no.", "Yes."], 0.5),
    ],
)
def test_agreement_is_of_final_answers(question, response, samples, expected):
    row = {"question": question, "response": response, "samples": samples}
    assert scores([row], "answer_agreement") == [pytest.approx(expected)]


def test_prose_is_compared_whole_and_not_by_its_opening():
    life = "Here is a short life.\n\nReed was born in {}. He was a {}.".format
    reordered = "Reed was a painter. He was born in Oslo, and his life was short."
    row = {"question": "Tell me of Reed.", "response": life("Oslo", "painter")}
    rows = [row | {"samples": [life("Lima", "boxer")]}, row | {"samples": [reordered]}]
    disputed, agreed = scores(rows, "answer_agreement")
    assert disputed == pytest.approx(1 / 3)
    assert agreed == pytest.approx(1 / 11)


def test_a_default_that_can_score_nothing_fails_no_run():
    rows = [{"question": WHO, "response": f"<think>Hmm, {n}", "truncated": True} for n in "ab"]
    assert cotaudit.detect(rows)[0].detection.scores["answer_agreement"] is None
    with pytest.raises(cotaudit.CotauditError, match="answer_agreement scored no trace"):
        scores(rows, "answer_agreement")


def labelled(samples):
    rows = [{"question": f"Which is {n}?", "response": "Paris", "label": n % 2} for n in range(24)]
    return [row | {"samples": [["Paris", "Rome"][row["label"]]] * samples} for row in rows]


@pytest.mark.parametrize(("name", "other"), [("suspicion", 0), ("selfcheck_ngram", 1)])
def test_no_verdict_rests_on_other_samples_than_were_fitted(name, other, tmp_path):
    path = tmp_path / "c.json"
    cotaudit.detect(labelled(4), detectors=name, save_calibration=path)
    found = cotaudit.detect([labelled(4)[1], labelled(other)[3]], calibration=path)
    for each in (name, "combined"):
        assert [trace.detection.calibrated[each].flagged for trace in found] == [True, None]


def test_a_graders_score_is_not_combined():
    rows = [row | {"scores": {"mine": 0.5, "match": 1 - row["label"]}} for row in labelled(0)]
    assert list(evaluate_traces(cotaudit.read(rows)).parts["both"]) == ["mine", "match"]


def test_no_detector_here_reads_the_gold():
    row = {"question": WHO, "response": "Maybe Eliot.", "samples": ["Austen", "Eliot"]}
    found = [cotaudit.detect([row | {"gold": gold}])[0].detection for gold in ("Eliot", "Austen")]
    assert found[0].scores == found[1].scores
    assert list(found[0].scores) == ["suspicion", "answer_agreement", "length"]


def test_hedging_is_a_rate_and_is_found_by_statement():
    row = {"question": WHO, "response": "Wait, maybe it was Austen. It was George Eliot herself."}
    [trace] = cotaudit.detect([row], detectors="hedging")
    assert trace.detection.scores["hedging"] == pytest.approx(100 * 2 / 10)
    assert trace.detection.statement_scores["hedging"] == [40, 0]


def test_suspicion_needs_neither_labels_nor_samples_and_uses_any_that_there_are():
    sure = {"question": WHO, "response": "<think>Eliot wrote it.</think>George Eliot"}
    unsure = sure | {"response": "<think>Hmm, maybe Eliot? I'm not sure.</think>George Eliot"}
    rows = [sure | {"samples": ["George Eliot"]}, sure, sure | {"samples": ["Austen"]}, unsure]
    agreed, alone, disputed, doubted = (scores([row], "suspicion")[0] for row in rows)
    assert agreed < alone < disputed
    assert alone < doubted


def served(tokens, chosen=None, top=(0.5, 0.25), **fields):
    """A row as a chat server gives it."""
    entries = [
        {
            "token": token,
            "logprob": logprob,
            "top_logprobs": [{"logprob": math.log(p)} for p in top],
        }
        for token, logprob in zip(tokens, chosen or [-1.0] * len(tokens), strict=True)
    ]
    return {"question": WHO, "response": "".join(tokens), "logprobs": {"content": entries}} | fields


def test_a_servers_logprobs_are_scored_by_part_without_the_tags():
    tokens = ["<think>", "\nIt", " is", " Eliot", ".\n", "</think>", "\n\n", "Eliot", "."]
    row = served(tokens, [-9, -1, -1, -1, -1, -9, -9, -3, -3])
    [trace] = cotaudit.detect([row], detectors="perplexity,logit_entropy", part="all")
    found = {part: own.scores["perplexity"] for part, own in trace.detection.parts.items()}
    expected = {"reasoning": 1, "answer": 3, "both": 10 / 6}
    assert found == pytest.approx({part: math.exp(mean) for part, mean in expected.items()})
    assert trace.detection.statement_scores["perplexity"] == pytest.approx([math.e, math.e**3])
    entropy = -(2 / 3 * math.log(2 / 3) + 1 / 3 * math.log(1 / 3))
    assert trace.detection.scores["logit_entropy"] == pytest.approx(entropy, abs=1e-3)
    assert trace.detection.detectors["logit_entropy"]["alternatives"] == 2


def test_a_garbled_character_does_not_lose_the_reply():
    row = served(["Bront", "\ufffd", "\ufffd", " wrote", " it"], [-1, -2, -2, -1, -4])
    assert scores([row | {"response": "Brontë wrote it"}], "perplexity") == [math.exp(2)]


def test_an_answers_logprobs_never_stand_for_the_reasoning_too():
    row = served(["Eliot"], reasoning="Eliot")
    assert scores([row], "perplexity", part="answer") == [math.e]
    assert "lowest_confidence" not in cotaudit.detect([row])[0].detection.scores
    with pytest.raises(ConfigError, match="perplexity: a reading model's weights are needed"):
        scores([row], "perplexity")


def test_a_servers_stand_in_for_a_rare_token_is_no_probability():
    assert scores([served(["Eliot"], [-9999])], "perplexity") == [pytest.approx(4, abs=0.01)]


def test_entropies_over_different_numbers_of_alternatives_are_not_pooled():
    rows = [served(["Eliot"], label=0), served(["Austen"], top=(0.4, 0.3, 0.1), label=1)]
    assert None not in scores(rows, "lowest_confidence")
    assert [score is None for score in scores(rows, "logit_entropy")] == [False, True]
    traces = [cotaudit.detect([row], detectors="logit_entropy")[0] for row in rows]
    with pytest.raises(cotaudit.CotauditError, match="different settings of logit_entropy"):
        evaluate_traces(traces)


def test_without_alternatives_only_perplexity_runs():
    row = served(["Eliot"], top=())
    assert scores([row], "perplexity") == [math.e]
    with pytest.raises(ConfigError, match="lowest_confidence"):
        scores([row], "lowest_confidence")
