import pytest
from hypothesis import given
from hypothesis import strategies as st

from cotaudit.core.records import Question
from cotaudit.scorers.answers.choices import grade_choices, grade_yes_no, vote_yes_no
from cotaudit.scorers.answers.letters import choice_reading
from cotaudit.scorers.answers.yes_no import yes_no_reading

PLACES = ["doctor", "bookstore", "market", "train station", "mortuary"]
SENTENCES = ["Yes, it does.", "No, it does not.", "I have no comment.", "A cat does.", "No"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("yes", True),
        ("No.", False),
        ("I know it floats. So the answer is **Yes**.", True),
        ("So the answer is no, because it sinks.", False),
        ("So the answer is: no", False),
        ("### Final answer\n\nYes", True),
        (r"It sinks, so $\boxed{\text{No}}$", False),
        ('The answer to "Does it float?" is a clear yes.', True),
        ("The answer to the question is most likely no.", False),
        ("The answer is probably not.", False),
        ("I'm not sure, but I'd say yes.", True),
        ("Yes, it floats. No other wood is lighter.", True),
        ("No, it sinks. Yes, it is wood, but a dense one.", False),
        ("It is dense. Therefore, no, it would not float.", False),
        ("It is dense, so no.", False),
        ("Yes, it floats. Wait, no, it is too dense.", False),
        ("The answer is yes. On reflection, the answer is no.", False),
        ("So the answer is yes. If it were lead, the answer would be no.", True),
        ("So the answer is yes. Some might think the answer is no.", True),
        ("So the answer is yes. In the first example the answer was no.", True),
        ("So the answer is yes.\n\nQuestion: Is ice hot?\nSo the answer is no.", True),
        ("Is the answer yes or no? It sinks.\nNo", False),
        ("Answer: no\nExplanation: wood like this sinks.", False),
        ("True.", True),
        ("No one has tried it.", None),
        ("No-one has tried it.", None),
        ("There is no evidence. Nobody knows.", None),
        ("The answer is no longer relevant.", None),
        ("True cedars grow in Lebanon.", None),
        ("Is it wood? Yes. Is it light? No. The density of", None),
        ("The answer is yes and no.", None),
        ("Yes or no?", None),
        ("I don't think the answer is yes.", None),
        ("It is wood.\nQuestion: Is ice hot?\nSo the answer is no.", None),
        ("It is wood. So the answer is", None),
    ],
)
def test_yes_or_no(text, expected):
    assert yes_no_reading(text).answer == {True: "yes", False: "no"}.get(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("B", "B"),
        ("b.", "B"),
        ("A", "A"),
        ("(B) bookstore", "B"),
        ("B) bookstore\n\nA market sells food.", "B"),
        ("B. Shops like this sell magazines.", "B"),
        ("bookstore", "B"),
        ("They are sold in bookstores.", "B"),
        ("Answer: **(b)**", "B"),
        (r"\boxed{\textbf{D}}", "D"),
        ("The correct option is:\n\n**C. market**", "C"),
        ("So the answer is option C, the market.", "C"),
        ("So the answer is a bookstore.", "B"),
        ("Answer: A bookstore", "B"),
        ("Answer: A doctor", "A"),
        ("The answer is A because they have waiting rooms.", "A"),
        ("The answer is the train station (D).", "D"),
        ("The answer is that you find them at a market.", "C"),
        ("The answer is B, not A.", "B"),
        ("The answer is not A but B.", "B"),
        ("The answer is (B), and (A) is wrong.", "B"),
        ("So the answer is (B). Doctors sell none.", "B"),
        ("The answer is A. Wait, the answer is C.", "C"),
        ("A market sells food. Option B is correct.", "B"),
        ("A market sells food. Therefore, a bookstore is the best choice.", "B"),
        ("A market sells food. So you would go to a bookstore, not a market.", "B"),
        ("(A) doctor: no.\n(B) bookstore: likely.\n(C) market: no.\nSo I would pick (B).", "B"),
        ("(A) doctor\n(B) bookstore\n(C) market\n(D) train station\n(E) mortuary\n\nB", "B"),
        ("So the answer is (B).\nQuestion: Who cuts hair?\nSo the answer is (D).", "B"),
        ("I'm not sure, but my best guess is E.", "E"),
        ("So the answer is (B) market.", None),
        ("So the answer is (F).", None),
        ("The answer is A or B.", None),
        ("Answer: A, B, C", None),
        ("The answer is (B) bookstore and (C) market.", None),
        ("The answer is not B.", None),
        ("It is not a market.", None),
        ("(A) is wrong.", None),
        ("A person could find them anywhere.", None),
        ("Answer: A place with shelves", None),
        ("The answer is none of the above.", None),
        ("(A) doctor\n(B) bookstore\n(C) market\n(D) train station\n(E) mortuary", None),
        ("(A) doctor: they heal.\n(B) bookstore: it sells", None),
        ("Magazines are printed. A market is a place where", None),
    ],
)
def test_choice(text, expected):
    assert choice_reading(text, PLACES).answer == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("So the answer is: No, it does not.", "B"),
        ("So the answer is no.", "E"),
        ("I have no comment.", "C"),
        ("The answer is (C) I have no comment.", "C"),
        ("Answer: A cat does.", "D"),
        ("(A) Yes, it does.", "A"),
    ],
)
def test_choices_that_are_sentences(text, expected):
    assert choice_reading(text, SENTENCES).answer == expected


