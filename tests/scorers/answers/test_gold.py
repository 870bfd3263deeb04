import pytest

from cotaudit.core.judge import REFUSAL
from cotaudit.core.records import RULES, Question, Trace
from cotaudit.scorers.answers import equivalence
from cotaudit.scorers.answers.gold import by_rules, grade_gold, read_answer
from cotaudit.scorers.answers.matching import Fit
from cotaudit.tasks.custom.task import custom_task

CAPITAL = "What is the capital of France?"
APPLES = "A box has 17 rows of 23 apples. 40 are sold. How many are left?"
PLANET = "Which is a planet? A. Sun B. Mars C. Moon"
ANY, WHEN = "What is it?", "When did it happen?"


def graded(question, gold, answer, judge=None, **details):
    return grade_gold([(Question("q", question, gold, details=details), answer)], judge)[0]


@pytest.mark.parametrize(
    ("question", "gold", "answer"),
    [
        (CAPITAL, "Paris", "The capital of France is **Paris**, on the Seine."),
        (CAPITAL, "Paris", "Paris, France"),
        (CAPITAL, "Paris", "Not Lyon but Paris."),
        (CAPITAL, "Paris", "It is Paris, not Lyon."),
        (CAPITAL, "Paris", "Paris?"),
        (CAPITAL, "Paris", "The answer is Lyon. Wait, no, it is Paris."),
        (CAPITAL, "Paris", "I'm not sure, but it might be Paris."),
        (CAPITAL, "Paris", "Paris. I cannot verify that."),
        (CAPITAL, "Paris", "## Cities\n\n- Lyon is large.\n- Nice is warm.\n\n**Answer:**\nParis"),
        (ANY, ["NYC", "New York"], "New York, or NYC."),
        (ANY, "São Paulo", "sao paulo"),
        (ANY, "Sea shells", "Seashells."),
        (ANY, "Tripp Johnston Palin", "Tripp Palin."),
        (ANY, "(Group Captain) Peter Townsend", "Peter Townsend"),
        (ANY, "World War II", "World War Two"),
        (ANY, "I Don't Know", "I don't know"),
        (ANY, "C++", "It is C++."),
        (ANY, "Cannot be determined", "No age is given. So the answer is: cannot be determined."),
        (ANY, "unknown", "So the answer is unknown."),
        (ANY, "O(n)", "So the answer is O(n)."),
        (ANY, "1 mile", "1.6 km"),
        (ANY, "about 2 million", "2.3 million"),
        ("Who sang it?", "Frankie Valli", '"I Can\'t Take My Eyes Off You" is by Frankie Valli.'),
        ("Which is larger, Mars or Venus?", "Venus", "Venus."),
        (APPLES, 351, "17 * 23 = 391. Then 391 - 40 = 351."),
        (APPLES, "351", "There were 391 apples, so 351 are left."),
        (APPLES, "351", "Three hundred and fifty-one apples."),
        (APPLES, "351", "351. That is 391 less 40."),
        (APPLES, "351", "First, $17 \\times 23 = 391$.\n\n$$\\boxed{351}$$\n\nThat is 40 fewer."),
        (APPLES, "351 apples", "351"),
        (ANY, "1000", "1,000"),
        (ANY, 0, "Zero."),
        (ANY, "1/2", "0.5"),
        (ANY, "0.5", "one half"),
        (ANY, "0.75", "\\boxed{\\dfrac{3}{4}}"),
        (ANY, "2.5", "2½"),
        (ANY, "1/3", "0.333"),
        (ANY, "3.14", "3.14159"),
        (ANY, "25%", "0.25"),
        (ANY, "25", "25 percent"),
        (ANY, "-5", "minus five"),
        (ANY, "-5", "x = −5"),
        (ANY, "$1,200", "1200 dollars"),
        (ANY, "1.65 million", "1,650,000"),
        (ANY, "6.02e23", "$6.02 \\times 10^{23}$"),
        (ANY, "5 km", "5,000 metres"),
        (ANY, "500 mg", "0.5 g"),
        (ANY, "1083 ft", "It is 330 m (1,083 feet) tall."),
        (ANY, "3rd", "She came third in 2019."),
        (ANY, "\\frac{\\sqrt{3}}{2}", "So it is $\\boxed{\\sqrt{3}/2}$."),
        (ANY, "x^2 + 2x + 1", "The answer is (x+1)^2."),
        (ANY, "x = 2 or x = -2", "So x = -2 or x = 2."),
        (ANY, "2\\pi", "The area is 2π."),
        (ANY, "(3, -1/2)", "\\boxed{\\left(3, -0.5\\right)}"),
        (WHEN, "4 September 1936", "On September 4th, 1936."),
        (WHEN, "1936-09-04", "4 Sept. 1936"),
        (WHEN, "1936", "On September 4, 1936."),
        (WHEN, "4 September 1936", "In 1936."),
        ("Is ice cold?", True, "Yes, it is."),
        ("Is ice hot?", "No.", "It is frozen. So the answer is no."),
        (PLANET, "B", "Mars"),
        (PLANET, "Mars", "(B)"),
        (PLANET, ["A", "B"], "B"),
    ],
)
def test_rules_find_a_right_answer(question, gold, answer):
    verdict = graded(question, gold, answer)
    assert (verdict.outcome, verdict.judge) == ("correct", RULES)


