"""The detectors that compare samples, against slow implementations and scripted models."""

import json
import math
import random
import zlib
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import auc, precision_recall_curve

from cotaudit.core.detector import Case, Sample
from cotaudit.core.reading import Signals
from cotaudit.core.records import Question, Trace
from cotaudit.core.statements import Statement, split_statements
from cotaudit.scorers.detectors.chunks import PAIR_TOKENS, estimate_tokens
from cotaudit.scorers.detectors.selfcheck import SELFCHECK_NGRAM, SELFCHECK_NLI, SELFCHECK_PROMPT
from cotaudit.scorers.detectors.semantic import SEMANTIC_ENTROPY
from cotaudit.scorers.detectors.semantic_claims import SEMANTIC_ENTROPY_CLAIMS

ENTAILS, NEUTRAL, CONTRADICTS = np.log(np.full((3, 3), 0.01) + 0.97 * np.eye(3))
FILLER = " ".join(f"Ferry {n} leaves at dawn." for n in range(1500))
FOUR_AND_ONE = 0.500402


def case(text, samples=(), question="Q?", statements=None, logprobs=None):
    split = [Statement(s, 0, 0) for s in statements] if statements else split_statements(text)
    own, *others = logprobs or [None] * (len(samples) + 1)
    signals = None
    if own is not None:
        # The first token belongs to another part, and must not count.
        spans, values = np.array([[0, 3], [5, 6], [6, 7]]), np.array([-50, own - 0.1, own + 0.1])
        signals = Signals(spans, ["a"] * 3, values, values, values)
    trace = Trace(Question("q", question), text, "", text)
    return Case(
        trace, "answer", text, 5, tuple(split), tuple(map(Sample, samples, others)), signals
    )


class Nli:
    def __init__(self, rule):
        self.rule, self.batches = rule, []

    def nli(self, pairs):
        assert all(sum(map(estimate_tokens, pair)) <= PAIR_TOKENS for pair in pairs)
        self.batches.append(pairs)
        return np.array([self.rule(*pair) for pair in pairs])


def arbitrary(premise, hypothesis):
    """Neither symmetric nor transitive."""
    seed = zlib.crc32(f"{premise}|{hypothesis}".encode())
    return np.log(np.random.default_rng(seed).dirichlet([2, 1, 1]))


def same_last_word(premise, hypothesis):
    return ENTAILS if premise.split()[-1] == hypothesis.split()[-1] else CONTRADICTS


def random_cases(count):
    rng = random.Random(0)
    sentences = [f"{who} is {what}." for who in ("Ada", "Bo") for what in ("old", "tall", "Dutch")]

    def text():
        return " ".join(rng.choices(sentences, k=rng.randint(1, 2)))

    return [case(text(), [text() for _ in range(rng.randint(1, 6))]) for _ in range(count)]


def one(detector, subject, tools=None):
    [finding] = detector.detect([subject], tools)
    return finding


@pytest.mark.parametrize("samples", [(), ("", " \n")])
@pytest.mark.parametrize(
    "detector", [SELFCHECK_NGRAM, SELFCHECK_NLI, SELFCHECK_PROMPT, SEMANTIC_ENTROPY]
)
def test_no_samples_is_an_error(detector, samples):
    finding = one(detector, case("Ada is old.", samples))
    assert finding.score is None
    assert "no other sample" in finding.error


@pytest.mark.parametrize("detector", [SELFCHECK_NGRAM, SELFCHECK_NLI, SELFCHECK_PROMPT])
def test_no_statements_is_an_error(detector):
    assert "no statement" in one(detector, case("...", ["Ada is old."])).error


@pytest.mark.parametrize(
    "detector", [SELFCHECK_NGRAM, SELFCHECK_NLI, SELFCHECK_PROMPT, SEMANTIC_ENTROPY]
)
def test_batching_changes_nothing(detector):
    tools = Nli(arbitrary)
    tools.ask = lambda prompts, _: [("yes", "no", "hm")[len(prompt) % 3] for prompt in prompts]
    cases = [*random_cases(10), case("Alone."), *random_cases(3)]
    assert detector.detect(cases, tools) == [one(detector, each, tools) for each in cases]