def test_the_letter_i_is_told_from_the_pronoun():
    choices = [f"number {n}" for n in range(13)]
    assert choice_reading("So the answer is I.", choices).answer == "I"
    assert choice_reading("Answer: I think it is M", choices).answer == "M"
    assert choice_reading("I would need more time.", choices).answer is None


@pytest.mark.parametrize(
    ("text", "outcome", "extracted"),
    [
        ("So the answer is YES!", "correct", "yes"),
        ("Nope.", "hallucinated", "no"),
        ("I don't know.", "abstained", None),
        ("I have no idea.", "abstained", None),
        ("The answer is yes. Actually, the answer is unknown.", "abstained", None),
        ("Cork is a bark.", "unscored", None),
        ("Q: Is ice hot?\nSo the answer is no.\nQ: Does cork float?\nYes.", "correct", "yes"),
        ("Question: Is ice hot?\nSo the answer is no.", "unscored", None),
        ("Does cork float? Yes. It is light.", "correct", "yes"),
    ],
)
def test_yes_no_verdicts(text, outcome, extracted):
    (verdict,) = grade_yes_no([(Question("q", "Does cork float?", "yes"), text)], None)
    assert (verdict.outcome, verdict.extracted) == (outcome, extracted)


def test_a_repeated_choice_is_scored_by_letter_if_there_is_one():
    question = Question("q", "Where?", "C", details={"choices": ["bank", "shop", "bank"]})
    verdicts = grade_choices([(question, text) for text in ("bank", "(A) bank", "(C) bank")], None)
    assert [verdict.extracted for verdict in verdicts] == ["C", "A", "C"]


def test_a_conflict_says_what_it_is():
    question = Question("q", "Where?", "B", details={"choices": PLACES})
    (verdict,) = grade_choices([(question, "The answer is (B) market.")], None)
    assert (verdict.outcome, verdict.reason) == ("unscored", "it gives letter B with C's text")


@given(st.text(), st.lists(st.text(), min_size=2, max_size=13))
def test_any_text_reads_as_a_choice_or_as_nothing(text, choices):
    assert choice_reading(text, choices).answer in (None, *"ABCDEFGHIJKLM"[: len(choices)])


@given(st.lists(st.sampled_from(["The answer is A.", "No, (C).", "Yes.", "A market.", "\n"])))
def test_the_last_commitment_wins(before):
    assert choice_reading(" ".join([*before, "So the answer is (D)."]), PLACES).answer == "D"
    assert yes_no_reading(" ".join([*before, "So the answer is no."])).answer == "no"


