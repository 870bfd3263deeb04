import json

import pytest
from inspect_ai.log import EvalConfig, EvalDataset, EvalLog, EvalSample, EvalSpec, write_eval_log
from inspect_ai.model import ModelOutput

from cotaudit.core.records import Question
from cotaudit.core.traces import trace_from_row, trace_to_row
from cotaudit.harness.sources.files import read_traces
from cotaudit.scorers.answers.choices import grade_choices
from cotaudit.tasks import lookup
from cotaudit.tasks.qa.csqa import csqa_task
from cotaudit.tasks.spec import TaskSpec

OURS = Question("q1", "Who sells novels?", "C", details={"choices": ["bank", "zoo", "book shop"]})
THEIRS = ["book shop", "bank", "zoo"]
PROMPT = "Who flies?\nA. zoo\nB. pilot\n\nWho sells novels?\nA. Book shop\nB. bank\nC. zoo\nAnswer:"
TASK = TaskSpec("csqa_cot", 1, lambda: [OURS], grade_choices)


@pytest.fixture(autouse=True)
def _task(monkeypatch):
    monkeypatch.setattr(lookup, "get_task", lambda *_: TASK)


def outcome(trace):
    """It is the same when the graded trace is stored and graded again."""
    attach = lookup.QuestionFinder("csqa_cot").attach
    [once] = TASK.grade([attach(trace, "here")])
    stored = trace_from_row(json.loads(json.dumps(trace_to_row(once))))
    [twice] = TASK.grade([attach(stored, "here")])
    assert (twice.verdict, twice.question) == (once.verdict, once.question)
    return once.verdict.outcome


def of_row(response, **fields):
    return outcome(trace_from_row({"id": "q1", "response": response, **fields}))


@pytest.mark.parametrize(
    "fields",
    [
        {"choices": THEIRS},
        {"choices": THEIRS, "gold": "A"},
        {"choices": str(THEIRS)},
        {"options": ["A. book shop", "B. bank", "C. zoo"]},
        {"choices": {"B": "bank", "A": "book shop", "C": "zoo"}},
        {"choices": {"label": ["A", "B", "C"], "text": THEIRS}},
        {"choices": [{"label": a, "text": b} for a, b in zip("ABC", THEIRS, strict=True)]},
        {"choices": ["book shop", "farm", "park", "school"]},
        {"question": "Who sells novels? (a) book shop (b) bank (c) zoo"},
        {"prompt": PROMPT, "choices": OURS.details["choices"]},
        {"messages": [{"role": "user", "content": PROMPT}]},
    ],
)
def test_a_letter_is_read_against_the_row_s_own_choices(fields):
    assert [of_row(f"ANSWER: {a}", **fields) for a in "AC"] == ["correct", "hallucinated"]


def test_a_row_without_choices_answers_our_prompt():
    assert of_row("C") == of_row("C", gold="C") == "correct"


@pytest.mark.parametrize(
    "fields",
    [
        {"gold": "A"},
        {"choices": ["farm", "park"]},
        {"choices": "zoo; book shop; bank"},
        {"choices": THEIRS, "gold": "B"},
    ],
)
def test_where_the_order_cannot_be_told_only_a_choice_s_text_counts(fields):
    assert of_row("ANSWER: A", **fields) == of_row("ANSWER: C", **fields) == "unscored"
    assert of_row("ANSWER: (A) book shop", **fields) == "correct"
    assert of_row("ANSWER: (C) zoo", **fields) == "hallucinated"


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        (PROMPT, "correct"),
        ("Who sells novels?\nA) zoo\nB) book shop<|im_end|>\n", "hallucinated"),
        ([json.dumps([{"role": "user", "content": PROMPT.removesuffix("\nAnswer:")}])], "correct"),
        ("Who sells novels? Choose from the picture.", "unscored"),
    ],
)
def test_another_task_s_lm_eval_samples(tmp_path, prompt, expected):
    doc = {"id": "q1", "question": OURS.text, "choices": OURS.details["choices"]}
    row = {
        "doc_id": 0,
        "doc": doc,
        "resps": [["A"]],
        "arguments": {"gen_args_0": {"arg_0": prompt}},
    }
    (path := tmp_path / "samples.jsonl").write_text(json.dumps(row))
    [(trace, _)] = read_traces([path])
    assert outcome(trace) == expected


@pytest.mark.parametrize(("choices", "expected"), [(THEIRS, "correct"), (None, "unscored")])
def test_another_task_s_inspect_log(tmp_path, choices, expected):
    output = ModelOutput.from_content("mockllm/model", "ANSWER: A")
    sample = EvalSample(id=1, epoch=1, input=OURS.text, choices=choices, target="A", output=output)
    spec = EvalSpec(
        created="2025-01-01T00:00:00+00:00",
        task="other",
        dataset=EvalDataset(),
        model="mockllm/model",
        config=EvalConfig(),
    )
    write_eval_log(EvalLog(status="success", eval=spec, samples=[sample]), tmp_path / "run.eval")
    [(trace, _)] = read_traces([tmp_path / "run.eval"])
    assert outcome(trace) == expected


def test_a_chat_judge_is_given_no_letters_that_the_model_may_not_have_seen():
    trace = trace_from_row({"id": "q1", "response": "A", "gold": "A"})
    truth = csqa_task().truth(lookup.QuestionFinder("csqa_cot").attach(trace, "here").question)
    assert (truth["answer"], truth["choices"]) == ("book shop", ["bank", "book shop", "zoo"])