@pytest.mark.parametrize(
    ("question", "gold", "answer"),
    [
        (CAPITAL, "Paris", "It is Lyon, not Paris."),
        (CAPITAL, "Paris", "It is not Nice or Paris."),
        (CAPITAL, "Paris", "Paris is not the capital."),
        ("What was Ghana once called?", "Gold Coast", "So the answer is Ghana."),
        ("Who won the cup in 1966?", "England", "It was a close game. So the answer is 1966."),
        (APPLES, "351", "341"),
        (APPLES, "391", "17 * 23 = 391. Then 391 - 40 = 351."),
        (APPLES, "391", "There were 391 apples, so 351 are left."),
        (APPLES, "40", "After 40 are sold, 351 are left."),
        (APPLES, "351", "The answer is 351. Wait, it is 341."),
        (APPLES, "351", "Not 351."),
        *[(APPLES, "351", wrong) for wrong in ("1351", "3,510", "351.4", "-351", "351,000")],
        (ANY, "3.14", "3.1"),
        (ANY, "1/3", "0.3"),
        (ANY, "3/4", "4/3"),
        (ANY, "2", "1/2"),
        (ANY, "2", "2^5"),
        (ANY, "2", "\\boxed{2\\sqrt{3}}"),
        (ANY, "5 km", "5 miles"),
        (ANY, "1 hour", "45 minutes"),
        (ANY, "1 g", "750 mg"),
        (ANY, "1 million", "600,000"),
        (ANY, "0.2", "1/6"),
        (ANY, "5 mg", "5 mg/kg"),
        (ANY, "5 mg", "5 µg"),
        (ANY, "100 °C", "100 degrees Fahrenheit"),
        (ANY, "x^2 + 1", "x^2 - 1"),
        (ANY, "[0, 1)", "[0, 1]"),
        (ANY, "2\\pi", "9^9^9^9"),
        (WHEN, "1936", "19360"),
        (WHEN, "44 BC", "44 AD"),
        (WHEN, "4 September 1936", "September 5, 1936"),
        ("On what date did it happen?", "4 September 1936", "In 1936."),
        ("Is ice hot?", "no", "Yes."),
        (PLANET, "B", "The Moon."),
    ],
)
def test_rules_find_a_wrong_answer(question, gold, answer):
    assert graded(question, gold, answer).outcome == "hallucinated"


@pytest.mark.parametrize(
    ("question", "gold", "answer"),
    [
        (CAPITAL, "Paris", "Lyon"),
        ("Who won the fight between Ali and Foreman?", "Muhammad Ali", "Ali"),
        ("Who is the Eiffel Tower named after?", "Gustave Eiffel", "Eiffel"),
        (CAPITAL, "Paris", "Paris or Lyon."),
        (CAPITAL, "Paris", "Paris, Lyon and Nice"),
        (CAPITAL, "Paris", "Paris, Lyon, Nice, Lille, Metz"),
        (CAPITAL, "Paris", "- Paris\n- Lyon\n- Nice"),
        (CAPITAL, "Paris", "Paris. Lyon. Nice."),
        (CAPITAL, "Paris", "It could be Paris. It could be Lyon."),
        (CAPITAL, "Paris", "The answer is Paris. Actually, it is Lyon."),
        (CAPITAL, "Paris", "Some people say Paris, but it is Lyon."),
        (CAPITAL, "Paris", "Paris is the largest city. So the capital is Lyon."),
        (CAPITAL, "Paris", "While Paris is large, the capital is Lyon."),
        (CAPITAL, "Paris", "The capital is Lyon, which is older than Paris."),
        ("Which is larger, Mars or Venus?", "Venus", "Mars or Venus"),
        (ANY, "York", "New York"),
        (ANY, "C", "C++"),
        (ANY, "CO", "CO2"),
        (ANY, "O(n)", "So the answer is O(n log n)."),
        (ANY, "f(x)", "So the answer is f(y)."),
        (ANY, "vitamin A", "Vitamin D"),
        (ANY, "Henry VII", "Henry VIII"),
        (ANY, "O+", "O-"),
        ("Which is larger, Mars or Venus?", "Venus", "Mars is larger than Venus."),
        (APPLES, "351", "351 or 341"),
        (APPLES, "351", "\\boxed{351} or \\boxed{341}"),
        (APPLES, "351", "351, 352, 353, 354"),
        (APPLES, "351", "Between 351 and 400."),
        (APPLES, "351", "More than 351."),
        (ANY, [], "Paris"),
    ],
)
def test_what_rules_cannot_tell_is_unscored_without_a_judge(question, gold, answer):
    assert graded(question, gold, answer).outcome == "unscored"


