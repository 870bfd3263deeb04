"""The detectors that work from a reading, on signals written out here."""

import math
import re
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from cotaudit.core.detector import Case
from cotaudit.core.engine import Activations
from cotaudit.core.reading import Signals
from cotaudit.core.statements import Statement, split_statements
from cotaudit.scorers.detectors.ccp import CCP, content_tokens
from cotaudit.scorers.detectors.layers import ATTENTION, SPECTRAL
from cotaudit.scorers.detectors.probe import PROBE
from cotaudit.scorers.detectors.tokens import LENGTH, LOGIT_ENTROPY, LOWEST_CONFIDENCE, PERPLEXITY

ENTAIL, NEUTRAL, CONTRADICT = range(3)
TEXT = "Cats purr. Dogs bark loudly.\n\nBoth do."
"""Ten tokens: statements of 3 and 4 in the reasoning, and of 3 in the answer."""


def case_of(text, part="both", pattern=r" ?\w+|[^\w\s]", **fields):
    tokens = list(re.finditer(pattern, text))
    zeros = np.zeros(len(tokens))
    spans = np.array([token.span() for token in tokens])
    signals = replace(Signals(spans, [t[0] for t in tokens], zeros, zeros, zeros), **fields)
    start = text.index("\n\n") + 2 if part == "answer" else 0
    end = text.index("\n\n") if part == "reasoning" else len(text)
    everything = split_statements(text)
    own = tuple(s for s in everything if start <= s.start < end)
    first = sum(s.start < start for s in everything)
    return Case(None, part, text[start:end], start, own, (), signals, first)


def detect(detector, case, tools=None):
    (found,) = detector.detect([case], tools)
    return found


class Nli:
    def __init__(self, labels):
        self.labels, self.calls = labels, []

    def nli(self, pairs):
        self.calls.append(pairs)
        return np.log(np.eye(3)[[self.labels.get(pair, NEUTRAL) for pair in pairs]] * 0.7 + 0.1)


@pytest.mark.parametrize(
    ("part", "mean", "each"),
    [("both", 4.5, [1, 4.5, 8]), ("reasoning", 3, [1, 4.5]), ("answer", 8, [8])],
)
def test_token_scores_pool_over_a_part_and_its_statements(part, mean, each):
    case = case_of(TEXT, part, logprob=-np.arange(10.0), entropy=np.arange(10.0) / 4)
    perplexity, entropy = detect(PERPLEXITY, case), detect(LOGIT_ENTROPY, case)
    assert [perplexity.score, *perplexity.statements] == pytest.approx(np.exp([mean, *each]))
    assert [entropy.score, *entropy.statements] == pytest.approx(np.array([mean, *each]) / 4)


@pytest.mark.parametrize(("words", "expected"), [(4, 2), (40, 1), (160, 0.5)])
def test_the_least_confident_window_has_eight_tokens_or_a_tenth(words, expected):
    top = np.zeros(words)
    top[1:3] = -4
    assert detect(LOWEST_CONFIDENCE, case_of("word " * words, top=top)).score == expected


def test_a_statement_without_tokens_has_no_score():
    case = replace(case_of(TEXT), statements=(Statement("Elsewhere.", 2, 2),))
    assert detect(PERPLEXITY, case).statements == [None]


def test_tiny_probabilities_give_finite_scores():
    case = case_of("Paris", logprob=np.array([-900.0]), alternatives=[[("Rome", -901.0)]])
    assert 1e300 < detect(PERPLEXITY, case).score < math.inf
    found = detect(CCP, case, Nli({("Paris", "Rome"): CONTRADICT}))
    assert found.score == pytest.approx(1 / (1 + math.e))


def test_length_counts_tokens_or_words_and_never_both():
    read = case_of(TEXT, pattern=r"\S")
    unread = replace(read, signals=None)
    assert detect(LENGTH, unread).score == 10
    assert detect(LENGTH, unread).statements == [3, 4, 3]
    first, second = LENGTH.detect([read, unread], None)
    assert (first.score, first.statements) == (31, [9, 15, 7])
    assert second.score is None
    assert second.error


def test_attention_scores_each_layer_and_defaults_to_the_middle():
    diagonals = -np.outer([1, 2, 3], np.arange(10.0))
    found = detect(
        ATTENTION, case_of(TEXT, "reasoning", attention=diagonals, attention_layers=(4, 8, 12))
    )
    assert found.layers == {4: 3, 8: 6, 12: 9}
    assert (found.score, found.statements) == (6, [2, 9])


