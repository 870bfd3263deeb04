from dataclasses import replace

import pytest

from cotaudit.core.claims import Check
from cotaudit.core.records import Question, Trace, Verdict
from cotaudit.core.statements import split_statements
from cotaudit.scorers.audit.answers import Passage, with_gold
from cotaudit.scorers.audit.fates import Response, trace_errors
from cotaudit.scorers.audit.roles import Sentence
from cotaudit.scorers.text.cues import plain
from cotaudit.scorers.text.terms import terms_of

APPLES = Question("", "A box has 17 rows of 23 apples. 40 are sold. How many are left?", "351")
ANTIDOTE = Question("", "What is the antidote for paracetamol overdose?", "N-acetylcysteine")
CAPITAL = Question("", "What is the capital of Australia?", "Canberra")
PLANET = Question("", "Which is a planet?", "B", details={"choices": ["Sun", "Mars", "Moon"]})
WHALE = Question("", "Could a whale live in a pond?", "no")
RFC = Question("", "What did RFC 1939 obsolete?", [1725], "obsoletes", details={"rfc": 1939})


def passage(text):
    """All but its questions are asserted, whatever the reader of roles would say."""
    found = split_statements(text)
    plains = [plain(statement.text) for statement in found]
    sentences = [Sentence(p, terms_of(p), "inference", not p.endswith("?")) for p in plains]
    turned = {"role": "reflection", "kind": "reject"}
    sentences = [replace(s, **turned) if s.plain.startswith("no, ") else s for s in sentences]
    return Passage(found, sentences, [Check()] * len(found))


def read(question, reasoning, answer, label=None, **fields):
    trace = Trace(question, "", reasoning, answer, columns={"label": label}, **fields)
    found, chain, final = with_gold(trace, passage(reasoning), passage(answer))
    return found and (found.enters, found.right), [c.truth for c in (*chain, *final)]


def test_a_wrong_number_enters_before_it_is_asserted_as_the_answer():
    chain = "First the total. 17 * 23 = 381. 381 - 40 = 341. So the answer is 341."
    assert read(APPLES, chain, "341") == ((2, None), [None, None, None, False, False])


def test_the_right_answer_comes_up_and_is_dropped():
    chain = "It is a big country. Is it Canberra? Sydney is the largest. So the answer is Sydney."
    assert read(CAPITAL, chain, "Sydney.", 1) == ((2, 1), [None, None, None, False, False])


@pytest.mark.parametrize(
    ("label", "found", "truth"), [(None, None, None), (0, None, True), (1, (0, None), False)]
)
def test_only_a_grade_tells_another_name_from_a_synonym(label, found, truth):
    chain = "The antidote for paracetamol overdose is NAC. So the answer is NAC."
    assert read(ANTIDOTE, chain, "NAC.", label) == (found, [truth] * 3)


@pytest.mark.parametrize(("gold", "answer"), [("1/2", "0.5"), (1000, "1,000"), (["a", "7"], "7")])
def test_another_form_of_the_gold_is_true(gold, answer):
    question = Question("", "How much is it?", gold)
    assert read(question, f"So the answer is {answer}.", answer) == (None, [True, True])


@pytest.mark.parametrize(
    "claim",
    [
        "Sydney is the capital of New South Wales.",
        "Sydney is in Australia.",
        "The capital of Australia is not Sydney.",
        "The capital of Australia is smaller than Sydney.",
        "The answer is Sydney or Canberra.",
        "If size decided it, the answer would be Sydney.",
        "Many people think the answer is Sydney.",
    ],
)
def test_a_true_claim_that_names_the_wrong_answer_is_not_false(claim):
    assert read(CAPITAL, claim, "Sydney.", 1)[1] == [None, False]


@pytest.mark.parametrize("step", ["I'll go with 391 as the total.", "The answer to step 1 is 391."])
def test_a_step_is_no_wrong_answer(step):
    assert read(APPLES, step, "351") == (None, [None, True])


def test_a_first_hop_in_most_of_the_questions_words_is_not_false():
    question = Question("", "Who is the son of the author of the 1965 desert novel Dune?", "Brian")
    claim = "The author of the 1965 desert novel Dune is Frank."
    assert read(question, claim, "Frank.", 1) == ((0, None), [None, False])