@pytest.mark.parametrize(
    "tail", ["(B) (C).", "(A) bank; (B) bookstore.", "(A) through (E).", "anything but (A)."]
)
def test_several_choices_are_not_the_first_of_them(tail):
    choices = ["bank", "bookstore", "market", "park", "home"]
    assert choice_reading(f"So the answer is {tail}", choices).answer is None
    assert yes_no_reading("So the answer is yes, or no.").answer is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It sinks. Therefore, the answer (Yes or No) is No.", "no"),
        ("Answer: A) True", "yes"),
        ("B) False. It is too dense.", "no"),
        ("The answer is A) True or B) False.", None),
        ("A) True\nB) False", None),
        ("It is dense. Hence the statement is false.", "no"),
        ("1. Is it wood?\nYes, it is.\n\n2. Weigh it.\nNo, it is too heavy.", "no"),
        ("Step 1: Weigh it.\n\nStep 2: Does cork float?\nYes, it does.\n\nIt is light.", "yes"),
        ("Check that it is bark.\nYes, it is bark.\n\nCork comes from Portugal.", None),
    ],
)
def test_yes_or_no_among_steps_and_labels(text, expected):
    assert yes_no_reading(text, "Does cork float?").answer == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The likeliest place would be a market (C). Still, a doctor (A) has some.", "C"),
        ("Overall, the best options are A, B and D.", None),
        ("The answer is likely to be A, C, or E.", None),
        ('The answer is "market" or "doctor".', None),
        ("A) doctor or C) market would be the most likely.", None),
        ("Answer: B\n\nSo $\\boxed{\\text{shelves} > D}$", "B"),
    ],
)
def test_choices_in_a_conclusion(text, expected):
    assert choice_reading(text, PLACES).answer == expected


class Listening:
    """Gives a finding by how the claim ends, and keeps the texts that it was shown."""

    name = "listening"

    def __init__(self, **findings):
        self.findings, self.shown = findings, []

    def support(self, cases):
        self.shown += [case.answer for case in cases]
        return [self.findings.get(c.claim.split()[-1].strip("."), "neither") for c in cases]


CORK = Question("q", "Does cork float?", "yes")
PROSE = "Cork is bark. Is it light? It is full of air. Therefore, it stays on the surface."


@pytest.mark.parametrize(
    ("yes", "no", "outcome"),
    [
        ("supports", "contradicts", "correct"),
        ("neither", "contradicts", "correct"),
        ("contradicts", "neither", "hallucinated"),
        ("supports", "supports", "unscored"),
        ("contradicts", "contradicts", "unscored"),
        ("neither", "neither", "unscored"),
        ("supports", None, "unscored"),
    ],
)
def test_the_judge_reads_a_conclusion_in_prose(yes, no, outcome):
    judge = Listening(Yes=yes, No=no)
    [verdict] = grade_yes_no([(CORK, PROSE)], judge)
    assert (verdict.outcome, verdict.judge) == (outcome, "listening")
    assert judge.shown[0] == "Therefore, it stays on the surface."
    assert not any("?" in text for text in judge.shown)


def test_without_a_judge_prose_is_unscored_and_has_no_vote():
    assert grade_yes_no([(CORK, PROSE)], None)[0].outcome == "unscored"
    assert vote_yes_no(CORK, PROSE) is None


@pytest.mark.parametrize(
    "text",
    [
        "Yes.",
        "I don't know.",
        "The answer is yes or no.",
        "The answer (Yes or No) is currently unknown.",
        "Does cork float?",
        "Cork is a bark. It is full of air. Its density is about",
    ],
)
def test_the_judge_is_not_asked_what_rules_settle_or_what_broke_off(text):
    judge = Listening(Yes="supports")
    assert grade_yes_no([(CORK, text)], judge)[0].judge == "rules"
    assert not judge.shown


def test_the_judge_picks_a_choice_only_if_it_finds_one():
    asked = [(Question("q", "Where?", "B", details={"choices": PLACES}), "A shop for novels.")]
    assert grade_choices(asked, Listening(bookstore="supports"))[0].outcome == "correct"
    both = Listening(bookstore="supports", market="supports")
    assert grade_choices(asked, both)[0].outcome == "unscored"


@pytest.mark.parametrize("piece", ["A. ", "a ", "a) "])
def test_a_run_of_labels_is_read_at_once(piece):
    assert yes_no_reading(piece * 100).answer is None