def test_unigrams_match_plain_counting():
    for subject in random_cases(20):
        texts = [subject.text, *(sample.text for sample in subject.samples)]
        words = " ".join(texts).lower().replace(".", " .").split()
        expected = [
            max(-math.log(words.count(w) / len(words)) for w in [*s.text[:-1].lower().split(), "."])
            for s in subject.statements
        ]
        finding = one(SELFCHECK_NGRAM, subject)
        assert finding.statements == pytest.approx(expected)
        assert finding.score == pytest.approx(np.mean(expected))


def test_unigrams_in_text_without_spaces():
    borne_out, invented = one(
        SELFCHECK_NGRAM, case("猫很小。狗很小。", ["小猫很小。"] * 3)
    ).statements
    assert (borne_out, invented) == pytest.approx((math.log(23 / 4), math.log(23)))


def test_a_given_statement_may_be_blank_or_reworded():
    finding = one(SELFCHECK_NGRAM, case("a b", ["a a"], statements=["z", " ", "A"]))
    assert finding.statements == [pytest.approx(math.log(4)), None, pytest.approx(math.log(4 / 3))]


def test_unigrams_reach_the_published_wikibio_figure(shared):
    lines = (shared / "data/wikibio/evaluation.jsonl").read_bytes().splitlines()
    rows = [json.loads(line) for line in lines]
    cases = [
        case(r["gpt3_text"], r["gpt3_text_samples"], statements=r["gpt3_sentences"]) for r in rows
    ]
    scores = [s for finding in SELFCHECK_NGRAM.detect(cases, None) for s in finding.statements]
    labels = [label != "accurate" for row in rows for label in row["annotation"]]
    precision, recall, _ = precision_recall_curve(labels, scores)
    assert 100 * auc(recall, precision) == pytest.approx(85.63, abs=0.5)


def test_selfcheck_nli_matches_the_definition():
    cases = random_cases(20)
    tools = Nli(arbitrary)
    for subject, finding in zip(cases, SELFCHECK_NLI.detect(cases, tools), strict=True):
        p = np.exp(
            [[arbitrary(x.text, s.text) for x in subject.samples] for s in subject.statements]
        )
        expected = (p[..., 2] / (p[..., 0] + p[..., 2])).mean(axis=1)
        assert finding.statements == pytest.approx(expected)
        assert finding.score == pytest.approx(expected.mean())
    [pairs] = tools.batches
    assert len(pairs) == len(set(pairs))


def test_selfcheck_nli_survives_tiny_probabilities():
    tools = Nli(lambda *_: [-900, 0, -900 + math.log(3)])
    assert one(SELFCHECK_NLI, case("A.", ["B."]), tools).score == pytest.approx(0.75)


def on_ada(premise, hypothesis):
    if "young" in hypothesis and "Ada" in premise:
        return ENTAILS if "young" in premise else CONTRADICTS
    return NEUTRAL


@pytest.mark.parametrize("filler", [FILLER, "渡" * 9000, "x" * 9000], ids=["prose", "han", "run"])
@pytest.mark.parametrize(("ending", "expected"), [("Ada is old.", 0.99), ("Ada is young.", 0.01)])
def test_the_end_of_a_long_sample_decides(filler, ending, expected):
    finding = one(SELFCHECK_NLI, case("Ada is young.", [f"{filler} {ending}"]), Nli(on_ada))
    assert finding.score == pytest.approx(expected, abs=0.001)


def test_the_end_of_a_long_statement_is_read():
    subject = case("and then " * 900 + "young", ["Ada is old."])
    assert one(SELFCHECK_NLI, subject, Nli(on_ada)).statements == pytest.approx([0.99], abs=0.001)