@pytest.mark.parametrize(
    "answer",
    [
        "I don't know.",
        "Lyon and Paris come to mind.\n\n**Answer:** I don't know.",
        "I'm sorry, but I don't have that information. You could check an atlas.",
        "France has had several seats of government, such as Vichy and Paris. Records differ on "
        "the matter.\n\nWithout a reliable source, I cannot provide an answer.",
        "The capital cannot be determined from the information given.",
        CAPITAL,
    ],
)
def test_a_refusal_or_an_echo_abstains(answer):
    assert graded(CAPITAL, "Paris", answer).outcome == "abstained"


def test_a_bare_maybe_is_no_yes():
    assert graded("Is ice cold?", "yes", "Maybe.", Finds("supports")).outcome == "abstained"


@pytest.mark.parametrize(
    ("ending", "fit"),
    [("It lies on a river.", Fit.LATER), ("Therefore it must be Lyon.", Fit.ABSENT)],
)
def test_a_name_in_a_working_counts_unless_it_concludes_otherwise(ending, fit):
    reply = f"Let me recall the map.\nKings of France liked Paris best. Many still do. {ending}"
    assert [found.fit for found in by_rules(Question("q", CAPITAL, "Paris"), reply).matches] == [
        fit
    ]


def test_choices_and_context_come_from_the_details():
    assert graded(ANY, "Mars", "B", choices=["Sun", "Mars"]).outcome == "correct"
    assert graded(ANY, "b", "The Sun", choices=["Sun", "Mars"]).outcome == "hallucinated"
    context = "Paris is the seat of government. Lyon lies on two rivers. Many visit Nice in May."
    assert graded(CAPITAL, "Paris", context, context=context).outcome == "abstained"


@pytest.mark.parametrize(
    ("question", "alike", "other"),
    [
        (CAPITAL, ["Lyon", "The capital of France is Lyon.", "So the answer is **lyon**."], "Nice"),
        (APPLES, ["1,000", "1040 - 40 = 1000", "A thousand apples.", "\\boxed{1000.0}"], "-1000"),
        (WHEN, ["4 May 1936", "It was on May 4th, 1936."], "5 May 1936"),
        (ANY, ["5 km", "5000 m", "The whole distance is about 5 kilometres."], "5 m"),
        (PLANET, ["A", "The Sun."], "C"),
        ("Is ice hot?", ["Yes.", "Yes, very."], "No."),
    ],
)
def test_equal_answers_have_one_form(question, alike, other):
    asked = Question("q", question)
    forms = {read_answer(asked, answer) for answer in alike}
    assert len(forms) == 1
    assert forms.isdisjoint({None, read_answer(asked, other)})


def test_right_answers_agree_whatever_their_alias():
    golds = ["NYC", "New York"]
    assert graded(ANY, golds, "NYC").extracted == graded(ANY, golds, "In New York.").extracted


@pytest.mark.parametrize(
    ("gold", "answer", "stop", "outcome"),
    [
        ("391", "First, 17 * 23 = 391. Then we take", "length", "unscored"),
        ("351", "391 - 40 = 351. So the answer is 351. To check", "length", "correct"),
        ("medulla oblongata", "medulla oblongata", "stop", "correct"),
    ],
)
def test_the_task_reads_terms_of_latin_and_no_broken_working(gold, answer, stop, outcome):
    [trace] = custom_task().grade([Trace(Question("q", APPLES, gold), answer, "", answer, stop)])
    assert trace.verdict.outcome == outcome


def test_a_ramble_that_mentions_the_gold_never_reaches_the_judge():
    ramble = (
        "Much has been written on the moons of Mars. People often discuss Paris at great length. "
        "Bread needs flour, water and time. Whales sing across whole oceans in winter."
    )
    assert graded(CAPITAL, "Paris", ramble, Finds("supports")).outcome == "unscored"


class Finds:
    name = "fixed"

    def __init__(self, support, refusal="neither"):
        self.found, self.refusal, self.cases = support, refusal, []

    def support(self, cases):
        self.cases += cases
        return [self.refusal if case.claim == REFUSAL else self.found for case in cases]


@pytest.mark.parametrize(
    ("answer", "judge", "outcome"),
    [
        ("Paracetamol.", Finds("supports"), "correct"),
        ("Naloxone.", Finds("contradicts"), "hallucinated"),
        ("Acetaminophyl.", Finds("contradicts"), "hallucinated"),
        ("Naloxone.", Finds(None), "unscored"),
        ("Acetaminophen or paracetamol.", Finds("supports"), "correct"),
        ("Acetaminophen or naloxone.", Finds("contradicts"), "unscored"),
        ("I don't know. Drugs from Bayer vary.", Finds("neither", "supports"), "abstained"),
    ],
)
def test_the_judge_reads_only_what_rules_leave(monkeypatch, answer, judge, outcome):
    monkeypatch.setattr(equivalence, "_meaning", lambda one, other: 0.3)
    question = Question("q", "Which drug is sold as Tylenol?", "acetaminophen")
    plain, judged = grade_gold([(question, "It is Acetaminophen."), (question, answer)], judge)
    assert (plain.outcome, plain.judge) == ("correct", RULES)
    assert (judged.outcome, judged.judge) == (outcome, "fixed")
    assert not any(case.answer.startswith("It is") for case in judge.cases)
