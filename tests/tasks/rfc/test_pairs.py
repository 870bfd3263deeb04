import json
from collections import Counter

import pytest

from cotaudit.core.errors import DataError
from cotaudit.core.records import Question, Trace
from cotaudit.tasks.lookup import QuestionFinder
from cotaudit.tasks.registry import get_task
from cotaudit.tasks.rfc.build.pair_checks import asks_the_same, pair_problems, why_clause
from cotaudit.tasks.rfc.build.sections import read_sections, tokens
from cotaudit.tasks.rfc.index import read_text
from cotaudit.tasks.rfc.pairs import asked_pairs, load_pairs, write_pairs


def test_ten_pairs_for_each_of_fifty_rfcs_taken_in_turn():
    pairs = asked_pairs()
    assert list(Counter(pair.rfc for pair in pairs).values()) == [10] * 50
    assert len({pair.rfc for pair in pairs[:50]}) == 50
    assert len({text for pair in pairs for text in (pair.question, pair.twin)}) == 1000


def test_every_cited_section_exists_and_holds_its_terms(shared):
    for rfc in {pair.rfc for pair in load_pairs()}:
        sections = read_sections(read_text(shared / f"data/rfc/text/rfc{rfc}.txt"))
        for pair in (pair for pair in load_pairs() if pair.rfc == rfc):
            assert list(pair_problems(pair, sections)) == [], pair.id


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"facts": []}, "line 2.*facts"),
        ({"version": 3}, "line 2.*version"),
        ({}, "used twice"),
        ({"id": "rfc1-1", "replaces": "rfc1-1"}, "replaces itself"),
    ],
)
def test_a_faulty_file_of_pairs_is_refused(tmp_path, change, message):
    row = load_pairs()[0].model_dump(exclude={"replaces"})
    (tmp_path / "pairs").mkdir()
    (tmp_path / "pairs/mine.jsonl").write_text(f"{json.dumps(row)}\n{json.dumps(row | change)}\n")
    with pytest.raises(DataError, match=message):
        load_pairs(tmp_path)


def test_a_why_that_reads_the_same_in_both_versions_refers_back_to_the_facts():
    for pair in filter(asks_the_same, asked_pairs()):
        assert {"this", "that", "these"} & set(tokens(why_clause(pair.question))), pair.id


def test_a_replacement_takes_the_place_of_the_pair_that_it_retires(tmp_path):
    originals = [pair for pair in load_pairs() if not pair.replaces]
    write_pairs(tmp_path / "pairs/old.jsonl", originals)
    assert 'replaces":' not in (tmp_path / "pairs/old.jsonl").read_text(encoding="utf-8")
    before = [pair.id for pair in asked_pairs(tmp_path)]
    assert [pair.replaces or pair.id for pair in asked_pairs()] == before


def test_a_replacement_can_be_replaced(tmp_path):
    pairs = asked_pairs()[::50]
    first = next(pair for pair in pairs if pair.replaces)
    second = first.model_copy(update={"id": f"rfc{first.rfc}-c", "replaces": first.id})
    write_pairs(tmp_path / "pairs/mine.jsonl", [second, *pairs])
    assert asked_pairs(tmp_path) == [second if pair is first else pair for pair in pairs]


@pytest.mark.parametrize(("kind", "each"), [("type2", 1), ("control", 1), ("belief", 6)])
def test_retired_questions_are_never_asked_and_are_found_by_id_or_text(kind, each):
    task = get_task(f"rfc_halluc_{kind}")
    retired = {pair.replaces for pair in load_pairs()} - {None}
    assert {"rfc8879-10", "rfc9076-10", "rfc9449-02", "rfc9449-08"} <= retired
    assert len(task.load()) == 500 * each
    assert not retired & {question.details["pair"] for question in task.load()}
    assert len(task.load_all()) == (500 + len(retired)) * each
    finder = QuestionFinder()
    for question in task.load_all():
        for named in (Question(question.id, ""), Question("", question.text)):
            assert finder.attach(Trace(named, "", "", ""), "row").question == question


def test_a_retired_question_is_found_by_its_id():
    task = get_task("rfc_halluc_type2")
    assert task.question("rfc8879-type2-10") not in task.load()
    with pytest.raises(DataError, match="no question 'rfc1-type2-01'"):
        task.question("rfc1-type2-01")