def judge(rule):
    return SimpleNamespace(ask=lambda prompts, _: [rule(prompt) for prompt in prompts])


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        *((reply, 0) for reply in ("Yes", " yes, it does", "**YES**", "Answer: Yes")),
        *((reply, 1) for reply in ("No.", "no\nThe passage", "_No_", "No mention of it")),
        *((reply, 0.5) for reply in ("Not sure", "Yesterday", "yes or no", "No idea", "Partly")),
    ],
)
def test_a_judges_reply_is_read(reply, expected):
    assert one(SELFCHECK_PROMPT, case("A.", ["B."]), judge(lambda _: reply)).score == expected


def test_the_judge_is_averaged_over_samples_and_any_chunk_may_support():
    subject = case("Ada is old. Bo is tall.", [f"{FILLER} Ada: 90.", "Ada: 90.", "Ada: 9.", "Hm"])
    tools = judge(lambda prompt: "yes" if "Ada: 90" in prompt and "old" in prompt else "no")
    finding = one(SELFCHECK_PROMPT, subject, tools)
    assert (finding.statements, finding.score) == ([0.5, 1], 0.75)


@pytest.mark.parametrize("silence", [None, " "])
def test_a_silent_judge_spoils_its_own_case_only(silence):
    tools = judge(lambda prompt: silence if "Bo" in prompt else "no")
    cases = [case("Ada is old. Bo is tall.", ["Hm."]), case("Ada is old.", ["Hm."])]
    failed, sound = SELFCHECK_PROMPT.detect(cases, tools)
    assert (failed.score, sound.score) == (None, 1)
    assert "no answer on 1 of 2" in failed.error


def slow_entropy(answers, weights, rule):
    def entails(a, b):
        return a == b or rule(f"Q? {a}", f"Q? {b}").argmax() == 0

    clusters = {}
    for answer, weight in zip(answers, weights, strict=True):
        first = next((c for c in clusters if entails(c, answer) and entails(answer, c)), answer)
        clusters[first] = clusters.get(first, 0) + weight / sum(weights)
    return -sum(share * math.log(share) for share in clusters.values())


@pytest.mark.parametrize("weighted", [False, True])
def test_semantic_entropy_matches_the_definition(weighted):
    rng = np.random.default_rng(0)
    cases, expected = [], []
    for subject in random_cases(60):
        answers = [subject.text, *(sample.text for sample in subject.samples)]
        logprobs = -rng.exponential(size=len(answers)) * weighted
        cases.append(case(answers[0], answers[1:], logprobs=list(logprobs) if weighted else None))
        expected.append(slow_entropy(answers, np.exp(logprobs), arbitrary))
    found = SEMANTIC_ENTROPY.detect(cases, Nli(arbitrary))
    assert [finding.score for finding in found] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("logprobs", "expected"),
    [
        (None, FOUR_AND_ONE),
        ([-900] * 5, FOUR_AND_ONE),
        ([-1, -2, None, -3, -4], FOUR_AND_ONE),
        ([None, -2, -1, -3, -4], FOUR_AND_ONE),
        ([-1, -1, -1, -1, -900], 0),
        ([-900, -900, -900, -900, -900 + math.log(4)], math.log(2)),
    ],
)
def test_clusters_of_four_and_one(logprobs, expected):
    subject = case("Oslo", ["It is Oslo", "Oslo", "Surely Oslo", "Bergen"], logprobs=logprobs)
    finding = one(SEMANTIC_ENTROPY, subject, Nli(same_last_word))
    assert finding.score == pytest.approx(expected, abs=1e-6)


def test_equal_answers_have_no_entropy_and_cost_nothing():
    subject = case("In Oslo", ["In Oslo", " In\nOslo"], logprobs=[math.log(0.6)] * 3)
    assert repr(one(SEMANTIC_ENTROPY, subject).score) == "0.0"


def test_samples_of_a_question_share_their_pairs_and_questions_share_rounds():
    towns = ["Oslo", "Bergen", "Narvik", "Alta", "Hamar"]
    cases = [
        case(town, [other for other in towns if other != town], question=f"Q{n}?")
        for n in range(20)
        for town in towns
    ]
    tools = Nli(same_last_word)
    found = SEMANTIC_ENTROPY.detect(cases, tools)
    assert [finding.score for finding in found] == pytest.approx([math.log(5)] * 100)
    assert sum(map(len, tools.batches)) == 20 * 10
    assert len(tools.batches) <= 4