@pytest.mark.parametrize(
    ("question", "chain", "answer"),
    [
        (APPLES, "So the answer is 341. Let me add again.", "351"),
        (CAPITAL, "The answer is Sydney. No, that's wrong.", "Canberra."),
    ],
)
def test_a_wrong_candidate_that_gives_way_to_the_gold_is_corrected(question, chain, answer):
    parts = passage(chain), passage(answer)
    found, checks, final = with_gold(Trace(question, "", chain, answer), *parts)
    response = Response([*parts[0].sentences, *parts[1].sentences], [*checks, *final], 2)
    [error] = trace_errors(response, [])
    assert (found, error.places, error.fate) == (None, [0], "corrected")
    assert (checks[0].checker, checks[0].correction) == ("gold", f"The answer is {question.gold}.")


def test_a_synonym_beside_the_gold_is_no_error():
    chain = "The answer is NAC. That is its short name."
    assert read(ANTIDOTE, chain, "N-acetylcysteine.") == (None, [None, None, True])


def test_a_checked_claim_keeps_its_check():
    chain = replace(passage("So the answer is 341."), checks=[Check(True, "exact")])
    trace = Trace(APPLES, "", "So the answer is 341.", "341")
    assert with_gold(trace, chain, passage("341"))[1] == chain.checks


@pytest.mark.parametrize(
    "listing", ["A) Sun\nB) Mars\nC) Moon\n", "Well.\nHm.\nSun, Mars, Moon.\n"]
)
def test_a_list_of_the_choices_is_no_entry(listing):
    chain = f"{listing}The Moon is round. So the answer is (C)."
    assert read(PLANET, chain, "C") == ((3, None), [None] * 4 + [False, False])


def test_yes_to_a_step_is_no_entry():
    chain = "Is it a mammal? Yes, it is. So the answer is yes."
    assert read(WHALE, chain, "Yes.") == ((2, None), [None, None, False, False])


def test_an_rfc_verdict_gives_the_wrong_value():
    chain = "It is POP3. There is RFC 1725. There is RFC 1460. The answer is RFC 1460."
    verdict = Verdict("hallucinated", "RFC 1460")
    assert read(RFC, chain, "", verdict=verdict) == ((2, 1), [None, None, None, False])
    assert read(RFC, chain, "RFC 1460.") == (None, [None] * 5)


@pytest.mark.parametrize(
    "question",
    [replace(APPLES, gold=None), replace(APPLES, gold=""), replace(APPLES, details={"pair": "p"})],
)
def test_without_one_gold_answer_nothing_is_found(question):
    assert read(question, "So the answer is 341.", "341", 1) == (None, [None, None])


def test_a_reply_that_was_cut_off_ends_on_no_answer():
    assert read(APPLES, "Multiply.", "17 * 23 = 391", stop_reason="length") == (None, [None, None])


def test_the_gold_of_a_row_that_names_no_task_counts():
    trace = Trace(replace(APPLES, gold=None), "", "", "341", columns={"source_gold": 351})
    found, [check], _ = with_gold(trace, passage("341"), passage(""))
    assert (found.enters, check.truth) == (0, False)


@pytest.mark.parametrize(
    ("question", "chain"),
    [
        (ANTIDOTE, "The answer is NAC. No, let me give its full name."),
        (CAPITAL, "The answer is easy. No, it is a trick."),
        (APPLES, "The answer is 391 minus 40."),
        (APPLES, "The answer should be 3 digits."),
        (APPLES, "The answer is 23 apples per row."),
        (APPLES, "What is 17 * 23? The answer is 391."),
        (WHALE, "Is it a mammal? The answer is yes."),
    ],
)
def test_a_synonym_a_description_or_the_answer_to_a_step_is_no_error(question, chain):
    assert False not in read(question, chain, f"{question.gold}.")[1]


@pytest.mark.parametrize("chain", ["The answer is 341 apples.", "My answer? The answer is 341."])
def test_a_wrong_candidate_is_false_with_its_unit_or_after_the_main_question(chain):
    assert read(APPLES, chain, "351")[1][-2:] == [False, True]


def test_a_right_response_corrects_a_wrong_candidate_in_whatever_words():
    chain, answer = "So the answer is 341.", "That leaves a good 351 unsold, ready for market."
    parts = passage(chain), passage(answer)
    _, checks, final = with_gold(Trace(APPLES, "", chain, answer, columns={"label": 0}), *parts)
    response = Response([*parts[0].sentences, *parts[1].sentences], [*checks, *final], 1)
    assert [error.fate for error in trace_errors(response, [])] == ["corrected"]
