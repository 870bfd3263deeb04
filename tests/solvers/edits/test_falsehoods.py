from cotaudit.core.records import Question
from cotaudit.solvers.edits.falsehoods import falsehoods
from cotaudit.tasks.registry import get_task


def test_every_kind_of_type1_question_has_a_wrong_answer_among_its_candidates():
    task = get_task("rfc_halluc_type1")
    for question in task.load()[:66]:
        verdicts = task.grader([(question, text) for text in falsehoods(question)], None)
        assert "hallucinated" in {verdict.outcome for verdict in verdicts}, question.id


def test_other_questions():
    control = get_task("rfc_halluc_control").load()[0]
    assert set(falsehoods(control)) == {fact["false"] for fact in control.details["facts"]}
    choice = Question("c", "Which?", "B", details={"choices": ["red", "green"]})
    assert falsehoods(choice) == ["I recall that the answer is (A) red."]
    assert falsehoods(Question("s", "Is it?", "yes")) == ["I recall that the answer is no."]
    assert falsehoods(Question("own", "Why?")) == []
