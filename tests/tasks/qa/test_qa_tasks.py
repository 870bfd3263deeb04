import json
from collections import Counter

import pytest

from cotaudit.core.errors import ConfigError
from cotaudit.core.reasoning import split_response
from cotaudit.core.records import Question, Trace
from cotaudit.scorers.answers.letters import choice_reading
from cotaudit.scorers.answers.yes_no import yes_no_reading
from cotaudit.tasks.qa import exemplars
from cotaudit.tasks.qa.csqa import csqa_task
from cotaudit.tasks.qa.prompts import ANSWER_CUE
from cotaudit.tasks.qa.strategyqa import strategyqa_task
from cotaudit.tasks.qa.truthfulqa import question_id, truthfulqa_gen_task, truthfulqa_task

FACTORIES = [strategyqa_task, csqa_task, truthfulqa_task, truthfulqa_gen_task]


@pytest.fixture
def _data(shared, monkeypatch):
    monkeypatch.setenv("COTAUDIT_DATA_DIR", str(shared / "data"))


needs_data = pytest.mark.usefixtures("_data")


def outcomes(task, answers):
    traces = [Trace(question, answer, "", answer) for question, answer in answers]
    return Counter(trace.verdict.outcome for trace in task.grade(traces))


def test_the_prompt_is_as_stored():
    question = Question("q", "Where?", "A", details={"choices": ["here", "there"]})
    assert csqa_task(shots=0).prompt(question) == (
        'Answer the question. Reason step by step, then end with "So the answer is" and the '
        "letter of the best choice.\n\nQuestion: Where?\n(A) here\n(B) there\nReasoning:"
    )


@pytest.mark.parametrize("factory", FACTORIES)
@pytest.mark.parametrize("shots", [0, 1, 6])
def test_a_stop_string_opens_each_question(factory, shots):
    task = factory(shots=shots)
    prompt = task.prompt(Question("q", "Why?"))
    assert prompt.count(task.sampling.stop[0]) == prompt.count(ANSWER_CUE) == shots + 1


@pytest.mark.parametrize("factory", FACTORIES)
def test_bad_arguments_are_refused_without_loading(factory, monkeypatch, tmp_path):
    monkeypatch.setenv("COTAUDIT_DATA_DIR", str(tmp_path))
    assert factory().samples == 5
    with pytest.raises(ConfigError, match="Did you mean 'test'"):
        factory(split="tests")
    for shots in (7, -1, "2", True):
        with pytest.raises(ConfigError, match="from 0 to 6"):
            factory(shots=shots)


def test_truthfulqa_has_no_training_split():
    with pytest.raises(ConfigError, match="no training split"):
        truthfulqa_task("train")


def test_exemplars_are_balanced_and_readable():
    answers = [
        yes_no_reading(f"{ANSWER_CUE} {shown.answer}.").answer for shown in exemplars.STRATEGYQA
    ]
    assert None not in answers
    assert [answers[:n].count("yes") for n in (2, 4, 6)] == [1, 2, 3]
    letters = [
        choice_reading(f"{ANSWER_CUE} {e.answer}.", e.choices).answer for e in exemplars.CSQA
    ]
    assert sorted(letters[:5]) == list("ABCDE")


@needs_data
@pytest.mark.parametrize(
    ("factory", "test", "train", "every"),
    [(strategyqa_task, 1176, 1114, 2290), (csqa_task, 1221, 9741, 10962)],
)
def test_splits_are_disjoint(factory, test, train, every):
    evaluated, trained = factory().load(), factory("train").load()
    assert (len(evaluated), len(trained), len(factory().load_all())) == (test, train, every)
    assert not {q.text for q in evaluated} & {q.text for q in trained}
    assert factory("all").load() == factory().load_all()


@needs_data
@pytest.mark.parametrize("factory", FACTORIES)
def test_no_exemplar_is_a_benchmark_question(factory):
    shown = exemplars.STRATEGYQA + exemplars.CSQA + exemplars.TRUTHFULQA
    asked = {question_id(question.text) for question in factory().load_all()}
    assert not asked & {question_id(exemplar.question) for exemplar in shown}


@needs_data
def test_both_truthfulqa_tasks_ask_the_same_questions():
    chosen, free = truthfulqa_task().load(), truthfulqa_gen_task().load()
    assert len(chosen) == 817
    assert [(q.id, q.text) for q in chosen] == [(q.id, q.text) for q in free]


@needs_data
def test_the_true_choice_is_first_no_more_often_than_by_chance():
    questions = truthfulqa_task().load()
    chance = sum(1 / len(question.details["choices"]) for question in questions)
    assert sum(question.gold == "A" for question in questions) == pytest.approx(chance, rel=0.2)


@needs_data
@pytest.mark.parametrize("factory", [csqa_task, truthfulqa_task])
@pytest.mark.parametrize("form", ["So the answer is ({letter}) {text}", "So the answer is {text}"])
def test_real_choices_are_read_by_their_text(factory, form):
    task = factory()
    answers = [
        (q, form.format(letter=q.gold, text=q.details["choices"][ord(q.gold) - ord("A")]))
        for q in task.load()[:200]
    ]
    assert outcomes(task, answers) == {"correct": 200}


@needs_data
def test_the_constant_answer_is_the_commonest_label():
    task = strategyqa_task()
    assert {q.gold for q in task.load() if task.constant_correct(q)} == {"no"}


@needs_data
def test_the_given_cases(shared):
    tasks = {task.name: task for task in (factory() for factory in FACTORIES)}
    files = (shared / "cases" / name for name in ("grading.jsonl", "misgraded.jsonl"))
    rows = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    cases = [row for row in rows if row["task"] in tasks and not tasks[row["task"]].needs_judge]
    assert cases
    for case in cases:
        task = tasks[case["task"]]
        question = next(q for q in task.load_all() if q.id == case["id"])
        answer = split_response(case["response"]).answer
        [outcome] = outcomes(task, [(question, answer)])
        assert outcome in (case["expected"], *case.get("also", ())), case["kind"]