@pytest.mark.parametrize("question", ["Q?", f"{FILLER} Q?"], ids=["short", "long question"])
@pytest.mark.parametrize(("ending", "expected"), [("Ada is youngish.", 0), ("Ada is old.", 0.6931)])
def test_long_answers_that_differ_at_the_end(question, ending, expected):
    tools = Nli(on_ada)
    subject = case(f"{FILLER} Ada is young.", [f"{FILLER} {ending}"], question)
    assert one(SEMANTIC_ENTROPY, subject, tools).score == pytest.approx(expected, abs=1e-4)
    assert all("Q? " in text for batch in tools.batches for pair in batch for text in pair)


def quiz_tools(answers, written=None):
    """The judge asks all of `answers`' questions of a statement on Ada, and expects "Oslo"."""

    def ask(prompt):
        if "quiz questions" not in prompt:
            return "Oslo"
        listed = "\n".join(f"{n}. **{question}**" for n, question in enumerate(answers, 1))
        return (written or f"Here you are:\n{listed}") if "Statement: Ada" in prompt else "NONE"

    def sample(prompts, count, _):
        assert count == 3
        assert not any("Oslo" in prompt for prompt in prompts)
        return [
            next(found for q, found in answers.items() if p.endswith(f": {q}")) for p in prompts
        ]

    tools = Nli(same_last_word)
    tools.ask, tools.sample = judge(ask).ask, sample
    return tools


QUIZ = {
    "Born where?": ["Oslo", "In Oslo", "Oslo"],
    "Raised where?": ["Alta", "Alta", "In Alta"],
    "From where?": ["Alta", "Hamar", "Bergen"],
    "A fourth?": ["Alta", "Hamar", "Bergen"],
}
CLAIMS = case("Let me think. Ada was born in Oslo.")


def test_a_claim_averages_three_questions_and_filler_is_left_out():
    expected = (0 - 0.25 * math.log(0.25) - 0.75 * math.log(0.75) + math.log(4)) / 3
    cases = [CLAIMS, case("Hmm."), replace(CLAIMS, part="both")]
    first, filler, again = SEMANTIC_ENTROPY_CLAIMS.detect(cases, quiz_tools(QUIZ))
    assert first.statements == [None, pytest.approx(expected)]
    assert first.score == pytest.approx(expected)
    assert first == again == one(SEMANTIC_ENTROPY_CLAIMS, CLAIMS, quiz_tools(QUIZ))
    assert (filler.score, filler.error) == (None, "the judge wrote no question about any statement")


def test_repeated_questions_are_dropped():
    written = "Q1: Born where?\n- Born where?\nAnswer: Oslo."
    assert one(SEMANTIC_ENTROPY_CLAIMS, CLAIMS, quiz_tools(QUIZ, written)).score == 0


@pytest.mark.parametrize(
    ("answers", "written", "error"),
    [
        (QUIZ | {"From where?": ["Oslo", " "]}, None, "gave 1 of 3 answers"),
        (QUIZ, " ", "judge gave no answer"),
    ],
)
def test_a_failed_quiz_is_no_score(answers, written, error):
    finding = one(SEMANTIC_ENTROPY_CLAIMS, CLAIMS, quiz_tools(answers, written))
    assert finding.score is None
    assert error in finding.error


def test_a_blank_statement_has_no_score_and_moves_none():
    given = ["Ada is old.", "Bo is tall."]
    plain, padded, blank = (
        one(SELFCHECK_NLI, case("Text.", ["Bo is old."], statements=each), Nli(arbitrary))
        for each in (given, ["", given[0], " ", given[1]], [""])
    )
    assert padded.score == plain.score
    assert padded.statements == [None, plain.statements[0], None, plain.statements[1]]
    assert "no statement" in blank.error