def test_spectral_takes_its_own_part():
    spectra = {"both": np.arange(4.0), "answer": np.arange(4.0) + 10}
    found = detect(SPECTRAL, case_of(TEXT, "answer", spectral=spectra))
    assert (found.score, found.layers) == (12, {1: 10, 2: 11, 3: 12, 4: 13})


@pytest.mark.parametrize("detector", [PERPLEXITY, LOGIT_ENTROPY, ATTENTION, SPECTRAL, CCP, PROBE])
def test_an_unread_case_has_an_error_and_no_score(detector):
    found = detect(detector, replace(case_of(TEXT), signals=None))
    assert found.score is None
    assert "No reading model" in found.error


@pytest.mark.parametrize("detector", [ATTENTION, SPECTRAL])
def test_a_missing_signal_passes_on_its_reason(detector):
    found = detect(detector, case_of(TEXT, missing={detector.name: "Not in this model."}))
    assert (found.score, found.error) == (None, "Not in this model.")


def test_the_probe_reads_the_statements_of_its_part():
    probe = SimpleNamespace(probability=lambda steps: [step.residual[2][0] for step in steps])
    tools = SimpleNamespace(probe=probe)
    activations = Activations({2: np.array([[0.9], [0.5], [0.2]])})
    for part, each in (("both", [0.1, 0.5, 0.8]), ("answer", [0.8])):
        found = detect(PROBE, case_of(TEXT, part, activations=activations), tools)
        assert [found.score, *found.statements] == pytest.approx([np.mean(each), *each])


@pytest.mark.parametrize("detector", [CCP, PROBE])
def test_a_text_without_statements_has_no_claim_score(detector):
    found = detect(detector, case_of("?", alternatives=[[("a", -1.0)]]))
    assert (found.score, found.error) == (None, "The text has no statement.")


def test_ccp_gives_the_reference_value():
    rivals = [(" Rome", math.log(0.2)), (" paris", math.log(0.1)), (" very", math.log(0.05))]
    case = case_of("Paris", logprob=np.log([0.6]), alternatives=[rivals])
    tools = Nli({("Paris", "Rome"): CONTRADICT, ("paris", "Paris"): ENTAIL})
    assert 1 - detect(CCP, case, tools).score == pytest.approx(0.777778, abs=1e-6)


@pytest.mark.parametrize(("forth", "back"), list(product(range(3), repeat=2)))
def test_ccp_combines_the_two_directions(forth, back):
    rivals = [("B", math.log(0.3)), ("C", math.log(0.2))]
    tools = Nli({("X", "B"): forth, ("B", "X"): back, ("X", "C"): CONTRADICT})
    table = [[0.2, 0.2, 2 / 7], [0.2, 2 / 7, 0.5], [2 / 7, 0.5, 0.5]]
    case = case_of("X", logprob=np.log([0.5]), alternatives=[rivals])
    assert detect(CCP, case, tools).score == pytest.approx(table[forth][back])


def test_ccp_multiplies_tokens_skips_stop_words_and_asks_each_pair_once():
    case = case_of(
        "The cat is big\ncat", logprob=np.log([0.5] * 5), alternatives=[[("no", math.log(0.5))]] * 5
    )
    tools = Nli({(word, "no"): CONTRADICT for word in ("The", "cat", "is", "big")})
    first, second = CCP.detect([case, case], tools)
    assert first == second
    assert [first.score, *first.statements] == pytest.approx([0.625, 0.75, 0.5])
    (pairs,) = tools.calls
    assert sorted(pairs) == [("big", "no"), ("cat", "no"), ("no", "big"), ("no", "cat")]


@pytest.mark.parametrize(("chosen", "counted"), [(0.5, 9), (0.001, 10)])
def test_ccp_weighs_the_top_ten_tokens(chosen, counted):
    rivals = [(f"r{n}", math.log(0.01)) for n in range(12)]
    case = case_of("X", logprob=np.log([chosen]), alternatives=[rivals])
    tools = Nli({("X", rival): CONTRADICT for rival, _ in rivals})
    assert 1 - detect(CCP, case, tools).score == pytest.approx(chosen / (chosen + counted / 100))


@pytest.mark.parametrize(
    ("text", "content"),
    [
        ("It is not in the US", "notUS"),
        ("Martin and I saw Will", "MartinsawWill"),
        ("A is the answer", "Aanswer"),
    ],
)
def test_names_options_and_pieces_of_words_are_no_stop_words(text, content):
    case = case_of(text, pattern=r"\w\w?")
    kept = content_tokens(case, case.signals, case.statements[0])
    assert "".join(case.signals.tokens[token] for token in kept) == content
